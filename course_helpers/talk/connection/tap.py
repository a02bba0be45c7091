"""A tap on a transport: every message passes through unchanged, and the wire record gets a copy."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self

from mcp.client import Transport
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from course_helpers.core.wire import is_recording, note


@asynccontextmanager
async def tapped(
    transport: Transport, peer: str, on_stray: Callable[[str], None]
) -> AsyncIterator[tuple["Tap", "Tap"]]:
    """A transport is a pair of streams, one to read and one to write. This wraps both."""
    async with transport as (read, write):
        yield Tap(read, peer, on_stray), Tap(write, peer, on_stray)


@dataclass(frozen=True)
class Tap:
    stream: Any
    peer: str
    on_stray: Callable[[str], None]

    async def send(self, item: SessionMessage) -> None:
        self._note(item, sent=True)
        await self.stream.send(item)

    async def receive(self) -> SessionMessage | Exception:
        return self._received(await self.stream.receive())

    async def __anext__(self) -> SessionMessage | Exception:
        return self._received(await anext(self.stream))

    def _received(self, item: SessionMessage | Exception) -> SessionMessage | Exception:
        if isinstance(item, SessionMessage):
            self._note(item, sent=False)
        else:  # a line that is no JSON-RPC message arrives as the error from parsing it
            line = str(item.errors()[0]["input"] if isinstance(item, ValidationError) else item)
            note(self.peer, False, line)
            self.on_stray(line)
        return item

    def _note(self, item: SessionMessage, sent: bool) -> None:
        if is_recording():  # otherwise a large result would be copied for nobody
            note(self.peer, sent, item.message.model_dump(by_alias=True, exclude_unset=True))

    def __aiter__(self) -> Self:
        return self

    async def aclose(self) -> None:
        await self.stream.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()
