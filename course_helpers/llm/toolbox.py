"""The tools of several servers, under the names that the model sees, and their results as text."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mcp import Client, MCPError, StdioServerParameters
from mcp.server import MCPServer, Server
from mcp.types import CallToolResult, ContentBlock, Tool

from course_helpers.errors import CourseError, unwrap
from course_helpers.running.diagnosis import how_to_check
from course_helpers.running.web import Url, is_loopback, parse_url
from course_helpers.schema import MAX_TOOLS, legal_name, to_openai_tools
from course_helpers.stdio import Pipes, list_all, server_of
from course_helpers.text import encodable, hide, one_line, parse_body, shorten

MAX_PREFIX = 24
MAX_INSTRUCTIONS = 4_000  # characters from each server
MAX_RESULT = 20_000  # characters, or about 5,000 tokens
KEPT_END = 4_000  # of those: a cursor or a total tends to come last


@dataclass(frozen=True)
class Offer:
    client: Client
    tool: Tool
    label: str  # the tool's name, after its server's if another server uses that name too
    function: dict[str, Any]

    async def run(self, arguments: dict[str, Any]) -> str:
        """The result as text. A failure is a result too: the model may be able to do better."""
        route = server_of(self.client)
        in_errors, in_results = (route.secrets | route.keys, route.keys) if route else ((), ())
        try:
            result = await self.client.call_tool(self.tool.name, arguments)
            return result_text(result, in_errors if result.is_error else in_results)
        except Exception as raised:
            error = unwrap(raised)
            said = hide(str(error), in_errors) or type(error).__name__
            return encodable(shorten(f"Error: {said}", MAX_RESULT))


async def gather_tools(clients: Sequence[Client]) -> dict[str, Offer]:
    """Every tool of every client, by its function name, but for those that are only for an app."""
    if not all(isinstance(client, Client) for client in clients):
        raise CourseError("ask() takes connected clients.\nPass what `await connect(server)` returns.")
    names = [_name(client) for client in clients]
    found = [
        (client, f"{name}{number}" if names.count(name) > 1 else name, tool)
        for number, (client, name) in enumerate(zip(clients, names, strict=True), start=1)
        for tool in await _list_tools(client)
        if is_visible_to("model", tool)
    ]
    uses = Counter(tool.name for _, _, tool in found)
    renamed = [
        tool.model_copy(update={"name": f"{prefix}__{tool.name}"}) if uses[tool.name] > 1 else tool
        for _, prefix, tool in found
    ]
    return {
        function["function"]["name"]: Offer(client, tool, shown.name, function)
        for (client, _, tool), shown, function in zip(found, renamed, to_openai_tools(renamed), strict=True)
    }


def ui_of(tool: Tool) -> dict[str, Any]:
    """What the tool says for MCP Apps."""
    ui = (tool.meta or {}).get("ui")
    return ui if isinstance(ui, dict) else {}


def is_visible_to(who: Literal["model", "app"], tool: Tool) -> bool:
    visibility = ui_of(tool).get("visibility")
    return visibility is None or (isinstance(visibility, list) and who in visibility)


def instructions_of(clients: Sequence[Client]) -> str:
    return "\n\n".join(
        encodable(f"The server {_name(client)} says of its tools:\n{shorten(text, MAX_INSTRUCTIONS)}")
        for client in clients
        if (text := client.instructions)
    )


def is_on_this_machine(client: Client) -> bool:
    """False where that cannot be told, and for a bridge such as `npx mcp-remote URL`."""
    server: object = server_of(client) or client.server
    # A transport made by hand, such as stdio_client(server), tells where it leads only by its argument.
    if frame := getattr(getattr(server, "gen", None), "ag_frame", None):
        server = frame.f_locals.get(frame.f_code.co_varnames[0]) if frame.f_code.co_argcount else None
    match server:
        case Url() | str():
            return is_loopback((server.url if isinstance(server, Url) else parse_url(server)).host)
        case Pipes() | StdioServerParameters():
            words = server.launch.command if isinstance(server, Pipes) else server.args
            hosts = re.findall(r"https?://(?:[^\s/?#]*@)?(\[.*?\]|[^\s/?#:,;]*)", " ".join(words).lower())
            return all(is_loopback(host.strip("[]")) for host in hosts)
    return isinstance(server, MCPServer | Server)


async def _list_tools(client: Client) -> list[Tool]:
    try:
        return await list_all(client.list_tools, "tools", limit=MAX_TOOLS)
    except (MCPError, ValueError) as error:
        if isinstance(error, MCPError) and client.server_capabilities.tools is None:
            return []  # it serves only resources or prompts
        is_over_limit = type(error) is ValueError
        fix = "A model takes no more. Offer fewer." if is_over_limit else how_to_check()
        problem = one_line(str(error), 300)
    raise CourseError(f"The tools of the server {_name(client)} cannot be used: {problem}\n{fix}")


def _name(client: Client) -> str:
    return legal_name(client.server_info.name if client.server_info else "server")[:MAX_PREFIX]


def result_text(result: CallToolResult, secrets: Iterable[str] = ()) -> str:
    """Every block of `result`. What is not text is named, and a result that is cut says so."""
    parts = [_block_text(block) for block in result.content]
    if result.structured_content is not None and not _repeats_text(result):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = hide("\n".join(parts), secrets) or "(The tool returned nothing.)"
    if result.is_error and not text.startswith("Error"):  # a tool message has no error flag
        text = f"Error: {text}"
    if len(text) > MAX_RESULT:
        text = f"{shorten(text[:-KEPT_END], MAX_RESULT - KEPT_END)} …{text[-KEPT_END:]}"
    return encodable(text)


def _block_text(block: ContentBlock) -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"[link to the resource {block.name}: {block.uri}] {block.description or ''}".rstrip()
    if block.type != "resource":
        return f"[{block.type} ({block.mime_type}): not passed on, as it is not text]"
    if hasattr(resource := block.resource, "text"):
        return f"[resource {resource.uri}]\n{resource.text}"
    return f"[resource {resource.uri} ({resource.mime_type or 'binary'}): not passed on, as it is not text]"


def _repeats_text(result: CallToolResult) -> bool:
    """Most servers send one value twice, as text and as structured content. The model needs it once."""
    texts = [block.text for block in result.content if block.type == "text"]
    value = result.structured_content
    if [parse_body(text) for text in texts] == [value]:
        return True
    if not texts or not isinstance(value, dict) or len(value) != 1:
        return False
    (value,) = value.values()  # a plain value is wrapped, as in {"result": 5.0}
    items = value if isinstance(value, list) and len(value) == len(texts) else [value]
    return len(items) == len(texts) and all(
        item in (text, parse_body(text)) for item, text in zip(items, texts, strict=True)
    )
