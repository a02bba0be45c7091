"""Writing a handout into a folder: the web pages, and perhaps the solutions."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course_helpers.errors import CourseError
from course_helpers.files.writing import KEY_FILES, write_whole
from course_helpers.secrets import looks_like_key
from course_helpers.workspace import fresh, originals
from course_helpers.workspace.originals import fingerprint
from course_helpers.workspace.pages import make_pages

MANIFEST = ".course-export.json"  # the files that the last export wrote, each with its fingerprint


def export(folder: Path, solve: Callable[[NotebookNode], NotebookNode] | None) -> list[str]:
    """Replace the last export, and touch nothing else. Return its edited files, which we leave."""
    _refuse_settings_in(folder)
    files = _pages()
    if solve:
        files |= _solutions(solve)

    before = _read_manifest(folder)
    now = {name: fingerprint(name, data) for name, data in files.items()}
    present = {}
    for name in now | before:
        if os.path.lexists(folder / name):
            present[name] = fingerprint(name, (folder / name).read_bytes())
    edited = [name for name, mark in present.items() if mark not in (now.get(name), before.get(name))]
    in_the_way = [name for name in edited if name in now]
    if in_the_way:
        raise CourseError(
            f"Nothing was written, because the export would replace your own files in {folder}: "
            f"{', '.join(in_the_way[:5])}\nMove those files away, or choose another folder."
        )

    for name, data in files.items():
        write_whole(folder / name, data)
    # Otherwise the solutions of the last export would be handed out with these pages.
    for name in present.keys() - {*now, *edited}:
        path = folder / name
        path.unlink()
        checkpoint = path.parent / ".ipynb_checkpoints" / f"{path.stem}-checkpoint{path.suffix}"
        if checkpoint.is_file() and fingerprint(name, checkpoint.read_bytes()) == present[name]:
            checkpoint.unlink()
        elif checkpoint.is_file():
            edited.append(checkpoint.relative_to(folder).as_posix())
    write_whole(folder / MANIFEST, json.dumps({"format": 1, "files": now}, indent=1).encode())
    return edited


def _refuse_settings_in(folder: Path) -> None:
    for pattern in KEY_FILES:
        for path in folder.rglob(pattern):
            if path.is_file() and not _is_unfilled_example(path):
                raise CourseError(
                    f"Nothing was written, because {path} may hold a key, and it would be handed out with "
                    "the export.\nMove that file away, or choose another folder."
                )


def _is_unfilled_example(path: Path) -> bool:
    """The course's `.env.example` has only comments, and its keys are placeholders such as your-key."""
    if path.name != ".env.example":
        return False
    text = path.read_text("utf-8-sig", errors="replace")
    has_setting = re.search(r"(?m)^\s*[^#\s]", text)
    has_key = re.search(r"KEY=(?!your-|\s)", text) or looks_like_key(text)
    return not has_setting and not has_key


def _names() -> list[str]:
    """Someone may have filled in the `.env.example` of a clone, so it is never exported."""
    return [name for name in originals.names() if name != ".env.example"]


def _pages() -> dict[str, bytes]:
    return make_pages({name: originals.source_of(name).read_bytes() for name in _names()})


def _solutions(solve: Callable[[NotebookNode], NotebookNode]) -> dict[str, bytes]:
    files = {name: fresh(name) for name in _names()}
    for name in originals.names(originals.LESSONS):
        solved = solve(nbformat.reads(files[name].decode(), 4))
        files[name] = nbformat.writes(solved).encode()
    return {f"solutions/{name}": data for name, data in files.items()}


def _read_manifest(folder: Path) -> dict[str, str]:
    try:
        files = json.loads((folder / MANIFEST).read_bytes())["files"]
        return {
            name: mark for name, mark in files.items() if (folder / name).resolve().is_relative_to(folder)
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
