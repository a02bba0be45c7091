from earlier_cells import Client, MCPServer, answer, check

mine = MCPServer("mine", log_level="WARNING")


@mine.tool()
def halve(n: float) -> float:
    """Halve a number."""
    return n / 2


@mine.tool()
def triple(n: float) -> float:
    """Triple a number."""
    return 3 * n


async with Client(mine) as client:
    print(await answer("Triple 111", client))
await check("03.triple", mine)
