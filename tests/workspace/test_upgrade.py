"""Workspaces that earlier releases really made, taken from this repository's history."""

import json
import re
import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from course_helpers import progress, workspace
from course_helpers.files import course
from course_helpers.workspace import Outcome, originals
from course_helpers.workspace.old_imports import with_new_imports

LESSON = "notebooks/03_llm_client.ipynb"
FORMS = """
import course_helpers.talk.checker
import course_helpers.show as views
import course_helpers.talk.models as models, course_helpers.exercises as exercises
from course_helpers.core import wire
from course_helpers.talk import (hosts, loop as tool_loop)
from course_helpers.show import (
    inspector as try_it,  # a form
    show,
)
found = [course_helpers.talk.checker.check_server, views.chat, models.Call, exercises.hint, wire.record]
found += [hosts.install, tool_loop.ask, try_it, show]
"""


def cells(path):
    nbformat.validate(notebook := nbformat.read(path, 4))
    return notebook.cells


def work_in(path):
    """Touch each cell that imports a helper, answer the first exercise, and add a cell at the end."""
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        if cell.cell_type == "code" and "course_helpers" in cell.source:
            cell.source += "\n# mine"
    next(cell for cell in notebook.cells if "exercise" in cell.metadata).source += "\n# mine"
    notebook.cells.append(new_code_cell(f"{FORMS}# mine"))
    nbformat.write(notebook, path)
    return [cell.id for cell in notebook.cells if cell.source.endswith("# mine")]


@pytest.mark.parametrize("has_record", [True, False])  # exported solutions have none
def test_an_untouched_workspace_becomes_a_new_one(mine, has_record):
    if not has_record:
        (mine / course.RECORD).unlink()
    assert set(workspace.update(mine).values()) <= {Outcome.ADDED, Outcome.UPDATED}
    for name in originals.names():
        if name.endswith(".ipynb"):
            assert cells(mine / name) == nbformat.reads(originals.original(name).decode(), 4).cells
        else:
            assert originals.fingerprint(name, (mine / name).read_bytes()) == originals.fingerprint(
                name, originals.original(name)
            )


def test_every_edit_and_all_progress_come_through_once(mine, monkeypatch, capsys):
    edited = work_in(mine / LESSON)
    shutil.copy(mine / LESSON, mine / "notebooks/03_llm_client_mine.ipynb")
    (mine / "my things").mkdir()
    nbformat.write(new_notebook(cells=[new_code_cell(FORMS)]), mine / "my things/try.ipynb")
    (mine / "my things/try.py").write_text(FORMS)
    (mine / "env").mkdir()
    for name in ("pyvenv.cfg", "library.py"):
        (mine / "env" / name).write_text(FORMS)
    (mine / ".course/progress-v1").mkdir(exist_ok=True)
    (mine / ".course/progress-v1/03.count.passed").touch()
    before = {name: (mine / name).read_bytes() for name in (LESSON, "my things/try.py")}

    workspace.update(mine)
    assert {cell.id for cell in cells(mine / LESSON) if cell.source.endswith("# mine")} == set(edited)
    for path in mine.glob("[!.]*/*.ipynb"):
        code = "\n".join(cell.source for cell in cells(path) if cell.cell_type == "code")
        assert not re.search(r"course_helpers\.(core|talk|show)\b", code), path
    for code in ((mine / "my things/try.py").read_text(), cells(mine / "my things/try.ipynb")[0].source):
        exec(code, names := {})
        assert all(map(callable, names["found"]))
    assert (mine / "env/library.py").read_text() == FORMS
    for name, data in before.items():
        assert [path.read_bytes() for path in (mine / workspace.BACKUPS).glob(f"*/{name}")] == [data]
    monkeypatch.chdir(mine / "notebooks")
    progress()
    assert capsys.readouterr().out.startswith("1 of ")
    assert workspace.update(mine) == {}


def test_every_import_that_the_release_shows_still_works(release):
    texts = [path.read_text("utf-8") for path in release.folder.glob("docs/*.*")]
    texts += [cell.source for path in release.folder.glob("notebooks/*.ipynb") for cell in cells(path)]
    shown = set(
        re.findall(r"^from course_helpers\S* import (?:\([^)]*\)|.*)", "\n".join(texts), re.MULTILINE)
    )
    assert len(shown) > 15
    for line in shown:
        rewritten = with_new_imports("mine.py", line.encode())
        assert rewritten == line.encode() or release.version == "0.1.0"
        exec(rewritten, {})


def test_solutions_that_the_release_exported_stay_solved(release, tmp_path):
    mine = shutil.copytree(release.folder / "solutions", tmp_path / "solutions")

    def answers():
        every = (cell for path in mine.glob("notebooks/*.ipynb") for cell in cells(path))
        return {(cell.id, cell.source) for cell in every if "exercise" in cell.metadata}

    before = answers()
    assert set(workspace.update(mine).values()) <= {
        Outcome.ADDED,
        Outcome.UPDATED,
        Outcome.UPDATED_WITH_NOTES,
    }
    assert len(before) >= 34
    assert before <= answers()


def test_every_starter_keeps_its_id(release):
    """With a new id, an update would put the starter back, next to the learner's answer."""

    def starters(folder):
        every = (cell for path in folder.glob("notebooks/*.ipynb") for cell in cells(path))
        return {(cell.metadata["exercise"], cell.id) for cell in every if "exercise" in cell.metadata}

    assert starters(release.folder) <= starters(course.COURSE)


def test_a_lesson_of_the_release_that_lost_its_metadata_is_updated_without_notes(mine):
    notebook = nbformat.read(mine / LESSON, 4)
    notebook.metadata.pop("course_cells", None)
    for index, cell in enumerate(notebook.cells):
        cell.id = f"other-{index}"
    nbformat.write(notebook, mine / LESSON)
    workspace.update(mine)
    expected = json.loads(originals.original(LESSON))["cells"]
    assert [cell.source for cell in cells(mine / LESSON)] == ["".join(cell["source"]) for cell in expected]
