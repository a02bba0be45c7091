from tests.notebooks.answers import PASSED

STORE = "    paid_by_bank[invoice] = amount\n"

ANSWERS = {
    "07.progress": [
        ("(done, pages)", "(done)", "Give the total"),
        ("range(1, pages + 1)", "range(pages)", "starts at 0"),
        ("ctx: Context", "ctx", "type hint Context"),
        ("await ctx", "ctx", "await is missing"),
        ("range(1, pages + 1)", "range(pages + 1)", PASSED),
    ],
    "07.consent": [
        (" and answer.data.sure", "", "only that the form was sent"),
        ('answer.action == "accept" and ', "", "no answer.data"),
        ("answer.data.sure", 'answer.data["sure"]', "not a dict"),
        ("answer.data.sure", "answer.sure", "are in answer.data"),
        ('"Emptied"', '"Kept"', "clear yes"),
    ],
    "07.pay": [
        ("amount: PositiveFloat", "amount: int", "refuses decimals"),
        ("<= 100", "< 100", "without asking"),
        ('f"Do you', '"Do you', "must contain the amount"),
        (" or not answer.data.sure", "", "only that the form was sent"),
        ("Annotated[ElicitationResult[Confirm], Resolve(ask_if_large)]", "Confirm", "Add Resolve"),
        ("Annotated[ElicitationResult[Confirm], Resolve(ask_if_large)]", "Consent", "do not use Consent"),
        ("invoice", "invoice_id", "You have 'invoice_id'"),
        (STORE, "", "same invoice twice"),
        ('        return "Not paid"', f'    {STORE}        return "Not paid"', "stored it as paid"),
        ("{amount}", "{amount:.2f}", PASSED),
    ],
}
