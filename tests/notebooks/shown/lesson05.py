import os

SHOWN = [
    f"first_server{os.sep}server.py",
    f"first_server{os.sep}client.py",
    "Tools: ['multiply']\n6 times 7 is 42.0",
    f"first_server{os.sep}opencode.json",
    "Connected to {'name': 'hello-raw'",
    "It stopped",
    "Not started: there is no program python",
    "It stopped",
    "INSTALLED_BY",
    "lmstudio://add_mcp",
    "['weather', 'hello_raw']\nChanged the second time: False",
    "Hello, LM Studio!",
    '<- {"jsonrpc":"2.0","method":"notifications/initialized"}',
    "'spare']\nAfter:  ['weather', 'hello_raw']",
    '"type": "stdio"',
    "It stopped: KeyError: 'FORECAST_API_KEY'",
    "'FORECAST_API_KEY': 'made-up-key'",
    '"FORECAST_API_KEY": "${FORECAST_API_KEY}"',
    '"UNITS": "metric"',
    '"Authorization": "Bearer ${CALCULATOR_TOKEN}"',
]
