from earlier_cells import ApiContext, call_api, check


async def count_urgent(ctx: ApiContext) -> int:
    """Count the open tickets that have high priority."""
    count = 0
    query = {"status": "open", "limit": 100}
    while True:
        response = await call_api(ctx, "GET", "/tickets", params=query)
        page = response.json()
        urgent = [ticket for ticket in page["tickets"] if ticket["priority"] == "high"]
        count += len(urgent)
        if page["next_cursor"] is None:
            return count
        query["cursor"] = page["next_cursor"]


await check("10.pages", count_urgent)
