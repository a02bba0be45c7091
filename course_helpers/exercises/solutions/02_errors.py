from earlier_cells import check

predictions = {
    "divide 0 by 5": "result",
    "call add without b": "tool error",
    "read calculator://constants/tau": "protocol error",
    "get word_problem without a topic": "protocol error",
}

await check("02.errors", predictions)
