from earlier_cells import calculator, check


def headers_for(body):
    made = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": body["method"],
    }
    if "name" in body["params"]:
        made["Mcp-Name"] = body["params"]["name"]
    elif "uri" in body["params"]:
        made["Mcp-Name"] = body["params"]["uri"]
    return made


await check("06.headers", headers_for, calculator.url)
