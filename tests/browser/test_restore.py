"""`restore` and `init`, while JupyterLab holds typing that no file has yet."""

import subprocess
import sys
import time
from functools import partial

import nbformat
import pytest
from playwright.sync_api import expect

from course_helpers.files.course import RECORD
from course_helpers.workspace import originals
from scripts.lab_browser import PANEL, SECONDS, start_lab
from tests.support import eventually

pytestmark = pytest.mark.browser

LESSON, SERVER = originals.find("1"), "servers/calculator.py"


def in_terminal(scratch, *words):
    environment = scratch.environment() | {"JUPYTER_RUNTIME_DIR": str(scratch.home / "runtime")}
    command = [sys.executable, "-m", "course_helpers", *words]
    return subprocess.check_output(command, cwd=scratch.workspace, env=environment, text=True)


def until_in_layout(lab, name, is_open):
    """JupyterLab notes its tabs a moment after they change, which is sooner than a person can type."""
    deadline = time.monotonic() + SECONDS
    while True:
        layouts = lab.page.request.get(f"{lab.url}lab/api/workspaces").json()["workspaces"]["values"]
        if is_open == any(key.endswith(name) for layout in layouts for key in layout["data"]):
            return
        assert time.monotonic() < deadline
        lab.page.wait_for_timeout(100)


def connections_to(lab, name):
    sessions = lab.page.request.get(f"{lab.url}api/sessions").json()
    return sum(session["kernel"]["connections"] for session in sessions if session["path"] == name)


def test_a_browser_tab_that_has_gone_does_not_hold_a_lesson(scratch):
    lesson = originals.find("2")
    with start_lab(scratch, "lab") as lab:
        lab.command("docmanager:open", path=SERVER)
        until_in_layout(lab, SERVER, True)
        other = lab.second_tab()
        other.open(lesson)
        until_in_layout(lab, lesson, True)
        assert "Restored" not in in_terminal(scratch, "restore", "02")
        other.page.close()
        eventually(lambda: connections_to(lab, lesson) == 0)  # the server notices a moment later
        assert "Restored" in in_terminal(scratch, "restore", "02")

    with start_lab(scratch, "lab") as lab:
        assert "Restored" in in_terminal(scratch, "restore", "02")
        # This tab came back from the saved layout, and it is really open.
        expect(lab.page.get_by_role("tab", name="calculator.py")).to_be_visible()
        assert "Restored" not in in_terminal(scratch, "restore", "calculator.py")


def test_nothing_that_was_typed_is_lost(lab, scratch):
    terminal = partial(in_terminal, scratch)
    wait_for_layout = partial(until_in_layout, lab)
    page, lesson = lab.page, lab.workspace / LESSON
    lab.open(LESSON)
    wait_for_layout(LESSON, True)
    lab.command("notebook:insert-cell-below")
    lab.command("notebook:enter-edit-mode")
    page.keyboard.type("# my unsaved idea\n!mcp-course restore 01")
    page.keyboard.press("Shift+Enter")
    expect(page.get_by_text(f"open {lesson.stem}_fresh.ipynb")).to_be_visible(timeout=SECONDS * 1000)
    assert "my unsaved idea" not in lesson.read_text("utf-8")
    fresh = nbformat.read(lesson.with_stem(f"{lesson.stem}_fresh"), 4)
    assert fresh.cells == nbformat.reads(originals.original(LESSON).decode(), 4).cells
    lab.wait_idle()
    lab.command("docmanager:save")  # this would wait at a "File Changed" dialog
    assert "my unsaved idea" in lesson.read_text("utf-8")
    assert nbformat.read(lesson, 4).metadata.course_cells == fresh.metadata.course_cells

    lab.command("application:close")
    wait_for_layout(LESSON, False)
    assert "Restored" in terminal("restore", "01")
    assert "my unsaved idea" in lesson.with_stem(f"{lesson.stem}_mine").read_text("utf-8")
    assert "my unsaved idea" not in lesson.read_text("utf-8")

    old = "from course_helpers.talk.loop import ask\n"
    (lab.workspace / SERVER).write_text(old)
    (lab.workspace / RECORD).unlink()  # so that `init` wants to rewrite that import from 0.1.0
    lab.command("docmanager:open", path=SERVER)
    page.wait_for_function(f"{PANEL}.context.isReady")
    wait_for_layout(SERVER, True)
    page.locator(".jp-FileEditor .cm-content").press_sequentially("# typed here")
    assert "open in JupyterLab" in terminal("init")
    assert "calculator_fresh.py" in terminal("restore", "calculator.py")
    assert (lab.workspace / SERVER).read_text() == old
    lab.command("docmanager:save")
    assert "# typed here" in (lab.workspace / SERVER).read_text()
