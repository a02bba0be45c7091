from earlier_cells import ApiContext, Summary, call_api, check


async def resolve_ticket(ctx: ApiContext, ticket_id: int, answer: str) -> Summary:
    """Answer a ticket and close it."""
    path = f"/tickets/{ticket_id}"
    # If closing fails, the model may call this tool again. Do not add the comment twice.
    comments = await call_api(ctx, "GET", f"{path}/comments")
    texts = [comment["text"] for comment in comments.json()]
    if answer not in texts:
        await call_api(ctx, "POST", f"{path}/comments", json={"text": answer})
    response = await call_api(ctx, "PATCH", path, json={"status": "closed"})
    await ctx.notify_resource_updated(f"tickets://ticket/{ticket_id}")
    return Summary(**response.json())


await check("10.resolve", resolve_ticket)
