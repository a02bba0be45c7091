from earlier_cells import check


async def required_arguments(client):
    tools = (await client.list_tools()).tools
    return {tool.name: tool.input_schema.get("required", []) for tool in tools}


await check("02.required", required_arguments)
