"""What several lessons' checks have in common."""

from collections.abc import Mapping
from typing import Any

from mcp import Client
from mcp.types import CallToolResult, TextContent, Tool

from course_helpers.core.grading import NotAttempted, NotYet, expect


def text_of(result: CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if isinstance(block, TextContent))


def written(value: Any, function: str) -> Any:
    """`value`, unless it is the None that a starter's empty function returns."""
    if value is None:
        raise NotAttempted(f"{function} returns nothing so far.")
    return value


async def tool_named(client: Client, name: str, given: tuple[str, ...] = ()) -> Tool:
    """The tool that the learner was asked to add, beside the `given` ones of the starter."""
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    if name in tools:
        return tools[name]
    if others := [other for other in tools if other not in given]:
        raise NotYet("The function's name becomes the tool's name.", "tools/list", name, ", ".join(others))
    raise NotAttempted(
        f"The server has no tool {name}. If you wrote the function, does it have its decorator?"
    )


async def call(client: Client, name: str, /, **arguments: Any) -> str:
    """The text of a call that has to succeed."""
    result = await client.call_tool(name, arguments)
    if result.is_error:
        raise NotYet(
            "The tool failed on good arguments.", describe(name, arguments), "a result", text_of(result)
        )
    return text_of(result)


async def expect_number(
    client: Client, name: str, arguments: dict[str, Any], right: float, mistake: str
) -> None:
    text = await call(client, name, **arguments)
    try:
        number: float | str = round(float(text), 9)
    except ValueError:
        number = text
    expect(describe(name, arguments), number, right, mistake if text else "The tool returns nothing.")


def describe(name: str, arguments: Mapping[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def require_predictions(predictions: Mapping[str, Any], cases: Mapping[str, Any]) -> None:
    if all(value is ... for value in predictions.values()):
        raise NotAttempted("Replace each ... with your prediction.")
    if missing := [case for case in cases if predictions.get(case, ...) is ...]:
        raise NotYet(f"There is no prediction for: {missing[0]}")


def compare(case: str, predicted: Any, happened: Any, reason: str) -> None:
    """Case, spaces and quotes around a number make no difference."""
    if " ".join(str(predicted).lower().replace("_", " ").split()) != str(happened):
        raise NotYet(reason, case, f"{happened} (what really happened)", f"{predicted} (your prediction)")
