"""A server that misbehaves on request."""

import base64
import os
import sys
import time

from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Image
from pydantic import BaseModel

mcp = MCPServer("troubled", log_level="WARNING")
HOSTILE = '<script>window.hacked=1</script><img src=x onerror="window.hacked=1"> $a$ </pre></td>'
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


class Size(BaseModel):
    w: float
    h: float


@mcp.tool(description=HOSTILE)
def hostile() -> str:
    return HOSTILE


@mcp.tool()
def area(size: Size) -> float:
    return size.w * size.h


@mcp.tool()
def picture() -> Image:
    return Image(data=base64.b64decode(PIXEL), format="png")


@mcp.tool()
def pid() -> int:
    print("asked for my pid", file=sys.stderr)
    return os.getpid()


@mcp.tool()
def variables() -> list[str]:
    return list(os.environ)


@mcp.tool()
def hang(marker: str = "") -> None:
    if marker:
        open(marker, "w").close()
    time.sleep(600)


@mcp.tool()
async def block(marker: str) -> None:
    """Stops the whole server, so that it does not even notice the end of its input."""
    hang(marker)


@mcp.tool()
def crash() -> None:
    print("out of luck", file=sys.stderr, flush=True)
    os._exit(3)


@mcp.tool(structured_output=False)
def huge() -> str:
    return "x" * 20_000_000


@mcp.tool()
async def flood(ctx: Context) -> None:
    for n in range(600):
        await ctx.report_progress(n)


mcp.run()
