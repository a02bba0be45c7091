"""Making other people's text short and harmless enough to show."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

# Control characters could redraw a terminal, and a lone surrogate cannot be encoded at all.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# The part of a path or a value that is no mere word: 20 characters, with three digits or capitals.
TOKEN = r"(?=(?:[^/]*?[\dA-Z]){3})[\w=-]{20,}"


def shorten(text: str, limit: int) -> str:
    """`text`, cut to `limit` characters with a note of how much is missing."""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}… [shortened: {len(text) - limit:,} more characters]"


def printable(text: str) -> str:
    """`text` with control characters spelled out, keeping line breaks and tabs."""
    return UNPRINTABLE.sub(_spelled_out, text.replace("\r\n", "\n"))


def _spelled_out(character: re.Match[str]) -> str:
    return character[0].encode("unicode_escape").decode()


def one_line(text: str, limit: int) -> str:
    """The start of `text`, on one line of at most `limit` characters."""
    start = text[: limit * 4]  # the text may be huge, and much of its start may be white space
    line = printable(" ".join(start.split()))
    if len(line) <= limit and len(start) == len(text):
        return line
    return line[: limit - 1] + "…"


def hide(text: str, secrets: Iterable[str]) -> str:
    """`text` without these values. One as short as the 1 of DEBUG=1 would match anywhere, and stays."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= 6:
            text = text.replace(secret, "[hidden]").replace(json.dumps(secret)[1:-1], "[hidden]")
    return text


def secrets_in(*values: str) -> set[str]:
    """Each value, and the token alone of one such as "Bearer TOKEN"."""
    return {word for value in values for word in (value, *value.split()[1:])}


def keys_among(given: Mapping[str, str]) -> set[str]:
    """The values that are secret by their name or form. Others, such as a folder, may belong in a result."""
    keys = [
        value
        for name, value in given.items()
        if re.search("(?i)key|token|secret|pass|auth|cookie", name) or re.match(rf"{TOKEN}|\w+://.*@", value)
    ]
    return secrets_in(*keys) | {password for key in keys for password in re.findall(r"://[^/:@]*:(.+)@", key)}


def encodable(text: str) -> str:
    """`text` without what UTF-8 cannot encode. One such character would make every later request fail."""
    return text.encode(errors="replace").decode()


def parse_body(text: str | bytes) -> Any:
    """The JSON in `text`, or the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
