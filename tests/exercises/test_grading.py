"""What the grader does for every exercise: limits, crashes, differences and the learner's own files."""

import asyncio
import linecache
import logging
import sqlite3
import sys
import time
from contextlib import closing

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client
from mcp.server import MCPServer

from course_helpers.exercises import limits
from course_helpers.exercises.grading import Exercise, NotYet, difference, expect
from course_helpers.exercises.probes import call, offered, result_of, started
from course_helpers.exercises.verdicts import grade

pytestmark = pytest.mark.anyio


def cell(source):
    names = {"__name__": "__main__", "asyncio": asyncio, "time": time, "seen": [0], "mcp": MCPServer("x")}
    linecache.cache["<cell>"] = (len(source), None, source.splitlines(True), "<cell>")
    exec(compile(source, "<cell>", "exec"), names)
    return names


async def verdict_on(check, answer, seconds=60):
    verdict = await grade(Exercise("x", "x", check, (), "", seconds), answer)
    return " ".join([verdict.status, verdict.message, *(text for _, text in verdict.comparison)])


async def call_directly(answer):
    await result_of("answer()", answer)


async def call_as_tool(answer):
    server = MCPServer("check")
    server.add_tool(answer)
    async with Client(server) as client:
        await call(client, "answer")


async def call_in_file(script):
    async with started(script) as client:
        await call(client, "answer")


def server_file(folder, body):
    head = "import os, sqlite3\nfrom mcp.server import MCPServer\nmcp = MCPServer('x')\n@mcp.tool()\n"
    (folder / "mine.py").write_text(f"{head}def answer() -> int:\n    {body}\nmcp.run()\n")
    return folder / "mine.py"


COUNT = "while True: seen[0] += 1"
SWALLOW = "while True:\n  try: seen[0] += 1; {}(0.01); seen[0] += 1\n  except: pass"


@pytest.mark.parametrize(
    "check, source",
    [
        (call_directly, f"def answer():\n {COUNT}"),
        (call_as_tool, f"def answer():\n {COUNT}"),
        (call_as_tool, f"async def answer():\n {COUNT}"),
        (call_directly, "async def answer():\n await asyncio.Event().wait()"),
        (call_directly, f"def answer():\n {SWALLOW.format('time.sleep')}"),
        (call_as_tool, f"def answer():\n {SWALLOW.format('time.sleep')}"),
        (call_directly, f"async def answer():\n {SWALLOW.format('await asyncio.sleep')}"),
    ],
)
async def test_a_loop_has_stopped_when_the_verdict_shows(check, source):
    names, tracer = cell(source), sys.gettrace()
    assert "did not finish" in await verdict_on(check, names["answer"], seconds=0.3)
    count = names["seen"][0]
    await asyncio.sleep(0.1)
    assert names["seen"][0] == count and sys.gettrace() is tracer


@pytest.mark.parametrize("check", [call_directly, call_as_tool])
async def test_a_loop_fills_neither_memory_nor_the_page(check, monkeypatch, capsys):
    monkeypatch.setattr(limits, "MEGABYTES", 40)
    names = cell("def answer():\n kept = []\n while True: kept.append('x' * 999 + str(print('again')))")
    assert "40 MB of memory" in (said := await verdict_on(check, names["answer"])) and "kept.append" in said
    assert len(capsys.readouterr().out) < limits.CHARACTERS + 100


async def test_an_answer_that_ends_while_the_watcher_looks_has_passed(monkeypatch):
    monkeypatch.setattr(psutil.Process, "children", lambda self, recursive: time.sleep(0.2) or [])
    assert await verdict_on(call_directly, cell("def answer(): time.sleep(0.1)")["answer"]) == "passed "


async def test_a_file_that_fills_memory_is_ended(home, monkeypatch):
    monkeypatch.setattr(limits, "MEGABYTES", 150)
    before = psutil.Process().children(recursive=True)
    script = server_file(home, "kept = []\n    while True: kept.append(os.urandom(9999))")
    assert "150 MB of memory" in await verdict_on(call_in_file, script)
    left = [it for it in psutil.Process().children(recursive=True) if it not in before]
    assert [it for it in left if it.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.parametrize("check", [call_directly, call_as_tool])
@pytest.mark.parametrize(
    "line, words", [("return 1 / 0", "ZeroDivisionError"), ("return sen", "Did you mean seen?")]
)
async def test_a_crash_shows_the_exception_and_the_learners_line(check, line, words):
    said = await verdict_on(check, cell(f"def answer():\n {line}")["answer"])
    assert said.startswith("not yet") and words in said and line in said and "answer()" in said


async def test_the_learners_log_is_shown_and_the_sdks_warnings_are_not(capsys):
    def answer():
        logging.getLogger("mcp.server.transport_security").warning("Invalid Host header")
        logging.getLogger("mine").warning("Got here")

    assert await verdict_on(call_directly, answer) == "passed "
    assert capsys.readouterr().err == "Got here\n"


async def test_an_exit_is_feedback_too():
    assert "SystemExit: 3" in await verdict_on(
        call_directly, cell("def answer(): raise SystemExit(3)")["answer"]
    )


@pytest.mark.parametrize(
    "body, words",
    [
        ("return {}['id']", "return {}['id'] KeyError: 'id'"),
        ("return (", "return ( SyntaxError"),
        ("return 'one'", "does not fit its return type hint"),
    ],
)
async def test_a_crash_in_a_file(home, body, words):
    assert words in await verdict_on(call_in_file, server_file(home, body))


async def test_the_learners_database_is_left_alone_by_any_route(home):
    with closing(sqlite3.connect(database := home / "notes.db")) as db:
        db.execute("CREATE TABLE notes (text)")
    routes = [
        f"sqlite3.connect({str(database)!r}).execute('DROP TABLE notes')",
        f"sqlite3.Connection({database.as_uri()!r}, uri=True).execute('DROP TABLE notes')",
        "sqlite3.connect(os.path.expanduser('~/notes.db')).execute('DROP TABLE notes')",
        f"open({str(database)!r}, 'w')",
        f"os.remove({str(database)!r})",
    ]
    body = "".join(f"try: {route}\n    except OSError: pass\n    " for route in routes) + "1 / 0"
    before = database.read_bytes()
    said = await verdict_on(call_in_file, server_file(home, body))
    assert "did not allow" in said and "notes.db" in said
    assert database.read_bytes() == before


@pytest.mark.parametrize(
    "source, words",
    [
        ("@mcp.prompt()\ndef summarize(): ...", "You have 'summarize'"),
        ("@mcp.tool()\ndef summarise(): ...", "registered as a tool"),
        ("def summarise(): ...", "only under this server's decorator"),
    ],
)
async def test_a_near_miss_is_pointed_out(source, words):
    async def check(server):
        async with Client(server) as client:
            await offered(client, "prompt", "summarise")

    assert words in await verdict_on(check, cell(source)["mcp"])


@pytest.mark.parametrize(
    "actual, expected, words",
    [
        ({"a": (1, 2.0)}, {"a": [1, 2]}, ""),
        (0.1 + 0.2, 0.3, ""),
        (1, True, "The result is a number, where a boolean is needed."),
        ({"id": "7"}, {"id": 7}, "The value at ['id'] is a string, where a number is needed."),
        ([0, 3, 6], [3, 6, 9], "The value at [0] is 0, not 3."),
        ([{"a": 0}, {"a": 0}, {}], [{"a": 1}, {"a": 2}, {}], "The value at [0]['a'] is 0, not 1."),
        ([3], [3, 6], "The result lacks 6."),
        ([6, 3], [3, 6], "The result is in another order."),
        ([3, 3, 6], [3, 6, 6], "The result repeats an item"),
        ([], [*range(500)], "The result lacks 0 and 499 more."),
        ({"iserror": 1}, {"isError": 1}, "The result has no key 'isError'. You have 'iserror', and it"),
    ],
)
def test_a_difference_is_described(actual, expected, words):
    found = difference(actual, expected)
    assert found.startswith(words) and bool(found) == bool(words)


def messages(third):
    return [{"role": "tool", "content": text} for text in ["a" * 80, "b" * 80, third, "d" * 80]]


@pytest.mark.parametrize(
    "actual, expected, rows",
    [
        ([1, 2], [1, 3], {"Expected": "[1, 3]", "Got": "[1, 2]"}),
        (messages("x"), messages("y"), {"Expected at [2]['content']": "'y'", "Got at [2]['content']": "'x'"}),
        ([*range(99)], [*range(100)], {"Expected at [99]": "99", "Got at [99]": "the end of the list"}),
        (
            {"a": "x" * 200},
            {"a": "x" * 200, "b": 1},
            {"Expected at ['b']": "1", "Got at ['b']": "no such key"},
        ),
        ("x" * 200 + "cat", "x" * 200 + "dog", {"Expected": f"…'{'x' * 20}dog'", "Got": f"…'{'x' * 20}cat'"}),
    ],
)
def test_long_values_show_only_their_first_difference(actual, expected, rows):
    with pytest.raises(NotYet) as raised:
        expect("", actual, expected)
    assert {label: text for label, text in raised.value.rows.items() if text} == rows
    assert len(str(raised.value)) < 100


JSON = st.recursive(
    st.none() | st.integers(2, 4) | st.sampled_from("ab"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(JSON, JSON)
def test_there_is_a_difference_exactly_when_values_are_unequal(first, second):
    assert bool(difference(first, second)) == (first != second) and not difference(first, first)


async def test_a_dropped_call_is_blamed_only_on_the_answer_that_made_it():
    async def check(answer):
        answer()
        raise NotYet("Something else.")

    dropped = cell("def answer():\n asyncio.sleep(0)")["answer"]
    assert "await is missing" in await verdict_on(check, dropped)
    left_over = [asyncio.sleep(0)]
    assert "Something else." in await verdict_on(check, left_over.clear)
