"""A typo in the raw server of lesson 04 shows its exception and its line, wherever the learner looks."""

import pytest
from nbformat.v4 import new_code_cell

from scripts.runner import read_lesson
from tests.notebooks.running import run_notebook
from tests.notebooks.shown import text_of

pytestmark = pytest.mark.kernel

TYPOS = """
from course_helpers import connect


def bad_initialize(message):
    if message["method"] == "initialize":
        return success(message, ABUOT)
    return with_tool(message)


def bad_list(message):
    if message["method"] == "tools/list":
        return success(message, HELO)
    return with_tool(message)
"""
LIST = '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'
CONNECT = """
try:
    client = await connect(as_script(serve_carefully, {}), mode="legacy")
    await client.list_tools()
except Exception as error:
    print(error)
"""
WAYS_TO_LOOK = {
    f"talk(as_script(serve, bad_list), {LIST!r})": "HELO",
    f"talk(as_script(serve_carefully, bad_list), {LIST!r})": "HELO",
    "show(await check_server(as_script(serve, bad_initialize)))": "ABUOT",
    "show(await check_server(as_script(serve, bad_list)))": "HELO",
    "show(await check_server(as_script(serve_carefully, bad_initialize)))": "ABUOT",
    "show(await check_server(as_script(serve_carefully, bad_list)))": "HELO",
    CONNECT.format("bad_initialize"): "ABUOT",
    CONNECT.format("bad_list"): "HELO",
}


def test_a_typo_shows_its_exception_and_its_line(tmp_path):
    lesson = read_lesson("notebooks/04_raw_stdio_server.ipynb")
    definitions = [cell for cell in lesson.cells if cell.cell_type == "code" and "await " not in cell.source]
    looks = [new_code_cell(source) for source in WAYS_TO_LOOK]
    lesson.cells = [*definitions, new_code_cell(TYPOS), *looks]
    run = run_notebook(lesson, tmp_path)

    unexplained = []
    for cell, name in zip(run.cells[-len(looks) :], WAYS_TO_LOOK.values(), strict=True):
        shown = text_of(cell)
        if f"NameError: name '{name}'" not in shown or f"return success(message, {name})" not in shown:
            unexplained.append(f"{cell.source}\n--- shows:\n{shown}")
    assert not unexplained, "\n".join(unexplained)
