"""Known answers, each as an edit of the solution: (old text, new text, what the check must say)."""

PASSED = "✓ Passed"

ANSWERS = {
    "01.power": [
        ("def power", "def pow", "name becomes the tool's name"),
        ("base: float", "base: int", "type hint float"),
        ('"""Raise base to the power of exponent."""', "", "Add a docstring"),
        ("base**exponent", "8", "base ** exponent"),
        ("base**exponent", "pow(base, exponent)", PASSED),
    ],
    "01.arguments": [
        ('2}\': "result"', '2}\': "tool error"', "lenient"),
        ('1}\': "result"', "1}': ...", "no prediction for"),
        ('"tool error"', '"error"', "not one of the choices"),
        ('"tool error"', '" Tool Error"', PASSED),
    ],
    "01.root": [
        ('raise ToolError("x must not be negative.")', "return 0", "Raise the error"),
        ("x must not be negative.", "No.", "does not say what is wrong"),
        ("x < 0", "x <= 0", "failed on good arguments"),
    ],
    "01.tables": [
        ("def table(n: int)", "def table(n: str)", "arrives as text"),
        ("range(1, 11)", "range(10)", "Go from 1"),
        ("@tables.prompt()", "", "Now the prompt"),
        ('f"Quiz', '"Quiz', "does not use n"),
    ],
    "02.required": [
        ('.get("required", [])', '["required"]', "Use .get"),
        ('tool.input_schema.get("required", [])', 'list(tool.input_schema["properties"])', "optional ones"),
        ("return {", 'return {"water": ["plant"], "trees": []} or {', "client's own tools"),
        ("(await client.list_tools())", "client.list_tools()", "await is missing"),
        ("tool.name", "tool.nmae", "AttributeError"),
    ],
    "02.errors": [('without b": "tool error"', 'without b": "protocol error"', "can correct them")],
    "02.call": [
        ("result.structured_content is None", "not result.structured_content", "Compare it with None"),
        ("if result.is_error", "if False", "check is_error"),
        (' if block.type == "text"', "", "image block"),
        ("RuntimeError(text)", 'RuntimeError("failed")', "own words"),
        ("return text if", "return text or 0 if True else 0 if", "structured_content whole"),
    ],
    "03.count": [('model": 4', 'model": 3', "once more"), ('model": 7', 'model": 4', "two messages")],
    "03.triple": [("3 * n", "333", "three times n"), ("n: float) -> float", "n)", "no type hint")],
    "03.convert": [
        ('{"properties": {}, **tool.input_schema}', "tool.input_schema", "Add empty properties"),
        (
            "**tool.input_schema}",
            '**{k: v for k, v in tool.input_schema.items() if k != "$defs"}}',
            "was lost",
        ),
        ('.replace(".", "_")', '.replace(".", "_", 1)', "every dot"),
        (' or ""', "", "in place of None"),
        (
            "        spec = {",
            '        tool.input_schema.setdefault("properties", {})\n        spec = {',
            "changed",
        ),
    ],
    "03.loop": [
        (
            "for call in message.tool_calls",
            "for call in message.tool_calls[:1]",
            "one tool message for every",
        ),
        ("if is_object(call.function.arguments)", "if True", "Catch the error"),
        ("isinstance(json.loads(text), dict)", "json.loads(text)", "not an object"),
        ("for _ in range(5)", "while True", "no limit"),
        ("range(5)", "range(6)", "after five requests"),
        ("return message.content", 'return "5"', "Run every call"),
    ],
    "04.replies": [('0,"method":"ping"}\': 1', '0,"method":"ping"}\': 0', "0 is an id")],
    "04.repair": [
        ("success(message,", 'success({"id": str(message["id"])},', "same type"),
        ("return success(", 'return {"error": None} | success(', "rule 3"),
        ('[{"type": "text", "text": text}]', "text", "content array"),
        (', "isError": False', "", "include isError"),
    ],
    "04.prompts": [
        (', "prompts": {}}', "}", "only for what is declared"),
        ('!= "greeting"', '== ""', "Refuse a prompt"),
        ('"content": content', '"content": "Hi"', "Compare its result"),
    ],
    "05.entries": [('[]}\': "fails"', '[]}\': "starts"', "one program's name")],
    "05.entry": [
        ("sys.executable", '"python"', "interpreter that has mcp"),
        ("os.path.abspath(os.path.expanduser(script))", "script", "Make the path absolute"),
        ("os.path.expanduser(script)", "script", "replace the ~"),
        ("os.path.abspath(os.path.expanduser(script))", "Path(script).expanduser().resolve()", "is JSON"),
        ("os.path.abspath(os.path.expanduser(script))", "str(Path(script).expanduser().resolve())", PASSED),
    ],
    "05.folder": [("return (Path", 'return "Measure twice." or (Path', "from the folder")],
    "06.headers": [
        ('"Accept"', '"Except"', "Accept header"),
        ('body["method"]', '"tools/call"', "method from the body"),
        (' or body["params"].get("uri")', "", "uri in place of a name"),
        ('.get("uri")', '.get("uri") or "none"', "leave Mcp-Name out"),
    ],
    "06.basket": [
        ("    shop = ", "    database.clear()\n    shop = ", "must not wipe"),
        ("make_replica(database)", "make_replica(unused, database={})", "A global"),
        ("        database.set", '        basket_id = "all"\n        database.set', "its own id"),
    ],
    "06.tokens": [
        (', expires_at=row["expires"]', "", "Compare expires"),
        ('row["scopes"]', '["calculate"]', "own scopes"),
        ("self.table.get(token)", "self.table[token]", "KeyError"),
    ],
    "07.progress": [
        ("(done, pages)", "(done)", "Give the total"),
        ("range(1, pages + 1)", "range(pages)", "counting from 1"),
        ("ctx: Context", "ctx", "type hint Context"),
    ],
    "07.consent": [
        (" and answer.data.sure", "", "Look at what is in it"),
        ('answer.action == "accept" and ', "", "no answer.data"),
        ('"Emptied" if', '"Kept" if', "clear yes"),
    ],
    "07.pay": [
        ("amount: float", "amount: int", "may have decimals"),
        ("<= 100", "< 100", "without asking"),
        ('f"Really', '"Really', "name the amount"),
        (" and answer.data.sure", "", "Look at what is in it"),
    ],
    "08.inside": [
        ("folder.resolve()", "folder", "Resolve the folder too"),
        (".resolve().is_rel", ".is_rel", "Resolve the path"),
        (
            "(folder / name).resolve().is_relative_to(",
            "str((folder / name).resolve()).startswith('%s' % ",
            "not strings",
        ),
        ("return (", 'return ".." not in name and (', "stays inside"),
        ("return (", "return False and (", "ordinary name"),
    ],
    "08.review": [
        (
            "tool not in reviewed",
            "(tool.name, tool.description) not in [(t.name, t.description) for t in reviewed]",
            "schema too",
        ),
        (
            "tool in current if tool not in reviewed",
            "tool, old in zip(current, reviewed) if tool != old",
            "not by position",
        ),
        ("return [", "return [] and [", "those that differ"),
    ],
    "08.policy": [
        (" and tool.annotations.read_only_hint", "", "not being read-only"),
        ('trusted:\n        return "ask"', 'trusted:\n        return "run"', "counts for nothing"),
        ("if tool not in trusted[server]", "if False", "changes first"),
    ],
    "09.test": [
        (
            '"a": 1, "b": 4})\n    assert result.structured_content == {"result": 0.25}',
            '"a": 8, "b": 4})\n    assert result.structured_content == {"result": 2}',
            "not a whole number",
        ),
        ('    assert "zero" in result.content[0].text', "", 'word "zero"'),
        ("0.25", "4", "fails on the correct server"),
    ],
    "09.old": [("raise ToolError", "raise ToolErr", "NameError: name 'ToolErr'")],
    "09.sum": [("(a: float, b: float) -> float", "(a: int, b: int) -> int", "may have decimals")],
    "09.raw": [
        (
            '    if "id" not in message:\n        continue\n',
            '    message.setdefault("id", None)\n',
            "the checker",
        )
    ],
    "09.notes-tools": [("ToolAnnotations(read_only_hint=True)", "None", "Declare search_notes read-only")],
    "09.notes-store": [
        ('Path(__file__).with_name("notes.db")', '"notes.db"', "__file__"),
        (
            '"INSERT INTO notes (text) VALUES (?) RETURNING id", text',
            "f\"INSERT INTO notes (text) VALUES ('{text}') RETURNING id\"",
            "run as SQL",
        ),
        ("instr(text, ?)", "text LIKE '%' || ? || '%'", "In LIKE"),
        ("def sql(", "DATABASE.unlink(missing_ok=True)\n\n\ndef sql(", "did not survive"),
    ],
    "09.notes-delete": [("ToolAnnotations(destructive_hint=True)", "None", "destructive")],
    "09.notes-extras": [("{row['id']}: ", "", "as id: text")],
}
