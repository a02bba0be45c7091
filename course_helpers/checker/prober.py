"""Asking a server one question at a time.

Waiting cannot prove that no reply will come. So a **fence** follows each question: a plain request that the
server does answer. When the fence's reply arrives, the server has read the question and has survived it.
"""

from itertools import count
from typing import Any

from course_helpers.checker.http import HttpLink
from course_helpers.checker.pipes import PipeLink
from course_helpers.checker.transcript import (
    HOST_VERSION,
    META,
    STATELESS_VERSION,
    Exchange,
    Json,
    Stop,
    Transcript,
    encode,
)

CAPABILITIES: Json = {"elicitation": {}}  # so that a tool which needs the user asks, and does not just fail
CLIENT_INFO = {"name": "mcp-course", "version": "1"}
MAX_HANGS = 3


class GaveUp(Exception):
    """A rule has failed, and more questions would only mean more waiting."""


def meta(*, version: str = STATELESS_VERSION, without: str = "") -> Json:
    """The `_meta` that real clients send in the stateless era."""
    fields = {"protocolVersion": version, "clientCapabilities": CAPABILITIES, "clientInfo": CLIENT_INFO}
    return {"_meta": {META + name: value for name, value in fields.items() if name != without}}


class Prober:
    """Builds requests for the current era, and starts the server again when a question has stopped it."""

    def __init__(self, link: PipeLink | HttpLink, seen: Transcript, patience: float) -> None:
        self.link = link
        self.seen = seen
        self.patience = patience
        self.start_patience = 3 * patience
        self.stateless = False
        self.fence = "ping"
        self.opening: list[Exchange] = []  # these messages are sent again after a restart
        self.ids = count(101)

    def request(self, name: str, method: str, params: Json | None = None, id: Any = None) -> Exchange:
        if self.stateless:
            params = meta() | (params or {})
        if id is None:
            id = next(self.ids)
        return Exchange(name, encode(id=id, method=method, params=params), self.stateless)

    def initialize(self, name: str = "initialize", version: str = HOST_VERSION) -> Exchange:
        self.stateless = False
        params = {"protocolVersion": version, "capabilities": CAPABILITIES, "clientInfo": CLIENT_INFO}
        return self.request(name, "initialize", params)

    def discover(self) -> Exchange:
        self.stateless = True
        return self.request("discover", "server/discover")

    async def open(self, exchange: Exchange, *, may_be_ignored: bool = False) -> Exchange:
        """Make a new connection, with `exchange` as its first request."""
        await self.link.close()
        self.link.open()
        self.opening = [exchange]
        fence = Exchange("fence", encode(id=next(self.ids), method=self.fence)) if may_be_ignored else None
        await self.link.ask(exchange, fence, self.start_patience, quick=may_be_ignored)
        self.seen.exchanges.append(exchange)
        return exchange

    async def ask(self, exchange: Exchange, *, quick: bool = False) -> Exchange:
        """`quick` is for a request that takes no work. If the server ignores it, we do not wait long."""
        hangs = [earlier for earlier in self.seen.exchanges if earlier.request and earlier.stop is Stop.HUNG]
        if len(hangs) >= MAX_HANGS:
            raise GaveUp
        if not self.link.is_open:
            await self._reopen()
        await self.link.ask(exchange, self.request("fence", self.fence), self.patience, quick)
        self.seen.exchanges.append(exchange)
        return exchange

    async def _reopen(self) -> None:
        self.link.open()
        for step in self.opening:
            again = Exchange(step.name, step.line, step.stateless)
            await self.link.ask(again, None, self.start_patience, quick=False)
            if again.stop:
                self.seen.fault("answers", again, "when it was started again")
                raise GaveUp
