"""Checks, hints and solutions for 04_raw_stdio_server."""

import asyncio
import copy
import io
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any
from unittest import mock

from course_helpers.exercises.grading import Exercise, NotYet, expect, kind_of
from course_helpers.exercises.probes import compare, require_predictions, result_of, started
from course_helpers.exercises.solutions import read_solution
from course_helpers.files.course import SERVERS
from course_helpers.files.scratch import scratch_folder

Json = dict[str, Any]
Respond = Callable[[Json], Any]

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602

# 04.replies

LINES = {
    '{"jsonrpc":"2.0","id":0,"method":"ping"}': "0 is a valid id, so this is a request. It gets one reply.",
    '{"jsonrpc":"2.0","method":"ping"}': "This message has no id, so it is a notification. It gets no reply.",
    '{"jsonrpc":"2.0","id":"a","method":"no/such/method"}': (
        "Every request gets one reply. This method does not exist, so the reply is an error."
    ),
    '{"jsonrpc":"2.0","method":"no/such/method"}': (
        "This message has no id, so it is a notification. It gets no reply, not even an error."
    ),
}


async def check_replies(predictions: dict[str, int]) -> None:
    require_predictions(predictions, LINES)
    server = shutil.copy(SERVERS / "hello_raw.py", scratch_folder())  # the copy writes its log there
    command = [sys.executable, str(server)]
    for line, reason in LINES.items():
        output = await asyncio.to_thread(subprocess.check_output, command, input=line.encode() + b"\n")
        compare(line, predictions[line], len(output.splitlines()), reason)


# Calling the learner's `respond` function


def _request(method: str, params: Json, request_id: object = 1) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


async def _reply_to(message: Json, respond: Respond, tried: str) -> Any:
    with redirect_stdout(io.StringIO()) as printed:
        reply = await result_of(tried, respond, copy.deepcopy(message))
    if printed.getvalue():
        mistake = "Your function printed to stdout, which is only for messages. Print with file=sys.stderr."
        raise NotYet(mistake, tried, "nothing on stdout", printed.getvalue())
    return reply


async def _result_for(request: Json, respond: Respond, tried: str) -> Json:
    """Check that the reply to `request` is a correct JSON-RPC response, and return its result."""
    reply = await _reply_to(request, respond, tried)
    if not isinstance(reply, dict):
        raise NotYet(f"The reply is {kind_of(reply)}, but it must be a dict.", tried, "a dict", repr(reply))
    if "jsonrpc" not in reply and "result" not in reply:
        mistake = "You returned only the result. Build a whole response with success(message, result)."
        raise NotYet(mistake, tried, "a response", repr(reply))
    rule = "The reply needs the same id as the request, with the same type."
    expect(tried, {"id": reply.get("id")}, {"id": request["id"]}, rule)

    error = reply.get("error")
    if isinstance(error, dict) and error.get("code") == METHOD_NOT_FOUND:
        raise NotYet("Your function does not handle this method.", tried, "a result", repr(error))
    if error:
        raise NotYet("The reply is an error, but this request is valid.", tried, "a result", repr(error))
    if "error" in reply:
        mistake = 'The reply has the key "error" with no value. Leave that key out (rule 3).'
        raise NotYet(mistake, tried, 'no key "error"', repr(reply))

    result = reply.get("result")
    expect(tried, reply, {"jsonrpc": "2.0", "id": request["id"], "result": result})
    if not isinstance(result, dict):
        mistake = f"The result is {kind_of(result)}, but it must be a dict."
        if request["method"] == "tools/call":
            mistake += ' That dict needs a list named "content" (rule 4).'
        raise NotYet(mistake, tried, "a dict", repr(result))
    return result


async def _expect_hello_still_works(respond: Respond) -> None:
    mistake = "The tool hello no longer works. Pass every message that you do not handle to with_tool."
    requests = {
        "Hello, Bo!": _request("tools/call", {"name": "hello", "arguments": {"name": "Bo"}}),
        "hello": _request("tools/list", {}),
    }
    for words, request in requests.items():
        tried = f"{request['method']} for the tool hello"
        result = await _result_for(request, respond, tried)
        if words not in str(result):
            raise NotYet(mistake, tried, words, repr(result))


# 04.repair


async def check_repair(respond: Respond) -> None:
    for request_id, text in [(7, "hi"), ("x", "café"), ("12", "Go on"), (0, "no")]:
        tried = f"shout(text={text!r}) with the id {request_id!r}"
        request = _request("tools/call", {"name": "shout", "arguments": {"text": text}}, request_id)
        result = await _result_for(request, respond, tried)
        if "content" not in result:
            expect(tried, result, {"content": []}, 'Put the output in a list named "content" (rule 4).')

        block = {"type": "text", "text": text.upper()}
        rule = "The content must be a list with one text block, whose text is in capital letters."
        expect(tried, {"content": result["content"]}, {"content": [block]}, rule)

        allowed = ("content", "structuredContent", "_meta")
        other_fields = {key: value for key, value in result.items() if key not in allowed}
        expect(tried, other_fields, {"isError": False}, "Always include isError (rule 4). Here it is False.")
    await _expect_hello_still_works(respond)


# 04.prompts


async def check_prompts(script: Path) -> None:
    # We first call the learner's function directly, so that the verdict can show the line of a crash.
    respond = _respond_function_in(script)
    await _expect_handshake(respond)
    await _expect_greeting(respond)
    await _expect_other_name_refused(respond)
    await _expect_hello_still_works(respond)
    async with started(script, mode="legacy", timeout=10) as client:
        await client.list_prompts()
        await client.get_prompt("greeting")


def _respond_function_in(script: Path) -> Respond:
    """Run a file from `as_script` with an empty stdin. The file has the name of its `respond` function."""
    defined: Json = {"__name__": "__main__"}
    with mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO())):
        exec(compile(script.read_bytes(), script, "exec"), defined)
    respond: Respond = defined[script.stem]
    return respond


async def _expect_handshake(respond: Respond) -> None:
    client_info = {"name": "check", "version": "1"}
    params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client_info}
    result = await _result_for(_request("initialize", params), respond, "initialize")
    for key in ("protocolVersion", "serverInfo"):
        if key not in result:
            raise NotYet(f"The result of initialize has no {key}. Start from the reply that with_tool gives.")

    capabilities = result.get("capabilities")
    if not (_declares(capabilities, "tools") and _declares(capabilities, "prompts")):
        rule = "A host asks only for the features that the server declares. Declare both tools and prompts."
        expected: Json = {"capabilities": {"tools": {}, "prompts": {}}}
        expect("initialize", {"capabilities": capabilities}, expected, rule)

    method = "notifications/initialized"
    reply = await _reply_to({"jsonrpc": "2.0", "method": method}, respond, method)
    expect(method, reply, None, "A notification gets no reply, so return None.")


def _declares(capabilities: Any, feature: str) -> bool:
    return isinstance(capabilities, dict) and isinstance(capabilities.get(feature), dict)


async def _expect_greeting(respond: Respond) -> None:
    rule = "Compare your result with the result in the task."
    result = await _result_for(_request("prompts/list", {}), respond, "prompts/list")
    expect("prompts/list", _required_parts(result), {"prompts": [{"name": "greeting"}]}, rule)

    result = await _result_for(_request("prompts/get", {"name": "greeting"}), respond, "prompts/get")
    message = {"role": "user", "content": {"type": "text", "text": "..."}}
    expect("prompts/get", _required_parts(result), {"messages": [message]}, rule)


def _required_parts(value: Any) -> Any:
    """Remove what the learner is free to choose: the words of a text, and optional fields."""
    if isinstance(value, list):
        return [_required_parts(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if key in ("description", "title") or (key == "arguments" and item == []):
            continue
        if key == "text" and isinstance(item, str):
            kept[key] = "..."
        else:
            kept[key] = _required_parts(item)
    return kept


async def _expect_other_name_refused(respond: Respond) -> None:
    for name in ("farewell", "greet"):
        tried = f"prompts/get for the name {name}"
        reply = await _reply_to(_request("prompts/get", {"name": name}), respond, tried)
        if not isinstance(reply, dict) or not isinstance(reply.get("error"), dict):
            mistake = "Refuse a prompt that your server does not have. Build the reply with failure(...)."
            raise NotYet(mistake, tried, f"error {INVALID_PARAMS}", repr(reply))
        rule = "The method exists, but its params are invalid. So use the code INVALID_PARAMS."
        expect(tried, {"code": reply["error"].get("code")}, {"code": INVALID_PARAMS}, rule)


EXERCISES = [
    Exercise(
        name="04.replies",
        title="which messages get a reply?",
        check=check_replies,
        hints=(
            "The method does not decide whether a message gets a reply.",
            "A message with an id is a request. A message without an id is a notification.",
        ),
        solution=read_solution("04_replies.py"),
    ),
    Exercise(
        name="04.repair",
        title="repair a reply",
        check=check_repair,
        hints=(
            'Look at three keys of the reply: "id", "result" and "error".',
            "success(message, result) builds a reply that has the right id and no error key.",
            "tool_result(text, is_error=False) builds a result that follows rule 4.",
        ),
        solution=read_solution("04_repair.py"),
        causes={r"invalid literal for int": "An id can be a number or a string. Send it back unchanged."},
    ),
    Exercise(
        name="04.prompts",
        title="add two methods",
        check=check_prompts,
        hints=(
            "Look at how with_tool answers its two methods. Use success() and failure() in the same way.",
            'For initialize, get the reply from with_tool. Then replace reply["result"]["capabilities"].',
        ),
        solution=read_solution("04_prompts.py"),
        causes={
            r"'NoneType' object": "A value here is None. with_tool returns None for a notification.",
            r"KeyError.+'id'": "A notification has no id. Return None when the message has no id.",
            r"KeyError.+'params'": 'Some messages have no params. Use message.get("params", {}).',
        },
    ),
]
