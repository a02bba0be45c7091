"""The official client as an `async with` block, with failures put into words."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
from mcp import Client
from mcp.client import MCPMessage, SendNext
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from course_helpers.core.errors import CourseError, unwrap
from course_helpers.core.text import one_line
from course_helpers.talk.connection.transports import Process, Url
from course_helpers.talk.lab.kernel import CLOSED_CLIENT


@asynccontextmanager
async def open_client(
    server: Process | Url, *, timeout: float = 60, start_timeout: float = 20, **options: Any
) -> AsyncIterator[Client]:
    started = ended = False

    async def explain(message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
        try:
            return await call_next(message)
        except (ConnectionClosedError, RequestTimeoutError) as error:
            if not started:  # the client needs to see these while it works out the server's era
                raise
            if ended:
                raise CourseError(CLOSED_CLIENT) from None
            during = one_line(f"{message.method} {message.params.get('name', '')}", 80)
            closed = isinstance(error, ConnectionClosedError)
            raise CourseError(server.stopped(during) if closed else server.silent(during, timeout)) from None

    options["middleware"] = [explain, *options.get("middleware", [])]
    try:
        client = Client(server.transport(), **{"read_timeout_seconds": timeout, **options})
    except (TypeError, ValueError) as bad_option:
        raise CourseError(f"{bad_option}\nSee help(connect) for the options.") from None
    try:
        with anyio.fail_after(start_timeout) as starting:
            async with client:
                started, starting.deadline = True, math.inf
                try:
                    yield client
                finally:
                    ended = True
    except Exception as raised:
        error = unwrap(raised)
        if started:
            raise error from error.__cause__
        if isinstance(error, TimeoutError | RequestTimeoutError):
            raise CourseError(server.silent(None, min(timeout, start_timeout))) from None
        if isinstance(error, ConnectionClosedError):
            raise CourseError(server.stopped(None)) from None
        raise CourseError(server.refused(one_line(str(error), 300))) from None
