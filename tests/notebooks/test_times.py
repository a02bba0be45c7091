"""Every time that the course states comes from the formula in scripts/lesson_times.py."""

import pytest

from course_helpers.files.course import COURSE
from scripts.lesson_times import sections_of

LESSONS = sorted(COURSE.glob("notebooks/*.ipynb"))
LONGEST_MAIN_PATH = 60


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_each_section_states_its_true_time(path):
    sections = sections_of(path)
    stated = {section.title: section.stated_minutes for section in sections}
    assert stated == {section.title: section.minutes for section in sections}
    assert sections[0].minutes <= LONGEST_MAIN_PATH
    assert any(cell.source.startswith("## Recap") for cell in sections[0].cells)
