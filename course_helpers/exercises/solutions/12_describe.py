from earlier_cells import Literal, MCPServer, check, high, low, normal

mine = MCPServer("mine", log_level="WARNING")


@mine.tool()
def set_priority(ticket_id: int, priority: Literal["low", "normal", "high"]):
    """Change how soon a ticket is handled. An urgent ticket has high priority."""


await check("12.describe", mine)
