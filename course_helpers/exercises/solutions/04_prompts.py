from earlier_cells import as_script, check, failure, serve_carefully, success, with_tool


def with_prompt(message):
    if "id" not in message:
        return None
    if message["method"] == "prompts/list":
        return success(message, {"prompts": [{"name": "greeting"}]})
    if message["method"] == "prompts/get":
        if message["params"]["name"] != "greeting":
            return failure(message, -32602, "Unknown prompt")
        content = {"type": "text", "text": "Greet me with the hello tool."}
        return success(message, {"messages": [{"role": "user", "content": content}]})
    reply = with_tool(message)
    if message["method"] == "initialize":
        reply["result"]["capabilities"] = {"tools": {}, "prompts": {}}
    return reply


await check("04.prompts", as_script(serve_carefully, with_prompt))
