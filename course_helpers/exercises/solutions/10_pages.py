from earlier_cells import ApiContext, call_api, check


async def count_urgent(ctx: ApiContext) -> int:
    """Count the open tickets that have high priority."""
    count, query = 0, {"status": "open", "limit": 100}
    while True:
        page = (await call_api(ctx, "GET", "/tickets", params=query)).json()
        count += sum(ticket["priority"] == "high" for ticket in page["tickets"])
        if page["next_cursor"] is None:
            return count
        query["cursor"] = page["next_cursor"]


await check("10.pages", count_urgent)
