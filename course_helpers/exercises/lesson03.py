"""Checks, hints and solutions for 03_llm_client. The checks use the stub, whichever model is active."""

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
from course_helpers.running.client import open_client
from course_helpers.schema import to_openai_tools
from course_helpers.stdio import route_to
from course_helpers.stub.grammar import next_move
from course_helpers.stub.script import Call
from course_helpers.wire import record

# 03.count

COUNTS = {
    "tools/call requests to the server": "The question has three steps, and each step is one tool call.",
    "requests to the model": (
        "The loop sends one request for each tool call. Then it asks once more, to get the answer."
    ),
    "messages in the last request to the model": (
        "The last request contains the question, and two messages for each call: the model's reply and "
        "the tool's result. The final answer is not part of the request."
    ),
}


async def check_count(predictions: dict[str, int]) -> None:
    require_predictions(predictions, COUNTS)
    # These imports are inside the function, so that `progress()` does not have to load `openai`.
    from course_helpers.llm.loop import ask
    from course_helpers.llm.models import scripted_model

    question = "Add 1 and 2, then multiply by 3, then subtract 4"
    stub = scripted_model(itertools.repeat(next_move))
    async with open_client(route_to(SERVERS / "calculator.py")) as client:
        with record() as wire:
            await ask(question, client, model=stub, trust=True, on_step=lambda step: None)

    calls = [message for message in wire.messages if message.body.get("method") == "tools/call"]
    requests = [message.body for message in wire.messages if message.sent and message.is_model]
    counts = [len(calls), len(requests), len(requests[-1]["messages"])]
    for case, count in zip(COUNTS, counts, strict=True):
        compare(case, predictions[case], count, COUNTS[case])


# 03.triple


async def check_triple(server: MCPServer) -> None:
    async with Client(server) as client:
        tool = await tool_named(client, "triple", given=("halve",))
        schema_of_n = tool.input_schema["properties"].get("n", {})
        numbers: list[float] = [14, -4]
        if schema_of_n.get("type") == "integer":  # the task allows both int and float
            expect_arguments(tool, n="integer")
        else:
            expect_arguments(tool, n="number")
            numbers.append(2.5)
        if not tool.description or tool.description.isspace():
            raise NotYet("The tool has no description, which a real model needs. Add a docstring.")
        if tool.description == "Halve a number.":
            raise NotYet("triple still has the docstring of halve. A model reads it, so write a new one.")
        for n in numbers:
            wrong = {
                "Your tool returns n to the power of 3. Return 3 * n.": n**3,
                "Your tool still divides n by 2. Return 3 * n.": n / 2,
                "Your tool adds 3 to n. Return 3 * n.": n + 3,
            }
            await expect_number(client, "triple", {"n": n}, 3 * n, "It must return three times n.", wrong)


# 03.convert

SIZE = {"type": "object", "properties": {"w": {"type": "number"}}, "required": ["w"]}
NESTED = {"type": "object", "properties": {"size": {"$ref": "#/$defs/Size"}}, "$defs": {"Size": SIZE}}
TOOLS = [
    Tool(name="floor-area", description="The area.", input_schema=NESTED),
    Tool(name="shelf.books.list", description="List books.", input_schema=SIZE),
    Tool(name="clock", input_schema={"type": "object", "additionalProperties": False}),
    # These two separate the three changes, so that no change can depend on another.
    Tool(name="Bell.ring", description="Ring it.", input_schema={"type": "object"}),
    Tool(name="weigh", input_schema=SIZE),
]
RULES = {
    "name": "Replace every dot in the name with _, and keep the other characters.",
    "description": 'Keep the tool\'s description, and use "" in place of None.',
    "parameters": 'Keep every key of the schema, and add "properties": {} if that key is missing.',
}


async def check_convert(convert: Callable[[list[Tool]], Any]) -> None:
    tools = copy.deepcopy(TOOLS)
    tried = f"{len(TOOLS)} tools, including some with no description or no properties"
    functions = await result_of(tried, convert, tools)
    written(functions, "convert")
    mistake = "Return a list that has one dict for each tool."
    if not isinstance(functions, list | tuple):
        raise NotYet(mistake, tried, "a list", kind_of(functions))
    if len(functions) != len(TOOLS):
        raise NotYet(mistake, tried, f"a list of {len(TOOLS)}", f"a list of {len(functions)}")
    for tool, function in zip(TOOLS, functions, strict=True):
        _expect_function(tool, function)
    if tools != TOOLS:
        raise NotYet("convert changed the original tools. Copy a schema with dict(...) before you change it.")


def _expect_function(tool: Tool, actual: Any) -> None:
    tried = f"the tool {tool.name}"
    expected_inner = {
        "name": tool.name.replace(".", "_"),
        "description": tool.description or "",
        "parameters": {"properties": {}, **tool.input_schema},
    }
    expected = {"type": "function", "function": expected_inner}
    if not isinstance(actual, dict) or not isinstance(actual.get("function"), dict):
        mistake = 'Each dict needs the form that as_function gives: {"type": "function", "function": {...}}.'
        raise NotYet(mistake, tried, repr(expected), repr(actual))

    actual_inner = actual["function"]
    parameters = actual_inner.get("parameters")
    if isinstance(parameters, dict) and parameters.get("properties") == {"size": SIZE}:
        expected_inner["parameters"] = parameters  # it is also right to replace $ref with its definition
    for key, rule in RULES.items():
        if key in actual_inner:
            expect(tried, {key: actual_inner[key]}, {key: expected_inner[key]}, rule)
    expect(tried, actual, expected, "Use the same keys as as_function does.")


# 03.loop

Loop = Callable[..., Awaitable[Any]]
QUESTION = "How far is it?"
ANSWER = "It is far."
GOOD_CALL = Call("metres", {"km": 2})
DEFAULT_RESULT = "1000"
RESULTS = {'{"km": 2}': "2000", '{"km": 7}': "7000", "{}": DEFAULT_RESULT}  # for the valid arguments
MOST_REQUESTS = 25  # the check stops a loop that sends more

# What the scripted model replies before it gives its answer. An inner list is one reply with several calls.
SCRIPTS: dict[str, list[Any]] = {
    "one call": [GOOD_CALL],
    "two calls in one reply": [[GOOD_CALL, Call("metres", {"km": 7})]],
    "a call with no arguments": [Call("metres", {})],
    "a reply with both text and a call": [{"content": "Let me see.", "tool_calls": [GOOD_CALL]}],
    "a call with invalid JSON and a good call, in one reply": [[Call("metres", '{"km": 2,'), GOOD_CALL]],
    "a good call and a call with invalid JSON, in one reply": [[GOOD_CALL, Call("metres", "km=2")]],
    "calls with the arguments [2] and null, and then a good call": [
        [Call("metres", "[2]"), Call("metres", "null")],
        GOOD_CALL,
    ],
    "four calls, one after another": [GOOD_CALL] * 4,
}


async def check_loop(loop: Loop) -> None:
    for description, replies in SCRIPTS.items():
        tried = f"{description}, then an answer"
        answer, requests = await _play(loop, tried, replies + [ANSWER] * MOST_REQUESTS)
        needed = len(replies) + 1
        if requests < needed:
            mistake = (
                f"Your loop ended after request {requests}, but the answer comes after request {needed}. "
                "Continue while the model's reply has tool_calls, for up to five requests."
            )
            raise NotYet(mistake, tried, repr(ANSWER), repr(answer))
        if requests > needed:
            mistake = "Your loop continued after the model's answer. Return when a reply has no tool_calls."
            raise NotYet(mistake, tried, repr(ANSWER), repr(answer))
        expect(tried, answer, ANSWER, "Return the content of the model's last message.")

    tried = "a model that never stops asking for calls"
    answer, requests = await _play(loop, tried, itertools.repeat(GOOD_CALL))
    if requests != 5:
        raise NotYet(f"Your loop made {requests} requests. It must stop after five.", tried)
    expect(tried, answer, None, "Return None if the model has not answered after five requests.")

    tried = "a model that sends only invalid calls"
    answer, requests = await _play(loop, tried, itertools.repeat(Call("metres", "{")))
    if requests != 5:
        mistake = f"Your loop made {requests} requests. It must stop after five, even if no call was valid."
        raise NotYet(mistake, tried)


async def _play(loop: Loop, tried: str, replies: Iterable[Any]) -> tuple[Any, int]:
    """Run the learner's loop on a scripted model. Return the loop's answer and its number of requests."""
    from course_helpers.llm.models import scripted_model

    model = scripted_model(replies)
    server = MCPServer("check", log_level="WARNING")

    @server.tool()
    def metres(km: int = 1) -> int:
        return 1000 * km

    tools: Any = to_openai_tools(await server.list_tools())
    requests = 0
    calls: list[Any] = []
    mistakes: list[str] = []  # we keep them here, because the learner's loop may catch what `send` raises

    async def send(messages: list[Any]) -> Any:
        nonlocal requests
        requests += 1
        if requests > MOST_REQUESTS:
            mistakes.append(f"Your loop was still asking after {MOST_REQUESTS} requests. Stop after five.")
        mistake = _mistake_in_conversation(messages, calls)
        if mistake:
            mistakes.append(mistake)
        if mistakes:
            raise Stopped
        try:
            reply = await model.client.chat.completions.create(
                model=model.name, messages=messages, tools=tools
            )
        except CourseError as refusal:
            mistakes.append(str(refusal))
            raise Stopped from None
        message = reply.choices[0].message
        if message.tool_calls:
            calls.extend(message.tool_calls)
        return message

    answer = None
    async with Client(server) as client:
        with suppress(Stopped):
            answer = await result_of(tried, loop, QUESTION, client, send)
    if mistakes:
        raise NotYet(mistakes[0], tried)
    if requests == 0:
        raise NotYet("sturdy_answer never asked the check's model. Call await send(messages).", tried)
    return answer, requests


def _mistake_in_conversation(messages: Any, calls: list[Any]) -> str:
    """Say what is wrong with the messages that the loop sends after these calls. Return "" if nothing is."""
    if not isinstance(messages, list):
        return f"send needs the list of messages, but it received {kind_of(messages)}."
    sent = []
    for message in messages:
        if isinstance(message, BaseModel):
            message = message.model_dump()
        if not isinstance(message, dict):
            return f"One of the messages is not a dict. {difference(message, {})}"
        sent.append(message)

    from_user = [message for message in sent if message.get("role") == "user"]
    if not any(QUESTION in str(message.get("content")) for message in from_user):
        return 'The question is missing. The messages must start with the question, with the role "user".'
    tool_messages = [message for message in sent if message.get("role") == "tool"]
    if any("tool_call_id" not in message for message in tool_messages):
        return "A tool message has no tool_call_id. The model needs it to know which call is answered."

    ids_of_calls = _ids_of_calls_in(sent)
    for call in calls:
        if call.id not in ids_of_calls:
            return "The model's own message is missing. Append each reply, and keep all the earlier messages."
        if ids_of_calls.count(call.id) > 1:
            return "The model's message appears twice. Append it once, before the loop over its calls."
        answers = [message for message in tool_messages if message["tool_call_id"] == call.id]
        mistake = _mistake_in_answers(call.function.arguments, answers)
        if mistake:
            return mistake
    return ""


def _ids_of_calls_in(messages: list[dict[str, Any]]) -> list[Any]:
    ids = []
    for message in messages:
        if message.get("tool_calls"):
            ids += [dict(call).get("id") for call in message["tool_calls"]]
    return ids


def _mistake_in_answers(arguments: str, answers: list[dict[str, Any]]) -> str:
    """Say what is wrong with the tool messages for the call that had these arguments."""
    if len(answers) != 1:
        return (
            f"The call with the arguments {arguments!r} got {len(answers)} tool messages. "
            'Every call needs exactly one message with the role "tool", even if the call is invalid. '
            "The tool_call_id of that message must be the id of the call."
        )
    content = answers[0].get("content")
    if not content or not isinstance(content, str | list):
        return f"The content of a tool message must be text, but it is {content!r}."
    is_valid = arguments in RESULTS
    if is_valid and RESULTS[arguments] not in str(content):
        return (
            f"The arguments {arguments!r} are a JSON object, so run that call on client and send its result. "
            f"Your loop sent this to the model instead: {content}"
        )
    if not is_valid and content == DEFAULT_RESULT:
        return (
            f"The arguments {arguments!r} are not a JSON object, but your loop ran the tool. "
            "Send a tool message that explains the problem instead."
        )
    return ""


EXERCISES = [
    Exercise(
        name="03.count",
        title="count the messages",
        check=check_count,
        hints=(
            "First count the messages in the diagram above. Its question has two steps.",
            "Each extra step adds one tool call, one request to the model, and two messages.",
        ),
        solution=read_solution("03_count.py"),
    ),
    Exercise(
        name="03.triple",
        title="give the model a new tool",
        check=check_triple,
        hints=(
            "Copy the tool halve with its decorator. Change the copy's name, docstring and result.",
            "Put the new tool above the async with block. You do not need to change the function answer.",
        ),
        solution=read_solution("03_triple.py"),
    ),
    Exercise(
        name="03.convert",
        title="convert the tools of any server",
        check=check_convert,
        hints=(
            "Write a loop over the tools. Inside the loop, start from the code of as_function.",
            'tool.name.replace(".", "_") gives the new name.',
            "schema = dict(tool.input_schema) makes a copy of the schema, which you can safely change.",
        ),
        solution=read_solution("03_convert.py"),
        causes={
            r"KeyError: 'properties'": 'Some schemas have no key "properties". Add "properties": {} to those.'
        },
    ),
    Exercise(
        name="03.loop",
        title="a loop that survives a model's mistakes",
        check=check_loop,
        hints=(
            "Start from the loop in answer. Replace next_message(...) with send(messages). Keep run_call.",
            "Before run_call, give the arguments to json.loads inside try. Test that the result is a dict.",
            'For an invalid call, append {"role": "tool", "tool_call_id": call.id, "content": "..."}.',
        ),
        solution=read_solution("03_loop.py"),
        causes={
            r"JSONDecodeError": (
                "The arguments were not valid JSON. Catch the error from json.loads, and tell the model."
            ),
            r"valid dictionary|dict_type": (
                "These arguments are valid JSON, but they are not an object. Test that you have a dict."
            ),
            r"\nraise RuntimeError": "After five requests, return None. Do not raise an exception.",
        },
    ),
]
