from typing import Annotated

from mcp.server.mcpserver import Elicit, ElicitationResult, Resolve
from pydantic import BaseModel

from earlier_cells import MCPServer, check


class Confirm(BaseModel):
    sure: bool


desk = MCPServer("desk", log_level="WARNING")


def ask_if_sure() -> Elicit[Confirm]:
    return Elicit("Empty the bin for good?", Confirm)


@desk.tool()
def empty_bin(answer: Annotated[ElicitationResult[Confirm], Resolve(ask_if_sure)]) -> str:
    return "Emptied" if answer.action == "accept" and answer.data.sure else "Kept"


await check("07.consent", desk)
