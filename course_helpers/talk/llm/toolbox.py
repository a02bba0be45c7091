"""The tools of several servers, under the names that the model sees."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mcp import Client, MCPError
from mcp.types import Tool

from course_helpers.core.errors import CourseError, unwrap
from course_helpers.core.llm.results import MAX_RESULT, encodable, result_text
from course_helpers.core.text import one_line, shorten
from course_helpers.schema import legal_name, to_openai_tools
from course_helpers.talk.connection.listing import list_all

MAX_PREFIX = 24


@dataclass(frozen=True)
class Offer:
    client: Client
    tool: Tool
    label: str  # the tool's name, after its server's if another server uses that name too
    function: dict[str, Any]

    @property
    def is_read_only(self) -> bool:
        """This is the server's own claim. Nothing checks it."""
        return bool(self.tool.annotations and self.tool.annotations.read_only_hint)

    async def run(self, arguments: dict[str, Any]) -> str:
        """The result as text. A failure is a result too: the model may be able to do better."""
        try:
            return result_text(await self.client.call_tool(self.tool.name, arguments))
        except Exception as raised:
            error = unwrap(raised)
            return encodable(shorten(f"Error: {str(error) or type(error).__name__}", MAX_RESULT))


async def gather_tools(clients: Sequence[Client]) -> dict[str, Offer]:
    """Every tool of every client, by its function name."""
    if not all(isinstance(client, Client) for client in clients):
        raise CourseError("ask() takes connected clients.\nPass what `await connect(server)` returns.")
    found = [
        (client, prefix, tool)
        for client, prefix in zip(clients, _prefixes(clients), strict=True)
        for tool in await list_all_tools(client)
    ]
    uses = Counter(tool.name for _, _, tool in found)
    labels = [f"{prefix}__{tool.name}" if uses[tool.name] > 1 else tool.name for _, prefix, tool in found]
    renamed = [
        tool.model_copy(update={"name": label}) for (_, _, tool), label in zip(found, labels, strict=True)
    ]
    return {
        function["function"]["name"]: Offer(client, tool, label, function)
        for (client, _, tool), label, function in zip(found, labels, to_openai_tools(renamed), strict=True)
    }


async def list_all_tools(client: Client) -> list[Tool]:
    """The tools on every page of `tools/list`."""
    try:
        return await list_all(client.list_tools, "tools")
    except (MCPError, ValueError) as error:
        if isinstance(error, MCPError) and client.server_capabilities.tools is None:
            return []  # it serves only resources or prompts
        problem = one_line(str(error), 300)
    raise CourseError(
        f"The server {_name(client)} did not list its tools: {problem}\nTest it with `mcp-course check`."
    )


def _prefixes(clients: Sequence[Client]) -> list[str]:
    names = [_name(client) for client in clients]
    return [f"{name}{n}" if names.count(name) > 1 else name for n, name in enumerate(names, start=1)]


def _name(client: Client) -> str:
    return legal_name(client.server_info.name if client.server_info else "server")[:MAX_PREFIX]
