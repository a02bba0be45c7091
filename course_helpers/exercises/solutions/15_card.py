from earlier_cells import (
    CARD_PAGE,
    ApiContext,
    Apps,
    Summary,
    check,
    read_ticket,
    set_status,
)

card = Apps()
card.add_html_resource("ui://tickets/card", CARD_PAGE)


@card.tool(resource_uri="ui://tickets/card")
async def view_ticket(ctx: ApiContext, ticket_id: int) -> Summary:
    """Show the user one ticket."""
    return await read_ticket(ctx, ticket_id)


@card.tool(resource_uri="ui://tickets/card", visibility=["app"])
async def close_ticket(ctx: ApiContext, ticket_id: int) -> Summary:
    return await set_status(ctx, ticket_id, "closed")


await check("15.card", card)
