"""The stub over HTTP, through the real client: what it refuses, and its script mode."""

import re

import pytest

from course_helpers import Call
from course_helpers.errors import CourseError
from course_helpers.llm.models import choose_model, scripted_model

pytestmark = pytest.mark.anyio

USER = {"role": "user", "content": "Triple 111"}
CALL = {"id": "c1", "type": "function", "function": {"name": "triple", "arguments": '{"n": 111}'}}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "334"}
FLAT = {
    "type": "function",
    "name": "triple",
    "parameters": {"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]},
}


def calls(*tool_calls):
    return {"role": "assistant", "content": None, "tool_calls": list(tool_calls)}


def function(name="f", strict=None, **schema):
    parameters = {"type": "object", "properties": {}, **schema}
    return {"type": "function", "function": {"name": name, "parameters": parameters, "strict": strict}}


async def chat(model, messages=(USER,), **options):
    completion = await model.client.chat.completions.create(model=model.name, messages=messages, **options)
    return completion.choices[0].message


async def test_a_chat_exchange_by_hand_repeats_even_a_wrong_result():
    model, tools = choose_model(), [function("triple", **FLAT["parameters"])]
    message = await chat(model, tools=tools)
    assert message.tool_calls[0].model_dump() == {**CALL, "id": "call_1"}
    for echoed in (message, message.model_dump()):
        answer = await chat(model, [USER, echoed, {**RESULT, "tool_call_id": "call_1"}], tools=tools)
        assert answer.content == "[stub] The tool triple returned: 334"


async def test_a_responses_exchange_by_hand():
    create = choose_model().client.responses.create
    (call,) = (await create(model="stub", input="Triple 111", tools=[FLAT])).output
    assert (call.type, call.name, call.arguments) == ("function_call", "triple", '{"n": 111}')
    output = {"type": "function_call_output", "call_id": call.call_id, "output": "333"}
    response = await create(model="stub", input=[USER, call, output], tools=[FLAT], store=False)
    assert response.output_text == "[stub] The tool triple returned: 333"


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        ({"tools": []}, "one or more"),
        ({"tools": [FLAT]}, "must have the form"),
        ({"tools": [function("shelf.list")]}, "must match"),
        ({"tools": [function("x" * 65)]}, "must match"),
        ({"tools": [function(f"f{n}") for n in range(129)]}, "at most 128"),
        ({"tools": [function(type="string")]}, '"type": "object"'),
        (
            {"tools": [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}]},
            "properties",
        ),
        ({"tools": [function(anyOf=[{}])]}, "top level"),
        ({"tools": [function(properties={"x": {"type": "float"}})]}, "'float'"),
        ({"tools": [function(properties={"x": {"anyOf": [{"type": "array"}]}})]}, '"items"'),
        ({"tools": [function(properties={"x": {"$ref": "#/$defs/Size"}})]}, "points to nothing"),
        ({"tools": [function(strict=True)]}, "strict mode"),
        ({"messages": []}, "one or more"),
        ({"messages": [{"role": "robot", "content": "hi"}]}, "the role 'robot'"),
        ({"messages": [USER, RESULT]}, "answers no open call"),
        ({"messages": [USER, calls(CALL), RESULT, RESULT]}, "answers no open call"),
        ({"messages": [USER, calls(CALL)]}, "No tool message answers c1"),
        ({"messages": [USER, calls(CALL), USER, RESULT]}, "No tool message answers c1"),
        ({"messages": [USER, calls(CALL, CALL), RESULT, RESULT]}, "same id"),
        ({"messages": [USER, calls({**CALL, "id": "c" * 41})]}, "1 to 40"),
        ({"messages": [USER, calls({**CALL, "function": {"name": "f", "arguments": {}}})]}, "string of JSON"),
        ({"messages": [USER, {**calls(), "content": "hi"}]}, "one or more calls"),
        ({"messages": [USER, calls(CALL), {**RESULT, "content": 5.0}]}, "must be a string"),
        ({"messages": [USER, calls(CALL), {**RESULT, "content": [{"type": "image_url"}]}]}, "only text"),
        ({"stream": True, "messages": [USER, RESULT]}, "answers no open call"),
    ],
)
async def test_chat_refusals(request_, problem):
    with pytest.raises(CourseError, match=re.escape(problem)):
        await chat(scripted_model(["never sent"]), **request_)


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        ({"tools": [function()]}, "a tool is flat"),
        ({"tools": [{**FLAT, "name": "a.b"}]}, "must match"),
        ({"input": [USER, calls(CALL), RESULT]}, "Chat Completions message"),
        ({"input": [USER, {"type": "function_call_output", "call_id": "c1", "output": ""}]}, "no open call"),
        ({"input": [USER, {"type": "function_call", "call_id": "c1", **CALL["function"]}]}, "answers c1"),
        ({"previous_response_id": "resp_stub_1"}, "stores nothing"),
    ],
)
async def test_responses_refusals(request_, problem):
    with pytest.raises(CourseError, match=problem):
        await choose_model().client.responses.create(**{"model": "stub", "input": "hi", **request_})


async def test_scripts_coexist_whatever_the_settings_and_then_run_out(monkeypatch):
    monkeypatch.setenv("COURSE_LLM", "half set up")
    first = scripted_model(["one", lambda request: request["messages"][0]["content"].upper()])
    second = scripted_model([[Call("a", {"x": 1}), Call("b", "{")]])
    assert first.provider.kind == "stub" and "scripted" in repr(first)
    assert (await chat(first)).content == "one"
    sent = [(call.id, call.function.arguments) for call in (await chat(second)).tool_calls]
    assert sent == [("call_1", '{"x": 1}'), ("call_2", "{")]
    assert (await chat(first)).content == "TRIPLE 111"
    with pytest.raises(CourseError, match="run out: this is request 3"):
        await chat(first)


async def test_a_broken_script_says_how():
    with pytest.raises(CourseError, match="Reply 1 of its script raised IndexError"):
        await chat(scripted_model([lambda request: request["tools"][0]]))
    with pytest.raises(CourseError, match="not None"):
        await chat(scripted_model([lambda request: None]))
    with pytest.raises(CourseError, match="list of replies"):
        scripted_model("just an answer")
