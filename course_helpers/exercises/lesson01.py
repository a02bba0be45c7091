"""Checks, hints and solutions for 01_first_server."""

import json
import re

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
        if not tool.description or tool.description.isspace():
            raise NotYet("The tool has no description, so a model cannot know what it does. Add a docstring.")
        for base, exponent in [(2, 5), (9, 0.5), (1.5, 2), (4, -1), (2, 0.5), (7, 0), (-3, 3)]:
            wrong = {
                "base and exponent are swapped. Write base ** exponent.": exponent**base,
                "Your tool multiplies. In Python, a power is base ** exponent.": base * exponent,
                "Your tool changes the exponent to a whole number. Keep its decimals.": base ** int(exponent),
                "Your tool changes the result to a whole number. Keep its decimals.": int(base**exponent),
            }
            arguments = {"base": base, "exponent": exponent}
            await expect_number(client, "power", arguments, base**exponent, wrong=wrong)


async def check_root(server: MCPServer) -> None:
    async with Client(server) as client:
        await tool_named(client, "square_root")
        rule = "For a negative x, the tool must raise the error. A returned value counts as a success."
        for x in (-4, -0.5):
            text = await refused(client, "square_root", rule, x=x)
            if "negative" not in text.lower():
                mistake = 'The result is a tool error, but its text does not contain the word "negative".'
                raise NotYet(mistake, f"square_root(x={x})", 'the word "negative"', text)
        rule = "When x is 0 or greater, the tool must return the square root of x."
        for x in (9, 0, 6.25, 0.25):
            await expect_number(client, "square_root", {"x": x}, x**0.5, rule)


async def check_tables(server: MCPServer) -> None:
    async with Client(server) as client:
        if not await _has_table_template(client):
            await offered(client, "resource", "tables://{n}")  # this explains what is missing
        for n in (7, 12):
            uri = f"tables://{n}"
            with trying(uri):
                resource = await client.read_resource(uri)
            text = getattr(resource.contents[0], "text", "")
            _expect_table(uri, text.strip(), n)
        await expect_prompt(client, "quiz", "n", "7", "13")


async def _has_table_template(client: Client) -> bool:
    """The learner may give the template's variable another name than n."""
    listing = await client.list_resource_templates()
    uris = [template.uri_template for template in listing.resource_templates]
    return any(re.fullmatch(r"tables://\{\w+\}", uri) for uri in uris)


def _expect_table(uri: str, text: str, n: int) -> None:
    multiples = [str(n * i) for i in range(1, 11)]
    expected = " ".join(multiples)
    if text == expected:
        return
    numbers = re.findall(r"[\d.]+", text)
    if text == "null":
        mistake = "The function returned None. It must return a string."
    elif numbers[:2] == [f"{n}", f"{n}{n}"]:
        mistake = "n is a string, so * repeated the text instead of multiplying. Give n the type hint int."
    elif numbers[:1] == [f"{n}.0"]:
        mistake = "The numbers have decimals. Give n the type hint int."
    elif numbers[:1] == ["0"]:
        mistake = "Your table starts at 0 × n. It must go from 1 × n to 10 × n."
    elif numbers == multiples:
        mistake = "The numbers are right. Return them as one string, with only a space between them."
    elif numbers and numbers[:10] == multiples[: len(numbers)]:
        mistake = f"Your table has {len(numbers)} numbers, but it needs 10. range(1, 11) gives 1 to 10."
    else:
        mistake = f"The text must be the numbers 1 × {n} to 10 × {n}, with spaces between them."
    raise NotYet(mistake, uri, expected, text)


# The arguments of each call, and the reason for what happens.
CALLS = {
    '{"a": 3}': "The argument b has no default value, so it is required.",
    '{"a": "3", "b": 2}': 'The SDK converts a value when its meaning is clear, so "3" becomes 3.0.',
    '{"a": [3], "b": 2}': "A list is not a number, even when the list contains only one number.",
    '{"a": 3, "b": 2, "c": 1}': "The schema does not forbid extra arguments, so the SDK ignores c.",
}


async def check_arguments(predictions: dict[str, str]) -> None:
    require_predictions(predictions, CALLS, "result", "tool error")
    server = MCPServer("check", log_level="WARNING")

    @server.tool()
    def add(a: float, b: float) -> float:
        return a + b

    async with Client(server) as client:
        for arguments, reason in CALLS.items():
            result = await client.call_tool("add", json.loads(arguments))
            happened = "tool error" if result.is_error else "result"
            compare(arguments, predictions[arguments], happened, reason)


# Python reports "Quiz me on " + 7 and "7" + 1 in the same words. Only the learner's line tells them apart.
STRING_WITH_NUMBER = r"concatenate str|'int' and 'str'|'str' and 'int'|'str' object cannot be"
PLUS_BESIDE_QUOTE = r"""\n.*(["']\s*\+|\+\s*f?["'])"""

EXERCISES = [
    Exercise(
        name="01.power",
        title="write your own tool",
        check=check_power,
        hints=(
            "Start from a copy of the tool add. This server is named mine, so the decorator is @mine.tool().",
            "Give base and exponent the type hint float, and write a docstring.",
            "In Python, base ** exponent is base to the power of exponent.",
        ),
        solution=read_solution("01_power.py"),
        causes={r"for \^": "In Python, ^ is not a power. Write base ** exponent."},
    ),
    Exercise(
        name="01.root",
        title="repair an error message",
        check=check_root,
        hints=(
            "The SDK treats a ValueError as an unexpected exception, so it hides the message.",
            "Look at the second version of divide, above. Which kind of exception does it raise?",
        ),
        solution=read_solution("01_root.py"),
        causes={
            r"input_type=str": "Your tool returns the message as its result. Raise a ToolError instead.",
            r"input_type=complex": (
                "Your tool calculated the square root of a negative x. Raise a ToolError before that line."
            ),
            r"\n(raise (?!ToolError)|assert )": (
                "The SDK hides the message of this exception. Raise a ToolError instead."
            ),
        },
    ),
    Exercise(
        name="01.tables",
        title="a server for multiplication tables",
        check=check_tables,
        hints=(
            'The two decorators are @tables.resource("tables://{n}") and @tables.prompt().',
            "Give n the type hint int. The SDK then converts the text from the URI to a number.",
            'range(1, 11) gives 1 to 10. Convert each number with str(), and join them with " ".join(...).',
        ),
        solution=read_solution("01_tables.py"),
        causes={
            r"expected str instance": "join needs strings. Convert each number with str().",
            rf"({STRING_WITH_NUMBER}).*{PLUS_BESIDE_QUOTE}": (
                'Python cannot join a string and a number with +. Use str(), or an f-string such as f"{n}".'
            ),
            STRING_WITH_NUMBER: (
                "This line mixes a string with a number. "
                "To calculate with n, give n the type hint int. To put a number into a text, use str()."
            ),
        },
    ),
    Exercise(
        name="01.arguments",
        title="which calls succeed?",
        check=check_arguments,
        hints=(
            "Read the input schema of add again. What does it require? Does it forbid other arguments?",
            "Two of the four calls succeed.",
        ),
        solution=read_solution("01_arguments.py"),
    ),
]
