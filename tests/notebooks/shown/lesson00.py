SHOWN = [
    "The server says 3 + 2 = 5.0",
    "result of tools/call  42.0",
    "'42.0'",
    "stub LLM",
    "0 of ",
]
