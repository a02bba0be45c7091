from earlier_cells import check


def convert(tools):
    functions = []
    for tool in tools:
        spec = {
            "name": tool.name.replace(".", "_"),
            "description": tool.description or "",
            "parameters": {"properties": {}, **tool.input_schema},
        }
        functions.append({"type": "function", "function": spec})
    return functions


await check("03.convert", convert)
