from earlier_cells import check

predictions = {
    "tools/call requests to the server": 3,
    "requests to the model": 4,
    "messages in the last request to the model": 7,
}

await check("03.count", predictions)
