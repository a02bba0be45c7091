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
    '{"command": "PYTHON SERVER", "args": []}': "With no shell to split it, this is one program's name.",
    '{"command": "PYTHON", "args": ["SERVER"]}': "Each string is one argument, so the space does no harm.",
    '{"command": "PYTHON", "args": ["\'SERVER\'"]}': "With no shell, the quotes stay part of the path.",
    '{"command": "PYTHON", "args": ["-u", "SERVER"]}': "An option is fine as a string of its own.",
}


def _hello() -> str:
    return str(shutil.copy(SERVERS / "hello_raw.py", scratch_folder() / "my server.py"))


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


async def check_entries(predictions: dict[str, str]) -> None:
    require_predictions(predictions, ENTRIES, "starts", "fails")
    server = _hello()
    for case, reason in ENTRIES.items():
        entry = json.loads(case)
        words = [
            w.replace("SERVER", server).replace("PYTHON", sys.executable)
            for w in (entry["command"], *entry["args"])
        ]
        compare(
            case, predictions[case], "starts" if await asyncio.to_thread(_starts, words) else "fails", reason
        )


async def check_entry(entry_for: Callable[[str], Any]) -> None:
    server, home = Path(_hello()), scratch_folder()
    paths = {
        str(server): server,
        server.name: server,
        "~/mine.py": Path(shutil.copy(server, home / "mine.py")),
        "old~1.py": Path(shutil.copy(server, server.with_name("old~1.py"))),
    }
    for typed, path in paths.items():
        with chdir(server.parent), mock.patch.dict(os.environ, HOME=str(home), USERPROFILE=str(home)):
            entry = written(await result_of(tried := f"entry_for({typed!r})", entry_for, typed), "entry_for")
        if mistake := _fault_in(entry, path):
            raise NotYet(mistake, tried, repr({"command": sys.executable, "args": [str(path)]}), repr(entry))
    if not await asyncio.to_thread(_starts, [entry["command"], *entry["args"]]):
        raise NotYet("The entry does not start.", "starting it as a host does", "a reply", repr(entry))


def _fault_in(entry: Any, path: Path) -> str:
    if isinstance(entry, dict) and "mcpServers" in entry:
        return "This is a whole config file. Return only the entry, with command and args."
    if isinstance(entry, dict) and path.name in str(entry.get("command")):
        return "command is one program, and no shell splits it. Put the script in args."
    if not isinstance(entry, dict) or not {"command", "args"} <= entry.keys():
        return difference(entry, {"command": "", "args": []})
    command, args = entry["command"], entry["args"]
    if not isinstance(args, list | tuple):
        return f"args is {kind_of(args)}. It must be a list, with one string for each argument."
    if others := [word for word in [command, *args] if not isinstance(word, str)]:
        return f"An entry is JSON, which has no {type(others[0]).__name__}. Use str()."
    if Path(command).parent != Path(sys.executable).parent:
        if command == os.path.realpath(sys.executable):
            return (
                "Resolving the interpreter's link leaves the environment that has mcp. "
                "Use sys.executable as it is."
            )
        return "Name the interpreter that has mcp installed, by its full path: sys.executable."
    script = args[-1] if args else ""
    if script[:1] in ("'", '"'):
        return "With no shell, the quotes stay part of the path. Leave them out."
    if "~" in Path(script).parts:
        return "No shell will replace the ~. Expand it, before you make the path absolute."
    if script and not os.path.isabs(script):
        return "A host starts in another folder. Make the path absolute."
    return (
        "" if Path(script).resolve() == path.resolve() else "The last of args is not the path of that script."
    )


async def check_folder(script: Path) -> None:
    folder, motto = scratch_folder(), "Measure twice, cut once."
    (folder / "motto.txt").write_text(motto, encoding="utf-8")
    async with started(script, folder) as client:
        await tool_named(client, "motto")
        rule = "Read motto.txt from the folder that the server's file is in, wherever that is."
        expect("motto(), started from another folder", (await call(client, "motto")).strip(), motto, rule)


EXERCISES = [
    Exercise(
        name="05.entries",
        title="which entries start?",
        check=check_entries,
        hints=(
            "Nothing splits a string, and nothing removes quotes.",
            "command is one program. Each arg is one word.",
        ),
        solution=read_solution("05_entries.py"),
    ),
    Exercise(
        name="05.entry",
        title="write an entry that always works",
        check=check_entry,
        hints=(
            'Return {"command": ..., "args": [...]}, with sys.executable.',
            "See os.path.expanduser and os.path.abspath.",
        ),
        solution=read_solution("05_entry.py"),
    ),
    Exercise(
        name="05.folder",
        title="a server that depends on its folder",
        check=check_folder,
        hints=(
            "A relative path starts from the working folder, which the host chooses.",
            "__file__ is the server's path.",
        ),
        solution=read_solution("05_folder.py"),
        seconds=30,
        causes={
            r"motto\.py\W*motto\.txt": "__file__ is the file itself. Its folder is Path(__file__).parent.",
            r"^FileNotFoundError.*\wmotto\.txt'": "The folder and the name run together. Join them with a /.",
            r"^FileNotFoundError.*(: 'motto.txt'|\n.*(cwd|\(.motto.txt.\)\.(res|abs)))": (
                "This path still starts from the working folder, which the host chooses. Start from __file__."
            ),
            r"^FileNotFoundError": (
                "The check put motto.txt beside a copy of the server, and it looked elsewhere."
            ),
            r"'str' object has no attribute|for /: 'str'": "__file__ is a string. Make it a Path first.",
        },
    ),
]
