"""Finding an exercise by its name, such as `01.power`, and its starter in the lesson."""

import ast
import copy
import importlib
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from course_helpers.errors import CourseError
from course_helpers.exercises.grading import Exercise
from course_helpers.files.course import COURSE

if TYPE_CHECKING:  # it takes over a second to load
    from nbformat import NotebookNode

LESSONS = sorted(path.stem.removeprefix("lesson") for path in Path(__file__).parent.glob("lesson*.py"))


def exercises_of(lesson: str) -> list[Exercise]:
    exercises: list[Exercise] = importlib.import_module(f"{__package__}.lesson{lesson}").EXERCISES
    return exercises


def find(name: str) -> Exercise:
    lesson, _, word = str(name).strip().lower().partition(".")
    lesson = lesson.zfill(2)
    if lesson not in LESSONS:
        raise CourseError(f'There is no exercise {name!r}. Use the name in its check, such as "01.power".')
    known = {exercise.name: exercise for exercise in exercises_of(lesson)}
    if f"{lesson}.{word}" not in known:
        raise CourseError(f"There is no exercise {name!r}. Lesson {lesson} has: {', '.join(known)}.")
    return known[f"{lesson}.{word}"]


def starter_of(exercise: Exercise) -> str:
    """The text that the learner starts from. That of a file begins with its %%writefile line."""
    if exercise.starter:
        return f"%%writefile\n{exercise.starter}"
    lessons = COURSE.glob(f"notebooks/{exercise.name[:2]}_*.ipynb")
    cells = (cell for lesson in lessons for cell in json.loads(lesson.read_bytes())["cells"])
    return next(("".join(c["source"]) for c in cells if c["metadata"].get("exercise") == exercise.name), "")


def file_of(exercise: Exercise, answers: tuple[Any, ...]) -> Path | None:
    """The learner's file, if this exercise is answered in one and not in a cell."""
    files = (Path(it) for it in answers if isinstance(it, str | Path) and os.path.isfile(it))
    return next(files, None) if starter_of(exercise).startswith("%%writefile") else None


def is_starter(exercise: Exercise, source: str) -> bool:
    """Comments and layout make no difference."""
    starter = re.sub("^%%writefile.*", "", starter_of(exercise))
    try:
        return bool(starter) and ast.dump(ast.parse(source)) == ast.dump(ast.parse(starter))
    except (SyntaxError, ValueError):
        return False


def with_solutions(notebook: "NotebookNode") -> "NotebookNode":
    """A copy of a lesson in which each starter is replaced by its solution."""
    solved = copy.deepcopy(notebook)
    for cell in solved.cells:
        if "exercise" in cell.metadata.get("tags", []):
            cell.source = find(cell.metadata["exercise"]).solution.strip()
    return solved
