"""Putting a streamed reply together again, so that `record()` can show it as one message."""

from collections.abc import AsyncIterator, Callable
from typing import Any

import httpx2

from course_helpers.text import parse_body

JOINED_FIELDS = ("content", "refusal", "reasoning_content", "arguments")  # these arrive in pieces


class CopiedStream(httpx2.AsyncByteStream):
    """Passes the body of `response` on as it arrives. At the end, it gives the whole text to `on_end`."""

    def __init__(self, response: httpx2.Response, on_end: Callable[[str], None]) -> None:
        self.source: Any = response.stream
        self.headers = response.headers
        self.on_end = on_end
        self.parts: list[bytes] = []

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for part in self.source:
            self.parts.append(part)
            yield part

    async def aclose(self) -> None:
        await self.source.aclose()
        copy = httpx2.Response(200, headers=self.headers, content=b"".join(self.parts))  # this unzips it
        self.on_end(copy.text)


def whole_reply(stream_text: str) -> dict[str, Any] | None:
    """The reply in the server-sent events of either API, or None if they hold no reply."""
    events = []
    for line in stream_text.split("\n"):
        event = parse_body(line.removeprefix("data:"))
        if line.startswith("data:") and isinstance(event, dict):
            events.append(event)

    for event in reversed(events):  # in the Responses API, the last event holds everything
        if isinstance(event.get("response"), dict):
            return dict(event["response"])
    try:
        return _whole_completion(events)
    except (AttributeError, TypeError):  # a strange chunk must not make the record break the caller's code
        return None


def _whole_completion(chunks: list[dict[str, Any]]) -> dict[str, Any] | None:
    message: dict[str, Any] = {}
    calls: dict[int, dict[str, Any]] = {}  # by their index
    finish_reason = None
    for chunk in chunks:
        for choice in chunk.get("choices") or []:
            delta = dict(choice.get("delta") or {})
            for part in delta.pop("tool_calls", None) or []:
                index = part.pop("index", len(calls))
                _add_delta(calls.setdefault(index, {}), part)
            _add_delta(message, delta)
            finish_reason = choice.get("finish_reason") or finish_reason
    if calls:
        message["tool_calls"] = list(calls.values())
    if not message:
        return None
    whole_choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return {**chunks[-1], "object": "chat.completion", "choices": [whole_choice]}


def _add_delta(whole: dict[str, Any], delta: dict[str, Any]) -> None:
    for name, value in delta.items():
        if whole.get(name) is None:
            whole[name] = value
        elif isinstance(value, dict):
            _add_delta(whole[name], value)
        elif name in JOINED_FIELDS and value:
            whole[name] += value
