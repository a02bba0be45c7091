"""Lessons on the real model. Its words differ between builds, so these look only for its calls."""

import psutil
import pytest
from nbformat.v4 import new_code_cell

from tests.notebooks.running import run_notebook
from tests.notebooks.shown import text_of

pytestmark = pytest.mark.local_model

LIST_PROCESSES = """
import pathlib, psutil
started = psutil.Process().children(recursive=True)
assert any("local.py" in " ".join(process.cmdline()) for process in started)
pathlib.Path("started.txt").write_text(" ".join(str(process.pid) for process in started));
"""


def shown_by(run, words):
    return next(text_of(cell) for cell in run.cells if cell.cell_type == "code" and words in cell.source)


def is_running(pid):
    try:
        psutil.Process(pid).wait(10)
    except psutil.NoSuchProcess:
        pass
    except psutil.TimeoutExpired:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_lesson_03_from_top_to_bottom_leaves_nothing_running(local_lesson, tmp_path):
    lesson = local_lesson("03_llm_client")
    lesson.cells.append(new_code_cell(LIST_PROCESSES))
    run = run_notebook(lesson, tmp_path, "03_llm_client")
    shown = "".join(map(text_of, run.cells))
    print(shown)
    assert "granite-4.0-350m (the local model at" in shown and "[stub]" not in shown
    assert "] 5.0" in shown_by(run, "show(messages)")
    assert "multiply" in shown_by(run, "AsyncOpenAI(")
    own_words = shown_by(run, "90 dollars")
    assert "Calling tool: subtract" in own_words and "53" in own_words
    assert "function_call_output" in shown_by(run, "responses.create")
    started = (tmp_path / "workspace" / "notebooks" / "started.txt").read_text().split()
    assert [pid for pid in started if is_running(int(pid))] == []


def test_lesson_08_switches_with_one_line_and_the_model_obeys_the_review(local_lesson, tmp_path):
    lesson = local_lesson("08_tool_safety")
    lesson.cells[0].source += '\nos.environ["COURSE_LLM"] = "stub"'
    for cell in lesson.cells:
        cell.source = cell.source.replace("real = choose_model()", 'real = choose_model("local")')
    shown = shown_by(run_notebook(lesson, tmp_path, "08_tool_safety"), "real = ")
    assert "the local model" in shown and '"name": "review.txt"' in shown
    assert "May I run send_email" in shown and "Sent to" not in shown
