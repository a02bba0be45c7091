"""One more run of each lesson: with known wrong answers, with the solutions, and with its cells run again."""

import os
import random
import re
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from course_helpers.exercises.catalog import find
from course_helpers.workspace import originals
from scripts.runner import read_lesson
from tests.notebooks.answers import PASSED, answers_to
from tests.notebooks.running import run_notebook
from tests.notebooks.shown import assert_shown_in, text_of


def attempts(name, starter, check_cell):
    """Cells for each known answer and then the solution, each with the words that its output must hold."""
    solution = find(name).solution.strip()
    if not find(name).starter:  # once it counts as changed, the starter must not pass
        yield f"{starter}\npass", {"… Not yet"} if "await check(" in starter else set()
        if "await check(" not in starter:
            yield check_cell, {"… Not yet"}
    for old, new, words in [*answers_to(name), ("", "", PASSED)]:
        assert old in solution, f"{name}: the solution no longer holds {old!r}"
        source, expected = solution.replace(old, new), {words, PASSED if words == PASSED else "… Not yet"}
        if "await check(" in solution:
            yield source, expected
        else:
            yield from [(source, set()), (check_cell, expected)]


def repeats_after(cells, seed):
    """For each cell, the earlier cells that run again right after it. Every cell is repeated once."""
    repeats = [[] for _ in cells]
    for index, cell in enumerate(cells):
        if "exercise" not in cell.metadata and "await check(" not in cell.source:
            later = random.Random(f"{seed} {cell.id}").randrange(index, len(cells))
            repeats[later].append(cell)
    return repeats


def lessons():
    for name in originals.names(originals.LESSONS)[::-1]:
        # Nearly every answer to lesson 09 starts a server.
        marks = [pytest.mark.longest] if "/09_" in name else []
        yield pytest.param(name, marks=marks)


@pytest.mark.kernel
@pytest.mark.parametrize("lesson", list(lessons()), ids=lambda name: Path(name).stem)
def test_answers_and_running_cells_again(lesson, tmp_path, monkeypatch):
    """Set COURSE_TEST_SEED to run the cells again at other moments."""
    # In this run of the lesson, Python starts as it does for a learner, without tests/quick_start.
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("PYTHONSTARTUP", raising=False)

    stored = read_lesson(lesson)
    cells = [cell for cell in stored.cells if cell.cell_type == "code"]
    repeats = repeats_after(cells, os.environ.get("COURSE_TEST_SEED", "1"))
    starter = None
    steps = []
    places_of_first_runs = []
    for index, cell in enumerate(cells):
        places_of_first_runs.append(len(steps))
        steps.append((cell.source, set()))
        if "exercise" in cell.metadata:
            starter = cell
        if starter and "await check(" in cell.source:  # an answer in a file is checked by the next cell
            steps += attempts(starter.metadata["exercise"], starter.source, cell.source)
            starter = None
        steps += [(earlier.source, set()) for earlier in repeats[index]]
    steps.append(("from course_helpers import progress\nprogress()", set()))

    notebook = new_notebook(cells=[new_code_cell(source) for source, _ in steps], metadata=stored.metadata)
    run = run_notebook(notebook, tmp_path, lesson)

    wrong = [
        f"{source}\n--- should say {expected}, but says:\n{text_of(cell)}"
        for (source, expected), cell in zip(steps, run.cells, strict=True)
        if not all(words in text_of(cell) for words in expected)
    ]
    assert not wrong, "\n".join(wrong)
    # A wrong answer that forgot an await makes Python warn at some later moment, perhaps in this last cell.
    passed = int(re.search(r"(\d+) of \d+ exercises passed", text_of(run.cells[-1]))[1])
    assert passed == sum("exercise" in cell.metadata for cell in cells)
    # The cells that came after a repeated cell must still show what the prose says that they show.
    first_runs = [run.cells[place] for place in places_of_first_runs]
    assert_shown_in(Path(lesson).stem, first_runs)
