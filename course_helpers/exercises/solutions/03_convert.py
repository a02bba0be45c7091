from earlier_cells import check


def convert(tools):
    functions = []
    for tool in tools:
        description = tool.description
        if description is None:
            description = ""
        schema = dict(tool.input_schema)  # a copy, so that the tool stays unchanged
        if "properties" not in schema:
            schema["properties"] = {}
        function = {
            "name": tool.name.replace(".", "_"),
            "description": description,
            "parameters": schema,
        }
        functions.append({"type": "function", "function": function})
    return functions


await check("03.convert", convert)
