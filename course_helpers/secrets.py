"""The one definition of a secret, and how a secret is hidden.

We can make two mistakes: we can show a key, or we can change data that was not a key. Which mistake is worse
depends on the place, so each place has its own function.

    A config file                 replace_secrets, replace_secrets_in_command
    A log, an error or a report   Hider.in_log
    A good result                 Hider.in_result, Hider.for_model
    A tool's arguments            holds_hidden
"""

import base64
import html
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

HIDDEN = "[hidden]"
NOTE_FOR_MODEL = (
    f"(A credential in this result was replaced by {HIDDEN}. A call with {HIDDEN} in it will not run.)"
)

# ---- What a name says about its value

# A name that ends in one of these words always holds a secret. So does a name such as PGPASSWORD.
SECRET_ENDINGS = ("token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey")
SECRET_WORDS = {"pass", "pwd", "pw", "pat", "jwt", "creds", "bearer", "cookie", "cookies", "authorization"}
SECRET_KINDS_OF_KEY = {"api", "access", "secret", "private", "license", "subscription", "master", "account"}
# These words have ordinary meanings too, as in `--auth basic`. The value decides.
UNSURE_WORDS = {"key", "keys", "tokens", "auth", "credential", "credentials", "sig", "signature", "session"}
ORDINARY_KINDS_OF_KEY = {"sort", "project", "issue", "space", "partition", "primary", "foreign", "cache"}
# These words name a user. A password may follow the user, as in `-u ada:PASSWORD` and `-u ada -p PASSWORD`.
USER_WORDS = {"u", "user", "username", "login"}
# A name that ends in one of these words describes something, as TOKEN_URL and PROJECT_ID do.
DESCRIBING_WORDS = {
    *("id", "ids", "uuid", "name", "type", "mode", "method", "header", "limit", "ttl", "error"),
    *("url", "uri", "endpoint", "host", "file", "path", "dir", "directory", "folder", "env", "var"),
    *("user", "username", "email", "provider", "issuer", "audience", "domain", "scope", "scopes", "prefix"),
    *("sha", "sha256", "hash", "digest", "commit", "rev", "revision", "ref", "version", "tenant"),
}

# ---- What a value looks like

# A word also starts after an escaped character, such as \n in JSON or %3D in a URL.
START_OF_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
# Keys that say in their first letters who issued them. detect-secrets has such a list, but it takes 0.3 s to
# import, and it lacks the keys that our users have most: those of Anthropic, Google and Hugging Face.
ISSUED_KEY = re.compile(
    START_OF_WORD
    + r"""(?:
        sk-(?:proj|ant|or|svcacct|admin)-[\w-]{12,}          # OpenAI, Anthropic, OpenRouter
      | sk-[A-Za-z0-9]{20,}                                  # older OpenAI keys, DeepSeek
      | (?:gh[pousr]|hf|gsk|npm|lin_api|ntn|sbp|whsec)_[A-Za-z0-9]{20,}  # GitHub, Hugging Face, Groq, ...
      | github_pat_\w{20,} | glpat-[\w-]{20,}                # GitHub, GitLab
      | xai-[A-Za-z0-9]{20,} | pypi-AgE[\w-]{20,}            # xAI, PyPI
      | [sr]k_(?:live|test)_[A-Za-z0-9]{16,}                 # Stripe
      | (?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10,}             # Slack
      | AIza[\w-]{30,} | ya29\.[\w-]{20,}                    # Google
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b                          # AWS
      | SG\.[\w-]{20,}\.[\w-]{20,}                           # SendGrid
      | -----BEGIN[A-Z ]{0,20}PRIVATE\ KEY-----[A-Za-z0-9+/=\s\\]{40,}(?:-----END[A-Z ]{0,40}-----)?
    )""",
    re.VERBOSE | re.ASCII,
)
JWT = re.compile(r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*")
LONG_WORD = re.compile(r"[\w+-]{20,}", re.ASCII)
UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
REFERENCE = re.compile(r"\$\{[^{}]+\}|\{(env|file):[^{}]+\}|\$[A-Z_]+|\[hidden\]")
FILE_PATH = re.compile(r"(~|\.\.?|[A-Za-z]:)?[/\\][^+=]*|[\w./\\-]+\.(json|pem|key|txt|ya?ml)")
SWITCHES = {"", "true", "false", "yes", "no", "on", "off", "none", "null", "0", "1"}
ORDINARY_WORD = re.compile(r"[A-Za-z]{1,15}([_. ][A-Za-z]{1,15})*\d?|[\d.]{1,9}")
PORT_OR_ID = re.compile(r"\d{1,5}([.:-]+\d{1,5})*(/\S*)?")  # as in 8080, 80:80/tcp and 1000:1000
PYTHON_CODE = re.compile(r"[A-Za-z_.]+([(\[].*)?[).:]*|\{.*")

# ---- Where a secret can stand in a longer text

# People do not always encode a password, so it may hold a / or an @.
URL_LOGIN = re.compile(
    r"""://(?P<user>[^/:\s"'\[]{0,200}):(?P<password>[^@\s"]{1,300}(?:@[^@?\s"',]{0,200}(?<!/))*)@"""
)
URL_PATH = re.compile(r"""https?://[^/\s"']{1,300}(?P<path>/[^?#\s"']*)""")
NAME_AND_SIGN = re.compile(r"""(?<![\w.-])(?P<name>[\w.-]+)\\?["']?[ \t]*[=:](?!//|=)[ \t]*""")
# In print("key:", ...), the quote after the name ends a text. It does not start a value.
QUOTED_VALUE = re.compile(r"""(\\?["'])(?![,) \]])(?P<value>(?:\\.|[^\\\n])*?)\1""")
BARE_VALUE = re.compile(r"""(?P<value>(?i:(?:bearer|basic|token) +)?(?:\$\{[^{}]+\}|[^\s"'&;,}]{1,4000}))""")
REST_OF_LINE = re.compile(r"""(?P<value>[^\r\n]+)""")
WHOLE_SETTING = re.compile(r"(?s)(?P<name>[\w.-]+)(?:=|:(?!//) *)(?P<value>.*)")
LOGIN = re.compile(r"[^:/\s]+:(?!//)(?P<password>.+)")
SCHEME = re.compile(r"(?i)(bearer|basic|token) +")


@dataclass(frozen=True)
class Found:
    """One secret in a text: it is `text[start:end]`."""

    start: int
    end: int
    label: str  # the name that stood before it, or a word such as "password"


def is_secret(name: str, value: str) -> bool:
    """Whether this variable, header or option is a secret, or holds one as a database URL does."""
    return bool(find_secrets(name, value))


def looks_like_key(word: str) -> bool:
    """Whether `word` has a key's form, whatever its name is."""
    return bool(ISSUED_KEY.search(word) or JWT.search(word) or list(_random_words(word)))


def find_secrets(name: str, value: str) -> list[Found]:
    """The secrets in the value of one setting, from left to right. `name` is empty if it has no name."""
    if _is_named_as_secret(name, value):
        return [_without_scheme(value, 0, len(value), name)]
    if _is_path(value):
        return list(_issued_keys(value))
    if _is_random_base64(value) and not _describes(name):
        return [Found(0, len(value), "token")]

    # The value may be a setting itself, as in `--header "Cookie: a=b"` and `--env=TOKEN=abc`.
    inner = WHOLE_SETTING.fullmatch(value)
    if inner and _is_named_as_secret(inner["name"], inner["value"]):
        return [_without_scheme(value, inner.start("value"), len(value), inner["name"])]

    found = [*_url_passwords(value), *_named_values(value), *_issued_keys(value), *_url_path_keys(value)]
    found += _login_passwords(name, value, 0)
    if inner:
        found += _login_passwords(inner["name"], value, inner.start("value"))
    if "proxy" in name.lower() and "://" not in value:  # a proxy's address needs no http://
        for password in _url_passwords("://" + value):
            found.append(Found(password.start - 3, password.end - 3, password.label))
    if not _describes(name) or "://" in value:
        found += _random_words(value)
    return _without_overlaps(found)


def replace_secrets(name: str, value: str, replacement: Callable[[str, str], str]) -> str:
    """`value`, with `replacement(label, secret)` in place of each secret in it. The rest stays as typed."""
    return _replace(value, find_secrets(name, value), replacement)


def replace_secrets_in_command(words: Sequence[str], replacement: Callable[[str, str], str]) -> list[str]:
    """The same for a command, in which an option such as `--pass` names the word that follows it."""
    replaced = list(words[:1])
    for name, word in _named_arguments(words):
        replaced.append(replace_secrets(name, word, replacement))
    return replaced


def holds_hidden(arguments: Any) -> bool:
    """Whether a call would write our mark into someone's data. Such a call must never run."""
    if isinstance(arguments, dict):
        return holds_hidden(list(arguments.items()))
    if isinstance(arguments, list | tuple):
        return any(holds_hidden(item) for item in arguments)
    return isinstance(arguments, str) and HIDDEN in unquote(arguments).lower()


class Hider:
    """Remembers the secrets that were passed to a server or a provider, and hides them in text."""

    def __init__(self, settings: Mapping[str, str] | None = None, command: Sequence[str] = ()) -> None:
        self._for_logs: set[str] = set()  # everything that may be a secret
        self._for_results: set[str] = set()  # only what cannot be ordinary data
        self._url_passwords: set[str] = set()
        for name, value in (settings or {}).items():
            self.add(name, value)
        for name, word in _named_arguments(command):
            self._add_secrets_in(name, word)

    def add(self, name: str, value: str) -> None:
        """Remember a variable or a header, if it may be a secret. For a URL, `name` can be empty."""
        self._add_secrets_in(name, value)
        is_one_odd_word = re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[^\s/\\.]{8,}", value)
        if is_one_odd_word and not _describes(name):
            self._for_logs.add(value)

    def add_key(self, key: str) -> None:
        """Remember a value that is certainly meant as a key."""
        self.add("token", key)

    def in_log(self, text: str) -> str:
        """For a log, an error or a report: hide what was passed, and everything that has a key's form."""
        found = [*_occurrences(self._for_logs, text), *_issued_keys(text), *_url_passwords(text)]
        found += _url_path_keys(text)
        for value in _named_values(text):
            if not _is_code(text, value):
                found.append(value)
        for word in _random_words(text):
            # A word of hexadecimal digits with no name is usually a commit or the id of a request.
            if not re.fullmatch(r"[0-9a-f-]+", text[word.start : word.end]):
                found.append(word)
        return _hide(text, found)

    def in_result(self, text: str) -> str:
        """For a good result: hide only a whole value that is certainly a credential."""
        # The wire calls this for every name and value in a message, so the usual case must be quick.
        if not self._for_results and "://" not in text and not ISSUED_KEY.search(text):
            return text
        found = list(_occurrences(self._for_results, text))
        for key in ISSUED_KEY.finditer(text):
            if not _is_placeholder(key[0]):
                found.append(Found(key.start(), key.end(), "token"))
        for place in _url_passwords(text):
            password = text[place.start : place.end]
            if unquote(password) in self._url_passwords or looks_like_key(password):
                found.append(place)
        return _hide(text, found)

    def for_model(self, text: str) -> str:
        """The same as `in_result`, with a note for the model if something was hidden."""
        shown = self.in_result(text)
        if shown == text:
            return text
        return f"{shown}\n{NOTE_FOR_MODEL}"

    def _add_secrets_in(self, name: str, value: str) -> None:
        for found in find_secrets(name, value):
            secret = value[found.start : found.end]
            for form in _forms_of(secret, found.label):
                if len(form) >= 4:  # a shorter one would match all over a log
                    self._for_logs.add(form)
                if _is_unmistakable(form) and value.count(form) <= 1:
                    self._for_results.add(form)
        for login in URL_LOGIN.finditer(value if "://" in value else "://" + value):
            self._url_passwords.add(unquote(login["password"]))
            header = _base64(unquote(f"{login['user']}:{login['password']}"))  # as HTTP sends a login
            self._for_logs.add(header)
            self._for_results.add(header)


# ---- Names


def _words_of(name: str) -> list[str]:
    """The words of `--api-key`, `API_KEY` and `apiKey` are the same: ["api", "key"]."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[a-z]+(?:256)?", spaced.lower())


def _describes(name: str) -> bool:
    words = _words_of(name)
    if words[-2:] == ["session", "id"]:  # whoever has it can act as the user
        return False
    return bool(words) and words[-1] in DESCRIBING_WORDS


def _ends_in_secret_word(words: list[str]) -> bool:
    if words[0] == "x" and words[-1] in ("key", "auth"):  # a header, such as X-Auth
        return True
    if words[-1] == "key":
        return len(words) > 1 and words[-2] in SECRET_KINDS_OF_KEY
    return words[-1] in SECRET_WORDS or words[-1].endswith(SECRET_ENDINGS)


@lru_cache(maxsize=1000)  # a log repeats the same few names
def _may_name_secret(name: str) -> bool:
    words = _words_of(name)
    if _describes(name) or words[:1] == ["no"]:  # --no-auth takes no value
        return False
    if words[-1:] == ["key"] and ORDINARY_KINDS_OF_KEY.intersection(words[-2:]):
        return False
    return any(word in UNSURE_WORDS or _ends_in_secret_word([word]) for word in words)


def _is_named_as_secret(name: str, value: str) -> bool:
    if not _may_name_secret(name):
        return False
    value = SCHEME.sub("", value.strip(), count=1)
    if value.lower() in SWITCHES or REFERENCE.fullmatch(value):
        return False
    words = _words_of(name)
    is_path = _is_path(value)
    if _ends_in_secret_word(words):
        return not (is_path and words[-1] in ("key", "pwd"))  # as in --private-key ~/.ssh/id_rsa
    if is_path or "://" in value or ORDINARY_WORD.fullmatch(value):
        return False
    return words[-1] in UNSURE_WORDS or _is_unmistakable(value)


def _names_user(name: str) -> bool:
    return bool(USER_WORDS.intersection(_words_of(name)[-1:]))


def _named_arguments(command: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each argument of a command, with its name. `-p` has many meanings, so it counts only after a user."""
    has_user = False
    for before, word in pairwise(command):
        name = _option_for(before, word)
        if name == "-p" and has_user and not PORT_OR_ID.fullmatch(word):
            name = "password"
        yield name, word

        option, sign, _ = word.partition("=")
        if sign and option.startswith("-"):  # as in --user=ada
            name = option
        if _names_user(name):
            has_user = True


def _option_for(before: str, word: str) -> str:
    """The name of `word` in a command."""
    is_after_option = before.startswith("-") and "=" not in before
    is_option = word.startswith("--") or (word.startswith("-") and len(word) == 2)
    if is_after_option and not is_option and not os.path.exists(word):  # an option may take no value
        return before
    return ""


# ---- Values


def _is_random(word: str) -> bool:
    """Random text keeps changing between small letters, capitals and digits. Names and words do not."""
    if UUID.search(word):
        return False
    pieces = re.findall(r"[A-Za-z0-9]+", word)
    for piece in pieces:
        if len(piece) >= 16 and len(re.findall(r"\d", piece)) >= 3 and not piece.isdecimal():
            return True
    changes = re.findall(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])", word)
    return len(changes) >= len(word) / 4 and any(len(piece) >= 9 for piece in pieces)


def _is_random_base64(value: str) -> bool:
    """Such a key may hold a /, and may even start with one."""
    if not re.fullmatch(r"[A-Za-z0-9+/]{32,}=*", value) or os.path.exists(value):
        return False
    return _is_random(value)


def _is_path(value: str) -> bool:
    return bool(FILE_PATH.fullmatch(value)) and not _is_random_base64(value)


def _is_unmistakable(secret: str) -> bool:
    """Whether `secret` cannot also be an ordinary word or number, as the password `postgres` can."""
    if len(secret) >= 20:
        return True
    return len(secret) >= 8 and not re.fullmatch(r"[A-Za-z]+([ _-][A-Za-z]+)?|[\d.]+", secret)


def _is_placeholder(key: str) -> bool:
    """Manuals show keys such as sk-proj-xxxxxxxxxxxx and sk-ant-your-key-goes-here."""
    return bool(re.search(r"(?i)x{8}|your|example", key))


def _is_code(text: str, found: Found) -> bool:
    """A traceback quotes lines such as `token = read_token()`, and the learner needs to see them."""
    is_quoted = text[found.start - 1] in "\"'"
    value = text[found.start : found.end]
    return not is_quoted and bool(PYTHON_CODE.fullmatch(value)) and not looks_like_key(value)


# ---- Finding secrets in a text


def _issued_keys(text: str) -> Iterator[Found]:
    for pattern in (ISSUED_KEY, JWT):
        for key in pattern.finditer(text):
            yield Found(key.start(), key.end(), "token")


def _random_words(text: str) -> Iterator[Found]:
    for word in LONG_WORD.finditer(text):
        before = text[max(word.start() - 40, 0) : word.start()]
        name = re.search(r"""([\w-]+)["']?[=:] ?["']?$""", before)  # as in sha256:... and "id": "..."
        if _is_random(word[0]) and not (name and _describes(name[1])):
            yield Found(word.start(), word.end(), "token")


def _url_passwords(text: str) -> Iterator[Found]:
    for login in URL_LOGIN.finditer(text):
        is_port = re.match(r"\d{1,5}[/?]", login["password"])  # as in http://localhost:8000/@ada
        is_web = text.endswith(("http", "https"), 0, login.start())
        if not (is_port and is_web) and not REFERENCE.fullmatch(login["password"]):
            yield Found(login.start("password"), login.end("password"), "password")


def _login_passwords(name: str, text: str, start: int) -> Iterator[Found]:
    """The password in a value such as ada:PASSWORD. The value is `text[start:]`."""
    login = LOGIN.fullmatch(text, start)
    if login is None or not _names_user(name):
        return
    if not PORT_OR_ID.fullmatch(login["password"]) and not REFERENCE.fullmatch(login["password"]):
        yield Found(login.start("password"), login.end("password"), "password")


def _url_path_keys(text: str) -> Iterator[Found]:
    """Some services put the key in the path, as in https://example.com/KEY/mcp."""
    for url in URL_PATH.finditer(text):
        for word in LONG_WORD.finditer(text, url.start("path"), url.end("path")):
            if _is_random(word[0]) or re.search(r"\d[A-Za-z0-9]{9}|[A-Za-z0-9]{9}\d", word[0]):
                yield Found(word.start(), word.end(), "secret")


def _named_values(text: str) -> Iterator[Found]:
    """Secrets that follow their name: in a URL's query, a connection string, a header, JSON or code."""
    end_of_last = 0
    for sign in NAME_AND_SIGN.finditer(text):
        name = sign["name"]
        if sign.end() <= end_of_last or not _may_name_secret(name):
            continue
        is_in_query = text.endswith(("?", "&"), 0, sign.start())
        meaning = "api_key" if is_in_query and name.lower() == "key" else name
        unquoted = REST_OF_LINE if name.lower().endswith("cookie") else BARE_VALUE
        value = QUOTED_VALUE.match(text, sign.end()) or unquoted.match(text, sign.end())
        if value and value["value"] not in ("{", "[") and _is_named_as_secret(meaning, value["value"]):
            end_of_last = value.end("value")
            yield _without_scheme(text, value.start("value"), value.end("value"), name)


def _without_scheme(text: str, start: int, end: int, name: str) -> Found:
    """In "Bearer abc", only "abc" is secret."""
    value = text[start:end]
    start += len(value) - len(value.lstrip())
    end -= len(value) - len(value.rstrip())
    scheme = SCHEME.match(text, start, end)
    if scheme:
        return Found(scheme.end(), end, "token")
    return Found(start, end, name.lstrip("-"))


def _without_overlaps(found: list[Found]) -> list[Found]:
    """Secrets that overlap become one secret."""
    merged: list[Found] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            earlier = merged.pop()
            secret = Found(earlier.start, max(earlier.end, secret.end), earlier.label)
        merged.append(secret)
    return merged


def _replace(text: str, found: list[Found], replacement: Callable[[str, str], str]) -> str:
    parts = []
    position = 0
    for secret in found:
        parts.append(text[position : secret.start])
        parts.append(replacement(secret.label, text[secret.start : secret.end]))
        position = secret.end
    parts.append(text[position:])
    return "".join(parts)


def _hide(text: str, found: list[Found]) -> str:
    return _replace(text, _without_overlaps(found), lambda label, secret: HIDDEN)


# ---- The ways in which a program may repeat a secret


def _base64(text: str) -> str:
    return base64.b64encode(text.encode(errors="replace")).decode().rstrip("=")


def _forms_of(secret: str, label: str) -> set[str]:
    forms = {secret, unquote(secret)}
    if len(secret) >= 8:
        forms.add(_base64(secret))
    if label.lower().endswith("cookie"):
        for cookie in secret.split(";"):
            forms.add(cookie.partition("=")[2].strip())
    with suppress(ValueError):  # the token of "Basic ..." is user:password, in base64
        login = base64.b64decode(secret, validate=True).decode("ascii")
        forms.add(login.partition(":")[2])
    return forms


def _spellings_of(character: str) -> str:
    """A pattern for one character: as it is, or escaped for a URL, JSON, Python, a shell or HTML."""
    if character.isascii() and character.isalnum():
        return character
    spellings = {character, "\\" + character, json.dumps(character)[1:-1], html.escape(character)}
    spellings.add(f"\\u{ord(character):04x}")
    spellings.add(ascii(character.encode(errors="replace"))[2:-1])
    if character in " +":  # in a URL's query, each of the two can become the other
        spellings.update([" ", "+", "%20"])
    patterns = [re.escape(spelling) for spelling in sorted(spellings, key=len, reverse=True)]
    in_url = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
    return "(?i:" + "|".join([in_url, *patterns]) + ")"


@lru_cache(maxsize=256)
def _pattern_for(secret: str) -> re.Pattern[str]:
    pattern = "".join(_spellings_of(character) for character in secret)
    if len(secret) < 12:  # a short secret could be a part of an ordinary word or number
        pattern = START_OF_WORD + pattern + r"(?![A-Za-z0-9])"
    return re.compile(pattern)


def _occurrences(secrets: set[str], text: str) -> Iterator[Found]:
    for secret in list(secrets):
        for match in _pattern_for(secret).finditer(text):
            yield Found(match.start(), match.end(), "secret")
