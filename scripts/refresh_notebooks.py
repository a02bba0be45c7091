"""Run the lessons and store their outputs in notebooks/: `make notebooks [LESSON=03]`.

Run it after a change to a code cell, a server or a helper's words. A change to prose or CSS needs no run.
"""

import sys

import nbformat
from nbformat import NotebookNode

from course_helpers.errors import CourseError
from course_helpers.files import course
from course_helpers.files.writing import write_whole
from course_helpers.workspace import originals
from scripts.runner import run_lessons


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def store_outputs(name: str, run: NotebookNode) -> str:
    path = course.COURSE / name
    stored = nbformat.read(path, as_version=4)
    if [cell.source for cell in code_cells(stored)] != [cell.source for cell in code_cells(run)]:
        raise CourseError(f"The code of {name} changed while it ran, so nothing was stored. Run this again.")
    before = nbformat.writes(stored)
    for cell, ran in zip(code_cells(stored), code_cells(run), strict=True):
        cell.outputs, cell.execution_count = ran.outputs, ran.execution_count
    after = nbformat.writes(stored)
    if after == before:
        return "unchanged"
    write_whole(path, f"{after}\n".encode())  # the lessons that are still to run copy this file
    return "refreshed"


def main(lessons: list[str]) -> None:
    names = [originals.find(lesson, originals.LESSONS) for lesson in lessons] or originals.names(
        originals.LESSONS
    )
    failures = []
    for name, run in zip(names, run_lessons(names), strict=True):
        if isinstance(run, CourseError):
            failures.append(str(run))
        else:
            print(f"{name}: {store_outputs(name, run)}", flush=True)
    if failures:
        raise CourseError("\n".join(failures))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except CourseError as error:
        sys.exit(str(error))
