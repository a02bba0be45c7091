"""What a learner calls: `check`, `hint`, `solution` and `progress`."""

import sys
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

from IPython.display import display

from course_helpers.exercises import marks
from course_helpers.exercises.catalog import LESSONS, exercises_of, find
from course_helpers.exercises.grading import DEFINED, Exercise
from course_helpers.exercises.slips import slip_in
from course_helpers.exercises.starters import cell_of, file_of, is_starter
from course_helpers.exercises.verdicts import Status, Verdict, grade
from course_helpers.views.source import show_code
from course_helpers.views.view import View, line, stack, table

TONES: dict[Status, str] = {"passed": "good", "not yet": "warn", "not attempted": "title"}
SIGNS: dict[Status, str] = {"passed": "✓", "not yet": "…", "not attempted": "○"}
SPACE = "\N{NO-BREAK SPACE}"
_hints_given: Counter[str] = Counter()


async def check(name: str | Exercise, *answers: Any) -> None:
    """Try the answer, and show the verdict. A wrong answer raises no exception, so Run All continues."""
    exercise = find(name)
    file = file_of(exercise, answers)
    if file:
        source = file.read_text(encoding="utf-8-sig", errors="replace")
    else:
        source = cell_of(answers, calling_cell=sys._getframe(1).f_code.co_filename)

    verdict = await _verdict_on(exercise, answers, source, file)
    parts = _describe(exercise, verdict, source)
    try:
        marks.save(exercise.name, verdict.status)
    except OSError as error:
        warning = f"Progress was not saved: {error.strerror}. Repair or remove {error.filename}."
        parts.append(line(warning, "warn"))
    display(stack(*parts))


async def _verdict_on(
    exercise: Exercise, answers: tuple[Any, ...], source: str, file: Path | None
) -> Verdict:
    is_unchanged = is_starter(exercise, source)
    if is_unchanged and file:
        if exercise.starter:
            advice = "Change the file, save it, and then run this cell again."
        else:
            advice = "Change the %%writefile cell above, run that cell, and then run this cell again."
        return Verdict("not attempted", f"{file.name} still holds the starter code. {advice}")
    # An unchanged cell may still pass, because the learner may have changed another cell that it uses.
    verdict = await grade(exercise, *answers)
    if is_unchanged and verdict.status != "passed":
        return Verdict("not attempted", "This is still the starter code. Change it, and run the cell again.")
    return verdict


def _describe(exercise: Exercise, verdict: Verdict, source: str) -> list[View]:
    heading = f"{SIGNS[verdict.status]} {verdict.status.capitalize()}: {exercise.title}"
    parts = [line(heading, TONES[verdict.status])]
    if verdict.message:
        parts.append(line(verdict.message))

    rows = list(verdict.comparison)
    if verdict.status == "not yet":
        slip = slip_in(source, _solution_cell(exercise))
        if slip:
            rows.append(("Look at", slip))
    if rows:
        parts.append(table([], rows))

    if verdict.status != "passed" and exercise.hints:
        parts.append(line(f'For help, run hint("{exercise.name}") in a new cell.', "quiet"))
    return parts


def hint(name: str | Exercise) -> None:
    """Show one more hint each time."""
    exercise = find(name)
    _hints_given[exercise.name] += 1
    given = exercise.hints[: _hints_given[exercise.name]]

    if len(given) < len(exercise.hints):
        next_step = "Run this cell again for another hint."
    else:
        next_step = "That was the last hint." if given else "This exercise has no hints."
        if exercise.solution:
            next_step += f' To see an answer, run solution("{exercise.name}").'
    rows = [(f"Hint {number}", text) for number, text in enumerate(given, start=1)]
    parts = [table([], rows)] if rows else []
    display(stack(*parts, line(next_step, "quiet")))


def solution(name: str | Exercise) -> None:
    """Show a cell that passes. The learner can run it in place of the starter."""
    exercise = find(name)
    if exercise.solution:
        show_code(_solution_cell(exercise), "python")
    else:
        display(line("This exercise has no solution to show.", "quiet"))


def _solution_cell(exercise: Exercise) -> str:
    return textwrap.dedent(exercise.solution).strip()


def progress() -> None:
    """Show the best result so far for every exercise."""
    results = marks.best_results()
    rows = []
    tones = []
    everything: list[Status] = []
    for label, names in _names_by_group(list(results)).items():
        statuses = [results.get(name, "not attempted") for name in names]
        entries = []
        for name, status in zip(names, statuses, strict=True):
            entries.append(f"{SIGNS[status]}{SPACE}{name.split('.', 1)[-1]}")
        rows.append((label, "    ".join(entries)))
        tones.append("good" if set(statuses) == {"passed"} else "")
        everything += statuses
    summary = line(f"{everything.count('passed')} of {len(everything)} exercises passed", "title")
    legend = line("    ".join(f"{sign} {status}" for status, sign in SIGNS.items()), "quiet")
    display(stack(summary, table([], rows, tones), legend))


def _names_by_group(attempted: list[str]) -> dict[str, list[str]]:
    """The course's exercises by lesson. Then an instructor's exercises, by the first part of their names."""
    names = []
    for lesson in LESSONS:
        names += [exercise.name for exercise in exercises_of(lesson)]
    names += [*DEFINED, *sorted(attempted)]

    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):  # each name once, in order
        first_part, dot, _ = name.partition(".")
        if first_part in LESSONS:
            label = f"Lesson{SPACE}{first_part}"
        elif dot:
            label = first_part
        else:
            label = "Other"
        groups.setdefault(label, []).append(name)
    return groups
