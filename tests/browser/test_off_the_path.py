"""What learners do besides running the cells in order. Each piece of advice is tested by following it."""

import pytest
from playwright.sync_api import expect

from course_helpers.workspace import originals
from scripts.lab_browser import PANEL
from tests.browser.driving import button, cell_at, index_of, open_cells, restart, retype, run, screenshot

pytestmark = pytest.mark.browser

APPROVE = "from course_helpers.views.questions import approve"
ASK = "print('verdict:', await approve('pay', {}, why='Pay?'))"


def run_all_above(lab):
    """As the advice says: by the menu."""
    lab.page.get_by_role("menuitem", name="Run", exact=True).click()
    lab.page.get_by_role("menuitem", name="Run All Above Selected Cell").click()


def test_after_a_restart_a_cell_and_a_saved_widget_say_what_to_run(lab):
    lessons = originals.names(originals.LESSONS)
    lab.open(next(name for name in lessons if b"await inspector(" in originals.original(name)))
    place = index_of(lab, "await inspector(")
    output = run(lab, place)  # on a new kernel, as after a restart
    expect(output).to_contain_text("Start at the first code cell")
    screenshot(lab, "restart-advice")
    run_all_above(lab)
    expect(button(run(lab, place), "Send")).to_be_visible(timeout=180_000)
    advice = output.get_by_text("This box is not running")
    expect(advice).to_be_hidden()

    lab.command("docmanager:save")
    restart(lab)
    lab.load()
    lab.wait_idle()
    expect(advice).to_be_visible()
    expect(output).to_contain_text("model not found")
    expect(output.get_by_text("model not found")).to_be_hidden()
    advice.click()
    screenshot(lab, "saved-widget")
    run_all_above(lab)
    expect(button(run(lab, place), "Send")).to_be_visible(timeout=180_000)


def test_typing_in_a_widget_never_edits_the_notebook_and_a_mistake_shows_its_line(lab):
    calculator = lab.workspace / "servers" / "calculator.py"
    calculator.write_text(calculator.read_text("utf-8").replace("return a + b", "return a + bb"), "utf-8")
    open_cells(
        lab,
        "from course_helpers import chat, connect, inspector\n"
        "calculator = await connect('../servers/calculator.py')\nchat(calculator)",
        "await inspector(calculator)",
    )
    keys = lab.page.keyboard
    sources = [cell["source"] for cell in lab.cells()]
    chat = run(lab, 0)
    button(chat, "Ask").click()
    keys.type("6 x 7")
    expect(chat.locator(".log")).to_contain_text("return a + bb")
    keys.press("Shift+Enter")
    expect(chat.locator(".log")).to_contain_text("42")
    chat.locator(".log .title").first.click()
    keys.type("7 x 8")
    keys.press("Control+Enter")
    expect(chat.locator(".log .title")).to_have_count(3)
    expect(chat.locator(".log")).to_contain_text("56")
    keys.press("Control+s")
    lab.page.wait_for_function(f"!{PANEL}.model.dirty")

    box = run(lab, 1)
    retype(box.locator("input:visible").first, "1")
    keys.press("Tab")
    keys.type("2")
    button(box, "Send").click()
    expect(box).to_contain_text("return a + bb")
    keys.type("xddm")
    screenshot(lab, "inspector-crash")
    assert [cell["source"] for cell in lab.cells()] == sources
    keys.press("Escape")
    keys.press("b")  # Escape gives the keys back to Jupyter
    expect(cell_at(lab, 2)).to_be_visible()


def test_a_question_always_has_something_to_press(lab):
    open_cells(lab, APPROVE, "# Folded", ASK, "# Open", ASK)
    other = lab.second_tab()
    other.wait_idle()
    lab.page.bring_to_front()
    cell_at(lab, 1).hover()
    cell_at(lab, 1).locator(".jp-collapseHeadingButton").click()
    expect(cell_at(lab, 2)).to_be_hidden()
    lab.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
    floating = lab.page.locator(".mcp.floating")
    expect(button(floating, "Allow")).to_be_in_viewport()
    screenshot(lab, "floating-question")
    first_question_in_other_tab = other.page.locator(".mcp.floating").element_handle()
    button(floating, "Allow").click()
    first_question_in_other_tab.wait_for_element_state("hidden")

    # The next question is in sight here. Another tab does not have its output, and can still answer.
    output = cell_at(lab, 4).locator(".jp-OutputArea")
    expect(button(output, "Decline")).to_be_visible()
    expect(floating).to_have_count(0)
    button(other.page.locator(".mcp.floating"), "Decline").click()
    expect(output).to_contain_text("verdict: False")
    assert "verdict: True" in str(lab.cells()[2]["outputs"])

    # Clearing the output in one tab ends the question, although the other tab shows it.
    lab.page.bring_to_front()
    expect(button(run(lab, 4), "Allow")).to_be_visible()
    expect(button(other.page, "Allow")).to_be_visible()
    lab.command("notebook:clear-cell-output")
    expect(button(other.page, "Allow")).to_have_count(0)
    lab.wait_idle()
