from earlier_cells import check


async def call(client, name, arguments):
    result = await client.call_tool(name, arguments)
    texts = [block.text for block in result.content if block.type == "text"]
    text = "\n".join(texts)
    if result.is_error:
        raise RuntimeError(text)
    if result.structured_content is not None:
        return result.structured_content
    return text


await check("02.call", call)
