from typing import Annotated

from mcp.server.mcpserver import Elicit, ElicitationResult, Resolve
from pydantic import BaseModel

from earlier_cells import MCPServer, check


class Confirm(BaseModel):
    sure: bool


bank = MCPServer("bank", log_level="WARNING")


def ask_if_large(amount: float) -> Confirm | Elicit[Confirm]:
    if amount <= 100:
        return Confirm(sure=True)
    return Elicit(f"Really pay {amount}?", Confirm)


@bank.tool()
def pay(
    amount: float, answer: Annotated[ElicitationResult[Confirm], Resolve(ask_if_large)]
) -> str:
    """Pay an amount."""
    return "Paid" if answer.action == "accept" and answer.data.sure else "Not paid"


await check("07.pay", bank)
