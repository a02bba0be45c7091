from earlier_cells import ApiContext, CallToolResult, TextContent, check, read_ticket


async def show_ticket(ctx: ApiContext, ticket_id: int) -> CallToolResult:
    """Show the user one ticket."""
    ticket = await read_ticket(ctx, ticket_id)
    text = f"Ticket {ticket.id} is {ticket.status}: {ticket.title}"
    return CallToolResult(
        content=[TextContent(text=text)], structured_content=ticket.model_dump()
    )


await check("15.text", show_ticket)
