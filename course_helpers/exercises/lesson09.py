"""Checks and hints for 09_test_and_ship. The checks for the capstone are in `capstone.py`."""

from collections.abc import Awaitable, Callable
from enum import Enum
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
from course_helpers.text import parse_body

Test = Callable[[Client], Awaitable[Any]]


class Bug(Enum):
    ROUNDS = "rounds its result down"
    SWAPS = "swaps a and b"
    HIDES_ZERO = "returns 0 when b is 0"
    GIVES_NO_REASON = "fails without saying why"


HOW_TO_CATCH = {
    Bug.ROUNDS: "Assert the result of a division whose answer is not a whole number.",
    Bug.SWAPS: "Assert the result of dividing two different numbers.",
    Bug.HIDES_ZERO: "Divide by zero, and assert that result.is_error is true.",
    Bug.GIVES_NO_REASON: 'Divide by zero, and assert that the error\'s text contains the word "zero".',
}


def _calculator_with(bug: Bug | None, calls: list[dict[str, float]]) -> MCPServer:
    server = MCPServer("check", log_level="WARNING")
    # What a client sees when a tool crashes. A real crash would be reported as the learner's.
    no_reason: Any = CallToolResult(content=[TextContent(text="Error executing tool divide")], is_error=True)

    @server.tool()
    def divide(a: float, b: float) -> float:
        calls.append({"a": a, "b": b})
        if b == 0 and bug is Bug.HIDES_ZERO:
            return 0
        if b == 0 and bug is Bug.GIVES_NO_REASON:
            return no_reason  # type: ignore[no-any-return]
        if b == 0:
            raise ToolError("Cannot divide by zero. Choose another b.")
        if bug is Bug.ROUNDS:
            return a // b
        if bug is Bug.SWAPS and a != 0:
            return b / a
        return a / b

    return server


async def _expect_a_pass_on_the_correct_server(test: Test) -> None:
    calls: list[dict[str, float]] = []
    async with Client(_calculator_with(None, calls)) as client:
        try:
            await result_of("your test, on the correct server", test, client)
        except AssertionError as error:
            if calls:
                last = calls[-1]
                result = await client.call_tool("divide", last)
                evidence = (
                    f"For {describe('divide', last)}, is_error is {result.is_error}, "
                    f"structured_content is {result.structured_content}, "
                    f"and content[0].text is {text_of(result)!r}."
                )
            else:
                evidence = "No call had reached divide. Its arguments are two numbers, named a and b."
            raise Explained(f"Your test fails on the correct server. {evidence}") from error
    if not calls:
        raise NotYet("Your test never called divide with the numbers a and b. Use the client that it gets.")


async def _catches(test: Test, bug: Bug) -> bool:
    from pytest import fail  # here, because it is slow to load

    try:
        async with Client(_calculator_with(bug, [])) as client:
            await result_of("your test", test, client)
    except BaseException as error:
        if not isinstance(unwrap(error), Exception | fail.Exception):
            raise
        return True
    return False


async def check_test(test: Test) -> None:
    await _expect_a_pass_on_the_correct_server(test)
    missed = [bug for bug in Bug if not await _catches(test, bug)]
    if not missed:
        return
    advice = HOW_TO_CATCH[missed[0]]
    if len(missed) == len(Bug):
        advice = f"Your test caught none of the four bugs. A test needs assert statements. {advice}"
    raise NotYet(advice, f"a divide tool that {missed[0].value}", "your test fails", "your test passes")


async def check_old(script: Path) -> None:
    async with started(script) as client:
        expect_arguments(await tool_named(client, "count_words"), text="string")
        for text in ("one two  three", "MCP"):
            rule = "The tool must still count the words."
            await expect_number(client, "count_words", {"text": text}, len(text.split()), rule)
        for text in ("", " "):
            said = await refused(client, "count_words", "An empty text must give a tool error.", text=text)
            reason = said.removeprefix("Error executing tool count_words").strip(": ")  # the SDK's words
            if not reason:
                mistake = "The error does not say why the call failed. Give ToolError a message."
                raise NotYet(mistake, f"count_words(text={text!r})", "a reason", said)


async def check_sum(script: Path) -> None:
    async with started(script) as client:
        expect_arguments(await tool_named(client, "add"), a="number", b="number")
        for a, b in [(8, 5), (0.5, -2), (1, 0.25)]:
            await expect_number(
                client, "add", {"a": a, "b": b}, a + b, "The tool must still add the numbers."
            )


# For these rules the checker's own fix mentions an option of its command, which the learner cannot use here.
FIXES = {
    "answers": "The server must print a reply to each request on stdout.",
    "flush": "Flush after every reply, as in print(text, flush=True).",
}


async def check_raw(script: Path) -> None:
    report = await check_server(script, patience=4)
    failed = [finding for finding in report.findings if finding.status == "fail"]
    logs: list[str] = []
    try:
        # We start it again even if a rule is broken, because its log may show a crash.
        async with started(script, on_log=logs.append, mode="legacy", timeout=4) as client:
            listing = await client.list_tools()
            if failed:
                raise _broken_rules(failed)
            if "now" not in [tool.name for tool in listing.tools]:
                raise NotYet("The tool now must stay in the list of tools.")
    except (CourseError, MCPError, ValidationError):
        if any(map(_holds_a_reply, logs)):
            mistake = (
                "The server printed its reply to stderr. Replies go to stdout, and other text to stderr."
            )
            raise NotYet(mistake) from None
        if failed:
            raise _broken_rules(failed) from None
        raise


def _holds_a_reply(log: str) -> bool:
    for line in log.splitlines():
        message = parse_body(line)
        if isinstance(message, dict) and "result" in message:
            return True
    return False


def _broken_rules(failed: list[Finding]) -> NotYet:
    first = failed[0]
    fix = FIXES.get(first.rule.id, first.rule.fix)
    sentences = [f'The server breaks the rule "{first.rule.title}".', fix]
    for finding in failed[1:3]:
        sentences.append(f'It also breaks the rule "{finding.rule.title}".')
    return NotYet(" ".join(sentences), first.sent, actual=first.got)


EXERCISES = [
    Exercise(
        name="09.test",
        title="a test that catches bugs",
        check=check_test,
        hints=(
            'Call await client.call_tool("divide", {...}), and write an assert about the result, '
            "as test_add does.",
            "Two calls are enough. Divide 1 by 4, and then divide 1 by 0.",
            'After the second call, assert result.is_error. Also assert that "zero" is in '
            "result.content[0].text.",
        ),
        solution=read_solution("09_test.py"),
        causes={
            r"^Failed: DID NOT RAISE": (
                "call_tool does not raise an exception for a tool error. Assert result.is_error instead."
            ),
            r"^Failed": "Your test fails on the correct server.",
        },
    ),
    Exercise(
        name="09.old",
        title="a server from an old tutorial",
        check=check_old,
        hints=(
            "In version 2, the class FastMCP is named MCPServer, and you import it from mcp.server.",
            "Raise ToolError instead of ValueError. Import it from mcp.server.mcpserver.exceptions.",
        ),
        solution=read_solution("09_old.py"),
        seconds=30,
        causes={
            r"fastmcp|FastMCP": (
                "In version 2, the class is named MCPServer. Write: from mcp.server import MCPServer"
            ),
            r"\nraise (ValueError|RuntimeError|TypeError|Exception)": (
                "The server starts now. But version 2 shows the model only the message of a ToolError."
            ),
        },
    ),
    Exercise(
        name="09.sum",
        title="a server that cannot add",
        check=check_sum,
        hints=(
            'The model sent the texts "3" and "2" instead of numbers. Which type does the schema ask for?',
            "An argument without a type hint becomes a string in the schema. Add the type hint float.",
        ),
        solution=read_solution("09_sum.py"),
        seconds=30,
    ),
    Exercise(
        name="09.raw",
        title="a server that a host refuses",
        check=check_raw,
        hints=(
            "Click each line of the report that has the sign ✗. Each broken rule comes with its fix.",
            "The first fault is text on stdout that is not a message. The second fault is a reply to a "
            "notification, which is a message without an id. The third fault is in the tool's inputSchema.",
        ),
        solution=read_solution("09_raw.py"),
        seconds=40,  # the checker has to wait for a server that does not flush
        causes={r"KeyError: 'id'": "A notification has no id. Skip such a message before you build a reply."},
    ),
    *STAGES,
]
