from earlier_cells import check


def shrink(messages):
    last_question = 0
    for position, message in enumerate(messages):
        if message["role"] == "user":
            last_question = position

    result = []
    for position, message in enumerate(messages):
        copy = dict(message)
        if message["role"] == "tool" and position < last_question:
            copy["content"] = "[removed]"
        result.append(copy)
    return result


await check("11.shrink", shrink)
