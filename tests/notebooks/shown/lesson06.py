SHOWN = [
    '{"result": 5.0}',
    "200 application/json",
    "400 {'code': -32020",
    "from replica A\n1",  # either replica may be first
    "from replica B\n",
    "Session not found",
    "10.0 from replica B\n11.0 from replica B\n12.0 from replica B\n13.0 from replica B",
    "403 Invalid Origin",
    "421 Invalid Host",
    "calculator.example → 200",
    "401 Bearer",
    '{"result": "ada"}',
    "authorization_servers",
    "multiply returned: 42.0",
    "✓ HTTP",
    "✗ HTTP",
]
