from earlier_cells import check

predictions = {
    '{"command": "PYTHON SERVER", "args": []}': "fails",
    '{"command": "PYTHON", "args": ["SERVER"]}': "starts",
    '{"command": "PYTHON", "args": ["\'SERVER\'"]}': "fails",
    '{"command": "PYTHON", "args": ["-u", "SERVER"]}': "starts",
}

await check("05.entries", predictions)
