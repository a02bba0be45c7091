"""A connection to a server that stays open from one cell to the next.

A client must be closed by the task that opened it, and each cell is a new task. So one background task
sits inside `async with Client(...)` until it is told to leave, and the cells borrow its client.
"""

import asyncio
from dataclasses import dataclass, field
from typing import Any

import anyio
from mcp import Client

from course_helpers.core.errors import CourseError
from course_helpers.core.text import printable
from course_helpers.talk.connection.client import open_client
from course_helpers.talk.connection.command import Server
from course_helpers.talk.connection.transports import Process, Url


@dataclass
class _Connection:
    server: Process | Url
    client: Client | None = None
    owner: asyncio.Task[None] | None = None
    # Cancelling the task itself would cut short the SDK's shutdown of the process.
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)

    async def close(self) -> None:
        if self.owner and not self.owner.done():
            self.scope.cancel()
            await asyncio.wait([self.owner])


_connections: dict[str, _Connection] = {}


async def connect(
    server: Server, *, env: dict[str, str] | None = None, token: str | None = None, **options: Any
) -> Client:
    """Start or reach `server`, and return the official `Client`, connected.

    `server` is a `.py` file, any command, or a URL. Connecting to it again replaces the earlier
    connection, which is how you pick up an edit. `env` adds variables for a process, and `token` is a
    bearer token for a URL. A request may take `timeout=60` seconds, and starting `start_timeout=20`.
    Other options, such as `mode="legacy"`, go to `Client`.
    """
    is_url = isinstance(server, str) and server.strip().lower().startswith(("http://", "https://"))
    connection = _Connection(Url(str(server), token) if is_url else Process(server, env))
    earlier = _connections.get(connection.server.key)
    _connections[connection.server.key] = connection
    ready = asyncio.Event()

    async def own() -> None:
        try:
            if earlier:
                await earlier.close()
            with connection.scope:
                async with open_client(connection.server, **options) as connection.client:
                    ready.set()
                    await anyio.sleep_forever()
        finally:
            ready.set()

    connection.owner = asyncio.create_task(own())
    try:
        await ready.wait()
    except asyncio.CancelledError:
        connection.scope.cancel()
        raise
    if connection.client is None:
        await connection.owner  # raises the reason, if it failed
        raise CourseError("A newer connect() to the same server replaced this one. Use that one's client.")
    return connection.client


async def disconnect(*clients: Client) -> None:
    """Close these clients and stop their servers. Closing one twice does no harm."""
    await asyncio.gather(*(c.close() for c in _connections.values() if any(c.client is x for x in clients)))


def server_log(client: Client, lines: int = 30) -> None:
    """Print the last lines that the server wrote to stderr."""
    for connection in _connections.values():
        if connection.client is client:
            tail = printable(connection.server.output()).splitlines()[-lines:]
            print("\n".join(tail) or "(The server has written nothing to stderr.)")
            return
    raise CourseError("This is not the newest client from connect(). Use that one, or connect again.")
