"""From MCP tools to the function-calling format of Chat Completions."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from course_helpers.core.errors import CourseError
from course_helpers.core.schemas.parameters import to_parameters

if TYPE_CHECKING:
    from mcp.types import Tool

MAX_TOOLS = 128
MAX_NAME = 64
MAX_DESCRIPTION = 1024  # Azure's limit
CONTINUED = "… (continued in the description of the parameters)"


def to_openai_tools(tools: Iterable["Tool"]) -> list[dict[str, Any]]:
    """One function for each tool, in order. A name may change, so map names back with `zip`."""
    tools = list(tools)
    if len(tools) > MAX_TOOLS:
        raise CourseError(
            f"There are {len(tools)} tools, and a model can be offered at most {MAX_TOOLS}.\n"
            "Use fewer servers, or start a server with fewer of its tools."
        )
    names = _distinct_names([tool.name for tool in tools])
    return [_as_function(name, tool) for name, tool in zip(names, tools, strict=True)]


def legal_name(name: str) -> str:
    """The nearest name that providers accept. MCP also allows dots, and 128 characters."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:MAX_NAME] or "tool"


def _distinct_names(names: list[str]) -> list[str]:
    # A name that is already legal keeps its spelling, wherever it stands in the list.
    reserved = {name for name in names if name == legal_name(name)}
    chosen: list[str] = []
    for name in names:
        candidate, count = legal_name(name), 1
        while candidate in chosen or (candidate != name and candidate in reserved):
            count += 1
            suffix = f"_{count}"
            candidate = legal_name(name)[: MAX_NAME - len(suffix)] + suffix
        chosen.append(candidate)
    return chosen


def _as_function(name: str, tool: "Tool") -> dict[str, Any]:
    try:
        parameters = to_parameters(tool.input_schema)
    except (AttributeError, TypeError, RecursionError):
        raise CourseError(
            f"The input schema of the tool {name} is not valid JSON Schema, or is nested too deeply.\n"
            "Fix it in the server, or leave that server out."
        ) from None
    description = tool.description or ""
    if len(description) > MAX_DESCRIPTION:
        room = MAX_DESCRIPTION - len(CONTINUED)
        parameters["description"] = f"…{description[room:]}\n{parameters.get('description', '')}".rstrip()
        description = description[:room] + CONTINUED
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}
