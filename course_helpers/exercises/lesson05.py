"""Checks, hints and solutions for 05_real_hosts."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any
from unittest import mock

from course_helpers.exercises.grading import Exercise, NotYet, difference, expect, kind_of
from course_helpers.exercises.probes import (
    call,
    compare,
    require_predictions,
    result_of,
    started,
    tool_named,
    written,
)
from course_helpers.exercises.solutions import read_solution
from course_helpers.files.course import SERVERS
from course_helpers.files.scratch import scratch_folder

ENTRIES = {
    '{"command": "PYTHON SERVER", "args": []}': (
        "No shell splits the string, so the host treats all of it as one program's name."
    ),
    '{"command": "PYTHON", "args": ["SERVER"]}': (
        "Each string in args is one argument, so the space in the path does no harm."
    ),
    '{"command": "PYTHON", "args": ["\'SERVER\'"]}': (
        "No shell removes the quotes, so they stay a part of the path."
    ),
    '{"command": "PYTHON", "args": ["-u", "SERVER"]}': (
        "An option such as -u works, because it is a separate string in args."
    ),
}


def _copy_of_hello(path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    return Path(shutil.copy(SERVERS / "hello_raw.py", path))


def _starts(command: list[str]) -> bool:
    ping = b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n'
    env = {"PATH": "", "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
    try:
        done = subprocess.run(
            command, input=ping, cwd=scratch_folder(), env=env, capture_output=True, timeout=10
        )
    except OSError:
        return False
    return b'"result"' in done.stdout


async def check_entry(entry_for: Callable[[str], Any]) -> None:
    folder = scratch_folder()
    home = scratch_folder()
    paths = {  # what a person types, and the file that they mean
        str(folder / "my server.py"): folder / "my server.py",
        "my server.py": folder / "my server.py",
        "tools/clock.py": folder / "tools" / "clock.py",
        "~/mine.py": home / "mine.py",
        "old~1.py": folder / "old~1.py",
    }
    for typed, path in paths.items():
        _copy_of_hello(path)
        tried = f"entry_for({typed!r})"
        with chdir(folder), mock.patch.dict(os.environ, HOME=str(home), USERPROFILE=str(home)):
            entry = written(await result_of(tried, entry_for, typed), "entry_for")
        mistake = _mistake_in(entry, path)
        if mistake:
            raise NotYet(mistake, tried, repr({"command": sys.executable, "args": [str(path)]}), repr(entry))

    if not await asyncio.to_thread(_starts, [entry["command"], *entry["args"]]):
        message = "The server does not start with this entry. Check the other strings in args."
        raise NotYet(message, "starting the server as a host does", "a reply", repr(entry))


def _mistake_in(entry: Any, path: Path) -> str:
    """Empty if the entry is right."""
    if isinstance(entry, dict) and "mcpServers" in entry:
        return "This is a whole config file. Return only the entry, which has the keys command and args."
    if isinstance(entry, dict) and path.name in str(entry.get("command")):
        return "command must name only the program, because no shell splits it. Put the script in args."
    if not isinstance(entry, dict) or "command" not in entry or "args" not in entry:
        return difference(entry, {"command": "", "args": []})

    command = entry["command"]
    args = entry["args"]
    if not isinstance(args, list | tuple):
        return f"args is {kind_of(args)}. It must be a list, with one string for each argument."
    for word in [command, *args]:
        if not isinstance(word, str):
            return f"An entry is JSON, and JSON cannot hold a {type(word).__name__}. Convert it with str()."

    if Path(command).parent != Path(sys.executable).parent:
        if command == os.path.realpath(sys.executable):
            return (
                "Your code follows the link from sys.executable to another Python, which does not have mcp. "
                "Use sys.executable without any change."
            )
        return "command must be the full path of a Python that has mcp. That path is in sys.executable."
    if not args:
        return "args is empty. It must hold the path of the script."
    return _mistake_in_script(args[-1], path)


def _mistake_in_script(script: str, path: Path) -> str:
    if script.startswith(("'", '"')):
        return "No shell removes the quotes, so they stay a part of the path. Do not add quotes."
    if "~" in Path(script).parts:
        return "No shell will replace the ~. Replace it first, and then make the path absolute."
    if not os.path.isabs(script):
        return "A host starts the server in another folder. Make the path absolute."
    if Path(script).resolve() != path.resolve():
        return "The last string in args is not the path of the script that the function was given."
    return ""


async def check_entries(predictions: dict[str, str]) -> None:
    require_predictions(predictions, ENTRIES, "starts", "fails")
    server = str(_copy_of_hello(scratch_folder() / "my server.py"))
    for case, reason in ENTRIES.items():
        entry = json.loads(case)
        command = []
        for word in [entry["command"], *entry["args"]]:
            command.append(word.replace("SERVER", server).replace("PYTHON", sys.executable))
        has_started = await asyncio.to_thread(_starts, command)
        compare(case, predictions[case], "starts" if has_started else "fails", reason)


async def check_folder(script: Path) -> None:
    folder = scratch_folder()
    motto = "Learn one new thing every day."
    (folder / "motto.txt").write_text(motto, encoding="utf-8")
    async with started(script, folder) as client:
        await tool_named(client, "motto")
        returned = await call(client, "motto")
        rule = "The tool must return the text of the motto.txt that is in the same folder as the server."
        expect("motto(), started from another folder", returned.strip(), motto, rule)


EXERCISES = [
    Exercise(
        name="05.entry",
        title="write an entry that always works",
        check=check_entry,
        hints=(
            'Return {"command": ..., "args": [...]}. The path of this Python is in sys.executable.',
            "os.path.expanduser replaces the ~ in a path, and os.path.abspath makes a path absolute.",
        ),
        solution=read_solution("05_entry.py"),
    ),
    Exercise(
        name="05.entries",
        title="which entries start?",
        check=check_entries,
        hints=(
            "A host uses no shell. So nothing splits a string at its spaces, and nothing removes quotes.",
            "command must be the path of one program. Each string in args is exactly one argument.",
        ),
        solution=read_solution("05_entries.py"),
    ),
    Exercise(
        name="05.folder",
        title="a server that depends on its folder",
        check=check_folder,
        hints=(
            "A relative path starts from the working folder, and the host chooses that folder.",
            "Path(__file__) is the server's file, and Path(__file__).parent is the folder that holds it.",
        ),
        solution=read_solution("05_folder.py"),
        seconds=30,
        causes={
            r"motto\.py\W*motto\.txt": "__file__ is the file itself. Its folder is Path(__file__).parent.",
            r"^FileNotFoundError.*\wmotto\.txt'": (
                "There is no slash between the folder and the file's name. Join them with the operator /."
            ),
            r"^FileNotFoundError.*(: 'motto.txt'|\n.*(cwd|\(.motto.txt.\)\.(res|abs)))": (
                "This path still starts from the working folder, which the host chooses. Start from __file__."
            ),
            r"^FileNotFoundError": (
                "The check put motto.txt beside a copy of your server, but the server looked elsewhere."
            ),
            r"'str' object has no attribute|for /: 'str'": (
                "__file__ is a string. Turn it into a Path first, with Path(__file__)."
            ),
        },
    ),
]
