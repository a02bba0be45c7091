"""A learner's own copy of the course: making it, updating it and restoring a file, with no edit lost."""

import itertools
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from course_helpers.errors import CourseError
from course_helpers.files import course
from course_helpers.files.course import RECORD, is_workspace
from course_helpers.files.writing import keep_keys_out_of_git, write_whole
from course_helpers.workspace import merge, originals
from course_helpers.workspace.originals import fingerprint

FORMAT = 2
BACKUPS = ".course/backups"


def locate(chosen: Path | None = None) -> Path:
    """Where the workspace is, or will be."""
    if chosen is None:
        folder = course.learner_folder()
        return folder if is_workspace(folder) else folder / "workspace"
    folder = chosen.expanduser().resolve()
    if not is_workspace(folder) and (around := next(filter(is_workspace, folder.parents), None)):
        raise CourseError(f"{folder} is inside the workspace {around}.\nUse that, or a folder outside it.")
    sources = (course.COURSE / name for name in ("notebooks", "servers", "docs"))
    if folder == course.COURSE or any(map(folder.is_relative_to, sources)):
        raise CourseError(f"{folder} holds the course's originals.\nChoose another folder.")
    if folder.is_file():
        raise CourseError(f"{folder} is a file.\nChoose a folder for the workspace.")
    return folder


def fresh(name: str) -> bytes:
    """The course's file as it goes into a workspace."""
    data = originals.original(name)
    lesson = originals.parse(data) if name.endswith(".ipynb") else None
    return originals.dump(merge.stamped(lesson, lesson)) if lesson else data


def update(folder: Path) -> dict[str, str]:
    """Make a workspace, or bring one up to date. Gives what happened to each file that is worth a word."""
    record, shipped, tabs = _read_record(folder), originals.names(), _open_tabs(folder)
    keep_keys_out_of_git(folder)
    report = {}
    for name in dict.fromkeys([*shipped, *_code_in(folder)]):
        path, new = folder / name, fresh(name) if name in shipped else None
        try:
            if new is not None and not os.path.lexists(path):
                write_whole(path, new)
                report[name] = "added"
            old = path.read_bytes()
            data, words = (old, "") if new is None else _updated(folder, name, old, new, record.get(name))
            if (data := merge.with_new_imports(name, data)) != old:
                if path.resolve() in tabs:
                    report[name] = "not updated while open in JupyterLab. Close its tab, and run this again."
                    continue
                write_whole(folder / BACKUPS / ".gitignore", b"*\n")  # a key may once have been in a cell
                write_whole(_unused(folder / BACKUPS / time.strftime("%Y-%m-%d") / name), old, like=path)
                _keep_trust(name, old, data)
                write_whole(path, data)
                words = words or "its imports were updated"
            if words:
                report[name] = words
            if new is not None and fingerprint(name, data) == fingerprint(name, new):
                record[name] = fingerprint(name, new)
        except OSError as error:
            report[name] = f"not updated: {error.strerror}"
    _write_record(folder, record)
    return report


def _updated(folder: Path, name: str, old: bytes, new: bytes, recorded: str | None) -> tuple[bytes, str]:
    """What the learner's copy of a course file should hold, and the words for that."""
    command = course.command("restore", name, folder)
    if name.endswith(".ipynb"):
        if not (merged := merge.merge_lesson(name, old, new)):
            return old, f"damaged, or not this lesson. For the course's, run: {command}"
        notes = ', with "Course update" notes under cells of yours' if b'"course_note"' in merged else ""
        return merged, "" if merged == old else f"updated{notes}"
    mine, theirs, released = fingerprint(name, old), fingerprint(name, new), merge.RELEASE["files"].get(name)
    if mine == theirs:
        return old, ""
    if mine in (recorded, released):
        return new, "updated"
    newer = "" if theirs == (recorded or released) else f". For the newer one, run: {command}"
    return old, f"left as you edited it{newer}"


def _keep_trust(name: str, old: bytes, new: bytes) -> None:
    """JupyterLab strips the styles and pictures from outputs of a notebook that it did not sign."""
    if name.endswith(".ipynb") and b'"output_type"' in new:
        from nbformat import reads, sign

        with suppress(Exception):  # no reason to hold up the update
            notary = sign.NotebookNotary()
            if notary.check_signature(reads(old.decode(), 4)):
                notary.sign(reads(new.decode(), 4))


def restore(name: str, chosen: Path | None) -> str:
    """Give the learner the course's version of the file `name`, and say where it and theirs are."""
    if not chosen and course.is_clone(top := course.learner_folder()) and Path.cwd() != top:
        raise CourseError(
            "You are among the course's originals, and only git can restore those.\n"
            "For a workspace's copy, run this inside the workspace, or add its folder to the command."
        )
    if not is_workspace(folder := locate(chosen)):
        raise CourseError(f"{folder} is not a workspace.\nRun this inside yours, or name its folder.")
    record, path, data = _read_record(folder), folder / name, fresh(name)
    if path.resolve() in _open_tabs(folder):
        write_whole(copy := _unused(path.with_stem(f"{path.stem}_fresh")), data)
        return (
            f"A fresh copy is beside yours: open {copy.name}.\n"
            f"{path.name} was left alone, because its tab may hold typing that is not saved.\n"
            "To replace it, close the tab and run this again."
        )
    words = f"Restored {path}."
    if path.exists() and path.read_bytes() != data:
        write_whole(copy := _unused(path.with_stem(f"{path.stem}_mine")), path.read_bytes(), like=path)
        words += f"\nYour version is beside it, as {copy.name}."
    write_whole(path, data)
    _write_record(folder, record | {name: fingerprint(name, data)})
    return words


def _open_tabs(folder: Path) -> set[Path]:
    """The files that a running JupyterLab has open. Only the browser knows what was typed in them."""
    from jupyter_core.paths import jupyter_runtime_dir

    tabs: set[Path] = set()
    for file in Path(jupyter_runtime_dir()).glob("jpserver-*.json"):
        import httpx2
        import psutil

        with suppress(OSError, ValueError, LookupError, TypeError, httpx2.HTTPError):  # it is not answering
            server = json.loads(file.read_bytes())
            root, token = Path(server["root_dir"]).resolve(), {"Authorization": f"token {server['token']}"}
            is_related = folder.is_relative_to(root) or root.is_relative_to(folder)
            if is_related and psutil.pid_exists(server["pid"]):
                url = f"{server['url']}lab/api/workspaces"  # layouts, with keys such as "editor:servers/x.py"
                layouts = httpx2.get(url, headers=token, timeout=20, trust_env=False).json()["workspaces"]
                keys = (key for layout in layouts["values"] for key in layout["data"])
                tabs |= {(root / key.partition(":")[2]).resolve() for key in keys}
    return tabs


def _code_in(folder: Path) -> Iterator[str]:
    """The notebooks and Python files, but not those of an environment or of a copy of the course."""
    for place, folders, files in os.walk(folder):
        is_foreign = "pyvenv.cfg" in files or "conda-meta" in folders or "course_helpers" in folders
        folders[:] = [name for name in folders if not is_foreign and not originals.skipped(name)]
        code = [name for name in files if not is_foreign and name.endswith((".py", ".ipynb"))]
        yield from (Path(place, name).relative_to(folder).as_posix() for name in sorted(code))


def _unused(path: Path) -> Path:
    """The first free name among `x.py`, `x_2.py` and so on."""
    numbered = (path.with_stem(f"{path.stem}_{number}") for number in itertools.count(2))
    return next(copy for copy in itertools.chain([path], numbered) if not os.path.lexists(copy))


def _read_record(folder: Path) -> dict[str, str]:
    """The hash of each file as we last wrote it. Without it, a server that differs counts as edited."""
    try:
        stored = json.loads((folder / RECORD).read_bytes())
        if stored["format"] > FORMAT:
            raise CourseError(f"{folder} was made by a newer course.\nUpgrade, or use another folder.")
        return {name: e["content"] if stored["format"] == 1 else e for name, e in stored["files"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def _write_record(folder: Path, record: dict[str, str]) -> None:
    write_whole(folder / RECORD, json.dumps({"format": FORMAT, "files": record}, indent=1).encode())
