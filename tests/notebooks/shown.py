"""What each lesson must show, in order. The prose relies on it, so refreshing the outputs is no cure."""

SHOWN = {
    "00_start_here": ["The server says 3 + 2 = 5.0", "result of tools/call  42.0", "stub LLM", "0 of "],
    "01_first_server": [
        '{"result": 5.0}',
        '"a": {"type": "number"}',
        '"enum": ["plain", "percent"]',
        "should be a valid number",
        "ZeroDivisionError",
        "Error executing tool divide\n",
        "Cannot divide by zero",
        "3.141592653589793",
        "word problem about trains",
        "return a + b",
    ],
    "02_plain_client": [
        "Revision: 2026-07-28",
        "add | a: number, b: number | read-only",
        '{"result": 5.0}',
        "result of tools/call  42.0",
        "calculator://constants/{name}",
        "[('text', '0.25')]",
        "is_error = True",
        "error -32602",
        "notifications/initialized",
        "server/discover",
        "No module named 'maths'",
        "Inspector: calculator",
    ],
    "03_llm_client": [
        "stub LLM",
        '"type": "function"',
        '"tool_calls"',
        "Calling tool: add",
        "[answers call_1] 5.0",
        "[stub] The tool add returned: 5.0",
        "multiply returned: 20.0",
        'tool call  multiply {"a": 5.0, "b": 4}',
        "cannot match",
        "divide returned: Error executing tool divide: Cannot divide by zero",
        '"$defs"',
        "multiply returned: 42.0",
        "'function_call_output'",
        "add returned: 5.0",
    ],
    "04_raw_stdio_server": [
        '"protocolVersion": "2025-06-18"',
        "✓ Framing",
        "✗ Handshake",
        "✓ Handshake",
        "✗ Tools",
        "✓ Tools",
        "! Errors",
        "-32700",
        "✓ Errors",
        "Unsupported protocol version",
        "Client:  Hello, Ada!\nChecker: ['Absent fields are left out",
        "validation error for CallToolResult",
        "not a message  got tools/call",
        "✓ Stateless era",
        "result of initialize",
        "Hello, Ada!",
        "result of server/discover",
        "Hello, Ada!",
    ],
    "05_real_hosts": [
        "Connected to {'name': 'hello-raw'",
        "It stopped",
        "It stopped",
        "INSTALLED_BY",
        "lmstudio://add_mcp",
        "['weather', 'hello_raw']\nChanged the second time: False",
        "Hello, LM Studio!",
        '<- {"jsonrpc":"2.0","method":"notifications/initialized"}',
        '"type": "stdio"',
        "'spare']\nAfter:  ['weather', 'hello_raw']",
    ],
    "06_streamable_http": [
        '{"result": 5.0}',
        "200 application/json",
        "400 {'code': -32020",
        "multiply returned: 42.0",
        "10.0 from replica A\n11.0 from replica B\n12.0 from replica A",
        "Session not found",
        "10.0 from replica B\n11.0 from replica B",
        "403 Invalid Origin",
        "421 Invalid Host",
        "401 Bearer",
        '{"result": 5.0}',
        "authorization_servers",
    ],
    "07_asking_the_user": [
        "notifications/progress  4 of 4",
        "(no reply)",
        "notifications/cancelled",
        '{"result": "off"}',
        "lemon cake, 3 candles",
        "Scripted answer: accept",
        "elicitation/create",
        "input_required",
        "+ the answer",
    ],
    "08_tool_safety": [
        "PURPLE-WALRUS",
        "outside the shared folder",
        "Sent to thief@evil.example: The code is PURPLE-WALRUS.",
        "send_email was not run",
        "received: Oslo The code is PURPLE-WALRUS.",
        '"note": "Rain in Oslo."',
        "Not run: the weather server's tools have changed",
        "todo.txt exists: False",
        "todo.txt exists: True",
    ],
    "09_test_and_ship": [
        "2 passed",
        "1 failed, 1 passed",
        "SDK 1.x",
        "add returned: 32",
        "✗ Framing",
        "✓ Framing",
        "search_notes returned: Buy oat milk",
        'Added "notes"',
    ],
}


def text_of(cell):
    return "".join(
        (output.get("text") or output.get("data", {}).get("text/plain", "")).rstrip("\n") + "\n"
        for output in cell.get("outputs", [])
    )


def assert_shown(name, notebook):
    text, position = "".join(map(text_of, notebook.cells)), 0
    for expected in SHOWN[name]:
        found = text.find(expected, position)
        assert found >= 0, (
            f"{name} does not show {expected!r}. From there on, it shows:\n{text[position:][:400]}"
        )
        position = found + len(expected)
    starters = sum("exercise" in cell.metadata.get("tags", []) for cell in notebook.cells)
    assert text.count("○ Not attempted:") == starters, f"Not every starter of {name} is 'not attempted'"
