# %%writefile "{home}/motto.py"
from pathlib import Path

from mcp.server import MCPServer

mcp = MCPServer("motto", log_level="WARNING")


@mcp.tool()
def motto() -> str:
    """Today's motto."""
    return (Path(__file__).parent / "motto.txt").read_text(encoding="utf-8")


mcp.run()
