"""A server that is slow, and that asks the user questions. Lesson 07 explains it.

It only pretends to order a cake, and stores nothing. The same answer can arrive twice, so a tool that
really orders something must be idempotent. "Pay only once" in lesson 07 shows how.
"""

import asyncio
from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Elicit, ElicitationResult, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

mcp = MCPServer("kitchen", version="1.0", log_level="WARNING")

oven = {"bakers": 0}  # how many calls of bake are running


@mcp.tool()
async def bake(trays: int, ctx: Context) -> str:
    """Bake some trays of biscuits. Each tray takes a moment."""
    oven["bakers"] += 1
    try:
        for done in range(1, trays + 1):
            await asyncio.sleep(0.4)
            await ctx.report_progress(done, trays, f"Tray {done} is out")
    finally:  # this block also runs when the call is cancelled
        oven["bakers"] -= 1
    return f"Baked {trays} trays."


@mcp.tool(annotations=ToolAnnotations(read_only_hint=True))
def oven_state() -> str:
    """Say whether the oven is on or off."""
    if oven["bakers"] > 0:
        return "on"
    return "off"


class Cake(BaseModel):
    flavour: Literal["chocolate", "lemon", "carrot"]
    candles: int = Field(default=0, ge=0, le=120, description="How many candles?")


def ask_for_cake(name: str) -> Elicit[Cake]:
    return Elicit(f"What cake would {name} like?", Cake)


@mcp.tool()
def order_cake(name: str, answer: Annotated[ElicitationResult[Cake], Resolve(ask_for_cake)]) -> str:
    """Order a birthday cake for someone."""
    if answer.action == "accept":
        return f"Ordered for {name}: {answer.data.flavour} cake, {answer.data.candles} candles."
    if answer.action == "decline":
        return "Nothing ordered: the user said no."
    return "Nothing ordered: the user closed the form. You may ask again later."


if __name__ == "__main__":
    mcp.run()
