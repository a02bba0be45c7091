"""Reasoning and tool calls that arrive as the text of a reply, and answers that only talk about them."""

import json

import pytest
from mcp import Client
from mcp.server import MCPServer

from course_helpers import Call
from course_helpers.errors import CourseError
from course_helpers.llm.loop import ask
from course_helpers.llm.models import scripted_model

pytestmark = pytest.mark.anyio

WRITTEN = '{"name": "add", "arguments": {"a": 3, "b": 2}}'
BLOCK = f"```json\n{json.dumps(json.loads(WRITTEN), indent=2)}\n```"
REQUEST = f'{{\n  "jsonrpc": "2.0",\n  "id": 1,\n  "method": "tools/call",\n  "params": {WRITTEN}\n}}'
MARKUP = f"<think>Hm.</think><tool_call>{WRITTEN}</tool_call>"


@pytest.fixture
async def client():
    server = MCPServer("shop")

    @server.tool()
    def add(a: int, b: int) -> int:
        return a + b

    @server.tool()
    def read_log() -> str:
        return f"Hm.</think>{MARKUP}"

    async with Client(server) as client:
        yield client


async def steps_for(text, client, api="chat"):
    steps = []
    await ask("Go", client, model=scripted_model([text], api=api), on_step=steps.append)
    return [(step.kind, step.text) for step in steps[1:]]


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>\n{WRITTEN}\n</tool_call>",
        f"I will add them. <tool_call>{WRITTEN}</tool_call>",
        WRITTEN,
        BLOCK,
        f"[{WRITTEN}]",
        '{"name":"add","parameters":{"a":3,"b":2}}',
        f'{{"type": "function", "function": {WRITTEN}}}',
        '[TOOL_CALLS]add[ARGS]{"a": 3}',
        f"[TOOL_REQUEST]{WRITTEN}[END_TOOL_REQUEST]",
        "<tool_call>add\n<arg_key>a</arg_key></tool_call>",
        '<tool_call>{"name": "add", "arguments": {"a": 3, "b": </tool_call>',
        "[add(a=3, b=2)]",
        "<function=add><parameter=a>3</parameter></function>",
    ],
)
async def test_a_call_written_as_text_is_no_answer_and_is_shown_whole(client, text):
    with pytest.raises(CourseError, match="wrote a tool call as text, so no tool ran") as raised:
        await steps_for(text, client)
    assert text in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        f"A tools/call request looks like this:\n```json\n{REQUEST}\n```",
        REQUEST,
        '{"name": "Ada", "age": 36}',
        '{"name": "get_weather", "arguments": {"city": "Oslo"}}',
        '{"name": "add", "parameters": {"type": "object"}}',
        "Some models write <tool_call> around a call.",
        "Reasoning ends with </think> in many models.",
        "Reasoning ends with `</think>`. The answer follows.",
        "A model may write <think>its plan</think> Then it answers.",
        "For example:\n```\nMy plan\n</think>\nMy answer\n```",
    ],
)
async def test_an_answer_about_calls_or_reasoning_comes_through_whole(client, text):
    assert await steps_for(text, client) == [("answer", text)]


@pytest.mark.parametrize(
    "text", [f"Its params are:\n{BLOCK}", f"I will call {WRITTEN}.", f"Granite writes `{MARKUP}`."]
)
async def test_an_answer_that_may_be_a_call_comes_through_with_a_notice(client, text):
    (kind, notice), answer = await steps_for(text, client)
    assert kind == "notice" and "not been run" in notice and answer == ("answer", text)


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    "text",
    [
        f"<think>\nShould I send {WRITTEN}?\n</think>\n\nIt is 5.",
        "Three and two.\n</think>\nIt is 5.",
        "Three and two.</think>It is 5.",
        " <think></think> It is 5.",
    ],
)
async def test_reasoning_is_not_the_answer(client, api, text):
    assert await steps_for(text, client, api) == [("answer", "It is 5.")]


async def test_reasoning_before_a_call_is_not_shown(client, capsys):
    thinks = {"content": "<think>Hm.</think>", "tool_calls": [Call("add", {"a": 1, "b": 2})]}
    await ask("Go", client, model=scripted_model([thinks, "3"]), yes=True)
    assert "Hm." not in capsys.readouterr().out


async def test_the_stub_repeats_a_result_that_holds_such_marks(client):
    answer = await ask("Read the log", client, yes=True)
    assert answer.text == f"[stub] The tool read_log returned: Hm.</think>{MARKUP}"
