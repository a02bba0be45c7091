from earlier_cells import MCPServer, check

mine = MCPServer("mine", log_level="WARNING")


@mine.tool()
def power(base: float, exponent: float) -> float:
    """Raise base to the power of exponent."""
    return base**exponent


await check("01.power", mine)
