"""The Responses API, translated to and from the Chat Completions form that the loop keeps."""

from typing import Any

from course_helpers.core.llm.repairs import Message
from course_helpers.core.llm.results import text_of

Item = dict[str, Any]


class Replayable(dict[str, Any]):
    """An assistant message that remembers the output items behind it, and which model wrote them.

    A reasoning model needs its items back, in order. To everyone else this is a plain message.
    """

    def __init__(self, message: Message, output: list[Item], author: str) -> None:
        super().__init__(message)
        self.output, self.author = output, author


def to_flat_tools(functions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without `strict: false`, the API would make every optional argument required."""
    return [{"type": "function", **tool["function"], "strict": False} for tool in functions]


def to_input(messages: list[Message], author: str) -> list[Item]:
    return [item for message in messages for item in _items(message, author)]


def _items(message: Message, author: str) -> list[Item]:
    text = text_of(message.get("content"))
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": text}]
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls") or []
    ]
    if isinstance(message, Replayable) and message.author == author:
        repaired = iter(calls)
        return [item | next(repaired) if _is_call(item) else item for item in message.output]
    return [{"type": "message", "role": message["role"], "content": text}, *calls] if text else calls


def to_choice(response: dict[str, Any]) -> dict[str, Any]:
    """A response, as the Chat Completions choice that says the same."""
    output = response["output"]
    contents = [item.get("content") for item in output if item.get("type") == "message"]
    parts = [part for content in contents if isinstance(content, list) for part in content]
    message = {
        "content": "\n".join(text_of(content) for content in contents),
        "refusal": "".join(str(part.get("refusal") or "") for part in parts if isinstance(part, dict)),
        "tool_calls": [to_tool_call(item) for item in output if _is_call(item)],
    }
    if response.get("status") != "incomplete":
        return {"message": message, "finish_reason": "stop"}
    is_filtered = "content_filter" in str(response.get("incomplete_details"))
    return {"message": message, "finish_reason": "content_filter" if is_filtered else "length"}


def to_tool_call(item: Item) -> dict[str, Any]:
    function = {"name": item.get("name"), "arguments": item.get("arguments")}
    return {"id": item.get("call_id"), "type": "function", "function": function}


def _is_call(item: Item) -> bool:
    return item.get("type") == "function_call"
