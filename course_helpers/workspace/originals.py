"""The course's own files, as a learner receives them, and how to tell whether a copy was edited."""

import hashlib
import json
from pathlib import Path, PurePosixPath
from typing import Any

from course_helpers.errors import CourseError
from course_helpers.files import course

LESSONS = "notebooks/*.ipynb"
SERVERS = "servers/**/*"
EVERYTHING = (LESSONS, "notebooks/images/*", SERVERS, "docs/**/*", ".env.example")
# Lessons 02 and 03 link to these two files, so a workspace gets copies to read. The folder there has no
# __init__.py, so Python always imports the installed package instead.
HELPERS = ("course_helpers/schema.py", "course_helpers/stdio.py")
# What running or building a server leaves in a clone, such as a log, a database or a .env, is not shipped.
SUFFIXES = {".ipynb", ".py", ".md", ".toml", ".json", ".html", ".css", ".js", ".mjs", ".svg", ".png", ".conf"}
HIDDEN_FILES = (".env.example", "servers/tickets_project/.mcpbignore")  # no other hidden file is shipped
LEFTOVERS = {"__pycache__", "node_modules", "build", "dist", "venv"}

Notebook = dict[str, Any]


def names(*patterns: str) -> list[str]:
    """The course's files, such as `servers/calculator.py`, in order."""
    found = []
    for pattern in patterns or EVERYTHING:
        for path in sorted(course.COURSE.glob(pattern)):
            name = path.relative_to(course.COURSE).as_posix()
            if path.is_file() and _is_shipped(name):
                found.append(name)
    if not patterns:
        found += HELPERS
    return found


def source_of(name: str) -> Path:
    """Where the course keeps this file. In an installed wheel, the lessons are inside the package."""
    if name in HELPERS:
        return course.PACKAGE.parent / name
    return course.COURSE / name


def _is_shipped(name: str) -> bool:
    if name in HIDDEN_FILES:
        return True
    path = PurePosixPath(name)
    return path.suffix in SUFFIXES and not any(skipped(part) for part in path.parts)


def skipped(name: str) -> bool:
    return name.startswith(".") or name in LEFTOVERS


def find(wanted: str, *patterns: str) -> str:
    """The file that a learner means by `3`, `03`, `03_llm_client`, `calculator.py` or a path."""
    if not patterns and wanted in names():
        return wanted
    typed = PurePosixPath(wanted.strip().replace("\\", "/").lower())
    start = f"{typed.name:0>2}_" if typed.name.isdigit() else f"{typed.name}."
    choices = names(*patterns) if patterns else names(LESSONS, SERVERS)
    found = [name for name in choices if f"{PurePosixPath(name).name.lower()}.".startswith(start)]

    # If several files match, prefer the one whose whole path was typed, and then a lesson or a main server.
    with_that_path = [name for name in found if str(typed).endswith(name.lower())]
    found = with_that_path or found
    at_the_top = [name for name in found if name.count("/") == 1 and name.endswith((".py", ".ipynb"))]
    found = at_the_top or found
    if len(found) == 1:
        return found[0]

    listed = "".join(f"\n  {name}" for name in found or choices)
    count = "several files" if found else "nothing"
    raise CourseError(
        f"The course has {count} called {wanted!r}. Give a lesson's number, or one of these names:{listed}"
    )


def original(name: str) -> bytes:
    """The file as the course ships it."""
    if name.endswith(".ipynb"):
        return dump(lesson(name))
    return source_of(name).read_bytes()


def lesson(name: str) -> Notebook:
    """The course's notebook, with no outputs: the learner makes those."""
    notebook = parse(source_of(name).read_bytes())
    if notebook is None:
        raise CourseError(f"The course's own {name} is damaged.\nRestore it with git, or install again.")
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return notebook


def parse(data: bytes) -> Notebook | None:
    """The notebook, with each source as one string, or None if it is damaged. `nbformat` is slow to load."""
    try:
        notebook: Notebook = json.loads(data)
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"]).replace("\r\n", "\n")
            cell["cell_type"] = str(cell["cell_type"])
            cell["metadata"] = dict(cell.get("metadata", {}))
        return notebook | {"metadata": dict(notebook.get("metadata", {}))}
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def dump(notebook: Notebook) -> bytes:
    cells = [cell | {"source": cell["source"].splitlines(keepends=True)} for cell in notebook["cells"]]
    text = json.dumps(notebook | {"cells": cells}, indent=1, ensure_ascii=False, sort_keys=True) + "\n"
    return text.encode(errors="backslashreplace")  # which is how JSON spells a lone surrogate


def fingerprint(name: str, data: bytes) -> str:
    """A hash of what a person typed. Running a notebook, or saving it on Windows, does not change it."""
    notebook = parse(data) if name.endswith(".ipynb") else None
    if notebook:
        # Shift+Enter on the last cell adds an empty one.
        typed = [(cell["cell_type"], cell["source"]) for cell in notebook["cells"] if cell["source"].strip()]
        data = json.dumps(typed).encode()
    return hashlib.sha256(data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")).hexdigest()
