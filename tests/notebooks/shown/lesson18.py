from importlib.util import find_spec

INSTRUCTIONS = "All amounts of money are in cents"
CALL = ["tools/list", "tools/call  get_order", '[stub] The tool get_order returned: {"id":7']
MIGRATION = ["2025-11-25 Stopped", "2026-07-28 Error", "2025-11-25 Stopped", "2026-07-28 Stopped"]

WITH_THE_EXTRA = [
    *CALL,  # the learner's loop
    *CALL,  # Pydantic AI
    *["tools/call  get_order", "#4  tools/list", "[stub]"],  # the OpenAI Agents SDK lists the tools again
    INSTRUCTIONS,
    "user | Get order 7\nuser | Get order 7\nuser | Get order 7\n",  # no framework sent a system message
    INSTRUCTIONS,
    INSTRUCTIONS,
    "Nothing was paid",
    "Nothing was paid",
    "Refund $1.00 for order 7",
    "input_required",
    '"already_paid":false',
    '{"result": 420}',
    *MIGRATION,
]
WITHOUT_THE_EXTRA = [*CALL, "This cell needs the extra", INSTRUCTIONS, *MIGRATION]

SHOWN = WITH_THE_EXTRA if find_spec("pydantic_ai") else WITHOUT_THE_EXTRA
