"""What a learner calls: `check`, `hint`, `solution` and `progress`.

Progress is kept in the workspace as empty files: `.course/progress-v1/01.power.passed`. A mark is only ever
created, and its content is never read. So kernels cannot overwrite each other's marks, a damaged one still
counts, and a pass stays a pass. The folder's name carries the format version.
"""

import linecache
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from IPython.display import display

from course_helpers.exercises.catalog import LESSONS, exercises_of, file_of, find, is_starter
from course_helpers.exercises.grading import Status, Verdict, grade
from course_helpers.exercises.slips import slip_in
from course_helpers.files.course import learner_folder
from course_helpers.views.display import show_python
from course_helpers.views.view import line, stack, table

TONES: dict[Status, str] = {"passed": "good", "not yet": "warn", "not attempted": "title"}
SIGNS: dict[Status, str] = {"passed": "✓", "not yet": "…", "not attempted": "○"}
MARKS: dict[Status, str] = {"passed": "passed", "not yet": "tried"}  # best first
_hints_given: Counter[str] = Counter()


async def check(name: str, *answers: Any) -> None:
    """Try the answer and say how it went. A wrong answer never raises, so Run All carries on."""
    exercise = find(name)
    if file := file_of(exercise, answers):
        source = file.read_text(encoding="utf-8-sig", errors="replace")
    else:
        source = "".join(linecache.getlines(sys._getframe(1).f_code.co_filename))
    starter = is_starter(exercise, source)
    if starter and file:
        verdict = Verdict("not attempted", f"{file.name} is still the starter. Change it, and save it.")
    else:  # an unchanged cell may still pass, through a change in a cell that it uses
        verdict = await grade(exercise, *answers)
        if starter and verdict.status != "passed":
            verdict = Verdict("not attempted", "This cell is still the starter. Change it, and run it again.")
    parts = [
        line(
            f"{SIGNS[verdict.status]} {verdict.status.capitalize()}: {exercise.title}", TONES[verdict.status]
        )
    ]
    if verdict.message:
        parts.append(line(verdict.message))
    rows = list(verdict.comparison)
    if verdict.status == "not yet" and (slip := slip_in(source, exercise.solution)):
        rows.append(("Look at", slip))
    if rows:
        parts.append(table([], rows))
    if verdict.status != "passed":
        parts.append(line(f'For help, run hint("{exercise.name}") in a new cell.', "quiet"))
    try:
        save(exercise.name, verdict.status)
    except OSError as error:
        parts.append(
            line(f"Progress was not saved. Repair or remove {error.filename}: {error.strerror}.", "warn")
        )
    display(stack(*parts))


def hint(name: str) -> None:
    """Show one more hint each time."""
    exercise = find(name)
    given = _hints_given[exercise.name] = min(_hints_given[exercise.name] + 1, len(exercise.hints))
    hints = [(f"Hint {number}", text) for number, text in enumerate(exercise.hints[:given], start=1)]
    more = "Run this again for another hint."
    last = f'That was the last hint. solution("{exercise.name}") shows an answer.'
    display(stack(table([], hints), line(more if given < len(exercise.hints) else last, "quiet")))


def solution(name: str) -> None:
    """Show a cell that passes, to run in place of the starter."""
    show_python(find(name).solution.strip())


def progress() -> None:
    """Show the best result so far for every exercise of the course."""
    rows, tones = [], []
    everything: list[Status] = []
    for lesson in LESSONS:
        states = {exercise.name: _best(exercise.name) for exercise in exercises_of(lesson)}
        marks = "    ".join(f"{SIGNS[state]}\N{NO-BREAK SPACE}{name[3:]}" for name, state in states.items())
        rows.append((f"Lesson\N{NO-BREAK SPACE}{lesson}", marks))
        tones.append("good" if set(states.values()) == {"passed"} else "")
        everything += states.values()
    summary = line(f"{everything.count('passed')} of {len(everything)} exercises passed", "title")
    legend = line("    ".join(f"{sign} {status}" for status, sign in SIGNS.items()), "quiet")
    display(stack(summary, table([], rows, tones), legend))


def save(exercise: str, status: Status) -> None:
    if status in MARKS:
        _mark(exercise, status).parent.mkdir(parents=True, exist_ok=True)
        _mark(exercise, status).touch()


def _best(exercise: str) -> Status:
    return next((status for status in MARKS if os.path.exists(_mark(exercise, status))), "not attempted")


def _mark(exercise: str, status: Status) -> Path:
    return learner_folder() / ".course" / "progress-v1" / f"{exercise}.{MARKS[status]}"
