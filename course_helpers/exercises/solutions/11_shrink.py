from earlier_cells import check


def shrink(messages):
    last = max(n for n, message in enumerate(messages) if message["role"] == "user")
    return [
        message | {"content": "[removed]"}
        if message["role"] == "tool" and n < last
        else message
        for n, message in enumerate(messages)
    ]


await check("11.shrink", shrink)
