from tests.notebooks.answers import PASSED

LOCK = '        db.execute("BEGIN IMMEDIATE")\n'
INSERT = '        db.execute("INSERT INTO spends VALUES (?, ?)", [key, cents])\n'
REFUSE = 'raise ToolError("Not cancelled. Tell the user to use an app that can show a form.")'

ANSWERS = {
    "16.columns": [
        ('column in ["name", "team"]', 'column != "salary"', "not name or team"),
        (' and table == "staff"', "", "Test the table too"),
        ("action == sqlite3.SQLITE_READ and ", "", "changes an allowed column"),
        ("sqlite3.SQLITE_SELECT", "sqlite3.SQLITE_FUNCTION", "needs the action SQLITE_SELECT"),
        ("sqlite3.SQLITE_DENY", "False", "Return sqlite3.SQLITE_OK or"),
        ("    return sqlite3.SQLITE_DENY\n", "", "returned None"),
    ],
    "16.once": [
        (LOCK, "", "both could pay"),
        ("BEGIN IMMEDIATE", "BEGIN", "both could pay"),
        ("BEGIN IMMEDIATE", "begin exclusive", PASSED),
        ("> 5000", ">= 5000", "5000 cents or less"),
        ("spent + cents", "cents", "more than 5000 cents together"),
        ("earlier[0] == cents", "True", "with other cents"),
        ("earlier[0] == cents", "earlier == cents", "gives a tuple"),
        ("if earlier is not None:", "if earlier is not None and cents < 2000:", "before you check the total"),
        ("coalesce(sum(cents), 0)", "sum(cents)", "the sum of no rows"),
        (INSERT, "", "Add a row"),
        (
            '"SELECT cents FROM spends WHERE key = ?", [key]',
            "f\"SELECT cents FROM spends WHERE key = '{key}'\"",
            "as a parameter",
        ),
    ],
    "16.question": [
        (REFUSE, "return Confirm(confirm=True)", "cannot be asked"),
        ("if can_ask(ctx):", "if True:", "Test can_ask(ctx) first"),
        ("if can_ask(ctx):", "if False:", "refused a call"),
        ("Resolve(ask_to_cancel)])", 'Resolve(ask_to_cancel)], code: str = "")', "the argument code"),
        ("Not cancelled. ", "", "what happened"),
    ],
    "16.sources": [
        (" ORDER BY rank", "", "Add ORDER BY rank"),
        ("BY rank", "BY rank DESC", "worst passage comes first"),
        ("MATCH ?", "MATCH '?'", "Do not put quotes"),
        (
            "db.execute(sql, [words, count])",
            "db.execute(sql.replace('?', f\"'{words}'\", 1), [count])",
            "as a parameter",
        ),
        ("BY rank", "BY bm25(passages)", PASSED),
    ],
}
