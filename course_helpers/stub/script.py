"""Replies written out in advance, for lessons and tests about models that misbehave."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from course_helpers.formats.messages import calls_in
from course_helpers.stub.refusals import Refusal


@dataclass(frozen=True)
class Call:
    """A tool call. Arguments given as a string are sent as they are, even if they are not valid JSON."""

    name: str
    arguments: dict[str, Any] | str = field(default_factory=dict)


ChatRequest = dict[str, Any]  # a request in the form of Chat Completions, whichever API it came through
# An answer, one call, several calls, or the fields of the assistant message plus an optional finish_reason.
Move = str | Call | Sequence[Call | dict[str, Any]] | dict[str, Any]
Replier = Callable[[ChatRequest], Move]


def in_turn(replies: Iterable[Move | Replier]) -> Replier:
    """A replier that gives the next of `replies` for each request."""
    remaining = iter(replies)
    played = 0

    def next_move(request: ChatRequest) -> Move:
        nonlocal played
        played += 1
        reply = next(remaining, None)
        if reply is None:
            raise Refusal(
                f"The script has run out: this is request {played}, and there is no reply left.\n"
                "Make a new scripted_model() for each run, and check that your loop stops at an answer."
            )
        if not callable(reply):
            return reply
        try:
            return reply(request)
        except Exception as error:
            raise Refusal(f"Reply {played} of its script raised {type(error).__name__}: {error}") from error

    return next_move


def as_choice(move: Move, request: ChatRequest) -> dict[str, Any]:
    """The Chat Completions choice for `move`. Ids count the calls so far, so every run gives the same ids."""
    message = {"role": "assistant", "content": None, **_as_fields(move)}
    calls = calls_in(message)
    if calls:
        earlier = sum(len(calls_in(said)) for said in request["messages"])
        numbered = enumerate(calls, start=earlier + 1)
        message["tool_calls"] = [_as_tool_call(call, number) for number, call in numbered]
    finish_reason = message.pop("finish_reason", "tool_calls" if calls else "stop")
    return {"index": 0, "message": message, "finish_reason": finish_reason}


def _as_fields(move: Move) -> dict[str, Any]:
    if isinstance(move, str):
        return {"content": move}
    if isinstance(move, dict):
        return move
    if isinstance(move, Call):
        return {"tool_calls": [move]}
    if isinstance(move, Sequence):
        return {"tool_calls": move}
    raise Refusal(f"A reply must be a string, a Call, a list of Calls or a dict, not {move!r}.")


def _as_tool_call(call: Any, number: int) -> Any:
    if not isinstance(call, Call):
        return call
    arguments = call.arguments
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    function = {"name": call.name, "arguments": arguments}
    return {"id": f"call_{number}", "type": "function", "function": function}
