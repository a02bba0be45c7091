from tests.notebooks.answers import PASSED

RESULT = "tool_result(text, is_error=False)"
CONTENT = '[{"type": "text", "text": text}]'

ANSWERS = {
    "04.replies": [('0,"method":"ping"}\': 1', '0,"method":"ping"}\': 0', "0 is a valid id")],
    "04.repair": [
        ("success(message,", 'success({"id": int(message["id"])},', "a number or a string"),
        ("success(message,", 'success({"id": str(message["id"])},', "same type"),
        ("return success(", 'return {"error": None} | success(', "rule 3"),
        (RESULT, "text", "must be a dict"),
        (RESULT, '{"content": text, "isError": False}', "where a list is needed"),
        (RESULT, f'{{"content": {CONTENT}}}', "include isError"),
        (RESULT, f'{{"content": {CONTENT}, "is_error": False}}', "You have 'is_error'"),
        ("return success(", "print(text); return success(", "printed to stdout"),
        ("return success(", "print(text, file=sys.stderr); return success(", PASSED),
    ],
    "04.prompts": [
        ('"prompts/get"', '"prompt/get"', "Did you mean 'prompts/get'?"),
        (', "prompts": {}}', "}", "Declare both tools and prompts"),
        ('!= "greeting"', '== ""', "Refuse a prompt"),
        ('!= "greeting"', 'not in "greeting"', "the name greet"),
        ('"content": content', '"content": "Hi"', "['content'] is a string"),
        ("return reply", "print(reply)\n    return reply", "printed to stdout"),
        ('["params"]["name"]', '["name"]', "KeyError"),
        ('{"name": "greeting"}', '{"name": "greeting", "description": "Hi.", "arguments": []}', PASSED),
    ],
}
