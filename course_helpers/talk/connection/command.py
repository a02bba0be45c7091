"""From what a learner types for a server to the command that starts it."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from course_helpers.core.errors import CourseError

Server = str | Path | Sequence[str | Path]


def server_command(server: Server) -> list[str]:
    """The words that start `server`: a `.py` file, a command line, or a list of words.

    A script, or a bare `python`, runs on this interpreter: the one on PATH may not have `mcp` installed.
    """
    words = [os.path.expanduser(word) for word in _words(server)]
    if not words:
        raise CourseError("No server was named.\nGive the path of a .py file, or a command.")
    if words[0].lower().endswith(".py"):
        words.insert(0, sys.executable)
    elif re.fullmatch(r"python3?(\.exe)?", words[0]):
        words[0] = sys.executable
    if words[0] == sys.executable and words[1:] and words[1].lower().endswith(".py"):
        if not os.path.isfile(words[1]):
            raise CourseError(
                f"There is no file {words[1]}.\nCheck its name. A relative path starts from {Path.cwd()}."
            )
    elif not shutil.which(words[0]):
        raise CourseError(f"There is no program {words[0]!r} on PATH.\nInstall it, or give its full path.")
    return words


def _words(server: Server) -> list[str]:
    if isinstance(server, Path):
        return [str(server)]
    if not isinstance(server, Sequence):
        raise CourseError(
            f"A path or a command is needed here, and this is of type {type(server).__name__}.\n"
            "For a server made in a cell, use `async with Client(server)`, as lesson 01 does."
        )
    if not isinstance(server, str):
        return [str(word) for word in server]
    if os.path.isfile(os.path.expanduser(server.strip())):  # a path may hold spaces
        return [server.strip()]
    lexer = shlex.shlex(server, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape = ""  # there, a backslash separates folders
    try:
        words = list(lexer)
    except ValueError:
        raise CourseError(f"A quote is not closed in: {server}\nClose it, or pass a list of words.") from None
    is_missing_path = len(words) > 1 and "/" in words[0] and not os.path.exists(os.path.expanduser(words[0]))
    return [server.strip()] if is_missing_path and words[-1].endswith(".py") else words
