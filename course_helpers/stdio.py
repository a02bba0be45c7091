"""`connect`: the official client on a server's stdin and stdout, open from one cell to the next.

Lesson 02 does this by hand, with `async with Client(stdio_client(...))`. Three things are added, in order:
`connect` keeps that block open, `open_client` puts its failures into words, and `Pipes` records the messages.
"""

import asyncio
import logging
import math
import os
import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import anyio
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from course_helpers.errors import CLOSED_CLIENT, EXPIRED, CourseError, unwrap
from course_helpers.running import diagnosis
from course_helpers.running.launch import Launch, Log, Server, is_url, server_command
from course_helpers.text import keys_among, one_line, printable
from course_helpers.wire import tapped

if TYPE_CHECKING:
    from course_helpers.running.web import Url

Values = Mapping[str, str] | None
BARE_HTTP_ERROR = "Server returned an error response"  # all that the SDK says of a 401, a 429 or a 502


async def connect(
    server: Server,
    *,
    env: Values = None,
    headers: Values = None,
    token: str | None = None,
    auth: Any = None,
    **options: Any,
) -> Client:
    """Start or reach `server`, and return the official `Client`, connected.

    `server` is a `.py` file, any command, or a URL. Connecting to it again replaces the earlier connection,
    which is how you pick up an edit. A command takes `env`. A URL takes `headers`, a bearer `token`, or an
    `httpx2.Auth` as `auth`. A request may take `timeout=60` seconds, and starting `start_timeout=20`.
    Other options, such as `mode="legacy"`, go to `Client`.
    """
    route = route_to(server, env, headers, token, auth)
    if isinstance(route, Pipes):
        if note := diagnosis.unreached(route.launch):
            print(note, file=sys.stderr)
        options["middleware"] = [route.mention_crash, *options.get("middleware", [])]
    earlier = _connections.get(route.key)
    connection = _connections[route.key] = _Connection(route)
    ready = asyncio.Event()

    # A client must be closed by the task that opened it, and each cell is a new task. So one task in the
    # background sits inside the block until it is told to leave, and the cells borrow its client.
    async def own() -> None:
        try:
            if earlier:
                await earlier.close()
            with connection.scope:
                async with open_client(route, **options) as connection.client:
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
    if not (route := server_of(client)):
        raise CourseError("This is not the newest client from connect(). Use that one, or connect again.")
    tail = printable(route.output()).splitlines()[-lines:]
    print("\n".join(tail) or "(The server has written nothing to stderr.)")


def server_of(client: Client) -> "Pipes | Url | None":
    """Where a client from `connect` leads."""
    return next((it.route for it in _connections.values() if it.client is client), None)


@dataclass
class _Connection:
    route: "Pipes | Url"
    client: Client | None = None
    owner: asyncio.Task[None] | None = None
    # Cancelling the task itself would cut short the SDK's shutdown of the process.
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)

    async def close(self) -> None:
        if self.owner and not self.owner.done():
            self.scope.cancel()
            await asyncio.wait([self.owner])


_connections: dict[str, _Connection] = {}


@asynccontextmanager
async def open_client(
    route: "Pipes | Url", *, timeout: float = 60, start_timeout: float = 20, **options: Any
) -> AsyncIterator[Client]:
    """The official client as an `async with` block, whose failures name their cause."""
    explainer = _Explainer(route, timeout, options.get("elicitation_callback"))
    options = {"read_timeout_seconds": timeout, **options}
    options["elicitation_callback"] = explainer.answer and explainer.ask_user
    options["middleware"] = [explainer.explain, *options.get("middleware", [])]
    while explainer.state == "starting":  # a server of an older kind gets a second try
        try:
            client = Client(route.transport(), **options)
        except (TypeError, ValueError) as bad_option:
            raise CourseError(f"{bad_option}\nSee help(connect) for the options.") from None
        try:
            with anyio.fail_after(start_timeout) as starting:
                async with client:
                    explainer.state, starting.deadline = "open", math.inf
                    try:
                        yield client
                    finally:
                        explainer.state = "closed"
        except Exception as raised:
            error = unwrap(raised)
            if explainer.state != "starting" or isinstance(error, CourseError):
                raise error from error.__cause__
            if not route.may_be_older(error, options.get("mode", "auto")):
                raise CourseError(route.failure(error, None, min(timeout, start_timeout))) from None
            options["mode"] = "legacy"


@dataclass
class _Explainer:
    """Sees each request of an open client, and says why one failed."""

    route: "Pipes | Url"
    timeout: float
    answer: Any  # the caller's elicitation_callback
    state: str = "starting"
    open_questions: int = 0

    async def explain(self, message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        try:
            return await call_next(message)
        except MCPError as error:
            is_late = isinstance(error, RequestTimeoutError)
            if is_late and self.open_questions:
                raise CourseError("The question expired.\nMake the call again, and answer sooner.") from None
            if "expired requestState" in error.message:
                raise CourseError(EXPIRED) from None
            is_unexplained = isinstance(error, ConnectionClosedError) or error.message == BARE_HTTP_ERROR
            # While it works out the server's era, the client needs to see every error.
            if self.state == "starting" or not (is_late or is_unexplained):
                raise
            if self.state == "closed":
                raise CourseError(CLOSED_CLIENT) from None
            during = one_line(f"{message.method} {message.params.get('name', '')}", 80)
            raise CourseError(self.route.failure(error, during, self.timeout)) from None

    async def ask_user(self, context: Any, question: Any) -> Any:
        self.open_questions += 1
        try:
            return await self.answer(context, question)
        finally:
            self.open_questions -= 1


def route_to(
    server: Server, env: Values = None, headers: Values = None, token: str | None = None, auth: Any = None
) -> "Pipes | Url":
    """How `server` is reached. A secret that could not get there is refused, never dropped."""
    fix = "A command takes --env or env=, and a URL takes --header or headers=."
    if is_url(server):
        from course_helpers.running.web import Url

        if env:
            raise CourseError(f"A server at a URL runs elsewhere, so variables cannot reach it.\n{fix}")
        return Url(str(server), headers, token, auth)
    if headers or token or auth:
        raise CourseError(f"Headers and tokens are for a server at a URL.\n{fix}")
    return Pipes(Launch(server_command(server), env or {}))


# The SDK logs a traceback for each stray line on a server's stdout. Ours go to the wire view and the log.
_tapping = ContextVar("tapping", default=False)
logging.getLogger("mcp.client.stdio").addFilter(lambda record: not _tapping.get())


class Pipes:
    """A server that we start, and talk to on its stdin and stdout. `web.Url` is its twin for HTTP."""

    log: Log

    def __init__(self, launch: Launch) -> None:
        self.launch, self.secrets, self.keys = launch, set(launch.env.values()), keys_among(launch.env)
        self.key = str([os.path.abspath(word) if os.path.exists(word) else word for word in launch.command])

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        command, *args = self.launch.guarded()
        env = {"PYTHONIOENCODING": "utf-8", **self.launch.environment()}
        parameters = StdioServerParameters(command=command, args=args, env=env, cwd=self.launch.cwd)
        async with AsyncExitStack() as stack:
            stack.callback(_tapping.reset, _tapping.set(True))
            self.log = stack.enter_context(closing(Log(self.secrets)))
            pipes = stdio_client(parameters, errlog=self.log.inlet)
            yield await stack.enter_async_context(tapped(pipes, self.launch.name, self.keys, self._log_stray))

    def _log_stray(self, line: str) -> None:
        print(f"(stdout) {line[:10_000]}", file=self.log.inlet, flush=True)

    def output(self) -> str:
        return self.log.text()

    async def mention_crash(self, message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        """The SDK keeps a crashed tool's exception from the client and the model, but logs it."""
        result = await call_next(message)
        if result.get("isError") and re.search(r"'Error executing tool [^:']+'", str(result)):
            cause = diagnosis.last_words(self.output())
            print(f"The log of {self.launch.name} says: {cause}", file=sys.stderr)
        return result

    def may_be_older(self, error: BaseException, mode: str) -> bool:
        """Some servers of the handshake era exit when their first request is not `initialize`."""
        has_stopped = isinstance(error, ConnectionClosedError)
        return mode == "auto" and has_stopped and not diagnosis.is_broken(self.output())

    def failure(self, error: BaseException, during: str | None, seconds: float) -> str:
        """Words for an error while starting, or `during` a request."""
        if isinstance(error, ConnectionClosedError):
            if not during:
                return diagnosis.failed_start(self.launch, self.output())
            what, fix = f"stopped during {during}.", "Fix the cause and connect again."
        elif during:
            what = f"timed out: no answer to {during} within {seconds:g} s."
            fix = "If it is only slow, connect with a longer timeout=. If it is stuck, connect again."
        elif isinstance(error, TimeoutError | RequestTimeoutError):
            what = f"started but did not answer within {seconds:g} s."
            fix = f"If it is only slow, raise start_timeout= or --timeout. {diagnosis.how_to_check()}"
        else:
            what = f"answered, but the client gave up: {one_line(str(error), 300)}."
            fix = diagnosis.how_to_check()
        return diagnosis.quoting(f"{self.launch.name} {what}", self.output(), fix)


async def list_all(list_page: Callable[..., Awaitable[Any]], kind: str, limit: int = 1000) -> list[Any]:
    """The items on every page, as in `await list_all(client.list_tools, "tools")`."""
    items: list[Any] = []
    cursor = None
    for _ in range(limit + 1):
        page = await list_page(cursor=cursor)
        if cursor == "" and getattr(page, kind)[:1] == items[:1]:  # this server meant "no more" by it
            return items
        items += getattr(page, kind)
        if len(items) > limit:
            break
        if (cursor := page.next_cursor) is None:
            return items
    raise ValueError(f"it has more than {limit:,} {kind}, or pages of them")
