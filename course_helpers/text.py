"""Making other people's text short and harmless enough to show."""

import json
import re
from typing import Any

# Control characters could redraw a terminal, and a lone surrogate cannot be encoded at all.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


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


def encodable(text: str) -> str:
    """`text` without what UTF-8 cannot encode. One such character would make every later request fail."""
    return text.encode(errors="replace").decode()


def parse_body(text: str | bytes) -> Any:
    """The JSON in `text`, or the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
