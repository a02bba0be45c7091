# %%writefile "{scratch}/vouchers.py"
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver import Elicit, ElicitationResult, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

mcp = MCPServer("vouchers")


class Confirm(BaseModel):
    sure: bool


def ask_first(customer: str, cents: int) -> Elicit[Confirm]:
    if cents > 5000:
        raise ToolError("The limit is 5000 cents.")
    return Elicit(f"Give {customer} {cents} cents?", Confirm)


Consent = Annotated[ElicitationResult[Confirm], Resolve(ask_first)]


@mcp.tool()
async def give_voucher(customer: str, cents: int, answer: Consent) -> str:
    """Give a customer a voucher, after the user confirms it."""
    if answer.action == "accept" and answer.data.sure:
        return "Given"
    return "Not given"


mcp.run()
