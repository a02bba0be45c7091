"""The tools of several servers, under the names that the model sees."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mcp import Client, MCPError, StdioServerParameters
from mcp.types import Tool

from course_helpers.errors import CourseError, ListTooLong, unwrap
from course_helpers.llm.results import AllHiders, cut_to_fit, map_texts, result_text
from course_helpers.running.diagnosis import how_to_check
from course_helpers.running.pages import list_all
from course_helpers.running.validation import limit_validation
from course_helpers.schema import MAX_TOOLS, legal_name, to_openai_tools
from course_helpers.secrets import NOTE_FOR_MODEL, Hider
from course_helpers.stdio import server_of
from course_helpers.text import encodable, one_line, shorten

MAX_PREFIX = 24  # characters of a server's name
MAX_INSTRUCTIONS = 4_000  # characters from each server


@dataclass(frozen=True)
class ToolOutput:
    text: str
    has_hidden_secret: bool


@dataclass(frozen=True)
class OfferedTool:
    client: Client
    tool: Tool
    label: str  # the tool's name. If two servers use that name, the server's name comes first.
    function: dict[str, Any]

    async def run(self, arguments: dict[str, Any], hiders: AllHiders, max_length: int) -> ToolOutput:
        """Call the tool. A failure becomes text too, because the model may be able to do better."""
        try:
            limit_validation(self.client, timeout=60)  # a client that was made by hand has no limit yet
            result = await self.client.call_tool(self.tool.name, arguments)
            text = result_text(result)
            is_error = result.is_error
        except Exception as raised:
            error = unwrap(raised)
            text = f"Error: {str(error) or type(error).__name__}"
            is_error = True

        # We hide before we cut, because half a key would not be recognised.
        safe_text = hiders.in_log(text) if is_error else hiders.in_result(text)
        has_hidden_secret = safe_text != text
        safe_text = encodable(cut_to_fit(safe_text, max_length))
        if has_hidden_secret:
            safe_text += f"\n{NOTE_FOR_MODEL}"
        return ToolOutput(safe_text, has_hidden_secret)


def hiders_for(clients: Sequence[Client], models_hider: Hider) -> AllHiders:
    return AllHiders([models_hider, *(_hider_of(client) for client in clients)])


def _hider_of(client: Client) -> Hider:
    """It knows the secrets that this server was given, also if the client was made without `connect`."""
    route = server_of(client)
    if route is not None:
        return route.hider
    server = client.server
    if isinstance(server, StdioServerParameters):
        return Hider(server.env, [server.command, *server.args])
    if isinstance(server, str):
        return Hider({"": server})
    return Hider()


async def gather_tools(clients: Sequence[Client], hiders: AllHiders) -> dict[str, OfferedTool]:
    """The tools that a model may see, from every client, by the name of their function."""
    found: list[tuple[Client, str, Tool]] = []
    for client, prefix in zip(clients, _prefixes(clients), strict=True):
        for tool in await _list_tools(client, hiders):
            if is_visible_to("model", tool):
                found.append((client, prefix, tool))

    uses = Counter(tool.name for _, _, tool in found)
    labelled = []
    for _, prefix, tool in found:
        label = f"{prefix}__{tool.name}" if uses[tool.name] > 1 else tool.name
        # A server may repeat its secret in a description, or as the default value of a parameter.
        description = hiders.in_result(tool.description or "")
        schema = map_texts(tool.input_schema, hiders.in_result)
        changes = {"name": label, "description": description, "input_schema": schema}
        labelled.append(tool.model_copy(update=changes))

    offered = {}
    for (client, _, tool), shown, function in zip(found, labelled, to_openai_tools(labelled), strict=True):
        offered[function["function"]["name"]] = OfferedTool(client, tool, shown.name, function)
    return offered


def instructions_of(clients: Sequence[Client], hiders: AllHiders) -> str:
    parts = []
    for client in clients:
        if client.instructions:
            text = shorten(hiders.in_result(client.instructions), MAX_INSTRUCTIONS)
            parts.append(f"The server {_server_name(client)} says of its tools:\n{text}")
    return encodable("\n\n".join(parts))


def ui_of(tool: Tool) -> dict[str, Any]:
    """What the tool says for MCP Apps."""
    ui = (tool.meta or {}).get("ui")
    return ui if isinstance(ui, dict) else {}


def is_visible_to(who: Literal["model", "app"], tool: Tool) -> bool:
    visibility = ui_of(tool).get("visibility")
    if visibility is None:
        return True
    return isinstance(visibility, list) and who in visibility


async def _list_tools(client: Client, hiders: AllHiders) -> list[Tool]:
    cannot_be_used = f"The tools of the server {_server_name(client)} cannot be used"
    try:
        return await list_all(client.list_tools, "tools", limit=MAX_TOOLS)
    except ListTooLong:
        raise CourseError(
            f"{cannot_be_used}: it has more than {MAX_TOOLS} tools, or its list never ends.\n"
            f"A model accepts at most {MAX_TOOLS} tools. Make the server offer fewer."
        ) from None
    except (MCPError, ValueError) as error:
        if isinstance(error, MCPError) and client.server_capabilities.tools is None:
            return []  # it offers only resources or prompts
        problem = one_line(hiders.in_log(str(error)), 300)
        raise CourseError(f"{cannot_be_used}: {problem}\n{how_to_check()}") from None


def _server_name(client: Client) -> str:
    name = client.server_info.name if client.server_info else "server"
    return legal_name(name)[:MAX_PREFIX]


def _prefixes(clients: Sequence[Client]) -> list[str]:
    """Each server's name. Servers that share a name also get their number."""
    names = [_server_name(client) for client in clients]
    prefixes = []
    for number, name in enumerate(names, start=1):
        prefixes.append(f"{name}{number}" if names.count(name) > 1 else name)
    return prefixes
