from tests.notebooks.answers import PASSED

ANSWERS = {
    "02.required": [
        ('.get("required", [])', '["required"]', "Use .get"),
        ('"required", []', '"required"', "not None"),
        (
            'tool.input_schema.get("required", [])',
            'list(tool.input_schema["properties"])',
            "optional arguments",
        ),
        ("await client.", "await calculator.", "calculator's tools"),
        ("await client.list_tools()", "client.list_tools()", "await is missing"),
        ("    return required", "        return required", "only the first tool"),
        ("input_schema", "inputSchema", "Did you mean input_schema?"),
        ('tool.input_schema.get("required", [])', 'tuple(tool.input_schema.get("required", []))', PASSED),
    ],
    "02.errors": [('without b": "tool error"', 'without b": "protocol error"', "can correct them")],
    "02.call": [
        (
            "if result.is_error",
            "if result.is_error and result.structured_content is None",
            "structured content too",
        ),
        ("result.structured_content is not None", "result.structured_content", "Return {} too"),
        ("if result.is_error", "if False", "Check is_error"),
        (' if block.type == "text"', "", "image block"),
        ("RuntimeError(text)", 'RuntimeError("failed")', "must contain the text"),
        ("RuntimeError(text)", "RuntimeError(texts[0])", "all the tool's text blocks"),
        ("raise RuntimeError", "return RuntimeError", "Use raise"),
        ("RuntimeError", "ValueError", "asks for a RuntimeError"),
        (
            "return result.structured_content",
            'return result.structured_content["result"]',
            "structured_content unchanged",
        ),
    ],
}
