"""Checks, hints and solutions for 03_llm_client. They use the stub, whichever model is active."""

import copy
import itertools
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

from mcp import Client
from mcp.server import MCPServer
from mcp.types import Tool
from pydantic import BaseModel

from course_helpers.errors import CourseError
from course_helpers.exercises.grading import Exercise, NotYet, difference, expect, kind_of
from course_helpers.exercises.limits import Stopped
from course_helpers.exercises.probes import (
    compare,
    expect_arguments,
    expect_number,
    require_predictions,
    result_of,
    tool_named,
    written,
)
from course_helpers.exercises.solutions import read_solution
from course_helpers.files.course import SERVERS
from course_helpers.running.launch import Launch, server_command
from course_helpers.schema import to_openai_tools
from course_helpers.stdio import Pipes, open_client
from course_helpers.stub.grammar import next_move
from course_helpers.stub.script import Call
from course_helpers.wire import record

COUNTS = {
    "tools/call requests to the server": "Each operation is one call.",
    "requests to the model": "After the last result, the model has to be asked once more for its answer.",
    "messages in the last request to the model": (
        "The question, then two messages for each call. The answer comes after, so it is not one of them."
    ),
}


async def check_count(predictions: dict[str, int]) -> None:
    require_predictions(predictions, COUNTS)
    from course_helpers.llm.loop import ask  # here and below, so that `progress()` does not load `openai`
    from course_helpers.llm.models import scripted_model

    async with open_client(Pipes(Launch(server_command(SERVERS / "calculator.py")))) as client:
        with record() as wire:
            stub = scripted_model(itertools.repeat(next_move))
            await ask(
                "Add 1 and 2, then multiply by 3, then subtract 4",
                client,
                model=stub,
                on_step=lambda step: None,
            )
    asked = [message.body for message in wire.messages if message.sent and message.is_model]
    calls = [message for message in wire.messages if message.body.get("method") == "tools/call"]
    for case, count in zip(COUNTS, [len(calls), len(asked), len(asked[-1]["messages"])], strict=True):
        compare(case, predictions[case], count, COUNTS[case])


async def check_triple(server: MCPServer) -> None:
    async with Client(server) as client:
        tool = await tool_named(client, "triple", given=("halve",))
        is_whole = tool.input_schema["properties"].get("n", {}).get("type") == "integer"
        expect_arguments(tool, n="integer" if is_whole else "number")
        if not (tool.description or "").strip():
            raise NotYet(
                "The tool has no description. The stub gets by on the name, but a model needs a docstring."
            )
        if tool.description == "Halve a number.":
            raise NotYet("The docstring is still that of halve, and it is what a model reads.")
        for n in (14, -4):
            wrong = {"This cubes n.": n**3, "This still halves n.": n / 2, "This adds three.": n + 3}
            await expect_number(client, "triple", {"n": n}, 3 * n, "Return three times n.", wrong)


SIZE = {"type": "object", "properties": {"w": {"type": "number"}}}
NESTED = {"type": "object", "properties": {"size": {"$ref": "#/$defs/Size"}}, "$defs": {"Size": SIZE}}
TOOLS = [
    Tool(name="floor-area", description="The area.", input_schema=NESTED),
    Tool(name="shelf.books.list", description="List books.", input_schema=SIZE),
    Tool(name="clock", input_schema={"type": "object", "additionalProperties": False}),
]


async def check_convert(convert: Callable[[list[Tool]], Any]) -> None:
    tools = copy.deepcopy(TOOLS)
    functions = written(
        await result_of("three tools, of which clock has no description and no properties", convert, tools),
        "convert",
    )
    if kind_of(functions) != "a list" or len(functions) != len(TOOLS):
        got = f"a list of {len(functions)}" if kind_of(functions) == "a list" else kind_of(functions)
        raise NotYet("Return a list, with one function for each tool.", "three tools", "a list of 3", got)
    for tool, function in zip(TOOLS, functions, strict=True):
        schema = {"properties": {}, **tool.input_schema}
        spec = {
            "name": tool.name.replace(".", "_"),
            "description": tool.description or "",
            "parameters": schema,
        }
        tried = f"the tool {tool.name}"
        if not (isinstance(function, dict) and isinstance(function.get("function"), dict)):
            mistake = 'Wrap each one as as_function does: {"type": "function", "function": {...}}.'
            raise NotYet(mistake, tried, repr({"type": "function", "function": spec}), repr(function))
        made = function["function"]
        if isinstance(made.get("parameters"), dict) and made["parameters"].get("properties") == {
            "size": SIZE
        }:
            spec["parameters"] = made["parameters"]  # inlining the reference is right too
        rules = {
            "name": "Replace every dot with _, and nothing else.",
            "description": 'Keep a description that is there, and send "" in place of None.',
            "parameters": "Keep the whole schema, and add empty properties where it has none.",
        }
        for key, rule in rules.items():
            if key in made:
                expect(tried, {key: made[key]}, {key: spec[key]}, rule)
        expect(tried, function, {"type": "function", "function": spec}, "Use the keys of as_function.")
    if tools != TOOLS:
        raise NotYet("convert changed the tools that it was given. Make a new dict for the schema.")


Loop = Callable[..., Awaitable[Any]]
QUESTION, ANSWER = "How far is it?", "It is far."
GOOD, OTHER, BARE = Call("metres", {"km": 2}), Call("metres", {"km": 7}), Call("metres", {})
RESULTS = {'{"km": 2}': "2000", '{"km": 7}': "7000", "{}": "1000"}


def _fault_in(messages: Any, calls: list[Any]) -> str:
    """What is wrong with the conversation that the loop sends, after the model has made these calls."""
    if not isinstance(messages, list):
        return f"send takes the list of messages, and got {kind_of(messages)}."
    sent = [it.model_dump() if isinstance(it, BaseModel) else it for it in messages]
    if strays := [it for it in sent if not isinstance(it, dict)]:
        return difference(strays[0], {}).replace("The result", "One of the messages")
    if not any(it.get("role") == "user" and QUESTION in str(it.get("content")) for it in sent):
        return "The messages do not hold the question, as a message with the role user."
    if any(it.get("role") == "tool" and "tool_call_id" not in it for it in sent):
        return "A tool message has no tool_call_id. That is how the model knows which call it answers."
    made = [dict(call).get("id") for it in sent for call in it.get("tool_calls") or []]
    for call in calls:
        arguments = call.function.arguments
        answers = [it for it in sent if it.get("role") == "tool" and it.get("tool_call_id") == call.id]
        if call.id not in made:
            return (
                "The model's own message, with its calls, is missing. Append it, and keep all earlier ones."
            )
        if made.count(call.id) > 1:
            return "The model's message is there twice. Append it once, outside the loop over its calls."
        if len(answers) != 1:
            return (
                f"The call with the arguments {arguments!r} got {len(answers) or 'no'} tool messages. "
                "Every call in a "
                "reply needs one, even a broken call and those after it, "
                'with role "tool" and its id as tool_call_id.'
            )
        content = answers[0].get("content")
        if not content or not isinstance(content, str | list):
            return f"The content of a tool message must be some text, and it is {content!r}."
        if RESULTS.get(arguments, "") not in str(content):
            return (
                f"The arguments {arguments!r} are a JSON object. "
                "Run that call on the client that you are given, and "
                f"send its result. The model was told: {content}"
            )
        if arguments not in RESULTS and content == "1000":
            return (
                f"The arguments {arguments!r} are not a JSON object, "
                "yet the tool was run. Tell the model instead."
            )
    return ""


async def _play(loop: Loop, tried: str, replies: Iterable[Any]) -> tuple[Any, int]:
    """What the learner's loop returns against this script, and how many requests it made."""
    from course_helpers.llm.models import scripted_model

    server, model, requests = MCPServer("check", log_level="WARNING"), scripted_model(replies), 0
    calls: list[Any] = []
    faults: list[str] = []  # kept, since the loop may catch what `send` raises

    @server.tool()
    def metres(km: int = 1) -> int:
        return 1000 * km

    async def send(messages: list[Any]) -> Any:
        nonlocal requests
        requests += 1
        if requests > 25:
            faults.append("Your loop was still asking after 25 requests. Stop after five.")
        elif fault := _fault_in(messages, calls):
            faults.append(fault)
        if faults:
            raise Stopped
        try:
            reply = await model.client.chat.completions.create(
                model=model.name, messages=messages, tools=tools
            )
        except CourseError as refusal:
            faults.append(str(refusal))
            raise Stopped from None
        calls.extend(reply.choices[0].message.tool_calls or [])
        return reply.choices[0].message

    async with Client(server) as client:
        tools: Any = to_openai_tools((await client.list_tools()).tools)
        with suppress(Stopped):
            answer = await result_of(tried, loop, QUESTION, client, send)
    if faults:
        raise NotYet(faults[0], tried)
    if not requests:
        raise NotYet("sturdy_answer never asked the scripted model. Call await send(messages).", tried)
    return answer, requests


async def check_loop(loop: Loop) -> None:
    scripts: dict[str, list[Any]] = {
        "one call": [GOOD],
        "two calls in one reply": [[GOOD, OTHER]],
        "a call with no arguments": [BARE],
        "a reply with both text and a call": [{"content": "Let me see.", "tool_calls": [GOOD]}],
        "a call with broken JSON and a good call, in one reply": [[Call("metres", '{"km": 2,'), GOOD]],
        "calls with the arguments [2] and null, and a good one": [
            [Call("metres", "[2]"), Call("metres", "null")],
            GOOD,
        ],
        "four calls, one after another": [GOOD] * 4,
    }
    for script, replies in scripts.items():
        answer, requests = await _play(loop, tried := f"{script}, then an answer", [*replies, *[ANSWER] * 25])
        if requests != len(replies) + 1:
            mistake = (
                f"Your loop ended after request {requests}, "
                f"and the model answers request {len(replies) + 1}. "
                "Go on while a reply has tool_calls, for up to five requests."
                if requests <= len(replies)
                else (
                    "Your loop asked again after the model had answered. "
                    "Return when a reply has no tool_calls."
                )
            )
            raise NotYet(mistake, tried, repr(ANSWER), repr(answer))
        expect(tried, answer, ANSWER, "Return the content of the model's last message.")
    answer, requests = await _play(loop, tried := "a model that never stops", itertools.repeat(GOOD))
    if requests != 5:
        raise NotYet(f"Your loop made {requests} requests. Stop after five.", tried)
    expect(tried, answer, None, "Return None if there is no answer.")
    _, requests = await _play(loop, tried := "only broken calls", itertools.repeat(Call("metres", "{")))
    if requests != 5:
        raise NotYet(
            f"Your loop made {requests} requests. Those with a broken call count among the five.", tried
        )


EXERCISES = [
    Exercise(
        name="03.count",
        title="count the messages",
        check=check_count,
        hints=(
            "Count them in the diagram above, which has two steps.",
            "Each further step adds one call and two messages.",
        ),
        solution=read_solution("03_count.py"),
    ),
    Exercise(
        name="03.triple",
        title="give the model a new tool",
        check=check_triple,
        hints=(
            "Copy halve, with its decorator.",
            "Put it above the async with block. answer needs no change.",
        ),
        solution=read_solution("03_triple.py"),
    ),
    Exercise(
        name="03.convert",
        title="a converter for real servers",
        check=check_convert,
        hints=(
            "Start from as_function, and change each of its three values.",
            '{"properties": {}, **schema} is a new dict, in which the schema\'s own properties win.',
        ),
        solution=read_solution("03_convert.py"),
        causes={r"KeyError: 'properties'": "A schema may have no properties. Add an empty one."},
    ),
    Exercise(
        name="03.loop",
        title="a loop for a model that misbehaves",
        check=check_loop,
        hints=(
            "Start from answer. Replace next_message(...) with send(messages). You can still use run_call.",
            "Before run_call, try json.loads yourself, and test that it gave a dict.",
            'A bad call needs its message too: {"role": "tool", "tool_call_id": call.id, "content": "..."}.',
        ),
        solution=read_solution("03_loop.py"),
        causes={
            r"^JSONDecodeError": (
                "The arguments were not JSON. Catch the error from json.loads, and tell the model."
            ),
            r"valid dictionary|dict_type": (
                "These arguments are valid JSON, but not an object. Test that you have a dict."
            ),
            r"\nraise RuntimeError": "After five requests, return None.",
        },
    ),
]
