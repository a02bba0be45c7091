"""A learner worked in a lesson of an earlier release. After the update, that lesson must still run."""

import random
from pathlib import Path

import nbformat
import pytest

from course_helpers import workspace
from course_helpers.workspace import originals
from tests.notebooks.running import run_notebook

pytestmark = [pytest.mark.upgrade, pytest.mark.kernel]

MARK = "\n# mine"
SHARES_OF_EDITED_CELLS = {"some": 0.4, "all": 1}


def work_in(path, solved_path, share):
    """Solve every exercise as that release did, and edit this share of the other code cells."""
    notebook = nbformat.read(path, 4)
    solved = {cell.id: cell.source for cell in nbformat.read(solved_path, 4).cells}
    for cell in notebook.cells:
        is_chosen = random.Random(cell.id).random() < share
        if cell.cell_type == "code" and (is_chosen or "exercise" in cell.metadata):
            cell.source = solved[cell.id] + MARK
    nbformat.write(notebook, path)
    return edited_cells(notebook)


def edited_cells(notebook):
    return {cell.id for cell in notebook.cells if cell.source.endswith(MARK)}


@pytest.mark.parametrize("edits", SHARES_OF_EDITED_CELLS)
@pytest.mark.parametrize("lesson", originals.names(originals.LESSONS), ids=lambda name: Path(name).stem)
def test_it_keeps_every_edit_and_runs(release, mine, lesson, edits):
    if not (mine / lesson).exists():
        pytest.skip(f"Release {release.version} does not have this lesson.")
    edited = work_in(mine / lesson, release.folder / "solutions" / lesson, SHARES_OF_EDITED_CELLS[edits])

    workspace.update(mine)
    updated = nbformat.read(mine / lesson, 4)
    assert edited_cells(updated) == edited
    run_notebook(updated, mine.parent, f"{mine / lesson}")
