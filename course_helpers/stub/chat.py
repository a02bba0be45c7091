"""The stub's Chat Completions API: a whole reply, and the same reply as a stream of chunks."""

import json
import re
from collections.abc import Iterator
from typing import Any

from course_helpers.formats.messages import ChatMessage, calls_in
from course_helpers.stub.refusals import check_request
from course_helpers.stub.script import ChatRequest, Replier, as_choice

CHARACTERS_PER_TOKEN = 4  # the stub has no tokens, so it uses the usual estimate for English


def complete(request: ChatRequest, replier: Replier) -> dict[str, Any]:
    """The whole reply to a request."""
    check_request(request)
    move = replier({**request, "tools": request.get("tools") or []})
    choice = as_choice(move, request)
    read = _count_tokens([request["messages"], request.get("tools")])
    written = _count_tokens(choice["message"])
    return {
        "id": f"chatcmpl-stub-{len(request['messages'])}",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [choice],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


def _count_tokens(value: Any) -> int:
    return len(json.dumps(value)) // CHARACTERS_PER_TOKEN


def in_pieces(text: str) -> list[str]:
    """`text` word by word, as a stream sends it. Joined together, the pieces give `text` again."""
    return re.findall(r"\s*\S+|\s+", text)


def as_chunks(completion: dict[str, Any], request: ChatRequest) -> Iterator[dict[str, Any]]:
    """The chunks that stream `completion`."""
    choice = completion["choices"][0]
    envelope = {
        "id": completion["id"],
        "object": "chat.completion.chunk",
        "created": completion["created"],
        "model": completion["model"],
    }
    for delta in _deltas(choice["message"]):
        yield {**envelope, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**envelope, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}

    options = request.get("stream_options") or {}
    if options.get("include_usage"):  # as at OpenAI, this last chunk has no choices
        yield {**envelope, "choices": [], "usage": completion["usage"]}


def _deltas(message: ChatMessage) -> Iterator[dict[str, Any]]:
    """A delta is the part of the message that one chunk adds."""
    opening = {name: value for name, value in message.items() if name != "tool_calls"}
    if isinstance(message["content"], str):
        yield {**opening, "content": ""}
        for piece in in_pieces(message["content"]):
            yield {"content": piece}
    else:
        yield opening
    for index, call in enumerate(calls_in(message)):
        for part in _call_parts(call):
            yield {"tool_calls": [{"index": index, **part}]}


def _call_parts(call: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The id and the name come first and only once. The arguments follow in pieces."""
    function = call.get("function") or {}
    arguments = function.get("arguments")
    if not isinstance(arguments, str):  # a script may send a broken call on purpose
        yield call
        return
    yield {**call, "function": {**function, "arguments": ""}}
    for piece in in_pieces(arguments):
        yield {"function": {"arguments": piece}}
