import html
import json
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from course_helpers.errors import CourseError
from course_helpers.files import course
from course_helpers.views.view import line
from scripts import refresh_notebooks, runner
from scripts.tidy import tidy
from tests.notebooks.running import run_notebook, stale_outputs

NAME = "notebooks/01_small.ipynb"
CHANGING = """
import os, sys, tempfile, warnings, ipywidgets
print(os.getcwd(), os.path.expanduser("~"), sys.executable, tempfile.mkdtemp(), flush=True)
print(os.environ.get("COURSE_LLM"), os.environ.get("AZURE_OPENAI_API_KEY"))
display(ipywidgets.Button(), object())
warnings.warn("careful")
"""


@pytest.fixture
def lesson(tmp_path, monkeypatch):
    def write(*cells):
        (tmp_path / "course/notebooks").mkdir(parents=True)
        monkeypatch.setattr(course, "COURSE", tmp_path / "course")
        nbformat.write(new_notebook(cells=[new_markdown_cell("# Small"), *cells]), course.COURSE / NAME)
        return nbformat.read(course.COURSE / NAME, 4)

    return write


def tidied(text):
    notebook = new_notebook(cells=[new_code_cell(outputs=[new_output("stream", text=text)])])
    tidy(notebook, {"/u/zoë & co": "/home/you", "/u/zoë & co/ws": "/ws"}, "/var/t")
    return notebook.cells[0].outputs[0].text


@pytest.mark.parametrize(
    ("shown", "stored"),
    [
        ("/u/zoë & co/ws/a.py /u/zoë & co/wsx", "/ws/a.py /home/you/wsx"),
        (html.escape(json.dumps("/u/zoë & co/a")), "&quot;/home/you/a&quot;"),
        ("/var/t/tmpab_1cdef/x /var/t/l5-12345678 tmpab_1cdef", "/tmp/scratch1/x /tmp/scratch2 scratch1"),
        ("/var/t/ipykernel_4242/1234567.py:3", "cell.py:3"),
        (
            "127.0.0.1:41873/mcp localhost:11434 localhost:1234",
            "127.0.0.1:PORT/mcp localhost:11434 localhost:1234",
        ),
        (html.escape('"requestState": "v1.AbC-_0123456789xyz=="'), html.escape('"requestState": "…"')),
        ("======= 2 passed in 10.31s ========", "===== 2 passed in …s ====="),
        ("Revision 2026-07-28; no answer within 0.5 s", "Revision 2026-07-28; no answer within 0.5 s"),
    ],
)
def test_tidy(shown, stored):
    assert tidied(shown) == stored


def test_a_live_output_has_the_style_and_a_stored_one_does_not():
    live = line("Hello")._repr_html_()
    assert "<style>" in live
    assert tidied(live) == '<div class="mcp mathjax_ignore"><div class="line ">Hello</div></div>'


def test_prose_written_during_a_run_is_kept_and_changed_code_is_refused(lesson):
    run = lesson(new_code_cell("1"))
    run.cells[1].outputs = [new_output("stream", text="1")]
    edited = nbformat.read(course.COURSE / NAME, 4)
    edited.cells.insert(1, new_markdown_cell("A new sentence."))
    nbformat.write(edited, course.COURSE / NAME)
    assert refresh_notebooks.store_outputs(NAME, run) == "refreshed"
    _, prose, code = nbformat.read(course.COURSE / NAME, 4).cells
    assert (prose.source, code.outputs[0].text) == ("A new sentence.", "1")
    run.cells[1].source = "2"
    with pytest.raises(CourseError, match="changed while it ran"):
        refresh_notebooks.store_outputs(NAME, run)


@pytest.mark.skipif(sys.platform != "linux", reason="outputs are stored from Linux")
@pytest.mark.kernel
def test_stored_outputs_match_a_papermill_run_until_one_changes(lesson, tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_LLM", "azure")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "secret")
    before = lesson(new_code_cell(CHANGING), new_code_cell("1 / 0", metadata={"tags": ["raises-exception"]}))
    refresh_notebooks.main(["1"])
    stored = nbformat.read(course.COURSE / NAME, 4)
    assert runner.read_lesson(NAME) == before
    assert stored.cells[1].outputs[0].text.splitlines() == [
        "/path/to/workspace/notebooks /home/you /path/to/.venv/bin/python /tmp/scratch1",
        "None None",
    ]
    run = run_notebook(stored, tmp_path / "run")
    assert stale_outputs(NAME, stored, run) == ""
    stored.cells[1].outputs[0].text += "an old line\n"
    message = stale_outputs(NAME, stored, run)
    assert (
        f"{NAME}, cell 2" in message and "-an old line" in message and "make notebooks LESSON=01" in message
    )


@pytest.mark.kernel
def test_a_failure_names_the_cell_and_the_error_inside_a_group(lesson, tmp_path):
    notebook = lesson(new_code_cell("raise ExceptionGroup('tasks', [KeyError('b')])"), new_code_cell("2"))
    with pytest.raises(pytest.fail.Exception, match=rf"(?s){NAME}, cell 2 .*KeyError: 'b'"):
        run_notebook(notebook, tmp_path / "run", NAME)


@pytest.mark.kernel
def test_a_failed_lesson_keeps_its_stored_outputs(lesson):
    before = lesson(new_code_cell("1"), new_code_cell("import reqests"))
    with pytest.raises(
        CourseError, match=rf"{NAME}, cell 3 .*\n  ModuleNotFoundError: No module named 'reqests'$"
    ):
        refresh_notebooks.main([])
    assert nbformat.read(course.COURSE / NAME, 4) == before
