"""Checks, hints and solutions for 04_raw_stdio_server."""

import asyncio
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

LINES = {
    '{"jsonrpc":"2.0","id":0,"method":"ping"}': "0 is an id like any other, so this is a request.",
    '{"jsonrpc":"2.0","method":"ping"}': "With no id it is a notification, whatever the method.",
    '{"jsonrpc":"2.0","id":"a","method":"no/such/method"}': "Every request gets a reply, if only an error.",
    '{"jsonrpc":"2.0","method":"no/such/method"}': "A notification gets no reply, not even an error.",
}


async def check_replies(predictions: dict[str, int]) -> None:
    require_predictions(predictions, LINES)
    command = [sys.executable, str(shutil.copy(SERVERS / "hello_raw.py", scratch_folder()))]
    for line, reason in LINES.items():
        output = await asyncio.to_thread(subprocess.check_output, command, input=line.encode() + b"\n")
        compare(line, predictions[line], len(output.splitlines()), reason)


def _request(id: object, method: str, **params: Any) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


async def _reply(respond: Callable[[dict[str, Any]], Any], tried: str, message: dict[str, Any]) -> Any:
    with redirect_stdout(io.StringIO()) as printed:
        reply = await result_of(tried, respond, dict(message))
    if printed.getvalue():
        mistake = "It printed to stdout, which carries only messages. Print with file=sys.stderr."
        raise NotYet(mistake, tried, "nothing on stdout", printed.getvalue())
    return reply


def _result_in(reply: Any, id: object, tried: str) -> dict[str, Any]:
    """The result of a reply whose envelope is sound."""
    if not isinstance(reply, dict):
        raise NotYet(f"The reply is {kind_of(reply)}. Return it as a dict.", tried, "a reply", repr(reply))
    if "jsonrpc" not in reply and "result" not in reply:
        raise NotYet("This is a bare result. Wrap it with success().", tried, "a reply", repr(reply))
    expect(
        tried, {"id": reply.get("id")}, {"id": id}, "The id must come back as it came, with the same type."
    )
    if reply.get("error"):
        cause = " No branch of your function handles this method." if "-32601" in str(reply["error"]) else ""
        raise NotYet(f"The reply is an error.{cause}", tried, "a result", repr(reply["error"]))
    if "error" in reply:
        raise NotYet(
            "The reply has an empty error. Leave absent fields out (rule 3).", tried, "no error", repr(reply)
        )
    expect(tried, reply, {"jsonrpc": "2.0", "id": id, "result": reply.get("result")})
    if not isinstance(result := reply["result"], dict):
        raise NotYet(
            f"The result is {kind_of(result)}. It must be an object, "
            "and a tool's holds a content array (rule 4).",
            tried,
            "a dict",
            repr(result),
        )
    return result


async def check_repair(respond: Callable[[dict[str, Any]], Any]) -> None:
    async def send(tried: str, message: dict[str, Any]) -> dict[str, Any]:
        return _result_in(await _reply(respond, tried, message), message["id"], tried)

    for id, text in [(7, "hi"), ("x", "café"), ("12", "Go"), (0, "no")]:
        tried = f"shout(text={text!r}) with id {id!r}"
        result = await send(tried, _request(id, "tools/call", name="shout", arguments={"text": text}))
        if "content" not in result:
            expect(tried, result, {"content": []}, "Wrap the output in a content array (rule 4).")
        content = {"content": [{"type": "text", "text": text.upper()}]}
        expect(
            tried,
            {"content": result["content"]},
            content,
            "The content array holds one text block, in capitals.",
        )
        flags = {
            key: value
            for key, value in result.items()
            if key not in ("content", "structuredContent", "_meta")
        }
        expect(tried, flags, {"isError": False}, "Always include isError (rule 4), which is false here.")
    others = {
        "Hello, Bo!": _request(8, "tools/call", name="hello", arguments={"name": "Bo"}),
        "hello": _request(9, "tools/list"),
    }
    for words, message in others.items():
        tried = f"{message['method']} for hello, which with_tool should still answer"
        if words not in str(result := await send(tried, message)):
            raise NotYet(
                "hello no longer works. Pass other messages on to with_tool.", tried, words, repr(result)
            )


async def check_prompts(script: Path) -> None:
    # Its function is called here first, since the loop in the file would hide the line of a crash.
    defined: dict[str, Any] = {"__name__": "__main__"}
    with mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO())):
        exec(compile(script.read_bytes(), script, "exec"), defined)
    respond = defined[script.stem]

    async def send(method: str, **params: Any) -> dict[str, Any]:
        return _result_in(await _reply(respond, method, _request(1, method, **params)), 1, method)

    about = {"name": "check", "version": "1"}
    opening = await send("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
    if missing := [key for key in ("protocolVersion", "serverInfo") if key not in opening]:
        raise NotYet(f"The result of initialize has lost its {missing[0]}. Start from with_tool's reply.")
    declared = opening.get("capabilities")
    if not (
        isinstance(declared, dict) and all(isinstance(declared.get(it), dict) for it in ("tools", "prompts"))
    ):
        rule = "A host asks only for what is declared. Declare prompts beside tools."
        expect("initialize", {"capabilities": declared}, {"capabilities": {"tools": {}, "prompts": {}}}, rule)
    tried = "notifications/initialized"
    expect(
        tried,
        await _reply(respond, tried, {"jsonrpc": "2.0", "method": tried}),
        None,
        "A notification gets no reply.",
    )
    rule = "Compare it with the task."
    expect("prompts/list", _shape(await send("prompts/list")), {"prompts": [{"name": "greeting"}]}, rule)
    message = {"role": "user", "content": {"type": "text", "text": "..."}}
    expect("prompts/get", _shape(await send("prompts/get", name="greeting")), {"messages": [message]}, rule)
    tried = "prompts/get for another name"
    refused = await _reply(respond, tried, _request(2, "prompts/get", name="farewell"))
    if not (isinstance(refused, dict) and isinstance(refused.get("error"), dict)):
        raise NotYet(
            "Refuse a prompt that you do not have: return a failure().", tried, "error -32602", repr(refused)
        )
    rule = "The method exists, so it is the params that are invalid."
    expect(tried, {"code": refused["error"].get("code")}, {"code": -32602}, rule)
    if "Hello, Bo!" not in str(await send("tools/call", name="hello", arguments={"name": "Bo"})):
        raise NotYet("hello no longer works. Pass other messages on to with_tool.")
    async with started(script, mode="legacy", timeout=10) as client:
        await client.list_prompts()
        await client.get_prompt("greeting")


def _shape(value: Any, key: str = "") -> Any:
    """`value` without what the learner is free to choose: the wording, and optional fields."""
    if isinstance(value, dict):
        return {
            k: _shape(v, k)
            for k, v in value.items()
            if k not in ("description", "title") and (k, v) != ("arguments", [])
        }
    if isinstance(value, list):
        return [_shape(item) for item in value]
    return "..." if key == "text" and isinstance(value, str) else value


EXERCISES = [
    Exercise(
        name="04.replies",
        title="who gets a reply?",
        check=check_replies,
        hints=("The method makes no difference.", "All that matters is whether there is an id."),
        solution=read_solution("04_replies.py"),
    ),
    Exercise(
        name="04.repair",
        title="repair a reply",
        check=check_repair,
        hints=(
            "Look at the id, the result and the error.",
            "success() mends two of them. hello() shows a result's shape.",
        ),
        solution=read_solution("04_repair.py"),
        causes={r"invalid literal for int": "An id may be a number or a string. Send it back as it came."},
    ),
    Exercise(
        name="04.prompts",
        title="add two methods",
        check=check_prompts,
        hints=(
            "with_tool adds two methods in the same way. Use success() and failure().",
            'For initialize, get the reply from with_tool, then replace reply["result"]["capabilities"].',
        ),
        solution=read_solution("04_prompts.py"),
        causes={
            r"'NoneType' object": "with_tool returns None for a notification. Test for that first.",
            r"KeyError.+'id'": "A notification has no id, and gets no reply.",
            r"KeyError.+'params'": "Not every message has params.",
        },
    ),
]
