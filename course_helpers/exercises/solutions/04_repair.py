from earlier_cells import check, success, tool_result, with_tool


def with_shout(message):
    if message["method"] == "tools/call" and message["params"]["name"] == "shout":
        text = message["params"]["arguments"]["text"].upper()
        result = tool_result(text, is_error=False)
        return success(message, result)
    return with_tool(message)


await check("04.repair", with_shout)
