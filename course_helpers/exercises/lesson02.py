"""Checks, hints and solutions for 02_plain_client."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from mcp import Client, MCPError
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ImageContent, TextContent

from course_helpers.exercises.grading import Exercise, NotYet, expect
from course_helpers.exercises.probes import compare, require_predictions, result_of, written
from course_helpers.exercises.solutions import read_solution
from course_helpers.files.course import SERVERS
from course_helpers.running.launch import Launch, server_command
from course_helpers.stdio import Pipes, open_client


def garden() -> MCPServer:
    """A server that the learner has not seen, so an answer has to ask it."""
    server = MCPServer("garden", log_level="WARNING")

    @server.tool()
    def water(plant: str, litres: float = 1) -> float:
        if litres < 0:
            raise ToolError("You cannot take water back.")
        return litres

    @server.tool()
    def trees() -> CallToolResult:
        picture = ImageContent(data="", mime_type="image/png")
        return CallToolResult(content=[TextContent(text="oak"), picture, TextContent(text="elm")])

    return server


async def check_required(required_arguments: Callable[[Client], Awaitable[Any]]) -> None:
    server = garden()
    server.add_tool(lambda bed, seed: None, name="sow")
    expected = {"water": ["plant"], "trees": [], "sow": ["bed", "seed"]}
    for tried in ("a garden server", "the same server with one tool fewer"):
        async with Client(server) as client:
            actual = written(await result_of(tried, required_arguments, client), "required_arguments")
        if isinstance(actual, dict):
            if "divide" in actual:
                raise NotYet("These are the calculator's tools. Ask the client that you are given.", tried)
            actual = {name: sorted(it) if isinstance(it, list | tuple) else it for name, it in actual.items()}
        wrong = {
            '"properties" has the optional ones too. Use "required".': {
                **expected,
                "water": ["litres", "plant"],
            },
            "A tool that requires nothing needs an empty list, not None.": {**expected, "trees": None},
            "The tool that requires nothing is left out. Give it an empty list.": {
                "sow": ["bed", "seed"],
                "water": ["plant"],
            },
            "It has only the first tool. Is the return inside the loop?": {"water": ["plant"]},
        }
        expect(tried, actual, expected, "", wrong)
        server.remove_tool(expected.popitem()[0])


REQUESTS: dict[str, tuple[Callable[[Client], Awaitable[Any]], str]] = {
    "divide 0 by 5": (lambda c: c.call_tool("divide", {"a": 0, "b": 5}), "Only b has to differ from zero."),
    "call add without b": (
        lambda c: c.call_tool("add", {"a": 1}),
        "The model chose the arguments and can correct them, so it is told in a result.",
    ),
    "read calculator://constants/tau": (
        lambda c: c.read_resource("calculator://constants/tau"),
        "The server knows only pi and e, and a resource's result has no is_error.",
    ),
    "get word_problem without a topic": (
        lambda c: c.get_prompt("word_problem", {}),
        "Only tools have tool errors. No model is there to read why a prompt failed.",
    ),
}


async def check_errors(predictions: dict[str, str]) -> None:
    require_predictions(predictions, REQUESTS, "result", "tool error", "protocol error")
    async with open_client(Pipes(Launch(server_command(SERVERS / "calculator.py")))) as client:
        for case, (send, reason) in REQUESTS.items():
            try:
                happened = "tool error" if getattr(await send(client), "is_error", False) else "result"
            except MCPError:
                happened = "protocol error"
            compare(case, predictions[case], happened, reason)


async def check_call(call: Callable[..., Awaitable[Any]]) -> None:
    server = garden()

    @server.tool()
    def weeds() -> CallToolResult:
        return CallToolResult(content=[TextContent(text="None.")], structured_content={})

    @server.tool()
    def mow() -> CallToolResult:
        return CallToolResult(content=[TextContent(text="Too wet.")], structured_content={}, is_error=True)

    async with Client(server) as client:
        for litres in (2.5, 0):
            tried = "a tool with structured content"
            actual = await result_of(tried, call, client, "water", {"plant": "fern", "litres": litres})
            wrong: dict[str, Any] = {
                'Return structured_content whole: not every tool has a key "result".': litres,
                "This is the text. Structured content comes first, if there is any.": str(float(litres)),
            }
            expect(tried, written(actual, "call"), {"result": litres}, "", wrong)
        tried = "a tool whose structured content is {}"
        wrong = {"Empty structured content still counts. Compare it with None.": "None."}
        expect(tried, await result_of(tried, call, client, "weeds", {}), {}, "", wrong)
        tried = "a tool with the blocks text, image and text, and no structured content"
        wrong = {
            "This is only the first block. Join the text of every text block.": "oak",
            "The image block left an empty line. Leave it out.": "oak\n\nelm",
            "With no structured content, return the text.": None,
        }
        actual = await result_of(tried, call, client, "trees", {})
        expect(tried, actual, "oak\nelm", 'Join the text blocks with "\\n".', wrong)
        try:
            actual = await result_of("a failing tool", call, client, "water", {"plant": "fern", "litres": -1})
        except RuntimeError as error:
            if "take water back" not in str(error) or "TextContent(" in str(error):
                mistake = "Pass on the tool's own words: the text of its text blocks."
                raise NotYet(mistake, "a failing tool", "its text", str(error)) from None
        else:
            cause = (
                "Raise it, do not return it."
                if isinstance(actual, Exception)
                else "Check is_error first, and raise."
            )
            raise NotYet(
                f"A tool error raised nothing. {cause}", "a failing tool", "RuntimeError", repr(actual)
            )
        with suppress(RuntimeError):
            actual = await result_of(tried := "a tool error with structured content", call, client, "mow", {})
            mistake = "An error may have structured content too. Check is_error first."
            raise NotYet(mistake, tried, "RuntimeError", repr(actual))


EXERCISES = [
    Exercise(
        name="02.required",
        title="ask a server what it needs",
        check=check_required,
        hints=(
            "(await client.list_tools()).tools is a list. Each tool has a name and an input_schema.",
            'The schema is a plain dict, and its "required" key may be missing.',
        ),
        solution=read_solution("02_required.py"),
        causes={
            r"KeyError: 'required'|'NoneType' object is not iterable": (
                'A tool that requires nothing has no "required" key. Use .get with a default.'
            ),
            r"'tuple' object has no|'ListToolsResult' object": (
                "list_tools gives a result object. The list is its .tools."
            ),
        },
    ),
    Exercise(
        name="02.errors",
        title="which kind?",
        check=check_errors,
        hints=(
            "Ask who could fix each failure: a model, or your code?",
            "Only a tool's result has is_error.",
        ),
        solution=read_solution("02_errors.py"),
    ),
    Exercise(
        name="02.call",
        title="a call that cannot be misread",
        check=check_call,
        hints=(
            "Work out the joined text first: the error and the last case both need it.",
            'Keep only the blocks whose type is "text". Then test is_error before structured_content.',
        ),
        solution=read_solution("02_call.py"),
        causes={
            r"'ImageContent' object has no attribute": (
                'An image block has no text. Keep the blocks whose type is "text".'
            ),
            r"^(?!RuntimeError).*take water back": "The task asks for a RuntimeError.",
            r"expected str instance": "join needs each block's text, not the block.",
            r"Unknown tool": (
                "Call the tool on the client that you are given, with the name that you are given."
            ),
        },
    ),
]
