"""The manual stays true to the product."""

import re

import pytest

import course_helpers
from course_helpers.files.course import COURSE

PAGES = [COURSE / "README.md", COURSE / "CHANGELOG.md", *sorted(COURSE.glob("docs/*.md"))]


def test_every_helper_is_on_the_page_of_helpers():
    first_column = re.findall(
        r"(?m)^\| `(?:await |with )?(\w+)", (COURSE / "docs/helpers.md").read_text("utf-8")
    )
    assert sorted(first_column) == sorted(course_helpers.__all__)


def test_the_readme_lists_every_page():
    readme = (COURSE / "README.md").read_text("utf-8")
    assert [page.name for page in COURSE.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_to_a_file_leads_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))
    targets = [target for target in re.findall(r"\]\(([^)#]+)", prose) if "://" not in target]
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_path_that_the_page_for_contributors_names_exists():
    text = (COURSE / "docs/contributing.md").read_text("utf-8")
    table = text.partition("## Where to change what")[2].partition("\n## ")[0]
    paths = re.findall(r"`([\w/]+(?:/|\.py|\.css|\.html|\.md))`", table)
    missing = [path for path in paths if not (COURSE / path).exists()]
    assert len(paths) > 30
    assert [path for path in missing if not (COURSE / "course_helpers" / path).exists()] == []
