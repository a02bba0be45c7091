from tests.notebooks.answers import PASSED

ANSWERS = {
    "03.count": [('model": 4', 'model": 3', "once more"), ('model": 7', 'model": 4', "two messages")],
    "03.triple": [
        ("@mine.tool()\ndef triple", "def triple", "only under this server's decorator"),
        ("3 * n", "333", "three times n"),
        ("3 * n", "3 * int(n)", "triple(n=2.5)"),
        ("n: float) -> float", "n)", "no type hint"),
        ("float", "int", PASSED),
    ],
    "03.convert": [
        ("    return functions", "        return functions", "inside the loop"),
        ("tool.name", 'tool["name"]', "with a dot"),
        ('schema["properties"] = {}', "pass", "no key 'properties'"),
        (
            "dict(tool.input_schema)",
            "{k: v for k, v in tool.input_schema.items() if k != '$defs'}",
            "'$defs'",
        ),
        (
            "dict(tool.input_schema)",
            "{k: v for k, v in tool.input_schema.items() if k != 'required'}",
            "no key 'required'",
        ),
        ('if "properties" not in schema', "if tool.description is None", "Bell.ring"),
        ('.replace(".", "_")', '.replace(".", "_", 1)', "every dot"),
        ('description = ""', "pass", "in place of None"),
        ('{"type": "function", "function": function}', "function", "the form that as_function gives"),
        ("dict(tool.input_schema)", "tool.input_schema", "changed the original tools"),
    ],
    "03.loop": [
        ("for call in message.tool_calls", "for call in message.tool_calls[:1]", "got 0 tool messages"),
        ('"content": problem}', '"content": problem}; continue', "got 0 tool messages"),
        ("messages.append(message.model_dump(exclude_none=True))", "", "model's own message"),
        ("if is_object(call.function.arguments)", "if True", "Catch the error"),
        ("isinstance(value, dict)", "True", "not an object"),
        ("for _ in range(5)", "while True", "still asking"),
        ("range(5)", "range(10)", "made 10 requests"),
        ("range(5)", "range(4)", "ended after request 4"),
        ("return message.content", "return message", "content of the model's last message"),
        ("message.model_dump(exclude_none=True)", "message", PASSED),
    ],
}
