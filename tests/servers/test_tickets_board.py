"""What can be tested about the board with no browser. tests/browser/test_board.py has the rest."""

import re

from course_helpers.files.course import SERVERS
from scripts.runner import read_lesson


def test_the_javascript_that_lesson_15_quotes_is_in_the_page():
    prose = "\n".join(cell.source for cell in read_lesson("notebooks/15_apps.ipynb").cells)
    [quoted] = re.findall(r"(?s)```javascript\n(.*?)```", prose)
    assert quoted in (SERVERS / "tickets_board.html").read_text(encoding="utf-8")
