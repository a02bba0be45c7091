from earlier_cells import check


async def required_arguments(client):
    listing = await client.list_tools()
    required = {}
    for tool in listing.tools:
        required[tool.name] = tool.input_schema.get("required", [])
    return required


await check("02.required", required_arguments)
