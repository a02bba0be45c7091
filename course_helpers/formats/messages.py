"""The parts of a conversation with a model, as plain JSON."""

from typing import Any

ChatMessage = dict[str, Any]  # one part of a conversation in Chat Completions
ResponseItem = dict[str, Any]  # one part of a conversation in the Responses API

MAX_CALL_ID = 40  # characters: OpenAI refuses a longer id


def content_text(content: Any) -> str:
    """The text in a message's `content`, which is a string, a list of parts, or None."""
    if content is None:
        return ""
    if not isinstance(content, list):
        return str(content)
    parts = [part for part in content if isinstance(part, dict)]
    return "".join(str(part.get("text") or "") for part in parts)


def calls_in(message: ChatMessage) -> list[dict[str, Any]]:
    """The tool calls of a message. A message with no calls may hold None, or leave the field out."""
    return message.get("tool_calls") or []
