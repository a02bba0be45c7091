from earlier_cells import check

predictions = {
    '{"a": 3}': "tool error",
    '{"a": "3", "b": 2}': "result",
    '{"a": [3], "b": 2}': "tool error",
    '{"a": 3, "b": 2, "c": 1}': "result",
}

await check("01.arguments", predictions)
