"""Another editor may start the kernel without our commands on PATH, or in the workspace's top folder."""

import os
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import Any

from course_helpers.files.course import course_folder_around
from course_helpers.views.kernel.notebook import named_notebook, notebooks_holding
from course_helpers.views.kernel.runs import CellRun, before_each_cell


def find_commands(shell: Any) -> None:
    """Make `!mcp-course` and `!python` in a cell run the programs of this kernel's environment."""
    ours = sysconfig.get_path("scripts")
    folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    if folders[0] != ours:
        os.environ["PATH"] = os.pathsep.join([ours, *folders])


def find_servers(shell: Any) -> None:
    """Move a lesson's kernel into the lesson's folder, which is where `../servers/` starts from."""
    start = Path.cwd()

    def move(run: CellRun) -> None:
        with suppress(OSError):  # the working folder has been deleted
            if Path.cwd() != start:  # we have moved already, or the learner has
                return
            folder = _lesson_folder(shell, run, start)
            if folder is not None:
                os.chdir(folder)

    before_each_cell(shell, move)


def _lesson_folder(shell: Any, run: CellRun, start: Path) -> Path | None:
    """None for a notebook of the learner's own in another folder, whose paths start from that folder."""
    notebook = named_notebook(shell)
    if notebook is not None:
        top = course_folder_around(notebook.parent)
        if top is not None and notebook.parent == top / "notebooks":
            return notebook.parent
        return None

    if course_folder_around(start) != start:
        return None
    lessons = start / "notebooks"
    if not lessons.is_dir():
        return None
    if "../servers" in run.source:
        return lessons
    is_first_cell = len(shell.history_manager.input_hist_raw) <= 2  # the list starts with an empty entry
    if is_first_cell and notebooks_holding(run, lessons):
        return lessons
    return None
