from earlier_cells import check


async def call(client, name, arguments):
    result = await client.call_tool(name, arguments)
    text = "\n".join(block.text for block in result.content if block.type == "text")
    if result.is_error:
        raise RuntimeError(text)
    return text if result.structured_content is None else result.structured_content


await check("02.call", call)
