SHOWN = [
    "notifications/progress  4 of 4",
    "input_required",
    "lemon cake, 3 candles",
    "lemon cake, 3 candles",
    "Payments: [250.0, 250.0, 250.0]",
    "Already paid",
    "Payments: {'A-17': 250.0}",
    "The call was cancelled.",
    "notifications/cancelled",
    '{"result": "off"}',
    "elicitation/create",
    "input_required",
]
