"""The ticket server with an MCP App, built in lesson 15. The app is a board of tickets.

This file needs tickets.py and the page tickets_board.html beside it. It reads the variables of tickets.py.
"""

import sys
from pathlib import Path
from typing import get_args

from httpx2 import InvalidURL
from mcp.server.apps import APP_MIME_TYPE, Apps
from mcp.server.mcpserver.resources import FileResource
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from tickets import (  # type: ignore[import-not-found]
    ApiContext,
    Status,
    build,
    read_settings,
    search_tickets,
    set_status,
)

BOARD = "ui://tickets/board"
PAGE_FILE = Path(__file__).resolve().with_name("tickets_board.html")

apps = Apps()
# The file is read for every request, so you can edit the page while the server is running.
apps.add_resource(FileResource(uri=BOARD, name="board", path=PAGE_FILE, mime_type=APP_MIME_TYPE))


@apps.tool(resource_uri=BOARD, annotations=ToolAnnotations(read_only_hint=True))
async def show_board(ctx: ApiContext, text: str = "") -> CallToolResult:
    """Show the user a board of the tickets that have these words in the title."""
    columns = {}
    lines = []
    for status in get_args(Status):
        page = await search_tickets(ctx, text, status)
        columns[status] = page.model_dump()
        lines.append(f"{status}: {len(page.tickets)} shown of {page.total}")
        for ticket in page.tickets:
            lines.append(f"  {ticket.id} {ticket.title}")
    return CallToolResult(
        content=[TextContent(text="\n".join(lines))],
        structured_content={"text": text, "columns": columns},
    )


@apps.tool(resource_uri=BOARD, visibility=["app"])
async def move_ticket(
    ctx: ApiContext,
    ticket_id: int,
    status: Status,
    text: str = "",
) -> CallToolResult:
    """Move a ticket to another column, and return the new board."""
    await set_status(ctx, ticket_id, status)
    return await show_board(ctx, text)


if __name__ == "__main__":
    try:
        read_settings()
    except (ValueError, InvalidURL) as error:
        sys.exit(str(error))
    build(extensions=[apps]).run()
