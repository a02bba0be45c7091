from tests.notebooks.answers import PASSED

NO_TOOL = '    Case("Why do printers jam?", None, {}),\n'
CHOICES = 'Literal["low", "normal", "high"]'
URGENT = " An urgent ticket has high priority."
SIGNATURE = f"@mine.tool()\ndef set_priority(ticket_id: int, priority: {CHOICES}"
AS_ENUM = (
    'import enum\nLevel = enum.StrEnum("Level", "low normal high")\n'
    "@mine.tool()\ndef set_priority(ticket_id: int, priority: Level"
)
SKIP = "        if trial.request not in was_right:\n            continue\n"
WAS_RIGHT = '{trial.request: trial.verdict == "right" for trial in before}'

ANSWERS = {
    "12.cases": [
        ("Why do printers jam?", "What does set_status do?", "names set_status"),
        (NO_TOOL, "", "no case for a request that needs no tool"),
        ('READ, {"ticket_id": 1234}', "None, {}", "no case for read_ticket"),
        (NO_TOOL, '    "Why do printers jam?",\n', "must be a Case"),
        ("None, {}", '"None", {}', "None without quotes"),
        ("None, {}", 'None, {"text": ""}', "the arguments are {}"),
        ("Why do printers jam?", "thanks that is all!", "already a case"),
        ("What is 1234 about?", "Use read_ticket on 1234", "names read_ticket"),
        ('"phone", "status": "closed"', '"phone"', "does not list status"),
        ('"phone"', '"Phone"', "lower case"),
        ('"ticket_id": 1234', '"ticketid": 1234', "must be spelled 'ticket_id'"),
        (": 1234", ': "1234"', "without quotes"),
        (": 1234", ": 123", "does not mention 123"),
        (": 1234", ": ANY", "a wrong ticket_id would score as right"),
        ("ANY", '"Lift"', "Many titles are right"),
        ('1111, "status": "closed"', '1111, "status": "any"', "refuses the status 'any'"),
        ("What is 1234 about?", "¿De qué trata el #1234?", PASSED),
        ("Any closed phone tickets?", "Any closed wifi tickets?", "does not mention 'phone'"),
        ('"phone", "status": "closed"', '"phone", "status": "open"', "asks for the status 'closed'"),
        ("We are done with 1111", "Please reopen 1111", "asks for the status 'open'"),
        ("What is 1234 about?", "Close 1234", "the right tool is set_status"),
        ("We are done with 1111", "1111 is still open, but it is fixed", PASSED),
        ('phone tickets?", SEARCH, {"text": "phone"', 'Wi-Fi tickets?", SEARCH, {"text": "wifi"', PASSED),
        ('phone tickets?", SEARCH, {"text": "phone"', 'tickets?", SEARCH, {"text": ""', PASSED),
    ],
    "12.describe": [
        ("@mine.tool()\n", "", "has 0 tools"),
        ("set_priority", "set_pri", "the whole word priority"),
        ("set_priority", "ticket_priority_level", "needs a verb"),
        ("ticket_id: int", "ticket_id: str", "type hint int"),
        ("priority: L", "p: L", "no argument priority"),
        (CHOICES, "str", "Use a Literal"),
        (CHOICES, f"{CHOICES} | str", "Use a Literal"),
        (CHOICES, f'{CHOICES} = "low"', "Remove the default"),
        ('"high"]', '"high", "urgent"]', "should not have 'urgent'"),
        (f"Change how soon a ticket is handled.{URGENT}", "Urgent.", "five words"),
        (URGENT, "", 'Users say "urgent"'),
        ("has high priority", "is important", "urgent means high"),
        (SIGNATURE, AS_ENUM, PASSED),
        (CHOICES, f'Annotated[{CHOICES}, Field(description="Urgent is high")]', PASSED),
        ("set_priority", "changeTicketPriority", PASSED),
    ],
    "12.changes": [
        ("    return fixed, broken\n", "", "returned None"),
        ("return fixed, broken", "return broken, fixed", "wrong order"),
        ("append(trial.request)", "append(trial)", "as strings"),
        ('== "right"', '!= "no call"', "is a failure"),
        (SKIP, "", "only one of the runs"),
        (WAS_RIGHT, '{b.request: a.verdict == "right" for a, b in zip(before, after)}', "by position"),
        ("return fixed, broken", "return fixed[::-1], broken", PASSED),
    ],
}
