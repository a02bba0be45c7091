"""Finding the text of a learner's answer, and telling whether it is still the starter."""

import ast
import inspect
import json
import linecache
import os
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from course_helpers.exercises.grading import Exercise
from course_helpers.files.course import COURSE

WRITEFILE = "%%writefile"


def starter_of(exercise: Exercise) -> str:
    """The code that the learner starts from. Empty if it is not known."""
    if exercise.starter:
        return textwrap.dedent(exercise.starter)
    for lesson in COURSE.glob(f"notebooks/{exercise.name[:2]}_*.ipynb"):
        for cell in json.loads(lesson.read_bytes())["cells"]:
            if cell["metadata"].get("exercise") == exercise.name:
                return "".join(cell["source"])
    return ""


def file_of(exercise: Exercise, answers: Sequence[Any]) -> Path | None:
    """The learner's file, if this exercise is answered in a file and not in a cell."""
    if not exercise.starter and not starter_of(exercise).startswith(WRITEFILE):
        return None
    for answer in answers:
        if isinstance(answer, str | Path) and os.path.isfile(answer) and Path(answer).suffix == ".py":
            return Path(answer)
    return None


def cell_of(answers: Sequence[Any], calling_cell: str) -> str:
    """The text of the cell that holds the answer. `calling_cell` is the file name that Python gave a cell."""
    source = "".join(linecache.getlines(calling_cell))
    functions = [answer for answer in answers if inspect.isfunction(answer)]
    if functions and _statements(source) == []:  # the check has a cell of its own
        return "".join(linecache.getlines(functions[0].__code__.co_filename))
    return source


def is_starter(exercise: Exercise, source: str) -> bool:
    """Comments, layout and the line that calls `check` make no difference."""
    starter = starter_of(exercise)
    if starter.startswith(WRITEFILE):
        starter = starter.partition("\n")[2]
    statements = _statements(source)
    return bool(statements) and statements == _statements(starter)


def _statements(source: str) -> list[str] | None:
    """Each statement in a form that can be compared. None if Python cannot read the source."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError):
        return None
    return [ast.dump(statement) for statement in module.body if not _calls_check(statement)]


def _calls_check(statement: ast.stmt) -> bool:
    """Whether it is `await check(...)` with nothing but names. Any other argument may be the answer."""
    match statement:
        case ast.Expr(value=ast.Await(value=ast.Call(func=ast.Name(id="check"), args=[_, *answers]))):
            return all(isinstance(answer, ast.Name | ast.Attribute) for answer in answers)
    return False
