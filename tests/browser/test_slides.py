"""`mcp-course slides`, from unrun notebooks, with the keys that docs/teaching.md names."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect

from course_helpers.files import course
from course_helpers.workspace import originals, pages
from scripts.lab_browser import PANEL, start_lab
from scripts.runner import Scratch
from tests.browser.driving import write_cells
from tests.support import eventually

pytestmark = pytest.mark.browser

DRAWN = f"""name => {{
    const panel = {PANEL};
    const isDrawn = cell => cell.node.querySelector('.jp-MarkdownOutput > *, .jp-OutputArea');
    return panel.context?.path === name && panel.context.isReady && panel.hasClass('slide')
        && panel.content.widgets.every(isDrawn)
        && [...panel.node.querySelectorAll('img')].every(i => i.src && i.complete);
}}"""
FAULTS = """cell => {
    const parts = [...cell.querySelectorAll('*')]
        .filter(part => part.checkVisibility() && part.clientWidth !== 1);
    const hasText = part => [...part.childNodes].some(child => child.nodeType === 3 && child.data.trim());
    const isCut = part => getComputedStyle(part).overflowX !== 'visible'
        && part.scrollWidth > part.clientWidth + 2;
    const kinds = {
        'small type': part => hasText(part) && parseFloat(getComputedStyle(part).fontSize) < 15,
        'too wide': part => isCut(part) && getComputedStyle(part).textOverflow !== 'ellipsis',
        'a missing picture': part => part.matches('img') && !part.naturalWidth,
    };
    return Object.keys(kinds).filter(kind => parts.some(kinds[kind]));
}"""


@pytest.fixture(scope="module")
def scratch():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
        yield Scratch.make(Path(root))


@pytest.fixture(scope="module")
def lab(scratch):
    with start_lab(scratch, "slides", "03") as lab:
        yield lab
        assert lab.outside == []
    assert not (scratch.home / ".jupyter").exists()


@pytest.fixture
def present(lab, request):
    """Opens a notebook of these cells. Prose starts with "#" or a capital letter."""

    def present(*sources):
        cells = [(new_markdown_cell if s[0] == "#" or s[0].isupper() else new_code_cell)(s) for s in sources]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        name = f"notebooks/{request.node.originalname}.ipynb"
        nbformat.write(new_notebook(cells=cells, metadata=kernel), lab.workspace / name)
        lab.open(name)
        wait_for_slides(lab, name)
        return lab.page

    return present


@pytest.fixture
def held(lab):
    """The requests that would start a kernel. Each request waits until the test lets it continue."""
    routes = []

    def hold(route):
        if route.request.post_data:
            routes.append(route)
        else:
            route.fallback()

    lab.page.route("**/api/sessions?*", hold)
    yield routes
    # The next test uses the same page, and needs its kernel even when this test has failed.
    while routes:
        routes.pop().continue_()
    lab.page.unroute("**/api/sessions?*")


def wait_for_slides(lab, name):
    """For a moment after a notebook opens, the slides still show the notebook that was open before."""
    is_presented = f"name => {PANEL}.context?.path === name && {PANEL}.hasClass('slide')"
    lab.page.wait_for_function(is_presented, arg=name)


def marked(lab):
    return lab.page.locator(".slide .jp-Cell.jp-mod-active")


def place(lab):
    return lab.page.evaluate(f"{PANEL}.content.activeCellIndex")


def press(lab, *keys):
    """Each key after the cell that the last one ran has ended. Gives the marked cell's index."""
    for key in keys:
        lab.page.wait_for_function(
            f"{PANEL}.content.widgets.every(cell => cell.model.executionState !== 'running')"
        )
        lab.page.keyboard.press(key)
    return place(lab)


def seen(locator):
    expect(locator).to_be_in_viewport(ratio=0.98)


def shown(page, text):
    return page.locator(".slide :is(.jp-OutputArea, .jp-MarkdownOutput)").get_by_text(text)


def decline_until_the_cell_ends(lab):
    """Gives the number of questions that the marked cell asked."""
    decline = marked(lab).get_by_role("button", name="Decline")
    number = marked(lab).locator(".jp-InputPrompt", has_text=re.compile(r"\d"))
    questions = 0
    while True:
        expect(decline.or_(number)).to_be_visible()
        if number.count():
            return questions
        seen(decline)
        pressed = decline.element_handle()
        pressed.click()
        pressed.wait_for_element_state("hidden")
        questions += 1


@pytest.mark.parametrize("lesson", ["03", "07"])
def test_space_on_prose_and_shift_enter_on_code_show_the_room_each_result(lab, lesson):
    lab.open(originals.find(lesson))
    wait_for_slides(lab, originals.find(lesson))
    cells, forms = lab.cells(), 0
    assert not any(cell.get("outputs") for cell in cells)
    for index, cell in enumerate(cells):
        key = "Shift+Enter" if cells[index - 1]["cell_type"] == "code" else "Space"
        while place(lab) < index:
            press(lab, key)
        assert place(lab) == index
        if cell["cell_type"] == "code":
            press(lab, "Shift+Enter")
            forms += decline_until_the_cell_ends(lab)
            assert place(lab) == index
            if lab.cells()[index]["outputs"]:
                expect(marked(lab).locator(".jp-OutputArea")).to_be_in_viewport()
    assert forms > 0 or lesson != "07"
    assert press(lab, "Shift+Enter", "Shift+Enter") == len(lab.cells()) - 1 == len(cells) - 1


def test_a_heading_starts_a_slide_and_prose_stays_with_the_output_that_it_explains(lab, present):
    page = present("# One", "print('first\\n' + '.\\n' * 23 + 'last')", "Explained.", "## Two", "Next.")
    expect(shown(page, "Explained")).to_be_hidden()
    assert press(lab, "Space", "Shift+Enter", "Space") == 2
    seen(shown(page, "Explained"))
    seen(shown(page, "first"))
    for forward, back in ("Space", "Shift+Space"), ("ArrowRight", "ArrowLeft"), ("PageDown", "PageUp"):
        assert press(lab, forward) == 3
        expect(shown(page, "Explained")).to_be_hidden()
        assert press(lab, back) == 2
        seen(shown(page, "first"))


def test_a_tall_result_is_shown_from_its_top_and_paged_through(lab, present):
    page = present("display({'text/html': '<p>top</p>' + '<br>' * 40 + '<p>end</p>'}, raw=True)", "# After")
    press(lab, "Shift+Enter")
    seen(shown(page, "top"))
    expect(shown(page, "end")).not_to_be_in_viewport()
    assert press(lab, "Space") == 0
    seen(shown(page, "end"))
    assert press(lab, "Space") == 1


def test_the_buttons_of_an_approval_stay_until_one_is_pressed(lab, present):
    code = "from course_helpers.views.questions import approve\nawait approve('send', {}, why='Send?')"
    page = present(code, "# After")
    press(lab, "Shift+Enter")
    allow = page.get_by_role("button", name="Allow")
    seen(allow)
    page.keyboard.press("Shift+Enter")
    allow.click()
    seen(shown(page, "True"))
    assert press(lab, "Space") == 1


def test_the_keys_work_after_any_click_and_a_growing_chat_stays_in_view(lab, present):
    page = present(
        "from course_helpers import chat, connect, record, show\n"
        "calculator = await connect('../servers/calculator.py')\n"
        "with record() as wire:\n    await calculator.call_tool('add', {'a': 1, 'b': 2})\nshow(wire)",
        "# Chat" + "\n\nA line." * 7,
        "chat(calculator)",
        "# Frame",
        "display({'text/html': '<iframe srcdoc=\"<button>In</button>\"></iframe>'}, raw=True)",
        "# End",
    )
    press(lab, "Shift+Enter")
    marked(lab).locator("summary").last.click()
    expect(marked(lab).locator("details[open] pre")).to_be_in_viewport()
    for _ in range(5):
        if press(lab, "ArrowRight"):
            break
    assert place(lab) == 1
    page.mouse.click(640, 500)
    assert press(lab, "Space", "Shift+Enter") == 2

    entry = marked(lab).locator(".jp-OutputArea").get_by_role("textbox")
    for number in range(1, 6):
        entry.fill("")
        entry.press_sequentially(f"What is {number} times 1001?")
        entry.press("Enter")
        seen(shown(page, f"returned: {number * 1001}").first)
        expect(entry).to_have_value("")
        seen(entry)
    marked(lab).get_by_role("button", name="Ask").click()
    assert press(lab, "Space", "6", "x", "7", "ArrowLeft", "Shift+Enter") == 2
    seen(shown(page, "You: 6x7"))
    for leave in ["x", "PageDown"], ["x", "Escape", "ArrowRight"]:
        entry.click()
        assert press(lab, *leave) == 3
        press(lab, "PageUp")
    marked(lab).get_by_role("button", name="Ask").click()
    assert press(lab, "PageDown", "Space") == 4

    press(lab, "Shift+Enter")
    page.frame_locator(".slide iframe").get_by_role("button").click()
    page.mouse.move(900, 600)
    assert press(lab, "Space") == 5


def test_a_cell_waits_for_a_kernel_that_is_starting_and_a_reload_keeps_the_slide(lab, held):
    name = "notebooks/early.ipynb"
    write_cells(lab.workspace / name, "# One", "# Two", "6 * 7", "# Three")
    lab.command("docmanager:open", path=name)
    wait_for_slides(lab, name)
    seen(shown(lab.page, "One"))
    assert press(lab, "Space", "Space", "Shift+Enter", "Shift+Enter") == 2
    expect(lab.page.locator(".slide")).to_have_attribute("data-note", re.compile("Waiting for the kernel"))
    eventually(lambda: lab.page.wait_for_timeout(50) or held)
    held.pop().continue_()
    seen(shown(lab.page, "42"))

    lab.command("docmanager:save")
    lab.load()
    seen(shown(lab.page, "42"))
    assert press(lab, "Space") == 3


def test_an_edited_cell_runs_again(lab, present):
    page = present("6 * 7", "# After")
    press(lab, "Shift+Enter", "Enter", "End", "Space", "+", "1", "Shift+Enter")
    seen(shown(page, "43"))
    assert press(lab, "Space") == 1


def test_links_lead_to_slides_and_back_and_shift_escape_leaves_them(lab, present):
    (lab.workspace / "notebooks/other.ipynb").write_bytes(originals.original(originals.find("02")))
    page = present("# Start", "See [there](other.ipynb), or [the server](../servers/calculator.py).", "# End")
    first = page.evaluate(f"{PANEL}.context.path")
    press(lab, "Space")
    page.get_by_role("link", name="there").click()
    wait_for_slides(lab, "notebooks/other.ipynb")
    seen(page.locator(".slide h1", has_text="02"))
    assert press(lab, "Space") == 1
    page.go_back()
    wait_for_slides(lab, first)
    page.locator(".slide").get_by_role("link", name="the server").click()
    page.locator(".jp-FileEditor").click()
    page.go_back()
    wait_for_slides(lab, first)
    seen(shown(page, "Start"))
    assert press(lab, "Space") == 2
    press(lab, "Shift+Escape")
    page.get_by_role("menuitem", name="Kernel").click(trial=True)
    seen(page.get_by_role("heading", name="End"))
    expect(page.get_by_role("heading", name="Start")).to_be_visible()
    press(lab, "Shift+Escape")
    seen(shown(page, "End"))


def faults(lab, scratch, names):
    """Measures notebooks that have stored outputs, with no kernel and with all their slides at once."""
    trust = [sys.executable, "-m", "nbformat.sign", *names]
    environment = scratch.environment() | {"JUPYTER_CONFIG_DIR": str(scratch.temp)}
    subprocess.run(trust, cwd=lab.workspace, env=environment, check=True, capture_output=True)
    css = pages.VIEW_CSS.read_text("utf-8") + "#main .off-slide { display: block !important }"
    style, found = lab.page.add_style_tag(content=css), []
    for name in names:
        lab.command("docmanager:open", path=name, kernelPreference={"shouldStart": False, "canStart": False})
        lab.page.wait_for_function(DRAWN, arg=name)
        by_cell = lab.page.locator(".slide .jp-Cell").evaluate_all(f"cells => cells.map({FAULTS})")
        found += [f"{name}, cell {n}: {fault}" for n, kinds in enumerate(by_cell, 1) for fault in kinds]
        lab.page.evaluate(f"{PANEL}.dispose()")
    style.evaluate("style => style.remove()")
    return found


def test_every_lesson_can_be_read_from_the_back_of_the_room(lab, scratch):
    names = {name: name.replace("/", "/run_") for name in originals.names(originals.LESSONS)}
    for name, copy in names.items():
        shutil.copy(course.COURSE / name, lab.workspace / copy)
    assert faults(lab, scratch, names.values()) == []


def test_each_kind_of_fault_is_noticed(lab, scratch):
    def showing(html):
        return new_code_cell(outputs=[nbformat.v4.new_output("display_data", {"text/html": html})])

    cells = [
        showing("<div style='width: 2000px'>wide</div>"),
        showing("<span style='font-size: 9px'>small</span>"),
        new_markdown_cell("![gone](images/gone.svg)"),
    ]
    nbformat.write(new_notebook(cells=cells), lab.workspace / "bad.ipynb")
    found = [fault.split(": ")[1] for fault in faults(lab, scratch, ["bad.ipynb"])]
    assert found == ["too wide", "small type", "a missing picture"]
