import sys
from importlib.util import find_spec
from pathlib import Path

import nbformat
import pytest

from course_helpers.files import course
from course_helpers.workspace import originals
from tests.notebooks.running import run_notebook, stale_outputs
from tests.notebooks.shown import assert_shown

pytestmark = pytest.mark.notebooks


def leave_out_skipped_cells(stored, run):
    """Without the extra, cells with the tag `frameworks` do nothing. `make test-frameworks` runs them."""
    if find_spec("pydantic_ai"):
        return
    for cell in [*stored.cells, *run.cells]:
        if "frameworks" in cell.metadata.get("tags", []):
            cell.outputs = []


# The later lessons take longest. Started first, they leave no core idle at the end.
@pytest.mark.parametrize("name", originals.names(originals.LESSONS)[::-1], ids=lambda name: Path(name).stem)
def test_lesson(name, tmp_path):
    stored = nbformat.read(course.COURSE / name, as_version=4)
    run = run_notebook(stored, tmp_path, name)
    # First, since refreshing the stored outputs is the wrong cure for a wrong result.
    assert_shown(Path(name).stem, run)
    leave_out_skipped_cells(stored, run)
    # The stored outputs come from Linux. Elsewhere, paths and the system's messages differ.
    if sys.platform == "linux" and (message := stale_outputs(name, stored, run)):
        pytest.fail(message, pytrace=False)
