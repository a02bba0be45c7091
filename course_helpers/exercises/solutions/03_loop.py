from earlier_cells import check, json, run_call


def is_object(text):
    try:
        value = json.loads(text)
    except ValueError:
        return False
    return isinstance(value, dict)


async def sturdy_answer(question, client, send):
    messages = [{"role": "user", "content": question}]
    for _ in range(5):
        message = await send(messages)
        if not message.tool_calls:
            return message.content
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            if is_object(call.function.arguments):
                tool_message = await run_call(client, call)
            else:
                problem = "The arguments must be a JSON object."
                tool_message = {"role": "tool", "tool_call_id": call.id, "content": problem}
            messages.append(tool_message)
    return None


await check("03.loop", sturdy_answer)
