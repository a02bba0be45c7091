"""Workspaces that release 0.1.0 really made, taken from this repository's history."""

import json
import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from course_helpers import progress, workspace
from course_helpers.files import course
from course_helpers.workspace import merge, originals
from scripts.runner import KERNEL, Scratch

RELEASE = "fcd6120"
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


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = ["git", "archive", "-o", folder / "old.zip", RELEASE]
    if not shutil.which("git") or subprocess.run(archive, cwd=course.COURSE).returncode:
        pytest.skip("This needs git, and the repository's history: git fetch --unshallow")
    shutil.unpack_archive(folder / "old.zip", folder)
    run_release(folder, "-m", "course_helpers", "init")
    assert json.loads((folder / "workspace" / course.RECORD).read_bytes())["format"] == 1
    return folder


def run_release(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(folder)}
    subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True)


@pytest.fixture
def mine(release, tmp_path):
    return shutil.copytree(release / "workspace", tmp_path / "workspace")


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
    assert set(workspace.update(mine).values()) <= {"added", "updated"}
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
    (mine / ".course/progress-v1").mkdir()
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
    texts = [path.read_text("utf-8") for path in release.glob("docs/*.*")]
    texts += [cell.source for path in release.glob("notebooks/*.ipynb") for cell in cells(path)]
    shown = set(re.findall(r"^from course_helpers.*", "\n".join(texts), re.MULTILINE))
    assert len(shown) > 20
    for line in [*shown, *(f"import course_helpers.{module}" for module in merge.RELEASE["modules"])]:
        exec(merge.with_new_imports("mine.py", line.encode()), {})


def test_solutions_that_the_release_exported_stay_solved(release, tmp_path):
    code = "import sys, pathlib; from course_helpers.cli.export import _write, _solutions\n"
    run_release(release, "-c", code + "_write(pathlib.Path(sys.argv[1]), _solutions())", tmp_path)
    mine = tmp_path / "solutions"

    def answers():
        every = (cell for path in mine.glob("notebooks/*.ipynb") for cell in cells(path))
        return {(cell.id, cell.source) for cell in every if "exercise" in cell.metadata}

    before = answers()
    assert not any("left" in words for words in workspace.update(mine).values())
    assert len(before) == 34 and before <= answers()


def test_a_lesson_that_was_worked_in_runs(mine):
    work_in(mine / LESSON)
    scratch = Scratch.make(mine.parent)
    client = NotebookClient(nbformat.read(mine / LESSON, 4), timeout=180, **KERNEL)
    ran = client.execute(cwd=str(mine / "notebooks"), env=scratch.environment())
    assert "Calling tool: add" in json.dumps([cell.get("outputs") for cell in ran.cells])


def test_an_edited_verifier_that_names_no_audience_does_not_break_lesson_06(mine):
    path = mine / "notebooks/06_streamable_http.ipynb"
    notebook = nbformat.read(path, 4)
    next(cell for cell in notebook.cells if "class OneToken" in cell.source).source += "\n# mine"
    nbformat.write(notebook, path)
    workspace.update(mine)
    verifiers = [cell.source for cell in cells(path) if "class OneToken" in cell.source]
    assert verifiers[0].endswith("# mine") and "resource=ISSUED_FOR" in verifiers[-1]
    assert [cell.cell_type for cell in cells(path) if cell.source == verifiers[-1]] == ["code"]
