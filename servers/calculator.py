"""A calculator as an MCP server. Lesson 01 builds it. A client starts it with `python calculator.py`."""

import math

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ResourceNotFoundError, ToolError
from mcp.types import ToolAnnotations

mcp = MCPServer("calculator", version="1.0", log_level="WARNING")

READ_ONLY = ToolAnnotations(read_only_hint=True)
CONSTANTS = {"pi": math.pi, "e": math.e}


@mcp.tool(annotations=READ_ONLY)
def add(a: float, b: float) -> float:
    """Add two numbers."""
    return a + b


@mcp.tool(annotations=READ_ONLY)
def subtract(a: float, b: float) -> float:
    """Subtract b from a."""
    return a - b


@mcp.tool(annotations=READ_ONLY)
def multiply(a: float, b: float) -> float:
    """Multiply two numbers."""
    return a * b


@mcp.tool(annotations=READ_ONLY)
def divide(a: float, b: float) -> float:
    """Divide a by b."""
    if b == 0:
        raise ToolError("Cannot divide by zero. Choose another b.")
    return a / b


@mcp.resource("calculator://about")
def about() -> str:
    """What this server can do."""
    return "A calculator that adds, subtracts, multiplies and divides."


@mcp.resource("calculator://constants/{name}")
def constant(name: str) -> str:
    """The value of a mathematical constant."""
    if name not in CONSTANTS:
        choices = ", ".join(CONSTANTS)
        raise ResourceNotFoundError(f"Unknown constant. Choose from: {choices}.")
    return str(CONSTANTS[name])


@mcp.prompt()
def word_problem(topic: str) -> str:
    """Ask for a word problem and its solution."""
    return f"Write a word problem about {topic}. Then solve it with the calculator's tools."


if __name__ == "__main__":
    mcp.run()
