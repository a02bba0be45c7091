"""A record, of limited size, of the messages that pass between the client and its servers and model."""

import logging
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from anyio.abc import ObjectReceiveStream, ObjectSendStream

from course_helpers.secrets import Hider
from course_helpers.text import shorten

MAX_MESSAGES = 500
MAX_CHARACTERS = 50_000  # in one message
MAX_DEPTH = 40
LONGEST_SECRET = 10_000  # characters


@dataclass(frozen=True)
class WireMessage:
    """One message as we recorded it: its JSON, who was at the other end, and which way it went."""

    peer: str  # the other end: a server's name, or the model's
    sent: bool  # True if the client sent it, False if the client received it
    body: Any  # the JSON, as Python values
    is_model: bool = False
    shortened: bool = False


class Wire:
    """The newest messages, with the oldest of them first."""

    def __init__(self, with_model: bool) -> None:
        self.with_model = with_model
        self.messages: deque[WireMessage] = deque(maxlen=MAX_MESSAGES)
        self.total = 0

    def add(self, message: WireMessage) -> None:
        if self.with_model or not message.is_model:
            self.messages.append(message)
            self.total += 1

    def __repr__(self) -> str:
        return f"<Wire of {self.total} messages: pass it to show()>"


_recording: list[Wire] = []


@contextmanager
def record(*, with_model: bool = True) -> Iterator[Wire]:
    """Collect every message that passes, on any connection, while the `with` block runs."""
    wire = Wire(with_model)
    _recording.append(wire)
    try:
        yield wire
    finally:
        _recording.remove(wire)


def note(peer: str, sent: bool, body: Any, *, is_model: bool = False, hider: Hider | None = None) -> None:
    """A transport calls this for each message."""
    if not _recording:
        return
    copier = _Copier(hider or Hider())
    copy = copier.copy(body)
    message = WireMessage(peer, sent, copy, is_model, shortened=copier.has_shortened)
    for wire in _recording:
        wire.add(message)


class _Copier:
    """Copies JSON until its room is used up, so that the record does not keep a 20 MB result in memory."""

    def __init__(self, hider: Hider) -> None:
        self.hider = hider
        self.room = MAX_CHARACTERS
        self.has_shortened = False

    def copy(self, value: Any, depth: int = 0) -> Any:
        self.room -= 4  # even an empty value takes some room
        if isinstance(value, str):
            return self._copy_text(value)
        if isinstance(value, dict):
            return self._copy_object(value, depth)
        if isinstance(value, list):
            return self._copy_list(value, depth)
        return value

    def _copy_text(self, text: str) -> str:
        limit = max(self.room // 2, 200)
        # We hide before we cut, or half of a secret could stay. There is no need to search all of 20 MB.
        searched = limit + LONGEST_SECRET
        text = self.hider.in_result(text[:searched]) + text[searched:]
        if len(text) > limit:
            self.has_shortened = True
        self.room -= min(len(text), limit)
        return shorten(text, limit)

    def _copy_object(self, fields: dict[Any, Any], depth: int) -> dict[Any, Any]:
        copied: dict[Any, Any] = {}
        for name, value in fields.items():
            if self._is_full(depth):
                copied["…"] = self._note_on(len(fields) - len(copied))
                break
            name = self.copy(name)
            copied[name] = self.copy(value, depth + 1)
        return copied

    def _copy_list(self, items: list[Any], depth: int) -> list[Any]:
        copied: list[Any] = []
        for item in items:
            if self._is_full(depth):
                copied.append(self._note_on(len(items) - len(copied)))
                break
            copied.append(self.copy(item, depth + 1))
        return copied

    def _is_full(self, depth: int) -> bool:
        if depth == 0:  # the top level is always kept, because its `id` pairs a response with its request
            return False
        return depth > MAX_DEPTH or self.room <= 0

    def _note_on(self, missing: int) -> str:
        self.has_shortened = True
        return f"[shortened: {missing:,} more items]"


# The SDK logs a traceback for each line on a server's stdout that is not a message. A tap records such a
# line itself, so we turn that logging off for tapped transports.
_is_tapped = ContextVar("is_tapped", default=False)
logging.getLogger("mcp.client.stdio").addFilter(lambda record: not _is_tapped.get())


@asynccontextmanager
async def tapped(
    transport: Any, peer: str, hider: Hider, on_stray_line: Callable[[str], None] | None = None
) -> AsyncIterator[Any]:
    """A transport is a pair of streams, one to read and one to write. Tapped, they record each message."""
    before = _is_tapped.set(True)
    try:
        async with transport as (read, write):
            yield _Tap(read, peer, hider, on_stray_line), _Tap(write, peer, hider, on_stray_line)
    finally:
        _is_tapped.reset(before)


@dataclass(frozen=True)
class _Tap(ObjectReceiveStream[Any], ObjectSendStream[Any]):
    stream: Any
    peer: str
    hider: Hider
    on_stray_line: Callable[[str], None] | None

    async def send(self, item: Any) -> None:
        self._note(item, sent=True)
        await self.stream.send(item)

    async def receive(self) -> Any:
        item = await self.stream.receive()
        self._note(item, sent=False)
        return item

    async def aclose(self) -> None:
        await self.stream.aclose()

    def _note(self, item: Any, sent: bool) -> None:
        if isinstance(item, Exception):
            line = _line_behind(item)
            note(self.peer, sent, line, hider=self.hider)
            if self.on_stray_line is not None:
                self.on_stray_line(line)
        elif _recording:  # otherwise a large result would be copied for nobody
            body = item.message.model_dump(by_alias=True, exclude_unset=True)
            note(self.peer, sent, body, hider=self.hider)


def _line_behind(error: Exception) -> str:
    """A line that is not a message arrives as the error from parsing it. Pydantic's error holds the line."""
    if hasattr(error, "errors"):
        return str(error.errors()[0]["input"])
    return str(error)
