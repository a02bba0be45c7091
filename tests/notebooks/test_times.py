"""Every time that the course states comes from the formula in scripts/lesson_times.py."""

import re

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


def true_minutes():
    return {path.name[:2]: sections_of(path)[0].minutes for path in LESSONS}


@pytest.mark.parametrize("page", ["notebooks/00_start_here.ipynb", "README.md"])
def test_the_map_gives_every_lesson_its_true_time(page):
    rows = re.findall(r"\| \[(\d\d) [^|]*\|[^|]*\| (\d+) \|", (COURSE / page).read_text("utf-8"))
    assert {number: int(minutes) for number, minutes in rows} == true_minutes()


def test_the_readme_gives_the_true_hours_of_the_short_path():
    minutes = true_minutes()
    hours = sum(minutes[number] for number in ("00", "01", "02", "03", "05")) / 60
    assert f"**about {round(hours * 2) / 2:g} hours**" in (COURSE / "README.md").read_text("utf-8")


def test_each_teaching_plan_adds_up_from_the_true_times():
    text = (COURSE / "docs/teaching.md").read_text("utf-8")
    plans = re.findall(r"((?:\| \d+ \|.*\n)+)\| \*\*(\d+)\*\*", text)
    minutes = true_minutes()
    assert len(plans) >= 4
    for table, total in plans:
        rows = re.findall(r"\| (\d+) \| (\w+)", table)
        assert sum(int(stated) for stated, _ in rows) == int(total)
        for stated, lesson in rows:
            assert lesson in ("Break", "Lunch") or int(stated) == minutes[lesson]
