"""The stub's Responses API. It translates each request to Chat Completions, and translates the reply back."""

from collections.abc import Iterator
from typing import Any

from course_helpers.formats.messages import ChatMessage, ResponseItem, calls_in, content_text
from course_helpers.stub.chat import complete, in_pieces
from course_helpers.stub.refusals import are_objects, require
from course_helpers.stub.script import ChatRequest, Replier

StreamEvent = dict[str, Any]

# Why a reply is unfinished: the name in Chat Completions, and the name in the Responses API.
INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def respond(body: dict[str, Any], replier: Replier) -> dict[str, Any]:
    """The whole response to a request."""
    request = _as_chat_request(body)
    completion = complete(request, replier)
    choice = completion["choices"][0]
    turn = len(request["messages"])
    response = {
        "id": f"resp_stub_{turn}",
        "object": "response",
        "created_at": 0,
        "model": body["model"],
        "status": "completed",
        "output": _output(choice["message"], turn),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": body.get("tools") or [],
        "usage": _usage(completion["usage"]),
    }
    if choice["finish_reason"] in INCOMPLETE:
        response["status"] = "incomplete"
        response["incomplete_details"] = {"reason": INCOMPLETE[choice["finish_reason"]]}
    return response


# The request


def _as_chat_request(body: dict[str, Any]) -> ChatRequest:
    require(
        not body.get("previous_response_id"), "The stub stores nothing. Send the earlier items as 'input'."
    )
    items: Any = body.get("input")
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    require(are_objects(items), "'input' must be a string or a list of one or more items.")

    messages: list[ChatMessage] = []
    if body.get("instructions"):
        messages.append({"role": "system", "content": body["instructions"]})
    for item in items:
        _add_item(item, messages)

    request: ChatRequest = {"model": body.get("model"), "messages": messages}
    if body.get("tools"):
        request["tools"] = [_as_chat_tool(tool) for tool in body["tools"]]
    return request


def _as_chat_tool(tool: Any) -> dict[str, Any]:
    is_flat = isinstance(tool, dict) and "name" in tool
    require(is_flat, 'In the Responses API a tool is flat: {"type": "function", "name": ..., ...}.')
    function = {key: value for key, value in tool.items() if key != "type"}
    return {"type": tool.get("type"), "function": function}


def _add_item(item: ResponseItem, messages: list[ChatMessage]) -> None:
    kind = item.get("type", "message")
    if kind == "function_call":
        if not messages or messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": None})
        function = {"name": item.get("name"), "arguments": item.get("arguments")}
        call = {"id": item.get("call_id"), "type": "function", "function": function}
        messages[-1].setdefault("tool_calls", []).append(call)
    elif kind == "function_call_output":
        require(isinstance(item.get("output"), str | list), "A function_call_output needs 'output' as text.")
        text = content_text(item["output"])
        messages.append({"role": "tool", "tool_call_id": item.get("call_id"), "content": text})
    elif kind != "reasoning":
        require(kind == "message", f"The stub does not know input items of the type {kind!r}.")
        require(
            item.get("role") != "tool" and "tool_calls" not in item,
            "That is a Chat Completions message. Send function_call and function_call_output items.",
        )
        messages.append({"role": item.get("role"), "content": content_text(item.get("content"))})


# The response


def _output(message: ChatMessage, turn: int) -> list[ResponseItem]:
    parts = []
    if message["content"]:
        parts.append({"type": "output_text", "text": message["content"], "annotations": []})
    if message.get("refusal"):
        parts.append({"type": "refusal", "refusal": message["refusal"]})

    items: list[ResponseItem] = []
    if parts:
        items.append({"type": "message", "id": f"msg_{turn}", "role": "assistant", "content": parts})
    for number, call in enumerate(calls_in(message), start=1):
        ids = {"id": f"fc_{turn}_{number}", "call_id": call.get("id")}
        items.append({"type": "function_call", **ids, **call.get("function", {})})
    return [{**item, "status": "completed"} for item in items]


def _usage(counted: dict[str, int]) -> dict[str, Any]:
    return {
        "input_tokens": counted["prompt_tokens"],
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": counted["completion_tokens"],
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": counted["total_tokens"],
    }


# The same response as a stream


def as_events(response: dict[str, Any]) -> Iterator[StreamEvent]:
    """The events that stream `response`, in the order that OpenAI sends them."""
    for number, event in enumerate(_events(response)):
        yield {**event, "sequence_number": number}


def _events(response: dict[str, Any]) -> Iterator[StreamEvent]:
    begun: dict[str, Any] = dict(
        response, status="in_progress", output=[], usage=None, incomplete_details=None
    )
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(response["output"]):
        if item["type"] == "message":
            empty_item = {**item, "status": "in_progress", "content": []}
            item_events = _message_events(item)
        else:
            empty_item = {**item, "status": "in_progress", "arguments": ""}
            item_events = _call_events(item)
        yield {"type": "response.output_item.added", "output_index": index, "item": empty_item}
        for event in item_events:
            yield {**event, "output_index": index, "item_id": item["id"]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{response['status']}", "response": response}


def _message_events(item: ResponseItem) -> Iterator[StreamEvent]:
    for index, part in enumerate(item["content"]):
        kind = part["type"]
        field = "refusal" if kind == "refusal" else "text"
        yield {"type": "response.content_part.added", "content_index": index, "part": {**part, field: ""}}
        for piece in in_pieces(part[field]):
            yield {"type": f"response.{kind}.delta", "content_index": index, "delta": piece, "logprobs": []}
        yield {"type": f"response.{kind}.done", "content_index": index, field: part[field], "logprobs": []}
        yield {"type": "response.content_part.done", "content_index": index, "part": part}


def _call_events(item: ResponseItem) -> Iterator[StreamEvent]:
    arguments = item.get("arguments")
    if isinstance(arguments, str):  # a script may send a broken call on purpose
        for piece in in_pieces(arguments):
            yield {"type": "response.function_call_arguments.delta", "delta": piece}
    yield {"type": "response.function_call_arguments.done", "name": item.get("name"), "arguments": arguments}
