import json

from earlier_cells import check


def is_stuck(messages):
    calls = []
    for message in messages:
        if message["role"] == "user":
            calls = []
        for call in message.get("tool_calls", []):
            calls.append(
                (call["function"]["name"], json.loads(call["function"]["arguments"]))
            )
    return any(calls.count(call) >= 3 for call in calls)


await check("11.stuck", is_stuck)
