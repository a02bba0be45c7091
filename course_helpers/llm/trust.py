"""Which calls may run without approval.

"Read-only" is only the server's own claim. We believe a server that runs on this machine, because the user
has already let its code run.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mcp import Client, StdioServerParameters
from mcp.server import MCPServer, Server

from course_helpers.llm.approval import Approver, AskUser
from course_helpers.llm.toolbox import OfferedTool
from course_helpers.running.routes import Program
from course_helpers.running.url import Url
from course_helpers.running.web import is_loopback, parse_url
from course_helpers.stdio import server_of

HOST_IN_URL = re.compile(r"https?://(?:[^\s/?#]*@)?(?P<host>\[.*?\]|[^\s/?#:,;]*)")


@dataclass(frozen=True)
class Doubt:
    """Why a call needs approval, and the option of `ask` that would allow it without a question."""

    reason: str
    option: str


NOT_READ_ONLY = Doubt("is not declared read-only", "yes")
NOT_TRUSTED = Doubt("is declared read-only, but by a server that may not be on this machine", "trust")


@dataclass(frozen=True)
class Permissions:
    yes: bool
    trusted: Collection[Client]
    approve: Approver | None  # the caller's own rule, which replaces asking a person
    ask_user: AskUser

    async def objection_to(self, offered: OfferedTool, arguments: dict[str, object]) -> str | None:
        """What to tell the model if this call may not run. None if it may run."""
        doubt = self._doubt_about(offered)
        if doubt is None:
            return None
        if self.approve is not None:
            verdict = await self.approve(offered.label, arguments)
        else:
            why = f"The model wants to run a tool that {doubt.reason}:"
            verdict = await self.ask_user(offered.label, arguments, why=why)

        if verdict is None:
            return (
                f"Error: {offered.label} was not run, because nobody answered the request for approval. "
                f"The tool {doubt.reason}. To allow such tools without a question, "
                f"pass {doubt.option}=True to ask(), or --{doubt.option} on the command line."
            )
        if not verdict:
            return f"Error: {offered.label} was not run, because the user declined."
        return None

    def _doubt_about(self, offered: OfferedTool) -> Doubt | None:
        if self.yes:
            return None
        annotations = offered.tool.annotations
        if annotations is None or not annotations.read_only_hint:
            return NOT_READ_ONLY
        is_trusted = any(client is offered.client for client in self.trusted)
        if is_trusted or is_on_this_machine(offered.client):
            return None
        return NOT_TRUSTED


def is_on_this_machine(client: Client) -> bool:
    """False if we cannot tell. A transport such as `stdio_client(...)` does not say where it leads."""
    server: object = server_of(client) or client.server
    if isinstance(server, Url):
        return is_loopback(server.url.host)
    if isinstance(server, str):
        return is_loopback(parse_url(server).host)
    if isinstance(server, Program):
        return not _names_another_machine(server.launch.command)
    if isinstance(server, StdioServerParameters):
        return not _names_another_machine(server.args)
    return isinstance(server, MCPServer | Server)


def _names_another_machine(words: Sequence[str]) -> bool:
    """A command such as `npx mcp-remote URL` runs here, but it only passes messages on to that URL."""
    hosts = HOST_IN_URL.findall(" ".join(words).lower())
    return any(not is_loopback(host.strip("[]")) for host in hosts)
