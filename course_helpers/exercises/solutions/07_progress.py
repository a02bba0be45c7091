from mcp.server.mcpserver import Context

from earlier_cells import MCPServer, asyncio, check

printer = MCPServer("printer", log_level="WARNING")


@printer.tool()
async def print_pages(pages: int, ctx: Context) -> str:
    """Print some pages."""
    for done in range(1, pages + 1):
        await asyncio.sleep(0.01)
        await ctx.report_progress(done, pages)
    return f"Printed {pages} pages."


await check("07.progress", printer)
