"""A learner's own copy of the course: making it, updating it and restoring a file, with no edit lost."""

import itertools
import os
import time
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from course_helpers.errors import CourseError
from course_helpers.files import course
from course_helpers.files.course import is_workspace
from course_helpers.files.writing import KEY_FILES, make_git_ignore, write_whole
from course_helpers.workspace import merge, old_imports, originals, releases
from course_helpers.workspace.cells import base_of
from course_helpers.workspace.originals import fingerprint
from course_helpers.workspace.record import Record, read_record, write_record
from course_helpers.workspace.tabs import open_tabs

BACKUPS = ".course/backups"
# Running the lessons leaves these behind. A log, a checkpoint or a database can hold a key or private data.
LEFT_BY_LESSONS = (
    ".ipynb_checkpoints/",
    "__pycache__/",
    ".pytest_cache/",
    "*.log",
    "*.log.[0-9]",
    "*.db",
    "*.db-*",
    ".venv/",
    "node_modules/",
    ".course/jupyter/",
)


class Outcome(Enum):
    """What an update did with one file."""

    ADDED = auto()
    UPDATED = auto()
    UPDATED_WITH_NOTES = auto()
    IMPORTS_UPDATED = auto()
    EDITED = auto()
    EDITED_AND_OUTDATED = auto()
    DAMAGED = auto()
    OPEN_IN_A_TAB = auto()


# An outcome, or the error that stopped us from reading or writing the file.
Report = dict[str, Outcome | OSError]


def locate(chosen: Path | None = None) -> Path:
    """Where the workspace is, or will be."""
    if chosen is None:
        folder = course.learner_folder()
        return folder if is_workspace(folder) else folder / "workspace"

    folder = chosen.expanduser().resolve()
    around = course.course_folder_around(folder)
    if around and around != folder and is_workspace(around):
        raise CourseError(
            f"{folder} is inside the workspace {around}.\nUse that workspace, or a folder outside it."
        )
    sources = [course.COURSE / name for name in ("notebooks", "servers", "docs")]
    if folder == course.COURSE or any(folder.is_relative_to(source) for source in sources):
        raise CourseError(f"{folder} holds the course's originals.\nChoose another folder.")
    if folder.is_file():
        raise CourseError(f"{folder} is a file.\nChoose a folder for the workspace.")
    return folder


def fresh(name: str) -> bytes:
    """The course's file as it goes into a workspace."""
    if not name.endswith(".ipynb"):
        return originals.original(name)
    lesson = originals.lesson(name)
    return originals.dump(merge.stamped(lesson, lesson))


def update(folder: Path) -> Report:
    """Make a workspace, or bring one up to date. A file that needed nothing is not in the report."""
    record = read_record(folder)
    tabs = open_tabs(folder)
    make_git_ignore(folder, [*KEY_FILES, *LEFT_BY_LESSONS])

    shipped = originals.names()
    names = list(shipped)
    if not record.imports_rewritten:
        names += [name for name in old_imports.code_files(folder) if name not in shipped]

    report: Report = {}
    for name in names:
        new = fresh(name) if name in shipped else None
        try:
            if outcome := _update_file(folder, name, new, record, tabs):
                report[name] = outcome
        except OSError as error:
            report[name] = error

    waiting = [it for it in report.values() if it is Outcome.OPEN_IN_A_TAB or isinstance(it, OSError)]
    if not waiting:
        record.imports_rewritten = True
    write_record(folder, record)
    return report


def _update_file(
    folder: Path, name: str, new: bytes | None, record: Record, tabs: set[Path]
) -> Outcome | None:
    """`new` is the course's version of the file. It is None for a file that the learner made."""
    path = folder / name
    if new is not None and not os.path.lexists(path):
        write_whole(path, new)
        _remember(record, name, new)
        return Outcome.ADDED

    old = path.read_bytes()
    if new is None:
        data, outcome = old, None
    elif name.endswith(".ipynb"):
        data, outcome = _updated_lesson(name, old, new, record)
    else:
        data, outcome = _updated_whole(name, old, new, record)
    if data != old or not record.imports_rewritten:  # an old browser tab can bring old imports back
        data = old_imports.with_new_imports(name, data)

    if data != old:
        if path.resolve() in tabs:
            return Outcome.OPEN_IN_A_TAB
        _back_up(folder, name, old)
        _keep_trust(name, old, data)
        write_whole(path, data)
        outcome = outcome or Outcome.IMPORTS_UPDATED
    if new is not None and outcome not in (Outcome.EDITED, Outcome.EDITED_AND_OUTDATED, Outcome.DAMAGED):
        _remember(record, name, new)
    return outcome


def _updated_lesson(name: str, old: bytes, new: bytes, record: Record) -> tuple[bytes, Outcome | None]:
    earlier_bases = releases.bases_of(name)
    if name in record.lessons:
        earlier_bases.insert(0, record.lessons[name])
    merged = merge.merge_lesson(old, new, earlier_bases)
    if merged is None:
        return old, Outcome.DAMAGED
    if merged == old:
        return old, None
    if merge.has_notes(merged):
        return merged, Outcome.UPDATED_WITH_NOTES
    return merged, Outcome.UPDATED


def _updated_whole(name: str, old: bytes, new: bytes, record: Record) -> tuple[bytes, Outcome | None]:
    """A file that is not a lesson is replaced, unless the learner has edited it."""
    mine = fingerprint(name, old)
    theirs = fingerprint(name, new)
    earlier = releases.fingerprints_of(name)
    if name in record.files:
        earlier.insert(0, record.files[name])
    if mine == theirs:
        return old, None
    if mine in earlier:
        return new, Outcome.UPDATED
    if earlier and earlier[0] == theirs:
        return old, Outcome.EDITED
    return old, Outcome.EDITED_AND_OUTDATED


def _remember(record: Record, name: str, data: bytes) -> None:
    lesson = originals.parse(data) if name.endswith(".ipynb") else None
    if lesson:
        record.lessons[name] = base_of(lesson)
    else:
        record.files[name] = fingerprint(name, data)


def _back_up(folder: Path, name: str, data: bytes) -> None:
    write_whole(folder / BACKUPS / ".gitignore", b"*\n")  # a key may once have been in a cell
    today = folder / BACKUPS / time.strftime("%Y-%m-%d")
    write_whole(_unused(today / name), data, like=folder / name)


def _keep_trust(name: str, old: bytes, new: bytes) -> None:
    """JupyterLab removes the styles and pictures from the outputs of a notebook that it did not sign."""
    if not name.endswith(".ipynb") or b'"output_type"' not in new:
        return
    from nbformat import reads, sign

    with suppress(Exception):  # a failure here is no reason to stop the update
        notary = sign.NotebookNotary()
        if notary.check_signature(reads(old.decode(), 4)):
            notary.sign(reads(new.decode(), 4))


def restore(name: str, chosen: Path | None) -> str:
    """Give the learner the course's version of the file `name`, and say where both versions are."""
    here = course.learner_folder()
    if chosen is None and course.is_clone(here) and Path.cwd() != here:
        raise CourseError(
            "This folder holds the course's originals, and only git can restore those.\n"
            "To restore a file of your workspace, run this command in the workspace, or add its folder."
        )
    folder = locate(chosen)
    if not is_workspace(folder):
        raise CourseError(
            f"{folder} is not a workspace.\nRun this command in your workspace, or add its folder."
        )

    record = read_record(folder)
    path = folder / name
    data = fresh(name)
    if path.resolve() in open_tabs(folder):
        copy = _unused(path.with_stem(f"{path.stem}_fresh"))
        write_whole(copy, data)
        return (
            f"A fresh copy is beside your file. Open {copy.name}.\n"
            f"We did not change {path.name}, because its tab in JupyterLab may hold unsaved work.\n"
            "To replace your file, close the tab and run this command again."
        )

    words = f"Restored {path}."
    if path.exists() and path.read_bytes() != data:
        copy = _unused(path.with_stem(f"{path.stem}_mine"))
        write_whole(copy, path.read_bytes(), like=path)
        words += f"\nYour version is in the same folder, as {copy.name}."
    write_whole(path, data)
    _remember(record, name, data)
    write_record(folder, record)
    return words


def _unused(path: Path) -> Path:
    """The first free name among `x.py`, `x_2.py` and so on."""
    candidate = path
    for number in itertools.count(2):
        if not os.path.lexists(candidate):
            break
        candidate = path.with_stem(f"{path.stem}_{number}")
    return candidate
