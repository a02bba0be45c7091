"""Putting an app's page into the two frames of `sandbox.html`, and showing the errors of its scripts."""

import html
import re
from pathlib import Path
from typing import Any

from course_helpers.text import one_line
from course_helpers.views.view import View, code, line, stack

SANDBOX = Path(__file__).with_name("sandbox.html").read_text("utf-8")
# The inner frame's document starts with a script of ours, and the browser counts those lines too.
LINES_BEFORE_PAGE = SANDBOX.partition('srcdoc="')[2].partition("{app}")[0].count("\n")


def framed(page: str) -> View:
    page = re.sub("(?i)srcdoc", "nodoc", page)  # sandbox.html says why
    document = html.escape(SANDBOX.replace("{app}", html.escape(page)))
    attributes = 'sandbox="allow-scripts" referrerpolicy="no-referrer" title="App"'
    return View(f'<iframe {attributes} srcdoc="{document}"></iframe>', "")


def script_error_view(error: Any, page: str) -> View:
    """`error` comes from the app's frame, so it may have any shape."""
    if not isinstance(error, dict):
        error = {}
    text = one_line(str(error.get("message")), 500)

    lines = page.split("\n")
    if isinstance(error.get("line"), int):
        number = error["line"] - LINES_BEFORE_PAGE
        if 1 <= number <= len(lines):
            text += f"\n  in line {number} of the page: {one_line(lines[number - 1], 200)}"
    return stack(line("The app's script failed:", "bad"), code(text))
