"""The stub's streams, read by the real client and checked against the client's own types."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionChunk

from course_helpers import Call, record
from course_helpers.llm.models import choose_model, scripted_model
from course_helpers.stub.chat import in_pieces

pytestmark = pytest.mark.anyio

QUESTION = [{"role": "user", "content": "Triple 111"}]
PARAMETERS = {"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]}
TRIPLE = {"name": "triple", "parameters": PARAMETERS}
MOVES = [
    "It is  333.\nReally ",
    Call("triple", {"n": 111}),
    {"content": "Two calls.", "tool_calls": [Call("a", {"text": "é ü"}), Call("b", "{")]},
    {"refusal": "I will not."},
    {"content": "The sum", "finish_reason": "length"},
]


@given(st.text())
def test_the_pieces_of_any_text_join_to_that_text(text):
    assert "".join(in_pieces(text)) == text


@pytest.mark.parametrize("move", MOVES)
async def test_chat_chunks_add_up_to_the_whole_reply(move):
    create = scripted_model([move, move]).client.chat.completions.create
    whole = await create(model="m", messages=QUESTION)
    stream = await create(model="m", messages=QUESTION, stream=True, stream_options={"include_usage": True})
    *chunks, last = [ChatCompletionChunk.model_validate(chunk.to_dict()) async for chunk in stream]
    deltas = [chunk.choices[0].delta for chunk in chunks]

    calls = {}
    for delta in deltas:
        for part in delta.tool_calls or []:
            calls.setdefault(part.index, [part.id, part.function.name, ""])[2] += part.function.arguments
    message = whole.choices[0].message
    expected = [[call.id, call.function.name, call.function.arguments] for call in message.tool_calls or []]
    assert list(calls.values()) == expected
    assert "".join(delta.content or "" for delta in deltas) == (message.content or "")
    assert (deltas[0].role, deltas[0].refusal) == ("assistant", message.refusal)
    assert chunks[-1].choices[0].finish_reason == whole.choices[0].finish_reason
    assert (last.choices, last.usage) == ([], whole.usage)


@pytest.mark.parametrize("move", MOVES)
async def test_response_events_add_up_to_the_whole_response(move):
    create = scripted_model([move, move]).client.responses.create
    whole = await create(model="m", input=QUESTION)
    events = [event async for event in await create(model="m", input=QUESTION, stream=True)]
    for event in events:
        type(event).model_validate(event.to_dict())  # the client itself checks no field

    def joined(kind):
        return "".join(event.delta for event in events if event.type == f"response.{kind}.delta")

    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert (events[-1].type, events[-1].response) == (f"response.{whole.status}", whole)
    assert [event.item for event in events if event.type == "response.output_item.done"] == whole.output
    assert joined("output_text") == whole.output_text
    assert joined("function_call_arguments") == "".join(getattr(it, "arguments", "") for it in whole.output)


async def test_the_clients_own_stream_helpers_get_a_call_and_a_labelled_answer():
    client = choose_model().client
    flat = [{"type": "function", **TRIPLE}]
    async with client.responses.stream(model="stub", input=QUESTION, tools=flat) as stream:
        (call,) = (await stream.get_final_response()).output
    assert (call.name, call.arguments) == ("triple", '{"n": 111}')

    tools = [{"type": "function", "function": TRIPLE}]
    async with client.chat.completions.stream(model="stub", messages=QUESTION, tools=tools) as stream:
        message = (await stream.get_final_completion()).choices[0].message
    result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "333"}
    messages = [*QUESTION, message.model_dump(exclude_none=True), result]
    async with client.chat.completions.stream(model="stub", messages=messages, tools=tools) as stream:
        pieces = [event.delta async for event in stream if event.type == "content.delta"]
    assert len(pieces) > 3 and "".join(pieces) == "[stub] The tool triple returned: 333"


@pytest.mark.parametrize("move", MOVES)
async def test_a_stream_is_recorded_as_the_whole_reply(move):
    client = scripted_model([move] * 4).client
    with record() as wire:
        await client.chat.completions.create(model="m", messages=QUESTION)
        usage = {"stream_options": {"include_usage": True}}
        async for _ in await client.chat.completions.create(
            model="m", messages=QUESTION, stream=True, **usage
        ):
            pass
        await client.responses.create(model="m", input=QUESTION)
        async for _ in await client.responses.create(model="m", input=QUESTION, stream=True):
            pass
    completion, chunks, response, events = (message.body for message in wire.messages if not message.sent)
    assert (chunks, events) == (completion, response)
