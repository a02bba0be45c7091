"""A bounded record of the messages that pass between the client and its servers and model."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from course_helpers.core.text import shorten

MAX_MESSAGES = 500
MAX_CHARACTERS = 50_000  # per message
MAX_DEPTH = 40


@dataclass(frozen=True)
class Message:
    peer: str  # the other end: a server's name, or the model's
    sent: bool  # True if the client sent it, False if the client received it
    body: Any  # the JSON, as Python values
    is_model: bool = False
    shortened: bool = False


class Wire:
    """The newest messages, oldest first."""

    def __init__(self, with_model: bool) -> None:
        self.with_model = with_model
        self.messages: deque[Message] = deque(maxlen=MAX_MESSAGES)
        self.total = 0

    def add(self, message: Message) -> None:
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


def is_recording() -> bool:
    return bool(_recording)


def note(peer: str, sent: bool, body: Any, *, is_model: bool = False) -> None:
    """Transports call this for each message."""
    if _recording:
        clipper = _Clipper()
        message = Message(peer, sent, clipper.clip(body), is_model, clipper.cut)
        for wire in _recording:
            wire.add(message)


class _Clipper:
    """Copies JSON until its room is used up, so that a 20 MB result is not kept alive by the record."""

    def __init__(self) -> None:
        self.room = MAX_CHARACTERS
        self.cut = False

    def clip(self, value: Any, depth: int = 0) -> Any:
        self.room -= 4
        if isinstance(value, str):
            limit = max(self.room // 2, 200)
            self.cut |= len(value) > limit
            self.room -= min(len(value), limit)
            return shorten(value, limit)
        if not isinstance(value, dict | list):
            return value
        kept: list[tuple[Any, Any]] = []
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            # The top level is always kept: its `id` pairs a response with its request.
            if depth > MAX_DEPTH or (depth > 0 and self.room <= 0):
                self.cut = True
                kept.append(("…", f"[shortened: {len(value) - len(kept):,} more items]"))
                break
            kept.append((self.clip(key), self.clip(item, depth + 1)))
        return dict(kept) if isinstance(value, dict) else [item for _, item in kept]
