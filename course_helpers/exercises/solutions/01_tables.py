from earlier_cells import MCPServer, check

tables = MCPServer("tables", log_level="WARNING")


@tables.resource("tables://{n}")
def table(n: int) -> str:
    return " ".join(str(n * i) for i in range(1, 11))


@tables.prompt()
def quiz(n: int) -> str:
    return f"Quiz me on the {n} times table, one question at a time."


await check("01.tables", tables)
