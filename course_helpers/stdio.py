"""`connect`: the official client on a server's stdin and stdout, kept open from one cell to the next.

In lesson 02 you write `async with Client(stdio_client(...))` yourself. This file adds two things to that:
`Pipes` keeps the server's log and records the messages, and `Connection` keeps the `async with` block open.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing
from typing import TYPE_CHECKING, Any

import anyio
from mcp import Client, StdioServerParameters, stdio_client

from course_helpers.errors import CourseError
from course_helpers.running.client import open_client
from course_helpers.running.crashes import showing_crashes
from course_helpers.running.launch import Server
from course_helpers.running.log import Log, print_tail
from course_helpers.running.routes import Program, Route, choose_route
from course_helpers.wire import tapped

if TYPE_CHECKING:
    from course_helpers.running.url import Url


class Pipes(Program):
    """The stdio transport: we start the server, write to its stdin, and read from its stdout."""

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        command, *args = self.launch.guarded()  # a watchdog ends the server if the kernel dies
        env = {"PYTHONIOENCODING": "utf-8", **self.launch.environment()}
        parameters = StdioServerParameters(command=command, args=args, env=env, cwd=self.launch.cwd)

        self.log = Log(self.hider)  # it collects what the server writes to stderr
        with closing(self.log):
            pipes = stdio_client(parameters, errlog=self.log.inlet)
            async with tapped(pipes, self.launch.name, self.hider, self.log.add_stray_line) as streams:
                yield streams


class Connection:
    """One `async with Client(...)` block that stays open after the cell has ended.

    The task that enters such a block must also leave it, but each cell runs in a new task. So a background
    task enters the block and waits there, and the cells borrow its client.
    """

    def __init__(self, route: Route, options: dict[str, Any], earlier: "Connection | None") -> None:
        self.route = route
        self.client: Client | None = None
        self.ready = asyncio.Event()
        # We cancel this scope and not the task, so that the SDK can still stop the server properly.
        self.scope = anyio.CancelScope()
        self.task = asyncio.create_task(self.stay_open(options, earlier))

    async def stay_open(self, options: dict[str, Any], earlier: "Connection | None") -> None:
        try:
            if earlier is not None:
                await earlier.close()
            with self.scope:
                async with open_client(self.route, **options) as client:
                    self.client = client
                    self.ready.set()
                    await anyio.sleep_forever()
        finally:
            self.ready.set()  # also after a failure, or the cell would wait for ever

    async def wait_for_client(self) -> Client:
        try:
            await self.ready.wait()
        except asyncio.CancelledError:  # the stop button was pressed
            self.scope.cancel()
            raise
        if self.client is None:
            await self.task  # if the task failed, this raises its error
            raise CourseError("A newer connect() to the same server replaced this one. Use the newer client.")
        return self.client

    async def close(self) -> None:
        if not self.task.done():
            self.scope.cancel()
            await asyncio.wait([self.task])


connections: dict[str, Connection] = {}  # the newest connection to each server


async def connect(
    server: Server,
    *,
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    token: str | None = None,
    auth: Any = None,
    allow_http: bool = False,
    **options: Any,
) -> Client:
    """Start or reach `server`, and return the official `Client`, connected.

    `server` is a `.py` file, a command or a URL. After you edit a server, connect again: the new connection
    replaces the old one. A command takes `env`. A URL takes `headers`, `token`, `auth` and `allow_http`.
    A request may take `timeout=60` seconds, and the start may take `start_timeout=20` seconds.
    Other options, such as `mode="legacy"`, go to `Client`.
    """
    route = route_to(server, env=env, headers=headers, token=token, auth=auth, allow_http=allow_http)
    earlier = connections.get(route.identity)
    connection = Connection(route, showing_crashes(route, options), earlier)
    connections[route.identity] = connection
    return await connection.wait_for_client()


async def disconnect(*clients: Client) -> None:
    """Close these clients and stop their servers. It is safe to close a client twice."""
    chosen = [connection_of(client) for client in clients]
    await asyncio.gather(*[connection.close() for connection in chosen if connection is not None])


def server_log(client: Client, lines: int = 30) -> None:
    """Print the last lines that the server wrote to stderr."""
    route = server_of(client)
    if route is None:
        raise CourseError("This is not the newest client from connect(). Use the newest, or connect again.")
    print_tail(route.output(), lines)


def connection_of(client: Client) -> Connection | None:
    for connection in connections.values():
        if connection.client is client:
            return connection
    return None


def server_of(client: Client) -> Route | None:
    """The server that a client from `connect` talks to."""
    connection = connection_of(client)
    return connection.route if connection is not None else None


def route_to(server: Server, *args: Any, **options: Any) -> "Pipes | Url":
    """`Pipes` for a file or a command, and a `Url` for a server that is already running."""
    return choose_route(Pipes, server, *args, **options)
