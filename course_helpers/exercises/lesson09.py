"""Checks, hints and solutions for 09_test_and_ship. The capstone's are in `capstone.py`."""

import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mcp import Client, MCPError
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent
from pydantic import ValidationError

from course_helpers.checker import check_server
from course_helpers.checker.report import Finding
from course_helpers.errors import CourseError, unwrap
from course_helpers.exercises.capstone import STAGES
from course_helpers.exercises.grading import Exercise, Explained, NotYet
from course_helpers.exercises.probes import (
    describe,
    expect_arguments,
    expect_number,
    refused,
    result_of,
    started,
    text_of,
    tool_named,
)
from course_helpers.exercises.solutions import read_solution

BUGS = {  # each planted bug, and how a test would catch it
    "rounds down": "Assert the result of a division whose answer is not a whole number.",
    "swaps a and b": "Assert the result for two different numbers.",
    "returns 0 when b is 0": "Divide by zero, and assert is_error.",
    "fails without saying why": 'Assert that the error\'s text says why, such as with the word "zero".',
}


async def _try(test: Callable[[Client], Awaitable[Any]], bug: str | None) -> int:
    """How many calls the test made on a server with this bug. It raises if the test fails."""
    server, calls = MCPServer("check", log_level="WARNING"), []

    @server.tool()
    def divide(a: float, b: float) -> float:
        calls.append((a, b))
        if b == 0 and bug == "returns 0 when b is 0":
            return 0
        if b == 0 and bug == "fails without saying why":  # what a client sees of a crash
            crashed: Any = CallToolResult(
                content=[TextContent(text="Error executing tool divide")], is_error=True
            )
            return crashed  # type: ignore[no-any-return]
        if b == 0:
            raise ToolError("Cannot divide by zero. Choose another b.")
        return a // b if bug == "rounds down" else b / a if bug == "swaps a and b" and a else a / b

    async with Client(server) as client:
        try:
            await result_of("a correct divide(a, b)", test, client)
        except AssertionError as error:
            mistake = "Your test fails on the correct server"
            if not calls:
                rule = "Its arguments are the numbers a and b."
                raise Explained(f"{mistake}, and no call had reached divide. {rule}") from error
            last = dict(zip("ab", calls[-1], strict=True))
            result = await client.call_tool("divide", last)
            raise Explained(
                f"{mistake}. For {describe('divide', last)}, is_error is {result.is_error}, "
                f"structured_content is {result.structured_content}, and the text is {text_of(result)!r}."
            ) from error
    return len(calls)


async def check_test(test: Callable[[Client], Awaitable[Any]]) -> None:
    from pytest import fail

    if not await _try(test, None):
        raise NotYet("The test made no call that reached divide(a, b) on the client that it is given.")
    missed = []
    for bug in BUGS:
        try:
            await _try(test, bug)
            missed.append(bug)
        except BaseException as error:
            if not isinstance(unwrap(error), Exception | fail.Exception):
                raise
    if missed:
        advice = "It caught none of the four bugs. A test fails only through an assert or an exception."
        advice = f"{advice} {BUGS[missed[0]]}" if len(missed) == len(BUGS) else BUGS[missed[0]]
        raise NotYet(advice, f"a divide that {missed[0]}", "your test fails", "your test passes")


async def check_old(script: Path) -> None:
    async with started(script) as client:
        expect_arguments(await tool_named(client, "count_words"), text="string")
        for text in ("one two  three", "MCP"):
            await expect_number(
                client, "count_words", {"text": text}, len(text.split()), "It must still count."
            )
        rule = "An empty text must still be a tool error: raise it."
        for text in ("", " "):
            said = await refused(client, "count_words", rule, text=text)
            if not said.removeprefix("Error executing tool count_words").strip(": "):
                mistake = "The error does not say why. Give ToolError a message."
                raise NotYet(mistake, f"count_words(text={text!r})", "a reason", said)


async def check_sum(script: Path) -> None:
    async with started(script) as client:
        expect_arguments(await tool_named(client, "add"), a="number", b="number")
        for a, b in [(8, 5), (0.5, -2)]:
            await expect_number(client, "add", {"a": a, "b": b}, a + b, "It must still add.")


async def check_raw(script: Path) -> None:
    failed = [
        finding for finding in (await check_server(script, patience=4)).findings if finding.status == "fail"
    ]
    try:
        async with started(script, mode="legacy", timeout=4) as client:  # for its log, should it crash
            names = [tool.name for tool in (await client.list_tools()).tools]
            if failed:
                raise _broken(failed)
            if "now" not in names:
                raise NotYet("The server must still list its tool, now.")
    except (CourseError, MCPError, ValidationError):
        if not failed:
            raise
        raise _broken(failed) from None


def _broken(failed: list[Finding]) -> NotYet:
    first = failed[0]
    others = "".join(f" It also fails: {finding.rule.title}." for finding in failed[1:3])
    fix = re.sub(r" [^.]*--patience\.", "", first.rule.fix)  # an option of the command, and not of the check
    if re.search(r'It last said: .*"jsonrpc".*"result"', first.got):
        fix = "Its reply went to stderr. Replies go to stdout, and only other text to stderr."
    return NotYet(f"It fails this rule: {first.rule.title}. {fix}{others}", first.sent, "", first.got)


EXERCISES = [
    Exercise(
        name="09.test",
        title="a test that catches bugs",
        check=check_test,
        hints=(
            'Call await client.call_tool("divide", {...}) and assert on the result, as test_add does.',
            "Two calls are enough: 1 divided by 4, and 1 divided by 0.",
            'For the second, assert is_error, and that "zero" is in result.content[0].text.',
        ),
        solution=read_solution("09_test.py"),
        causes={
            r"^Failed: DID NOT RAISE": "A tool error is returned, not raised. Assert is_error.",
            r"^Failed": "Your test fails on the correct server.",
        },
    ),
    Exercise(
        name="09.old",
        title="a server from an old tutorial",
        check=check_old,
        hints=(
            "The class has a new name and a new home.",
            "ToolError is in mcp.server.mcpserver.exceptions.",
        ),
        solution=read_solution("09_old.py"),
        seconds=30,
        causes={
            r"fastmcp|FastMCP": "In version 2 the class is MCPServer: from mcp.server import MCPServer.",
            r"\nraise ValueError|\nraise (Runtime|Type)Error|\nraise Exception": (
                "It starts now. But version 2 hides the message of any exception but ToolError."
            ),
        },
    ),
    Exercise(
        name="09.sum",
        title="a server that cannot add",
        check=check_sum,
        hints=(
            "The model sent 3 and 2 in quotes. What told it to?",
            "With no type hint, the schema says string.",
        ),
        solution=read_solution("09_sum.py"),
        seconds=30,
    ),
    Exercise(
        name="09.raw",
        title="a server that hosts drop",
        check=check_raw,
        hints=(
            "Open each red stage of the report. Every broken rule comes with its fix.",
            "One fault is on stdout, one concerns messages with no id, and one is in the tool's schema.",
        ),
        solution=read_solution("09_raw.py"),
        seconds=40,  # the checker waits for a server that does not flush
        causes={r"KeyError: 'id'": "A notification has no id. Skip it before you build a reply."},
    ),
    *STAGES,
]
