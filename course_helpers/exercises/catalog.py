"""Finding an exercise by its name, such as `01.power`."""

import copy
import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from course_helpers.errors import CourseError
from course_helpers.exercises.grading import DEFINED, Exercise

if TYPE_CHECKING:  # it takes over a second to load
    from nbformat import NotebookNode

LESSONS = sorted(path.stem.removeprefix("lesson") for path in Path(__file__).parent.glob("lesson*.py"))


def exercises_of(lesson: str) -> list[Exercise]:
    """The course's exercises in a lesson such as "01". Empty if the course has no such lesson."""
    if lesson not in LESSONS:
        return []
    exercises: list[Exercise] = importlib.import_module(f"{__package__}.lesson{lesson}").EXERCISES
    return exercises


def find(wanted: str | Exercise) -> Exercise:
    """The exercise with this name. An instructor's exercise may also be given as it is."""
    if isinstance(wanted, Exercise):
        _refuse_a_name_of_the_course(wanted)
        return wanted

    name = str(wanted).strip().lower()
    lesson, _, word = name.partition(".")
    lesson = lesson.zfill(2)
    in_the_lesson = {exercise.name: exercise for exercise in exercises_of(lesson)}
    if f"{lesson}.{word}" in in_the_lesson:
        return in_the_lesson[f"{lesson}.{word}"]
    if name in DEFINED:
        return DEFINED[name]

    if in_the_lesson:
        advice = f"Lesson {lesson} has: {', '.join(in_the_lesson)}."
    else:
        advice = (
            'Use the name that its check uses, such as "01.power".\n'
            "If your instructor wrote the exercise, first run the cell that imports it."
        )
    raise CourseError(f"There is no exercise {wanted!r}. {advice}")


def _refuse_a_name_of_the_course(exercise: Exercise) -> None:
    """Two exercises with one name would share their progress."""
    name = exercise.name.lower()
    for other in exercises_of(name.partition(".")[0]):
        if other.name == name and other is not exercise:
            raise CourseError(
                f"The course already has an exercise named {name}.\n"
                'Give your exercise another name, such as "week1.double".'
            )


def with_solutions(notebook: "NotebookNode") -> "NotebookNode":
    """A copy of a lesson in which each starter is replaced by its solution."""
    solved = copy.deepcopy(notebook)
    for cell in solved.cells:
        if "exercise" in cell.metadata.get("tags", []):
            cell.source = find(cell.metadata["exercise"]).solution.strip()
    return solved
