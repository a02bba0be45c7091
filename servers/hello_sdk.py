"""The same server as hello_raw.py, written with the official SDK."""

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

mcp = MCPServer("hello-sdk", version="1.0", log_level="WARNING")


@mcp.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
def hello(name: str) -> str:
    """Greet someone by name."""
    return f"Hello, {name}!"


if __name__ == "__main__":
    mcp.run()
