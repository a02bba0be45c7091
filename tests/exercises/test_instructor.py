"""An instructor's own exercise. The example is taken from docs/teaching.md, and run in IPython."""

import ast
import builtins
import re
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from course_helpers.errors import CourseError
from course_helpers.exercises import check, hint, progress, solution
from course_helpers.exercises.grading import DEFINED, Exercise, expect
from course_helpers.exercises.probes import result_of
from course_helpers.files.course import COURSE

pytestmark = pytest.mark.anyio


def python_blocks(page, heading):
    section = (COURSE / "docs" / page).read_text("utf-8").partition(heading)[2].partition("\n## ")[0]
    return re.findall(r"```python\n(.*?)```", section, re.DOTALL)


FILE, IMPORTS, STARTER = python_blocks("teaching.md", "## Add an exercise of your own")


@pytest.fixture
def run_cell(home, monkeypatch, capsys):
    """Runs a cell in a folder that holds week1.py, and returns what the cell showed."""
    (home / "week1.py").write_text(FILE, encoding="utf-8")
    monkeypatch.syspath_prepend(home)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it
    for name in ("__IPYTHON__", "display"):  # IPython adds these, and other tests must not see them
        monkeypatch.setattr(builtins, name, None, raising=False)
    shell = InteractiveShell(config=Config({"HistoryManager": {"enabled": False}}))

    async def run(source):
        result = await shell.run_cell_async(source, transformed_cell=shell.transform_cell(source))
        result.raise_error()
        return capsys.readouterr().out.replace("\N{NO-BREAK SPACE}", " ")

    yield run
    sys.modules.pop("week1", None)
    DEFINED.pop("week1.double", None)


async def test_the_example_in_the_manual(run_cell, home):
    await run_cell(IMPORTS)
    assert "week1 | ○ double" in await run_cell("progress()")
    assert "○ Not attempted" in await run_cell(STARTER)
    assert not (home / ".course").exists()

    said = await run_cell(STARTER.replace("return n", "return n * n"))
    assert "… Not yet" in said and "This squares n." in said
    assert "week1 | … double" in await run_cell("progress()")
    advice = re.search(r"run (hint\(.*\)) in a new cell", said)[1]
    assert "Multiply n by 2." in await run_cell(advice)
    assert "Do not print it." in await run_cell("hint(DOUBLE)")

    assert "Add a return statement" in await run_cell(STARTER.replace("return n", "print(2 * n)"))
    said = await run_cell(STARTER.replace("return n", "return 2 * m"))
    assert "NameError" in said and "return 2 * m" in said

    shown = ast.literal_eval(await run_cell("solution(DOUBLE)"))["text/plain"]
    assert "✓ Passed" in await run_cell(shown)
    assert "✓ Passed" in await run_cell(STARTER.replace("return n", "return n + n"))
    assert (home / ".course" / "progress-v1" / "week1.double.passed").exists()
    DEFINED.pop("week1.double")  # as in the kernel of lesson 00, which never imports week1.py
    assert "week1 | ✓ double" in await run_cell("progress()")


async def test_the_check_may_have_a_cell_of_its_own(run_cell):
    await run_cell(IMPORTS)
    answer, _, checking = STARTER.strip().rpartition("\n")
    await run_cell(answer)
    assert "○ Not attempted" in await run_cell(checking)
    await run_cell(answer.replace("return n", "return 3 * n"))
    assert "… Not yet" in await run_cell(checking)


async def test_an_exercise_needs_no_hints_and_no_solution(capsys):
    exercise = Exercise(name="Größe", title="a size", check=lambda answer: None)
    await check(exercise, 1)
    hint("größe")
    solution(exercise)
    progress()
    DEFINED.pop("größe")
    said = capsys.readouterr().out
    assert "Passed" in said and "no hints" in said and "no solution" in said
    assert "✓\N{NO-BREAK SPACE}größe" in said


@pytest.mark.parametrize("name", ["", "../x", "a/b", "a\\b", "c:x", ".x", "a b", "x\n", "NUL.x", "x" * 61])
def test_a_name_must_be_a_safe_file_name(name):
    with pytest.raises(CourseError, match="not a safe file name"):
        Exercise(name=name, title="x", check=print)


async def test_a_name_of_the_course_cannot_be_taken(home):
    with pytest.raises(CourseError, match="already has an exercise named 01.power"):
        await check(Exercise(name="01.Power", title="x", check=print), 1)
    assert not (home / ".course").exists()


def test_one_string_is_not_a_list_of_hints():
    with pytest.raises(CourseError, match="Write a list"):
        Exercise(name="x", title="x", check=print, hints="Multiply.")


@pytest.mark.parametrize("line, words", [("return 2 * n", "✓ Passed"), ("return n", "is 3.0, not 6.0")])
async def test_the_example_of_checking_a_server(run_cell, line, words):
    await run_cell(python_blocks("exercises.md", "## Check a server")[0])
    said = await run_cell(
        "from course_helpers import check\nfrom mcp.server import MCPServer\n"
        f"mcp = MCPServer('x')\n@mcp.tool()\ndef double(n: float): {line}\nawait check(DOUBLE_TOOL, mcp)"
    )
    DEFINED.pop("week1.double-tool")
    assert words in said


async def test_the_positional_form_of_0_2_0_still_works(capsys):
    async def check_double(double):
        expect("double(3)", await result_of("double(3)", double, 3), 6, "Any number.", {"Squared.": 9})

    exercise = Exercise("old.double", "double it", check_double, ("Use *.", "Return it."), "\nx = 1\n")
    await check(exercise, lambda n: n * n)
    DEFINED.pop("old.double")
    assert "Squared." in capsys.readouterr().out
