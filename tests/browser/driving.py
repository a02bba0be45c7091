"""What a learner does on the page: open a notebook, run a cell, press a button, type."""

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect

from course_helpers.files.course import COURSE
from scripts.lab_browser import PANEL
from tests.support import eventually

expect.set_options(timeout=60_000)

HAS_CURSOR = "editor => editor === document.activeElement"
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}


def write_cells(path, *sources):
    """A source that starts with "# " is a heading."""
    cells = [new_markdown_cell(it) if it.startswith("# ") else new_code_cell(it) for it in sources]
    nbformat.write(new_notebook(cells=cells, metadata=KERNEL), path)


def open_cells(lab, *sources):
    write_cells(lab.workspace / "notebooks" / "test.ipynb", *sources)
    lab.page.evaluate(f"{PANEL}.dispose()")
    lab.open("notebooks/test.ipynb")


def cell_at(lab, index):
    return lab.page.locator(f".jp-Notebook:visible .jp-Cell[data-windowed-list-index='{index}']")


def index_of(lab, code):
    """Where the first code cell that contains `code` is. The lessons' prose and order may change."""
    cells = lab.cells()
    return next(n for n, cell in enumerate(cells) if cell["cell_type"] == "code" and code in cell["source"])


def run(lab, index):
    """Put the cursor in a cell and press Ctrl+Enter. Gives its output."""
    cell = cell_at(lab, index)
    editor = cell.locator(".cm-content")
    # Just after a scroll, Chromium may give a click to a frame that was there before.
    eventually(lambda: editor.locator(".cm-line").first.click() or editor.evaluate(HAS_CURSOR))
    lab.page.keyboard.press("Control+Enter")
    return cell.locator(".jp-OutputArea")


def restart(lab):
    lab.page.evaluate(f"async () => {{ await {PANEL}.sessionContext.restartKernel() }}")
    lab.wait_idle()


def button(area, name):
    return area.get_by_role("button", name=name, exact=True)


def retype(field, text):
    field.click()
    field.page.keyboard.press("ControlOrMeta+a")
    field.page.keyboard.type(text)


def screenshot(lab, name):
    lab.page.screenshot(path=COURSE / "build" / "screenshots" / f"{name}.png")
