"""What must hold for every stored notebook, without running it."""

import re

import nbformat
import pytest

from course_helpers.exercises.catalog import LESSONS, exercises_of
from course_helpers.files.course import COURSE, SERVERS
from course_helpers.views.source import symbols
from tests.notebooks.answers import PASSED, answers_to

NOTEBOOKS = COURSE / "notebooks"
each_lesson = pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)


def cells(path):
    return nbformat.read(path, as_version=4).cells


@each_lesson
def test_it_has_a_picture_and_every_link_leads_somewhere(path):
    prose = "\n".join(cell.source for cell in cells(path) if cell.cell_type == "markdown")
    assert re.search(r"!\[.+\]\(images/", prose)
    local = [link for link in re.findall(r"\]\(([^)#]+)", prose) if "://" not in link]
    assert [link for link in local if not (NOTEBOOKS / link).exists()] == []


def test_each_route_has_the_lessons_that_its_lessons_need():
    start = cells(NOTEBOOKS / "00_start_here.ipynb")
    (table,) = [cell.source for cell in start if "| Your goal |" in cell.source]
    routes = re.findall(r"\| (01, .*) \|", table)
    assert len(routes) == 3
    for route in routes:
        done = {"00"}
        for number in re.findall(r"\d\d", route):
            (path,) = NOTEBOOKS.glob(f"{number}_*.ipynb")
            needed = re.findall(r"\]\((\d\d)_\w+\.ipynb", cells(path)[0].source)
            assert set(needed) <= done, f"lesson {number} in the route {route}"
            done.add(number)


@pytest.mark.parametrize(
    "path", sorted([*NOTEBOOKS.glob("*.ipynb"), *COURSE.glob("docs/*.md")]), ids=lambda path: path.stem
)
def test_a_link_to_a_section_keeps_the_capitals_that_jupyterlab_needs(path):
    def prose(file):
        if file.suffix == ".md":
            return file.read_text("utf-8")
        return "\n".join(cell.source for cell in cells(file) if cell.cell_type == "markdown")

    for page, anchor in re.findall(r"\]\(([\w./]*)#([^)]*)\)", prose(path)):
        headings = re.findall(r"(?m)^#+ (.*)", prose(path.parent / page if page else path))
        assert anchor in [heading.replace(" ", "-") for heading in headings]


@each_lesson
def test_its_starters_are_the_exercises_of_its_module(path):
    starters = [
        cell.metadata["exercise"] for cell in cells(path) if "exercise" in cell.metadata.get("tags", [])
    ]
    exercises = exercises_of(path.name[:2]) if path.name[:2] in LESSONS else []
    assert starters == [exercise.name for exercise in exercises]
    assert len(starters) >= 3 or path.name.startswith("00")
    for exercise in exercises:
        assert len(exercise.hints) >= 2
        assert any(words != PASSED for _, _, words in answers_to(exercise.name))


@each_lesson
def test_its_outputs_hold_nothing_of_this_machine(path):
    text = path.read_text(encoding="utf-8")
    assert str(COURSE) not in text
    assert not re.search(r"model_id|127\.0\.0\.1:\d{5}|/tmp/tmp|config=\w{20}", text)


def test_cells_that_repeat_a_server_match_its_file():
    def without_decorators(source):
        return source[source.index("def ") :]

    repeated = [
        (cell.source, tag.removeprefix("from:"))
        for path in NOTEBOOKS.glob("*.ipynb")
        for cell in cells(path)
        for tag in cell.metadata.get("tags", [])
        if tag.startswith("from:")
    ]
    assert repeated
    for source, server in repeated:
        shipped = symbols((SERVERS / server).read_text(encoding="utf-8"))
        functions = {name: text for name, text in symbols(source).items() if "def " in text}
        assert functions
        for name, text in functions.items():
            assert without_decorators(text) == without_decorators(shipped[name])
