"""Which server an entry is for, and what to call it."""

import os
import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

from course_helpers.errors import CourseError
from course_helpers.hosts.commands import DOWNLOADERS, INTERPRETER
from course_helpers.hosts.entries import Entry
from course_helpers.hosts.plugin import raw_script
from course_helpers.hosts.references import without_secrets
from course_helpers.hosts.table import absolute
from course_helpers.running.launch import is_url

RUNNING_WORDS = {*DOWNLOADERS, "docker", "run", "exec", "dlx", "tool"}
OPTIONS_OF_RUNNERS = {  # each takes a value, and that value is not the server
    *("--with", "--from", "--python", "--package", "--env", "--env-file", "--name", "--mount"),
    *("-c", "-e", "-p", "-v", "-X"),
}
COMMON_NAMES = {
    *("", "index", "main", "__main__", "server", "app", "cli", "mcp", "api", "www"),
    *("build", "dist", "src", "lib", "out", "bin"),
}
PROGRAM_SUFFIX = re.compile(r"(?i)\.(py|[cm]?[jt]s|jar|sh|exe|cmd|bat)$")
ANY_REFERENCE = re.compile(r"\$\{[^{}]*\}|\{env:\w+\}")


def default_name(entry: Entry) -> str:
    """The site, script, module or package. For a script called index or server, the folder around it."""
    for part in reversed(_subject(entry)):
        name = re.sub(r"[^\w.-]+", "-", part).strip(".-")[:100]
        if name.lower() not in COMMON_NAMES:
            return name
    return "server"


def require_valid(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):  # it also names a folder
        raise CourseError(
            f"{name!r} cannot be the name of a server.\nUse only letters, digits, dots, _ and -."
        )


def require_same_server(name: str, old: Entry, new: Entry) -> None:
    """Two servers can have one default name. The second server must not take the place of the first."""
    if is_another_server(old, new):
        raise CourseError(
            f'Nothing was changed, because the entry "{name}" is for another server.\n'
            f"Give this server its own name with --name. If you do mean that entry, add --name {name}."
        )


def is_runner(word: str) -> bool:
    """Whether `word` only runs the server, as `python`, `npx` and `uv run` do."""
    name = Path(PROGRAM_SUFFIX.sub("", word)).name.lower()
    return name in RUNNING_WORDS or bool(INTERPRETER.fullmatch(name))


def is_another_server(old: Entry, new: Entry) -> bool:
    """Whether `new` would push a different server out of its place. A script that is gone has no place."""
    if raw_script(old.command) and raw_script(new.command):
        return False
    if old.url or new.url:
        return _address(old) != _address(new)
    for word in old.command:
        if PROGRAM_SUFFIX.search(word) and os.path.isabs(word) and not os.path.exists(word):
            return False
    return _subject(old) != _subject(new)


def is_same_server(old: Entry, new: Entry) -> bool:
    """Whether it is certain that both entries lead to one server, so that its keys may be kept.

    The same program is not enough: `npx mcp-remote URL` sends its key to whichever URL it is given.
    """
    if raw_script(old.command) and raw_script(new.command):
        return True
    if old.url or new.url:
        return _public_words(old) == _public_words(new)
    old_arguments = set(_public_words(old)[1:])
    new_arguments = set(_public_words(new)[1:])
    return _subject(old) == _subject(new) and old_arguments <= new_arguments


def _public_words(entry: Entry) -> list[str]:
    """The command or the URL, with each secret and each reference left out."""
    public = without_secrets(entry, lambda label, secret: "")
    return [ANY_REFERENCE.sub("", word) for word in public.words]


def _address(entry: Entry) -> str:
    if not entry.url:
        return ""
    without_query = _public_words(entry)[0].partition("?")[0]
    return without_query.rstrip("/")


def _subject(entry: Entry) -> list[str]:
    """The parts of the path, package name or host name that `entry` runs or reaches."""
    folder = ""
    for before, word in pairwise(["", *_public_words(entry)]):
        if before.startswith("--") and os.path.isdir(word):  # as in uv --directory
            folder = word
        elif word and not (word.startswith("-") or before in OPTIONS_OF_RUNNERS or is_runner(word)):
            return _parts_of(word, before, folder)
    return []


def _parts_of(word: str, before: str, folder: str) -> list[str]:
    if is_url(word):
        return _parts_of_site(word)
    if PROGRAM_SUFFIX.search(word) or os.path.isabs(word):
        path = absolute(Path(folder, PROGRAM_SUFFIX.sub("", word)))
        return list(path.parts)
    parts = word.split("." if before == "-m" else "/")
    parts[-1] = re.sub(r"[@:=<>~\[].*", "", parts[-1])  # without its version
    return parts


def _parts_of_site(url: str) -> list[str]:
    """mcp.linear.app gives ["linear", "mcp"]. A machine with no domain gives its name and its port."""
    try:
        address = urlsplit(url)
    except ValueError:  # the proof will say what is wrong with it
        return []
    hostname = str(address.hostname)
    if re.search(r"\.[a-z]", hostname):
        return list(reversed(hostname.split(".")[:-1]))
    machine = address.netloc.rpartition("@")[2]
    return [machine.replace("127.0.0.1", "localhost")]
