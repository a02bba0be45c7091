"""Checks, hints and solutions for 02_plain_client."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client, MCPError
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ImageContent, TextContent

from course_helpers.exercises.grading import Exercise, NotYet, expect
from course_helpers.exercises.probes import compare, require_predictions, result_of, written
from course_helpers.exercises.solutions import read_solution
from course_helpers.files.course import SERVERS
from course_helpers.running.client import open_client
from course_helpers.stdio import route_to

AsyncFunction = Callable[..., Awaitable[Any]]
PICTURE = ImageContent(data="", mime_type="image/png")


def garden() -> MCPServer:
    """The learner has not seen this server, so a correct answer must ask the server what it offers."""
    server = MCPServer("garden", log_level="WARNING")

    @server.tool()
    def water(plant: str, litres: float = 1) -> float:
        if litres < 0:
            raise ToolError("You cannot take water back.")
        return litres

    @server.tool()
    def trees() -> CallToolResult:
        return CallToolResult(content=[TextContent(text="oak"), PICTURE, TextContent(text="elm")])

    return server


async def check_required(required_arguments: AsyncFunction) -> None:
    server = garden()
    expected = {"water": ["plant"], "trees": []}

    def sow(bed: int, seed: str) -> None:
        """This tool has two required arguments."""

    server.add_tool(sow)
    await _expect_required(required_arguments, server, "a garden server", expected | {"sow": ["bed", "seed"]})
    server.remove_tool("sow")
    await _expect_required(required_arguments, server, "the same server without the tool sow", expected)


async def _expect_required(
    required_arguments: AsyncFunction, server: MCPServer, tried: str, expected: dict[str, list[str]]
) -> None:
    async with Client(server) as client:
        actual = await result_of(tried, required_arguments, client)
    written(actual, "required_arguments")
    if isinstance(actual, dict):
        if "divide" in actual:
            mistake = "These are the calculator's tools. Use your function's argument, client, instead."
            raise NotYet(mistake, tried)
        actual = {name: _in_order(arguments) for name, arguments in actual.items()}

    with_optional = expected | {"water": ["litres", "plant"]}
    with_none = {**expected, "trees": None}
    without_empty = {name: arguments for name, arguments in expected.items() if arguments}
    only_first = {"water": ["plant"]}
    wrong = {
        'The key "properties" also lists the optional arguments. Use the key "required".': with_optional,
        "A tool with no required arguments needs an empty list, not None.": with_none,
        "The tool with no required arguments is missing. Give that tool an empty list.": without_empty,
        "Your dict has only the first tool. Check that your return is not inside the loop.": only_first,
    }
    expect(tried, actual, expected, wrong=wrong)


def _in_order(arguments: Any) -> Any:
    """The order of a tool's required arguments does not matter."""
    if isinstance(arguments, list | tuple):
        return sorted(arguments)
    return arguments


# How to send each request, and the reason for what happens.
REQUESTS: dict[str, tuple[AsyncFunction, str]] = {
    "divide 0 by 5": (
        lambda client: client.call_tool("divide", {"a": 0, "b": 5}),
        "0 divided by 5 is 0. The tool fails only when b is zero.",
    ),
    "call add without b": (
        lambda client: client.call_tool("add", {"a": 1}),
        "A model chooses a tool's arguments and can correct them. So bad arguments give a tool error.",
    ),
    "read calculator://constants/tau": (
        lambda client: client.read_resource("calculator://constants/tau"),
        "The server does not know tau, so it refuses the request. Only a tool can give a tool error.",
    ),
    "get word_problem without a topic": (
        lambda client: client.get_prompt("word_problem", {}),
        "The prompt requires a topic, so the server refuses the request. Only a tool can give a tool error.",
    ),
}


async def check_errors(predictions: dict[str, str]) -> None:
    require_predictions(predictions, REQUESTS, "result", "tool error", "protocol error")
    async with open_client(route_to(SERVERS / "calculator.py")) as client:
        for case, (send, reason) in REQUESTS.items():
            happened = await _kind_of_response(send, client)
            compare(case, predictions[case], happened, reason)


async def _kind_of_response(send: AsyncFunction, client: Client) -> str:
    try:
        result = await send(client)
    except MCPError:
        return "protocol error"
    if isinstance(result, CallToolResult) and result.is_error:
        return "tool error"
    return "result"


async def check_call(call: AsyncFunction) -> None:
    server = garden()

    @server.tool()
    def weeds() -> CallToolResult:
        return CallToolResult(content=[TextContent(text="No weeds.")], structured_content={})

    @server.tool()
    def mow() -> CallToolResult:
        return CallToolResult(
            content=[PICTURE, TextContent(text="The grass is wet."), TextContent(text="Try tomorrow.")],
            structured_content={"is_wet": True},
            is_error=True,
        )

    async with Client(server) as client:
        await _expect_structured_content(call, client)
        await _expect_text(call, client)

        tried = "a tool that fails"
        running = result_of(tried, call, client, "water", {"plant": "fern", "litres": -1})
        await _expect_runtime_error(tried, running, "You cannot take water back.")

        tried = "a tool error that has an image, two text blocks and structured content too"
        running = result_of(tried, call, client, "mow", {})
        await _expect_runtime_error(tried, running, "The grass is wet.\nTry tomorrow.")


async def _expect_structured_content(call: AsyncFunction, client: Client) -> None:
    tried = "a tool with structured content"
    for litres in (2.5, 0):
        actual = await result_of(tried, call, client, "water", {"plant": "fern", "litres": litres})
        wrong: dict[str, Any] = {
            'Return structured_content unchanged, because not every tool has the key "result".': litres,
            "You returned the text. When there is structured content, return that.": str(float(litres)),
        }
        expect(tried, written(actual, "call"), {"result": litres}, wrong=wrong)

    tried = "a tool whose structured content is {}"
    actual = await result_of(tried, call, client, "weeds", {})
    wrong = {'Return {} too. An if treats {} as false, so test with "is not None".': "No weeds."}
    expect(tried, actual, {}, wrong=wrong)


async def _expect_text(call: AsyncFunction, client: Client) -> None:
    tried = "a tool that returns a text, an image and another text, with no structured content"
    actual = await result_of(tried, call, client, "trees", {})
    wrong = {
        "You returned only the first block. Join the text of every text block.": "oak",
        "You returned only the last block. Join the text of every text block.": "elm",
        "The image block added an empty line. Skip every block that is not text.": "oak\n\nelm",
        "When structured_content is None, return the text.": None,
    }
    expect(tried, actual, "oak\nelm", 'Return the text of the text blocks, joined with "\\n".', wrong)


async def _expect_runtime_error(tried: str, running: Awaitable[Any], text: str) -> None:
    try:
        actual = await running
    except RuntimeError as error:
        if text in str(error) and "TextContent(" not in str(error):
            return
        mistake = 'The RuntimeError must contain the text of all the tool\'s text blocks, joined with "\\n".'
        raise NotYet(mistake, tried, repr(text), repr(str(error))) from None
    if isinstance(actual, Exception):
        mistake = "Your function returned the exception. Use raise instead of return."
    else:
        mistake = "The tool failed, but your function did not raise an exception. Check is_error first."
    raise NotYet(mistake, tried, "RuntimeError", repr(actual))


EXERCISES = [
    Exercise(
        name="02.required",
        title="find the required arguments",
        check=check_required,
        hints=(
            "Start with listing = await client.list_tools(). Then loop over listing.tools.",
            "Each tool has the fields name and input_schema. The schema is a normal dict.",
            'Some schemas have no key "required". Read that key with .get("required", []).',
        ),
        solution=read_solution("02_required.py"),
        causes={
            r"KeyError: 'required'|'NoneType' object is not iterable": (
                'A schema has no key "required" if the tool requires nothing. Use .get("required", []).'
            ),
            r"'tuple' object has no|'ListToolsResult' object": (
                "list_tools returns a result object, not a list. The list is in its field tools."
            ),
        },
    ),
    Exercise(
        name="02.errors",
        title="which kind of error?",
        check=check_errors,
        hints=(
            "For each failure, ask who can correct it. A tool error is for a model to correct.",
            "Only a tool's result has the field is_error. Resources and prompts cannot give a tool error.",
        ),
        solution=read_solution("02_errors.py"),
    ),
    Exercise(
        name="02.call",
        title="return a value or raise an exception",
        check=check_call,
        hints=(
            "Start with result = await client.call_tool(name, arguments).",
            'Rules 1 and 3 both need the text, so build it first. Use only the blocks whose type is "text".',
            'Test result.is_error first. Then test "result.structured_content is not None".',
        ),
        solution=read_solution("02_call.py"),
        causes={
            r"'ImageContent' object has no attribute": (
                'An image block has no text. Use only the blocks whose type is "text".'
            ),
            r"\nraise (?!RuntimeError)\w*(Error|Exception)\(": "The task asks for a RuntimeError.",
            r"expected str instance": "join needs strings. Give it block.text, not the block itself.",
            r"Unknown tool": "Call the tool with your function's arguments: client, name and arguments.",
        },
    ),
]
