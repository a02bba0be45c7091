from earlier_cells import MCPServer, ToolError, check

roots = MCPServer("roots", log_level="WARNING")


@roots.tool()
def square_root(x: float) -> float:
    """The square root of x."""
    if x < 0:
        raise ToolError("x must not be negative.")
    return x**0.5


await check("01.root", roots)
