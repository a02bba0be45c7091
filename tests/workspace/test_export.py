import json

import nbformat
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_markdown_cell, new_notebook

from course_helpers import workspace
from course_helpers.cli import main
from course_helpers.exercises import with_solutions
from course_helpers.workspace import export, originals
from course_helpers.workspace.pages import make_pages
from scripts.runner import read_lesson

LESSON = "notebooks/03_llm_client.ipynb"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Exports with a single page: tests/browser looks at the real ones."""
    monkeypatch.setattr(export, "_pages", lambda: {"index.html": b"the course"})
    return lambda *options: CliRunner().invoke(
        main, ["export", str(tmp_path), *options], catch_exceptions=False
    )


def test_links_lead_to_pages_or_become_plain_text():
    links = "[a](../docs/m.md#Set,-up) [b](../servers/x.py) [gone](../README.md) [c](https://example/x.py)"
    lesson = new_notebook(cells=[new_markdown_cell(f"# B & co\n\n{links}")])
    files = {
        "notebooks/01_b.ipynb": nbformat.writes(lesson),
        "docs/m.md": "# M\r\n## Set, up\r\n[d](../notebooks/01_b.ipynb) [e](#set-up) ![f](images/f.png)",
        "docs/images/f.png": "picture",
        "servers/x.py": "print('<b>')",
        "servers/app/view.html": "```\n<script>",
    }
    site = {
        name: page.decode() for name, page in make_pages({n: t.encode() for n, t in files.items()}).items()
    }
    expected = (
        '<a href="docs-m.html#set-up">a</a> <a href="servers-x.html">b</a> gone <a href="https://example'
    )
    assert expected in site["01_b.html"]
    assert '<a href="01_b.html">d</a> <a href="docs-m.html#set-up">e</a>' in site["docs-m.html"]
    assert 'id="set-up"' in site["docs-m.html"] and 'src="docs/images/f.png"' in site["docs-m.html"]
    assert site["docs/images/f.png"] == "picture"
    assert '<a href="01_b.html">B &amp; co</a>' in site["index.html"]
    assert '<a href="servers-app-view.html.html">' in site["index.html"]
    assert "&lt;b&gt;" in site["servers-x.html"]
    assert not any("<script" in page for page in site.values())
    # Or an export that was interrupted would take its own pages for the user's.
    assert make_pages({"servers/x.py": b"1"}) == make_pages({"servers/x.py": b"1"})


def test_the_solutions_are_a_workspace_that_an_update_leaves_solved(run, tmp_path):
    assert run("--solutions").exit_code == 0
    assert workspace.update(tmp_path / "solutions") == {".env.example": workspace.Outcome.ADDED}
    assert run("--solutions").exit_code == 0
    assert (
        nbformat.read(tmp_path / "solutions" / LESSON, 4).cells == with_solutions(read_lesson(LESSON)).cells
    )


def test_someone_elses_file_stops_the_whole_export(run, tmp_path):
    (tmp_path / "index.html").write_text("my site")
    result = run("--solutions")
    assert result.exit_code == 1 and "index.html" in result.output
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"index.html": "my site"}


def test_exporting_again_replaces_and_removes_only_its_own_files(run, tmp_path, monkeypatch):
    run("--solutions")
    mine = [tmp_path / "notes.txt", tmp_path / "solutions/servers/calculator.py"]
    for path in mine:
        path.write_text("mine")
    opened = tmp_path / "solutions/notebooks/.ipynb_checkpoints/03_llm_client-checkpoint.ipynb"
    opened.parent.mkdir()
    opened.write_bytes((tmp_path / "solutions" / LESSON).read_bytes())
    monkeypatch.setattr(export, "_pages", lambda: {"index.html": b"newer"})
    assert "calculator.py" in run().output
    assert (tmp_path / "index.html").read_text() == "newer"
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert not list(tmp_path.rglob("*.ipynb"))


def test_a_record_cannot_name_a_file_outside_the_folder(run, tmp_path, home):
    (home / "thesis.txt").write_text("mine")
    files = {str(home / "thesis.txt"): originals.fingerprint("thesis.txt", b"mine")}
    (tmp_path / export.MANIFEST).write_text(json.dumps({"format": 1, "files": files}))
    assert run().exit_code == 0 and (home / "thesis.txt").exists()


@pytest.mark.parametrize("options", [[], ["--solutions"]])
@pytest.mark.parametrize(
    "name, text",
    [
        (".env", "OPENAI_API_KEY=made-up"),
        ("notebooks/.env.txt", "made-up"),
        (".ipynb_checkpoints/.env-checkpoint", "OPENAI_API_KEY=made-up"),
        (".env.example", "COURSE_LLM_MODEL=made-up"),
        (".env.example", "# OPENAI_API_KEY=made-up"),
    ],
)
def test_settings_in_the_handout_stop_the_export(run, tmp_path, name, text, options):
    (path := tmp_path / "solutions" / name).parent.mkdir(parents=True)
    path.write_text(text)
    result = run(*options)
    assert result.exit_code == 1 and str(path) in result.output and "made-up" not in result.output
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]
