from tests.notebooks.answers import PASSED

DECIDE = "    return any(calls.count(call) >= 3 for call in calls)"

ANSWERS = {
    "11.shrink": [
        (" and position < last_question", "", "The model needs them"),
        ('copy["content"] = "', 'copy["content"] == "', "No content was replaced"),
        ("copy = dict(message)", "copy = message", "new dicts"),
        (
            'copy["content"] = "[removed]"',
            'copy = {"role": "tool", "content": "[removed]"}',
            "'tool_call_id'",
        ),
        ('copy["content"] = "[removed]"', "continue", "have no answer"),
        ("dict(message)", "message.copy()", PASSED),
    ],
    "11.value": [
        (
            '"maximum" in schema and number > schema["maximum"]',
            'number > schema.get("maximum", 99)',
            "no limits",
        ),
        ('"minimum" in schema and', '"minimum" in schema and "maximum" in schema and', "which is 1"),
        ('"minimum" in schema and', 'schema.get("minimum") and', "below the minimum, which is 0"),
        ('{"y": True, "n": False}.get(typed)', 'typed == "y" if typed in "yn" else None', "An empty text"),
        ('{"y": True, "n": False}.get(typed)', 'typed == "y"', "only y or n"),
        (".get(typed)", ".get(typed[:1])", "only y or n"),
        ("int(typed)", 'int(typed if typed.isdigit() else "")', "minus sign"),
        ("int(typed)", "int(float(typed))", "not a whole number"),
        ("number > schema", "number >= schema", "The maximum itself"),
        ("except ValueError", "except KeyError", "Catch the ValueError"),
        ('"enum" in schema and ', "", "Not every schema"),
        ('not in schema["enum"]', 'not in str(schema["enum"])', "not in the enum"),
        (".get(typed)", ".get(typed.lower())", PASSED),
    ],
    "11.stuck": [
        (
            DECIDE,
            "        if any(calls.count(call) >= 3 for call in calls): return True\n    return False",
            "Decide after the last message",
        ),
        ("for call in calls)", "for call in calls[:1])", "only the first call"),
        ("for call in calls)", "for call in calls[-1:])", "only the last call"),
        ("json.loads(", "(", "after json.loads"),
        ("            calls = []", "            pass", "Start at the last question"),
        ("            calls = []", "            if calls: break", "before the last question"),
        (">= 3", "== 3", "exactly three"),
        ('call["function"]["name"]', 'call["id"]', "the ids always differ"),
        ('call["function"]["name"]', "1", "The names must be equal"),
        ('message.get("tool_calls", [])', 'message.get("tool_calls", [])[:1]', "in one message"),
        ('message.get("tool_calls", [])', 'message["tool_calls"]', "Not every message"),
        (">= 3", "> 2", PASSED),
    ],
}
