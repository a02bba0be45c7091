from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Elicit, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from shop import Confirm, can_ask

from earlier_cells import check

office = MCPServer("office", log_level="WARNING")


def ask_to_cancel(order_id: int, ctx: Context) -> Elicit[Confirm]:
    if can_ask(ctx):
        return Elicit(f"Cancel order {order_id}?", Confirm)
    raise ToolError("Not cancelled. Tell the user to use an app that can show a form.")


@office.tool()
def cancel_order(order_id: int, answer: Annotated[Confirm, Resolve(ask_to_cancel)]) -> str:
    if not answer.confirm:
        return "Kept"
    return "Cancelled"


await check("16.question", office)
