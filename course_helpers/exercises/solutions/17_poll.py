from earlier_cells import check


async def wait_for_end(get_status, pause, limit):
    for number in range(limit):
        if number > 0:
            await pause()
        status = await get_status()
        if status != "working":
            return status
    return "working"


await check("17.poll", wait_for_end)
