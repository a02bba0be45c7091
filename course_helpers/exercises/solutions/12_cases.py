from earlier_cells import ANY, CASES, CREATE, READ, SEARCH, SET, Case, check

my_cases = [
    Case("Any closed phone tickets?", SEARCH, {"text": "phone", "status": "closed"}),
    Case("What is 1234 about?", READ, {"ticket_id": 1234}),
    Case("The lift is out of order, let them know", CREATE, {"title": ANY}),
    Case("We are done with 1111", SET, {"ticket_id": 1111, "status": "closed"}),
    Case("Why do printers jam?", None, {}),
]

await check("12.cases", my_cases, CASES)
