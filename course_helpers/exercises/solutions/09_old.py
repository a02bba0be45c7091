# %%writefile "{scratch}/old.py"
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

mcp = MCPServer("words")


@mcp.tool()
def count_words(text: str) -> int:
    """Count the words in a text."""
    if not text.strip():
        raise ToolError("The text is empty.")
    return len(text.split())


mcp.run()
