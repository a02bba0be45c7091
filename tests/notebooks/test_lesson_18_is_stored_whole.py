"""A run without the extra skips the frameworks' cells. Such a run must never be stored."""

import nbformat

from course_helpers.files.course import COURSE
from tests.notebooks.shown import text_of
from tests.notebooks.shown.lesson18 import WITH_THE_EXTRA


def test_the_stored_outputs_show_what_the_frameworks_did():
    cells = nbformat.read(COURSE / "notebooks/18_frameworks.ipynb", as_version=4).cells
    text = "".join(text_of(cell) for cell in cells)
    assert [words for words in WITH_THE_EXTRA if words not in text] == []
    for cell in cells:
        is_tagged = "frameworks" in cell.metadata.get("tags", [])
        assert is_tagged == ("if has_frameworks():" in cell.source)
