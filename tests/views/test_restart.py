"""A fresh kernel, as after a restart or in another editor: which cell to run from, and where things are."""

import os
from types import SimpleNamespace

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from course_helpers.files.course import RECORD
from course_helpers.views.kernel import folders, runs
from course_helpers.views.kernel.runs import CellRun
from course_helpers.views.kernel.skipped_cells import where_to_run_from
from tests.support import started_kernel

CODE = {
    "imports": "import math",
    "exercise": "def double(n): ...",
    "price": "price = await fetch()",
    "total": "total = math.ceil(price)",
    "shown": "print(total, later)",
    "later": "later = 1",
}


@pytest.fixture
def lesson(tmp_path, monkeypatch):
    cells = [new_code_cell(source, id=id) for id, source in CODE.items()]
    cells[1].metadata.tags = ["exercise"]
    cells.insert(2, new_markdown_cell("## Prices\n\nSome prose."))
    path = tmp_path / "notebooks" / "lesson.ipynb"
    path.parent.mkdir()
    nbformat.write(new_notebook(cells=cells), path)
    (tmp_path / RECORD).parent.mkdir()
    (tmp_path / RECORD).touch()
    monkeypatch.chdir(path.parent)
    return path


def shell_of(notebook=None, cells_run=0):
    history = SimpleNamespace(input_hist_raw=[""] * (1 + cells_run))
    return SimpleNamespace(
        user_ns={"__vsc_ipynb_file__": notebook and str(notebook)}, history_manager=history
    )


@pytest.mark.parametrize(
    ("has_run", "error", "advice"),
    [
        ([], NameError(name="total"), "Start at the first code cell, which begins with `import math`"),
        (["imports"], NameError(name="total"), '`price = await fetch()`, under the heading "Prices"'),
        (["imports", "price"], NameError(name="total"), "begins with `total = math.ceil(price)`"),
        (["imports"], NameError(name="double"), "begins with `def double(n): ...`"),
        (["imports"], NameError(name="later"), "further down, in the cell that begins with `later = 1`"),
        ([], FileNotFoundError(), "Start at the first code cell"),
        (["imports"], FileNotFoundError(), ""),
        ([], NameError(name="totl"), ""),
        ([], ZeroDivisionError(), ""),
        (["imports", "price", "total"], NameError(name="total"), ""),  # it was deleted
    ],
)
def test_the_cell_to_run_from(lesson, monkeypatch, has_run, error, advice):
    monkeypatch.setattr(runs._history, "succeeded", set(has_run))
    editors = [
        (shell_of(), CellRun("edited, and not saved", cell_id="shown")),
        (shell_of(), CellRun(CODE["shown"])),
        (shell_of(lesson), CellRun(CODE["shown"], cell_id="vscode-notebook-cell:/lesson.ipynb#W3s")),
    ]
    for shell, run in editors:
        given = where_to_run_from(shell, run, error)
        assert advice in given and bool(given) == bool(advice)


def test_a_magic_command_that_needs_a_name(lesson, monkeypatch):
    monkeypatch.setattr(runs._history, "succeeded", {"imports"})
    run = CellRun("%%writefile {price}/a.py\nprint({})")
    assert "`price = await fetch()`" in where_to_run_from(shell_of(lesson), run, FileNotFoundError())


def test_a_new_cell_gets_advice_only_if_we_know_its_notebook(lesson):
    (lesson.parent / "damaged.ipynb").write_text("{")
    run, error = CellRun("total + 1"), NameError(name="total")
    assert "the first code cell" in where_to_run_from(shell_of(lesson), run, error)
    assert where_to_run_from(shell_of(), run, error) == ""


def test_only_a_lesson_moves_out_of_the_top_folder(lesson):
    top = lesson.parents[1]
    own = top / "mine.ipynb"
    own.touch()
    assert folders._lesson_folder(shell_of(lesson), CellRun("1"), top) == lesson.parent
    assert folders._lesson_folder(shell_of(), CellRun(CODE["price"]), top) == lesson.parent
    assert folders._lesson_folder(shell_of(cells_run=5), CellRun("'../servers/a.py'"), top) == lesson.parent
    assert folders._lesson_folder(shell_of(own), CellRun(CODE["imports"]), top) is None
    assert folders._lesson_folder(shell_of(), CellRun("open('servers/a.py')"), top) is None
    assert folders._lesson_folder(shell_of(cells_run=5), CellRun(CODE["imports"]), top) is None


@pytest.mark.kernel
def test_a_kernel_that_another_editor_starts_in_the_top_folder(tmp_path):
    top = tmp_path / "workspace"
    with started_kernel(tmp_path, cwd=top, PATH=os.defpath) as kernel:
        cells = [new_code_cell(source) for source in ("import math", "big = math.inf", "print(big)")]
        nbformat.write(new_notebook(cells=cells), top / "notebooks" / "short.ipynb")
        shown = kernel.run("print(big)")
        assert "NameError" in shown and "the first code cell, which begins with `import math`" in shown
        assert [kernel.run(cell.source) for cell in cells] == ["", "", "inf"]

        assert kernel.run("import os; os.path.isfile('../servers/calculator.py')") == "True"
        assert "doctor" in kernel.run("!mcp-course --help")
        assert kernel.run("import sys; 'mcp' in sys.modules") == "False"
