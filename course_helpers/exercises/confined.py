"""A program: `confined.py SCRIPT` runs a copy of a learner's server, which may write only to scratch folders.

It guards against an accident, such as an absolute path to their real notes. It is no sandbox.
"""

import logging
import os
import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

REFUSED = "refused.txt"  # in the working folder: the path of a write that was refused


def written_by(event: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """The paths that one of Python's audit events is about to change."""
    if event == "sqlite3.connect":
        name = os.fsdecode(arguments[0])
        if name.startswith("file:"):
            name = url2pathname(urlsplit(name).path)
        if name not in ("", ":memory:"):
            return (name,)
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        return arguments[:1]
    if event == "os.rename":
        return arguments[:2]
    if event in ("os.remove", "os.truncate", "shutil.rmtree"):
        return arguments[:1]
    return ()


def main(script: Path) -> None:
    working_folder = Path.cwd().resolve()
    allowed = [script.parent.resolve(), working_folder]

    def refuse_other_folders(event: str, arguments: tuple[Any, ...]) -> None:
        for name in written_by(event, arguments):
            if isinstance(name, int) or name == os.devnull or "__pycache__" in os.fsdecode(name):
                continue
            path = Path(os.fsdecode(name)).resolve()
            if not any(path.is_relative_to(folder) for folder in allowed):
                (working_folder / REFUSED).write_bytes(os.fsencode(name))
                raise PermissionError(name)

    logging.basicConfig(format="%(message)s")  # before the SDK does: with rich installed, it wraps tracebacks
    tempfile.tempdir = str(working_folder)
    sys.argv = [str(script)]
    sys.path[0] = str(script.parent)
    sys.addaudithook(refuse_other_folders)
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
