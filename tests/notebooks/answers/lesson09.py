from tests.notebooks.answers import PASSED

ANSWERS = {
    "09.test": [
        ('{"result": 0.25}', "1 / 4", "structured_content is {'result': 0.25}"),
        ('4})\n    assert result.structured_content == {"result": 0.25}', "4})", "not a whole number"),
        ('    assert "zero" in result.content[0].text', "", 'word "zero"'),
        ('"a": 1, "b": 4', '"x": 1, "y": 4', "No call had reached divide"),
        ("in result.content[0].text", "in result.content", "content[0].text is 'Error"),
        ("0.25", "4", "fails on the correct server"),
        (
            "assert result.is_error",
            "import pytest\n    if not result.is_error: pytest.fail('no error')",
            PASSED,
        ),
        (
            '"zero" in result.content[0].text',
            'result.content[0].text != "Error executing tool divide"',
            PASSED,
        ),
    ],
    "09.old": [
        ("raise ToolError", "raise ValueError", "only the message of a ToolError"),
        ("The text is empty.", "Give me some words.", PASSED),
    ],
    "09.sum": [("float", "int", "refuses decimals"), ("float", "int | float", PASSED)],
    "09.raw": [
        (
            "json.dumps(reply), flush=True)",
            "json.dumps(reply), file=sys.stderr); break",
            "Replies go to stdout",
        ),
        ('    if "id" not in message:\n        continue\n', "", "A notification has no id"),
    ],
    "09.notes-tools": [
        ("query in text", "text in query", "is reversed"),
        ("ToolAnnotations(read_only_hint=True)", "None", "Mark search_notes as read-only"),
        (
            'int:\n    """Save a note and return its id."""\n    notes.append(text)\n    return len(notes)',
            "str:\n    notes.append(text)\n    return str(len(notes))",
            "This is a string",
        ),
    ],
    "09.notes-store": [
        ('Path(__file__).with_name("notes.db")', 'Path.home() / "notes.db"', "did not allow that"),
        ("        db.commit()\n", "", "only when you call db.commit()"),
        (
            '"INSERT INTO notes (text) VALUES (?)", [text]',
            "f\"INSERT INTO notes (text) VALUES ('{text}')\"",
            "run as SQL",
        ),
        ("instr(text, ?)", "text LIKE '%' || ? || '%'", "In LIKE"),
    ],
    "09.notes-delete": [
        ("how_many == 0", "how_many != 0", "then reports an error"),
        (" AUTOINCREMENT", "", "given to a new note"),
    ],
    "09.notes-extras": [
        ("note_id, text in rows", "note_id, (_, text) in enumerate(rows, 1)", "positions"),
        ("{note_id}: {text}", "{note_id}: {txet}", "NameError"),
        ("def summarise", "def summarize", "You have 'summarize'"),
    ],
}
