"""Lessons in real Notebook 7, started by plain `jupyter notebook` with none of the course's settings."""

import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from course_helpers.workspace import originals
from scripts.lab_browser import PANEL, SECONDS, start_notebook
from tests.browser.driving import button, run, screenshot, write_cells

pytestmark = pytest.mark.browser

WIDGETS = Path(sys.prefix, "share", "jupyter", "labextensions", "@jupyter-widgets")


def run_all_and_decline(lab):
    """Run All, pressing Decline on each question. Gives the number of questions."""
    lab.page.evaluate("""() => {
        window.ranAll = false;
        jupyterapp.commands.execute('notebook:run-all-cells').finally(() => { window.ranAll = true });
    }""")
    decline = button(lab.page, "Decline").first
    questions = 0
    for _ in range(SECONDS * 5):
        if lab.page.evaluate("window.ranAll"):
            return questions
        if decline.is_visible():
            decline.click()
            questions += 1
        lab.page.wait_for_timeout(500)
    raise TimeoutError("Run All did not end.")


def test_the_lessons_run(scratch):
    lessons = [originals.find(number, originals.LESSONS) for number in ("00", "01", "02", "03", "07")]
    with start_notebook(scratch, lessons[0]) as lab:
        for lesson in lessons:
            if lesson != lessons[0]:
                lab.page.evaluate(f"async () => {{ await {PANEL}.context.save() }}")
                lab.page.evaluate(f"async () => {{ await {PANEL}.sessionContext.shutdown() }}")
                lab.load(f"{lab.url}notebooks/{lesson}")
                lab.wait_idle()
            questions = run_all_and_decline(lab)
            lab.require_no_error()
            code = [cell for cell in lab.cells() if cell["cell_type"] == "code" and cell["source"]]
            assert all(cell["execution_count"] for cell in code), lesson
            assert "command not found" not in str([cell["outputs"] for cell in code])
            expect(lab.page.locator(".stand-in:visible")).to_have_count(0)  # every box is live
            screenshot(lab, f"notebook-7-{lesson.removeprefix('notebooks/')[:2]}")
        assert questions > 0  # lesson 07 has a form


def test_without_anywidget_a_question_is_typed_and_a_box_names_what_is_missing(scratch):
    write_cells(
        scratch.workspace / "notebooks" / "test.ipynb",
        "!mcp-course --help",
        "from course_helpers import ask, connect, form_callback, inspector\n"
        "kitchen = await connect('../servers/kitchen.py', mode='legacy', timeout=600,"
        " elicitation_callback=form_callback(None))",
        "await ask('Order a cake for Ada', kitchen)",
        "await inspector(kitchen)",
    )
    # The server gets the widgets of Jupyter, but not anywidget.
    extensions = scratch.temp / "labextensions"
    shutil.copytree(WIDGETS, extensions / WIDGETS.name)
    option = f"--JupyterNotebookApp.labextensions_path={extensions}"
    with start_notebook(scratch, "notebooks/test.ipynb", option) as lab:
        expect(run(lab, 0)).to_contain_text("doctor")
        run(lab, 1)
        output = run(lab, 2)
        field = output.locator(".jp-Stdin-input").last
        answers = {"Type Allow": "allow", "Type Accept": "accept", "flavour": "lemon", "candles": "3"}
        for prompt, answer in answers.items():
            expect(output.locator(".jp-Stdin-prompt").last).to_contain_text(prompt)
            field.fill(answer)
            field.press("Enter")
        expect(output).to_contain_text("lemon cake, 3 candles")
        screenshot(lab, "typed-answers")

        run(lab, 2)
        expect(field).to_be_visible()
        lab.command("notebook:interrupt-kernel")
        expect(output).to_contain_text("Interrupted")
        lab.wait_idle()  # a cell that is sent before the failed cell has ended is skipped
        expect(run(lab, 3).get_by_text("lacks the package anywidget")).to_be_visible()
