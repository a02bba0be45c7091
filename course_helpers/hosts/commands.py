"""From a command that works in this terminal to a command that works in a host."""

import os
import re
import shutil
from itertools import pairwise
from pathlib import Path

from course_helpers.hosts.table import absolute
from course_helpers.running.launch import NETWORK

DOWNLOADERS = {"npx", "npm", "pnpm", "yarn", "bun", "bunx", "deno", "uv", "uvx", "pipx"}
INTERPRETER = re.compile(r"(?i)python[\d.]*|py|node|tsx|java|bash|sh|cmd")
# The last word of an option such as --directory or --db-path says that a path follows.
PATH_WORDS = {"dir", "directory", "folder", "path", "file", "cwd", "root"}


def with_absolute_paths(command: list[str]) -> list[str]:
    """A host starts the server in a folder of its own, so a relative path would point to another place."""
    program = shutil.which(command[0]) or command[0]
    words = [str(absolute(program))]
    for before, word in pairwise(command):
        option, value = _option_and_value(before, word)
        if _is_relative_path(option, value, before):
            word = word.removesuffix(value) + str(absolute(value))
        words.append(word)
    return words


def words_that_may_be_paths(command: list[str]) -> list[str]:
    """The plain words of a command, such as `docs`, that are also the name of a file or a folder here."""
    words = []
    for before, word in pairwise(command):
        option, value = _option_and_value(before, word)
        if os.path.exists(value) and not os.path.isabs(value) and option not in ("-m", "-c"):
            words.append(value)
    return words


def _option_and_value(before: str, word: str) -> tuple[str, str]:
    """An option stands either in the word before, or in the same word, as in --db=data.db."""
    if word.startswith("--") and "=" in word:
        option, _, value = word.partition("=")
        return option, value
    if before.startswith("-") and "=" not in before:
        return before, word
    return "", word


def _is_relative_path(option: str, value: str, before: str) -> bool:
    """A file of that name is not enough: `--toolset docs` may stand beside a folder `docs` by chance."""
    if not os.path.exists(value) or os.path.isabs(value) or option in ("-m", "-c"):
        return False
    if value in (".", "..") or "/" in value or os.sep in value:
        return True
    if re.split(r"[-_]", option.lower())[-1] in PATH_WORDS:
        return True
    is_script = bool(INTERPRETER.fullmatch(Path(before).name.removesuffix(".exe")))
    return os.path.isfile(value) and ("." in value or is_script)


def launcher_variables(command: list[str]) -> dict[str, str]:
    """What a launcher such as npx takes from this terminal, and would miss in an app started from an icon."""
    variables = {}
    interpreter = _interpreter_on_path(command[0])
    if interpreter:
        folders = [str(absolute(interpreter).parent), str(absolute(command[0]).parent)]
        folders += ["/usr/local/bin", "/usr/bin", "/bin"]
        variables["PATH"] = os.pathsep.join(dict.fromkeys(folders))
    if Path(command[0]).stem.lower() in DOWNLOADERS:
        for name, value in os.environ.items():
            if NETWORK.fullmatch(name):
                variables[name] = value
    return variables


def _interpreter_on_path(program: str) -> str | None:
    """For a script that starts with `#!/usr/bin/env node`, this is the path of `node`."""
    try:
        with open(program, "rb") as file:
            start = file.read(100)
    except OSError:
        return None
    first_line = re.match(rb"#! ?/usr/bin/env +(\w+)", start)
    if not first_line:
        return None
    return shutil.which(first_line[1].decode())
