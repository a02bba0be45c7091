import json

from earlier_cells import check


def is_stuck(messages):
    calls = []
    for message in messages:
        if message["role"] == "user":
            calls = []
        for call in message.get("tool_calls", []):
            name = call["function"]["name"]
            arguments = json.loads(call["function"]["arguments"])
            calls.append((name, arguments))
    return any(calls.count(call) >= 3 for call in calls)


await check("11.stuck", is_stuck)
