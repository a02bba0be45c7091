"""Tables of what a server offers: its tools, resources and prompts."""

from collections.abc import Sequence

from mcp import types

from course_helpers.views.view import View, table


def tools(listed: Sequence[types.Tool]) -> View:
    rows = []
    for tool in listed:
        description = tool.description or ""
        rows.append((tool.name, _arguments(tool), _declared(tool), description.strip()))
    return table(["Tool", "Arguments", "Declared", "Description"], rows)


def _arguments(tool: types.Tool) -> str:
    """Such as `a: number, b?: number`, where the question mark means optional."""
    properties = tool.input_schema.get("properties")
    if not isinstance(properties, dict):
        return ""
    required = tool.input_schema.get("required")

    described = []
    for name, schema in properties.items():
        kind = schema.get("type", "…") if isinstance(schema, dict) else "…"
        is_required = isinstance(required, list) and name in required
        mark = "" if is_required else "?"
        described.append(f"{name}{mark}: {kind}")
    return ", ".join(described)


def _declared(tool: types.Tool) -> str:
    hints = tool.annotations or types.ToolAnnotations()
    if hints.read_only_hint:
        return "read-only"
    if hints.destructive_hint is None:
        return "(nothing)"
    return "destructive" if hints.destructive_hint else "only adds"


def resources(listed: Sequence[types.Resource | types.ResourceTemplate]) -> View:
    rows = [(address(resource), resource.description or "") for resource in listed]
    return table(["Resource", "Description"], rows)


def address(resource: types.Resource | types.ResourceTemplate) -> str:
    if isinstance(resource, types.Resource):
        return str(resource.uri)
    return str(resource.uri_template)


def prompts(listed: Sequence[types.Prompt]) -> View:
    rows = []
    for prompt in listed:
        names = [argument.name for argument in prompt.arguments or []]
        rows.append((prompt.name, ", ".join(names), prompt.description or ""))
    return table(["Prompt", "Arguments", "Description"], rows)
