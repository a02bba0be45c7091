"""Checks, hints and solutions for 01_first_server."""

import re
from typing import Any

from mcp import Client
from mcp.server import MCPServer

from course_helpers.exercises.grading import Exercise, NotYet, trying
from course_helpers.exercises.probes import (
    compare,
    expect_arguments,
    expect_number,
    expect_prompt,
    offered,
    refused,
    require_predictions,
    tool_named,
)
from course_helpers.exercises.solutions import read_solution


async def check_power(server: MCPServer) -> None:
    async with Client(server) as client:
        tool = await tool_named(client, "power")
        expect_arguments(tool, base="number", exponent="number")
        if not (tool.description or "").strip():
            raise NotYet(
                "The tool has no description, so a model cannot tell what it is for. Add a docstring."
            )
        for base, exponent in [(2, 5), (9, 0.5), (1.5, 2), (4, -1), (2, 0.5), (7, 0)]:
            wrong = {
                "base and exponent are swapped.": exponent**base,
                "This multiplies. In Python, a power is base ** exponent.": base * exponent,
                "The exponent's decimals are lost.": base ** int(exponent),
                "The decimals are lost.": int(base**exponent),
            }
            await expect_number(
                client, "power", {"base": base, "exponent": exponent}, base**exponent, "", wrong
            )


CALLS: dict[str, tuple[dict[str, Any], str]] = {
    '{"a": 3}': ({"a": 3}, "b has no default, so it is required."),
    '{"a": "3", "b": 2}': (
        {"a": "3", "b": 2},
        'The SDK is lenient where the meaning is clear: "3" becomes 3.0.',
    ),
    '{"a": [3], "b": 2}': ({"a": [3], "b": 2}, "A list is not a number, even a list of one."),
    '{"a": 3, "b": 2, "c": 1}': (
        {"a": 3, "b": 2, "c": 1},
        "The schema does not forbid extras, so c is ignored.",
    ),
}


async def check_arguments(predictions: dict[str, str]) -> None:
    require_predictions(predictions, CALLS, "result", "tool error")
    server = MCPServer("check", log_level="WARNING")

    @server.tool()
    def add(a: float, b: float) -> float:
        return a + b

    async with Client(server) as client:
        for case, (arguments, reason) in CALLS.items():
            failed = (await client.call_tool("add", arguments)).is_error
            compare(case, predictions[case], "tool error" if failed else "result", reason)


async def check_root(server: MCPServer) -> None:
    async with Client(server) as client:
        await tool_named(client, "square_root")
        rule = "Whatever a tool returns counts as success: raise the error."
        for x in (-4, -0.5):
            if "negative" not in (text := await refused(client, "square_root", rule, x=x)).lower():
                mistake = 'It is a tool error, but its text lacks the word "negative".'
                raise NotYet(mistake, f"square_root(x={x})", 'the word "negative"', text)
        for x in (9, 0, 6.25):
            await expect_number(client, "square_root", {"x": x}, x**0.5, "Good arguments must still work.")


async def check_tables(server: MCPServer) -> None:
    async with Client(server) as client:
        templates = (await client.list_resource_templates()).resource_templates
        if not any(re.fullmatch(r"tables://\{\w+\}", it.uri_template) for it in templates):
            await offered(client, "resource", "tables://{n}")
        for n in (7, 12):
            with trying(uri := f"tables://{n}"):
                page = (await client.read_resource(uri)).contents[0]
            _expect_table(uri, getattr(page, "text", "").strip(), n)
        await expect_prompt(client, "quiz", "n", "7", "13")


def _expect_table(uri: str, text: str, n: int) -> None:
    multiples = [str(n * i) for i in range(1, 11)]
    words = re.findall(r"[\d.]+", text)
    if text == " ".join(multiples):
        return
    if text == "null":
        mistake = "The function returned None."
    elif words[:2] == [str(n), str(n) * 2]:
        mistake = "n arrives as text unless its type hint is int, so * repeated it."
    elif words[:1] == [f"{n}.0"]:
        mistake = "The multiples have decimals. Give n the type hint int."
    elif words[:1] == ["0"]:
        mistake = "It starts at 0 × n. Go from 1 × n to 10 × n."
    elif words == multiples:
        mistake = "The numbers are right. Return them as one string, with only a space between them."
    elif words and words[:10] == multiples[: len(words)]:
        mistake = f"It has {len(words)} multiples, not ten. range stops before its second number."
    else:
        mistake = f"These are not the first ten multiples of {n}, with spaces between them."
    raise NotYet(mistake, uri, " ".join(multiples), text)


EXERCISES = [
    Exercise(
        name="01.power",
        title="a tool of your own",
        check=check_power,
        hints=(
            "Start from add. This server is called mine, so the decorator is @mine.tool().",
            "A model needs a docstring, and the type hint float on base and on exponent.",
        ),
        solution=read_solution("01_power.py"),
        causes={r"for \^": "In Python, ^ is not a power. Write base ** exponent."},
    ),
    Exercise(
        name="01.arguments",
        title="which calls get through?",
        check=check_arguments,
        hints=(
            "Look at add's schema again. What does it require, and what does it not mention?",
            "Two of them succeed.",
        ),
        solution=read_solution("01_arguments.py"),
    ),
    Exercise(
        name="01.root",
        title="repair an error",
        check=check_root,
        hints=("To the SDK, a ValueError is a crash.", "Which exception did the careful divide raise?"),
        solution=read_solution("01_root.py"),
        causes={
            r"input_type=str": "The message was returned, as if it were the result. Raise it as a ToolError.",
            r"input_type=complex": (
                "A negative x got through to the square root. Raise ToolError before that."
            ),
            r"\n(raise (?!ToolError)|assert )": "The SDK hides the text of any exception but ToolError.",
        },
    ),
    Exercise(
        name="01.tables",
        title="a times-table server",
        check=check_tables,
        hints=(
            'The decorators are @tables.resource("tables://{n}") and @tables.prompt().',
            "Give n the type hint int, and the SDK converts the text from the URI for you.",
            '" ".join(...) wants strings, and range(1, 11) gives 1 to 10.',
        ),
        solution=read_solution("01_tables.py"),
        causes={
            r"expected str instance": "join needs strings. Put str() around each number.",
            r"'str' object cannot be|concatenate str|'int' and 'str'": (
                "n arrives as text unless its type hint is int."
            ),
        },
    ),
]
