SHOWN = [
    "2 passed",
    "1 failed, 1 passed",
    "mcp.server.fastmcp",
    "add returned: 32",
    "✗ Framing",
    "✓ Framing",
    "search_notes returned: Buy oat milk",
    '"mcpServers"',
]
