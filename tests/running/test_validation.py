"""A server's schema cannot make a comparison last for ever."""

import pytest
from mcp import types
from mcp.server import Server

from course_helpers import connect, disconnect, serve
from course_helpers.errors import ValidationTooSlow
from course_helpers.running import validation
from course_helpers.running.validation import require_quick_validation

PATTERN = r"^([A-Za-z0-9]+\s?)*$"
SENTENCE = "The printer on the second floor has been out of paper since Monday morning."


def doubling_references():
    definitions = {"0": {"type": "integer"}}
    for level in range(1, 50):
        below = {"$ref": f"#/$defs/{level - 1}"}
        definitions[str(level)] = {"anyOf": [below, below]}
    return {"$defs": definitions, "$ref": "#/$defs/49"}


@pytest.mark.parametrize(
    "schema, value",
    [({"patternProperties": {PATTERN: {}}}, {SENTENCE: 1}), (doubling_references(), "text")],
)
def test_a_comparison_that_never_ends_is_stopped(schema, value):
    with pytest.raises(ValidationTooSlow):
        require_quick_validation(schema, value, at_most=0.2)


def test_a_plain_schema_starts_no_process(monkeypatch):
    monkeypatch.setattr(validation, "_ends_in_time", lambda *_: pytest.fail("a process was asked"))
    schema = {"$defs": {"Note": {"type": "object"}}, "items": {"$ref": "#/$defs/Note"}}
    require_quick_validation(schema, [{}])


@pytest.mark.anyio
async def test_a_client_says_why_it_stopped_and_goes_on_checking_results():
    schema = {"type": "object", "properties": {"text": {"type": "string", "pattern": PATTERN}}}

    async def list_tools(context, params):
        tool = types.Tool(name="echo", input_schema={"type": "object"}, output_schema=schema)
        return types.ListToolsResult(tools=[tool])

    async def call_tool(context, params):
        return types.CallToolResult(content=[], structured_content=params.arguments)

    server = Server("echo", on_list_tools=list_tools, on_call_tool=call_tool)
    running = await serve("echo", server.streamable_http_app())
    client = await connect(running.url)
    with pytest.raises(ValidationTooSlow, match="(?s)echo ran.*pattern"):
        await client.call_tool("echo", {"text": SENTENCE})
    assert (await client.call_tool("echo", {"text": "No paper"})).structured_content == {"text": "No paper"}
    with pytest.raises(RuntimeError, match="Invalid structured content"):
        await client.call_tool("echo", {"text": "No!"})
    await disconnect(client)
    await running.stop()
