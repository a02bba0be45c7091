"""The words on an arrow of the wire view. The other end may send any shape at all, so nothing is assumed."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from course_helpers.wire import WireMessage

Kind = Literal["request", "response", "notification", "error"]


@dataclass(frozen=True)
class Label:
    kind: Kind
    title: str
    detail: str
    is_plain_result: bool = False  # its title says little until the request's method is added


def label_of(message: WireMessage) -> Label:
    if not message.is_model:
        return _mcp_label(message.body)
    if message.sent:
        return _model_request(message.body)
    return _model_reply(message.body)


def _mcp_label(body: Any) -> Label:
    if not isinstance(body, dict):
        return Label("error", "not a message", str(body))
    if "method" in body:
        kind: Kind = "request" if "id" in body else "notification"
        return Label(kind, str(body["method"]), _params(body.get("params")))
    if body.get("error") is not None:
        return Label("error", f"error {_at(body, 'error', 'code')}", str(_at(body, "error", "message")))

    result = body.get("result")
    if _at(result, "resultType") == "input_required":
        return Label("response", "input_required", "the server has a question")
    if _at(result, "resultType") == "task":
        return Label("response", "task", _result(result))
    if _at(result, "isError"):
        return Label("error", "tool error", _result(result))
    return Label("response", "result", _result(result), is_plain_result=True)


def _params(params: Any) -> str:
    if _at(params, "name"):
        call = call_text(params["name"], _at(params, "arguments"))
        if _at(params, "inputResponses"):
            return f"{call} + the answer"
        return call
    if _at(params, "progress") is not None:
        return f"{params['progress']} of {_at(params, 'total') or '?'}"
    if _at(params, "requestId") is not None:
        return f"request #{params['requestId']}"
    keys = ("uri", "protocolVersion", "message", "reason", "taskId")
    return _first_given(_at(params, key) for key in keys)


def _result(result: Any) -> str:
    if _at(result, "taskId"):
        return f"{result['taskId']} is {_at(result, 'status')}"

    for listing in ("tools", "resources", "resourceTemplates", "prompts"):
        items = _list_at(result, listing)
        if items:
            return ", ".join(str(_at(item, "name")) for item in items)

    blocks = _list_at(result, "content", "contents")
    if blocks:
        return " | ".join(_block(block) for block in blocks)

    versions = ", ".join(str(version) for version in _list_at(result, "supportedVersions"))
    prompt = _at(result, "messages", 0, "content", "text")
    return _first_given([_at(result, "protocolVersion"), _at(result, "action"), versions, prompt])


def _block(block: Any) -> str:
    if _at(block, "text"):
        return str(block["text"])
    return f"[{_at(block, 'type') or 'data'}]"


def _model_request(body: Any) -> Label:
    """Chat Completions and Responses use different names for the same things, so look for both."""
    history = _list_at(body, "messages", "input")
    tools = _list_at(body, "tools")
    return Label("request", "ask", f"{_count(history, 'message')}, {_count(tools, 'tool')}")


def _model_reply(body: Any) -> Label:
    if not isinstance(body, dict) or body.get("error"):
        return Label("error", "error", str(_at(body, "error", "message") or body))

    chat_reply = _at(body, "choices", 0, "message")
    output = _list_at(body, "output")
    calls = [_at(call, "function") for call in _list_at(chat_reply, "tool_calls")]
    calls += [item for item in output if _at(item, "type") == "function_call"]
    if calls:
        texts = [call_text(_at(call, "name"), _at(call, "arguments")) for call in calls]
        return Label("response", "tool call", ", ".join(texts))
    answer = _first_given([_at(chat_reply, "content"), _at(output, -1, "content", 0, "text")])
    return Label("response", "answer", answer)


def call_text(name: Any, arguments: Any) -> str:
    """A tool call on one line. A model's arguments are already JSON text, and may be broken."""
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments or {}, ensure_ascii=False)
    return f"{name} {arguments}"


def _count(items: list[Any], noun: str) -> str:
    if len(items) == 1:
        return f"1 {noun}"
    return f"{len(items)} {noun}s"


def _first_given(values: Iterable[Any]) -> str:
    for value in values:
        if value:
            return str(value)
    return ""


def _at(value: Any, *path: str | int) -> Any:
    """What is at `path`, or None."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _list_at(value: Any, *keys: str) -> list[Any]:
    """The first list under one of `keys` that is not empty."""
    for key in keys:
        items = _at(value, key)
        if isinstance(items, list) and items:
            return items
    return []
