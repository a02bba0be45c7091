from earlier_cells import MCPServer, check

tables = MCPServer("tables", log_level="WARNING")


@tables.resource("tables://{n}")
def table(n: int) -> str:
    numbers = [str(n * i) for i in range(1, 11)]
    return " ".join(numbers)


@tables.prompt()
def quiz(n: int) -> str:
    return f"Ask me questions about the multiplication table of {n}."


await check("01.tables", tables)
