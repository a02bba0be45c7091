# %%writefile "{scratch}/adder.py"
from mcp.server import MCPServer

mcp = MCPServer("adder", log_level="WARNING")


@mcp.tool()
def add(a: float, b: float) -> float:
    """Add two numbers."""
    return a + b


mcp.run()
