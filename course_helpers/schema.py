"""`to_openai_tools`: from MCP tools to the function-calling format of Chat Completions.

The first two functions are the conversion, as you wrote it in the exercise `03.convert`. Real servers use
more of JSON Schema than providers accept, so each function after those two repairs one problem.
"""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from course_helpers.errors import CourseError
from course_helpers.formats.one_object import as_one_object
from course_helpers.formats.references import inline_references
from course_helpers.formats.subschemas import Schema, is_array, map_subschemas

if TYPE_CHECKING:
    from mcp.types import Tool


def to_openai_tools(tools: Iterable["Tool"]) -> list[dict[str, Any]]:
    """One function for each tool, in the same order. A tool's name may change."""
    tools = list(tools)
    refuse_too_many(tools)
    names = distinct_names([tool.name for tool in tools])
    return [as_function(tool, name) for tool, name in zip(tools, names, strict=True)]


def as_function(tool: "Tool", name: str) -> dict[str, Any]:
    spec = {
        "name": name,
        "description": tool.description or "",
        "parameters": repaired_schema(tool),
    }
    return {"type": "function", "function": fit_description(spec)}


# The repairs. These limits come from OpenAI and Microsoft Foundry.

MAX_TOOLS = 128
MAX_NAME = 64  # characters
MAX_DESCRIPTION = 1024  # characters
CONTINUED = "… (continued in the description of the parameters)"


def refuse_too_many(tools: list["Tool"]) -> None:
    if len(tools) > MAX_TOOLS:
        raise CourseError(
            f"There are {len(tools)} tools, and a model can be offered at most {MAX_TOOLS}.\n"
            "Use fewer servers, or start a server with fewer of its tools."
        )


def legal_name(name: str) -> str:
    """The nearest name that providers accept. MCP also allows dots, and names of 128 characters."""
    if not name:
        return "tool"
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:MAX_NAME]


def distinct_names(names: list[str]) -> list[str]:
    """A legal name for each name. `a.b` and `a_b` must not both become `a_b`, so one gets a number."""
    already_legal = {name for name in names if name == legal_name(name)}
    chosen: list[str] = []
    for name in names:
        # A tool whose name is already legal keeps that name, so no other tool may take it.
        taken = set(chosen) | (already_legal - {name})
        candidate = legal_name(name)
        number = 1
        while candidate in taken:
            number += 1
            suffix = f"_{number}"
            candidate = legal_name(name)[: MAX_NAME - len(suffix)] + suffix
        chosen.append(candidate)
    return chosen


def repaired_schema(tool: "Tool") -> Schema:
    """A copy of the tool's input schema that providers accept. The tool itself stays unchanged."""
    try:
        schema = inline_references(tool.input_schema)  # Ollama ignores a $ref
        schema = as_one_object(schema)  # providers want "properties" at the top, and no "anyOf"
        schema = use_prefix_items(schema)
        return add_missing_items(schema)
    except (AttributeError, TypeError, RecursionError):
        raise CourseError(
            f"The input schema of the tool {legal_name(tool.name)} is not valid JSON Schema, "
            "or it is nested too deeply.\n"
            "Fix the schema in the server, or leave that server out."
        ) from None


def use_prefix_items(schema: Schema) -> Schema:
    """Older versions of JSON Schema write a tuple as a list under `items`. Providers want `prefixItems`."""
    repaired = map_subschemas(schema, use_prefix_items)
    if isinstance(repaired.get("items"), list):
        repaired["prefixItems"] = repaired["items"]
        repaired["items"] = repaired.pop("additionalItems", {})
    if repaired != schema:
        repaired.pop("$schema", None)  # it names the older version, which has no prefixItems
    return repaired


def add_missing_items(schema: Schema) -> Schema:
    """Providers refuse an array with no `items`. The SDK writes such an array for a tuple."""
    repaired = map_subschemas(schema, add_missing_items)
    if is_array(repaired) and "items" not in repaired:
        repaired["items"] = {}
    return repaired


def fit_description(spec: dict[str, Any]) -> dict[str, Any]:
    """Move the end of a long description into the parameters, where a description may have any length."""
    description = spec["description"]
    if len(description) <= MAX_DESCRIPTION:
        return spec
    room = MAX_DESCRIPTION - len(CONTINUED)
    parameters = dict(spec["parameters"])
    own_description = parameters.get("description", "")
    parameters["description"] = f"…{description[room:]}\n{own_description}".rstrip()
    return {**spec, "description": description[:room] + CONTINUED, "parameters": parameters}
