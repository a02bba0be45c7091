import json
import os
import shlex
import shutil
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import ANY

import nbformat
import pytest
from click.testing import CliRunner
from nbformat.sign import NotebookNotary
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from course_helpers import workspace
from course_helpers.cli import main
from course_helpers.files import course
from course_helpers.workspace import Outcome, jupyter, originals

LESSON = "notebooks/03_llm_client.ipynb"
SERVER = "servers/calculator.py"


def write_notebook(path, source, **metadata):
    cell = new_code_cell(source, id="code", execution_count=1, outputs=[new_output("stream", text="5\n")])
    cell.metadata.update(metadata)
    nbformat.write(new_notebook(cells=[new_markdown_cell("# Café", id="title"), cell]), path)


def type_in(path, source, **metadata):
    """As a learner would: change the code cell, run it and save."""
    notebook = nbformat.read(path, 4)
    notebook.cells[1].update(source=source, execution_count=1, outputs=[new_output("stream", text="5\n")])
    notebook.cells[1].metadata.update(metadata)
    nbformat.write(notebook, path)


def code(path):
    return nbformat.read(path, 4).cells[1]


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def run(*arguments):
    return CliRunner().invoke(main, [str(word) for word in arguments], catch_exceptions=False)


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    """A small course that a test can change, as `git pull` would."""
    root = tmp_path / "course"
    for name in ("notebooks/images", "servers", "course_helpers"):
        (root / name).mkdir(parents=True)
    (root / "course_helpers/__init__.py").touch()
    write_notebook(root / "notebooks/00_start_here.ipynb", "0")
    write_notebook(root / LESSON, "a = 2\na + 3")
    for name in (SERVER, "notebooks/images/loop.svg", ".env.example", ".env", "servers/hello_raw.log"):
        (root / name).write_bytes(b"one\ntwo\n")
    monkeypatch.setattr(course, "COURSE", root)
    return root


@pytest.fixture
def mine(tmp_path, source):
    folder = tmp_path / "mon café"
    workspace.update(folder)
    return folder


def test_a_new_workspace_has_the_course_without_outputs_secrets_or_leftovers(source, tmp_path):
    shipped = [
        "servers/app/view.html",
        "servers/app/pyproject.toml",
        "servers/app/src/server.json",
        "docs/a.md",
    ]
    left = [
        ".env",
        "prod.env",
        "notes.db",
        "a.log.1",
        "__pycache__/a.py",
        ".venv/a.py",
        "dist/a.json",
        ".mcp.json",
    ]
    for name in [*shipped, *(f"servers/app/{name}" for name in left)]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).touch()
    workspace.update(mine := tmp_path / "new")
    lessons = {"notebooks/00_start_here.ipynb", LESSON, "notebooks/images/loop.svg"}
    others = {SERVER, *originals.HELPERS, ".env.example", ".gitignore", course.RECORD}
    assert {*contents(mine)} == {*lessons, *shipped, *others}
    assert (code(mine / LESSON).outputs, code(mine / LESSON).execution_count) == ([], None)


@pytest.mark.parametrize("above", [True, False])
@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_stages_no_key(source, mine, tmp_path, above):
    (mine / ".gitignore").write_bytes(b"*.pdf\r\nno-newline")  # as in a workspace of 0.1.0, it lacks ours
    type_in(mine / LESSON, "key = 'SECRET'")
    write_notebook(source / LESSON, "new")
    workspace.update(mine)
    type_in(mine / LESSON, "the key is now only in a backup")
    for name in (
        ".env",
        ".env.txt",
        "notebooks/.env",
        "my.env",
        "env",
        ".ENV",
        "servers/hello_raw.log",
        "servers/hello_raw.log.1",
        "servers/__pycache__/calculator.cpython-311.pyc",
        "my_servers/notes.db",
        ".ipynb_checkpoints/.env-checkpoint",
        "a.pdf",
    ):
        (mine / name).parent.mkdir(parents=True, exist_ok=True)
        (mine / name).write_text("SECRET")
    for words in (["init"], ["add", "-A"], ["diff", "--cached"]):
        shown = subprocess.check_output(["git", *words], cwd=tmp_path if above else mine)
        (source / ".env").unlink(missing_ok=True)
    assert b"only in a backup" in shown and b"SECRET" not in shown


def test_the_copies_of_the_two_helpers_do_not_hide_the_installed_package(mine):
    code = "import course_helpers.schema as it; print(it.__file__)"
    found = subprocess.check_output([sys.executable, "-c", code], cwd=mine, text=True)
    assert found.strip() == str(originals.source_of("course_helpers/schema.py"))


def test_outputs_stay_until_the_course_changes(source, mine):
    type_in(mine / LESSON, "a = 2\na + 3", scrolled=True)
    assert workspace.update(mine) == {}
    assert code(mine / LESSON).outputs
    write_notebook(source / LESSON, "new")
    assert workspace.update(mine) == {LESSON: Outcome.UPDATED}
    assert (code(mine / LESSON).source, code(mine / LESSON).outputs) == ("new", [])


def saved_by_jupytext(path, keeps_labels):
    """It gives each cell a new id, and drops the notebook's metadata."""
    notebook = nbformat.read(path, 4)
    notebook.metadata = {}
    for index, cell in enumerate(notebook.cells):
        cell.id = f"other-{index}"
        if not keeps_labels:
            cell.metadata = {}
    nbformat.write(notebook, path)


@pytest.mark.parametrize("keeps_labels", [True, False])
@pytest.mark.parametrize("has_record", [True, False])
def test_a_lesson_saved_without_its_metadata_is_not_changed(source, mine, keeps_labels, has_record):
    write_notebook(source / LESSON, "answer = ...", exercise="03.count")
    workspace.update(mine)
    type_in(mine / LESSON, "answer = 5")
    saved_by_jupytext(mine / LESSON, keeps_labels)
    if not has_record:
        (mine / course.RECORD).unlink()
    before = (mine / LESSON).read_bytes()
    assert workspace.update(mine) == {}
    assert (mine / LESSON).read_bytes() == before


def test_a_lesson_saved_without_its_metadata_gets_later_changes_and_no_second_starter(source, mine):
    write_notebook(source / LESSON, "answer = ...", exercise="03.count")
    workspace.update(mine)
    type_in(mine / LESSON, "answer = 5")
    saved_by_jupytext(mine / LESSON, keeps_labels=False)
    lesson = nbformat.read(source / LESSON, 4)
    lesson.cells[0].source = "# A new title"
    nbformat.write(lesson, source / LESSON)
    assert workspace.update(mine) == {LESSON: Outcome.UPDATED}
    assert [cell.source for cell in nbformat.read(mine / LESSON, 4).cells] == ["# A new title", "answer = 5"]


def test_old_imports_are_rewritten_once_and_not_at_every_start(mine):
    old = "from course_helpers.scratch import lesson_folder"
    (mine / "mine.py").write_text(old)
    assert workspace.update(mine) == {}
    (mine / course.RECORD).write_text('{"format": 2, "files": {}}')
    assert workspace.update(mine) == {"mine.py": Outcome.IMPORTS_UPDATED}
    assert (mine / "mine.py").read_text() == "from course_helpers import lesson_folder"


def test_line_endings_a_bom_and_an_empty_cell_are_no_edits(source, mine):
    notebook = nbformat.read(mine / LESSON, 4)
    notebook.cells[1].source = "a = 2\r\na + 3"
    notebook.cells.append(new_code_cell(""))
    (mine / LESSON).write_text(nbformat.writes(notebook), encoding="utf-8-sig", newline="\r\n")
    (mine / SERVER).write_text("one\ntwo\n", encoding="utf-8-sig", newline="\r\n")
    write_notebook(source / LESSON, "new")
    (source / SERVER).write_text("new")
    assert workspace.update(mine) == {LESSON: Outcome.UPDATED, SERVER: Outcome.UPDATED}


def test_edits_are_kept_backed_up_and_named_through_several_updates(source, mine):
    type_in(mine / LESSON, "my answer")
    (mine / SERVER).write_text("my server")
    assert workspace.update(mine) == {SERVER: Outcome.EDITED}
    for version in ("second", "third"):
        write_notebook(source / LESSON, version)
        (source / SERVER).write_text(version)
        before = (mine / LESSON).read_bytes()
        output = run("init", mine).output
        assert "Course update" in output and course.command("restore", SERVER, mine) in output
        assert before in contents(mine / workspace.BACKUPS).values()
        nbformat.validate(notebook := nbformat.read(mine / LESSON, 4))
        _, answer, note = notebook.cells
        assert answer.source == "my answer" and answer.outputs and version in note.source
    assert (mine / SERVER).read_text() == "my server"
    before = contents(mine)
    workspace.update(mine)
    assert contents(mine) == before


@pytest.mark.parametrize("is_trusted", [True, False])
def test_an_update_neither_takes_nor_gives_jupyters_trust(source, mine, is_trusted):
    type_in(mine / LESSON, "my answer")
    if is_trusted:
        NotebookNotary().sign(nbformat.read(mine / LESSON, 4))
    write_notebook(source / LESSON, "new")
    workspace.update(mine)
    assert NotebookNotary().check_signature(nbformat.read(mine / LESSON, 4)) == is_trusted


def test_a_stale_tab_that_saves_over_an_update_is_updated_again(source, mine):
    stale = (mine / LESSON).read_bytes()
    write_notebook(source / LESSON, "new")
    workspace.update(mine)
    (mine / LESSON).write_bytes(stale)
    assert workspace.update(mine) == {LESSON: Outcome.UPDATED} and code(mine / LESSON).source == "new"


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
@pytest.mark.parametrize("writes", range(7))
def test_an_update_that_stops_at_any_write_loses_nothing(source, mine, monkeypatch, writes, failure):
    type_in(mine / LESSON, "my answer")
    write_notebook(source / LESSON, "new")
    (source / SERVER).write_text("new")
    replace, allowed = os.replace, iter(range(writes))

    def failing(*paths):
        if next(allowed, None) is None:
            raise failure
        replace(*paths)

    with monkeypatch.context() as patch, pytest.raises(type(failure)):
        patch.setattr(os, "replace", failing)
        workspace.update(mine)
    assert code(mine / LESSON).source == "my answer"
    workspace.update(mine)
    _, answer, note = nbformat.read(mine / LESSON, 4).cells
    assert (answer.source, (mine / SERVER).read_text()) == ("my answer", "new") and "new" in note.source


@pytest.mark.parametrize(
    "damage", [b"", b"{", b"[]", b"\xff\xfe\x00", b'{"cells": [3]}', b'{"cells": null}', b'{"cells": []}']
)
def test_a_damaged_notebook_is_left(source, mine, damage):
    (mine / LESSON).write_bytes(damage)
    write_notebook(source / LESSON, "new")
    assert workspace.update(mine)[LESSON] is Outcome.DAMAGED
    workspace.restore(LESSON, mine)
    assert (mine / "notebooks/03_llm_client_mine.ipynb").read_bytes() == damage


@pytest.mark.parametrize(
    "damage", ["", "[]", '{"format": "x"}', '{"format": 1, "files": []}', '{"format": 1, "files": {"a": 1}}']
)
def test_a_damaged_record_loses_nothing_and_is_rebuilt(source, mine, damage):
    (mine / course.RECORD).write_text(damage)
    (mine / SERVER).write_text("my server")
    type_in(mine / LESSON, "a = 2\na + 3")
    assert workspace.update(mine) == {SERVER: ANY}
    assert code(mine / LESSON).outputs
    write_notebook(source / LESSON, "new")
    assert workspace.update(mine) == {LESSON: Outcome.UPDATED, SERVER: ANY}


def test_a_newer_record_is_not_overwritten(mine):
    (mine / course.RECORD).write_text('{"format": 4}')
    result = run("init", mine)
    assert result.exit_code == 1 and "newer" in result.output
    assert json.loads((mine / course.RECORD).read_text()) == {"format": 4}


def test_missing_files_are_added_and_dropped_ones_stay(source, mine):
    (mine / LESSON).unlink()
    (source / SERVER).rename(source / "servers/new.py")
    assert workspace.update(mine) == {LESSON: Outcome.ADDED, "servers/new.py": Outcome.ADDED}
    assert (mine / SERVER).exists()


@pytest.mark.parametrize("typed", ["3", "03", "03_llm_client", "03_LLM_Client.ipynb", f"../{LESSON}"])
def test_restore_keeps_every_earlier_version(mine, typed):
    for attempt in ("first", "second"):
        type_in(mine / LESSON, attempt)
        assert run("restore", typed, mine).exit_code == 0
    run("restore", typed, mine)
    sources = {path.stem: code(path).source for path in mine.glob("notebooks/03*")}
    kept = {"03_llm_client_mine": "first", "03_llm_client_mine_2": "second"}
    assert sources == {"03_llm_client": "a = 2\na + 3", **kept}


def test_restore_a_server_from_inside_the_workspace(mine, monkeypatch):
    monkeypatch.chdir(mine / "notebooks")
    (mine / SERVER).write_text("my server")
    assert "calculator_mine.py" in run("restore", "Calculator.py").output
    assert (mine / SERVER).read_text() == "one\ntwo\n"


def test_restore_finds_every_file_that_an_update_can_name(source):
    assert [originals.find(name) for name in originals.names()] == originals.names()


def test_restore_among_the_originals_refuses(source, monkeypatch):
    workspace.update(source / "workspace")
    write_notebook(source / LESSON, "edited in the clone")
    before = contents(source)
    monkeypatch.chdir(source / "notebooks")
    result = run("restore", "03")
    assert result.exit_code == 1 and "originals" in result.output and contents(source) == before


def test_a_name_that_two_files_share_needs_its_path(source):
    for name in ("a/server.py", "b/server.py", "a/calculator.py"):
        (source / "servers" / name).parent.mkdir(exist_ok=True)
        (source / "servers" / name).touch()
    assert "several files" in run("restore", "server.py").output
    assert originals.find("servers\\b\\server.py") == "servers/b/server.py"
    assert originals.find("calculator") == SERVER


def test_the_learners_folder_from_each_place(source, mine, home, monkeypatch):
    workspace.update(inner := source / "workspace")
    places = {mine / "servers": mine, home: home, source / "notebooks": source, source: inner}
    for place, expected in (places | {source / "course_helpers": inner, inner / "notebooks": inner}).items():
        monkeypatch.chdir(place)
        assert course.learner_folder() == expected.resolve()


def test_a_printed_command_runs_in_a_terminal_without_the_course_on_its_path(mine, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    (mine / SERVER).write_text("my server")
    subprocess.run(course.command("restore", SERVER, mine), shell=True, check=True)
    assert "MCPServer" in (mine / SERVER).read_text("utf-8")


@pytest.mark.parametrize("shell", ["cmd or PowerShell", "Git Bash"])
def test_a_command_on_windows_never_starts_with_a_double_quote(monkeypatch, shell):
    program = r"C:\Users\Ada L\mcp-course.exe"
    with monkeypatch.context() as patch:
        patch.setattr("shutil.which", lambda name, path=None: path and program)
        patch.setattr(course, "sys", SimpleNamespace(platform="win32"))
        patch.setattr(os, "environ", {"MSYSTEM": "MINGW64"} if shell == "Git Bash" else {})
        spelled = course.command("init", "R&D")
    if shell == "Git Bash":
        assert shlex.split(spelled) == [program, "init", "R&D"]
    else:
        assert spelled == r'C:"\Users\Ada L\mcp-course.exe" init "R&D"'


def test_the_default_folder_is_never_nested(source, mine, home, monkeypatch):
    assert workspace.locate() == home.resolve() / "workspace"
    monkeypatch.chdir(source / "notebooks")
    assert workspace.locate() == source / "workspace"
    monkeypatch.chdir(mine / "servers")
    (mine / course.RECORD).unlink()
    assert workspace.locate() == mine


def test_bad_input_names_the_cause_and_changes_nothing(source, mine, tmp_path):
    before = sorted(tmp_path.rglob("*"))
    for arguments, cause in [
        (["init", source], "originals"),
        (["init", source / "notebooks" / "mine"], "originals"),
        (["init", mine / "notebooks"], "inside the workspace"),
        (["init", source / ".env"], "is a file"),
        (["restore", "3", tmp_path / "nowhere"], "not a workspace"),
        (["restore", "3", source], "originals"),
        (["restore", "42", mine], "03_llm_client.ipynb"),
        (["restore", "", mine], "nothing called"),
        (["slides", "calculator", mine], "nothing called"),
        (["lab", "my", "course"], "quotes"),
    ]:
        result = run(*arguments)
        assert result.exit_code and cause in result.output, arguments
    assert sorted(tmp_path.rglob("*")) == before


def test_options_for_jupyterlab_may_come_before_or_after_the_folder():
    words = ["--no-browser", "here", "--port", "9000", "--ip=::1", "there", "-y"]
    assert jupyter.split_options(words) == (
        ["here", "there"],
        ["--no-browser", "--port", "9000", "--ip=::1", "-y"],
    )


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "course_helpers", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"mcp", "openai", "nbconvert", "nbclient", "jupyterlab"}
