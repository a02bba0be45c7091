from earlier_cells import check

predictions = {
    '{"jsonrpc":"2.0","id":0,"method":"ping"}': 1,
    '{"jsonrpc":"2.0","method":"ping"}': 0,
    '{"jsonrpc":"2.0","id":"a","method":"no/such/method"}': 1,
    '{"jsonrpc":"2.0","method":"no/such/method"}': 0,
}

await check("04.replies", predictions)
