"""Showing the learner a mistake in their own server: its exception and its line.

The SDK tells a client only "Error executing tool add" or "Internal server error", and that is all that the
model and the wire get. The exception goes to the server's log. We read it there, for three kinds of server:

    a program that `connect` started      showing_crashes
    a script under `serve`                watch_served_log, then report_served_crashes
    a server inside this process          report_crashes_in_this_process

A crash is printed to stderr, unless a view is collecting crashes with `collect_crashes`.
"""

import logging
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from course_helpers.errors import Crash
from course_helpers.running import diagnosis
from course_helpers.running.log import Log
from course_helpers.running.tracebacks import crash_of
from course_helpers.secrets import Hider

if TYPE_CHECKING:  # a kernel imports this file at its start, and should not wait for the SDK
    from course_helpers.running.routes import Route

# Where the SDK and uvicorn log an exception that a tool, a prompt, a resource or a web route raised.
SERVER_LOGGERS = (
    "mcp.server.mcpserver.server",
    "mcp.server.mcpserver._resources",
    "mcp.server.runner",
    "mcp.shared.direct_dispatcher",
    "mcp.shared.jsonrpc_dispatcher",
    "uvicorn.error",
)


@dataclass
class _ServedLog:
    name: str
    log: Log
    read_until: int


_collectors: dict[object, list[Crash]] = {}
_served_logs: dict[str, _ServedLog] = {}  # by the server's URL


@contextmanager
def collect_crashes() -> Iterator[list[Crash]]:
    """Collect the crashes of every server while the block runs, and print none. Read the list afterwards."""
    crashes: list[Crash] = []
    ticket = object()
    _collectors[ticket] = crashes
    try:
        yield crashes
    finally:
        report_served_crashes()
        del _collectors[ticket]


def showing_crashes(route: "Route", options: dict[str, Any]) -> dict[str, Any]:
    """`options` for the client, with a middleware that looks in the server's log when a request fails."""
    from mcp import MCPError

    from course_helpers.running.routes import Program

    if isinstance(route, Program):
        note = diagnosis.unreached(route.launch)
        if note:
            print(note, file=sys.stderr)

    def look_for_crash(since: int) -> None:
        if not isinstance(route, Program):
            report_served_crashes()
        elif route.log is not None:
            _report(route.launch.name, route.log.crash(since))

    async def middleware(message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        start = route.log.position if isinstance(route, Program) and route.log is not None else 0
        try:
            result = await call_next(message)
        except MCPError as error:
            # If the start fails or the server stops, our own error quotes the log.
            if type(error) is MCPError and message.method not in ("server/discover", "initialize"):
                look_for_crash(start)
            raise
        if isinstance(result, dict) and result.get("isError"):
            look_for_crash(start)
        return result

    return {**options, "middleware": [middleware, *options.get("middleware", [])]}


def watch_served_log(url: str, name: str, log: Log) -> None:
    _served_logs[url] = _ServedLog(name, log, log.position)


def forget_served_log(url: str, log: Log) -> None:
    if served_log(url) is log:  # a newer server may have the same URL by now
        del _served_logs[url]


def served_log(url: str) -> Log | None:
    """The log of the script that `serve` runs at `url`."""
    served = _served_logs.get(url)
    return served.log if served is not None else None


def report_served_crashes() -> None:
    """Report what has crashed in a script under `serve` since we last looked. Any client may have asked."""
    for served in list(_served_logs.values()):
        crash = served.log.crash(served.read_until)
        served.read_until = served.log.position
        # A web server also logs tracebacks that are nobody's mistake, as when a client hangs up.
        if crash is not None and crash.file:
            _report(served.name, crash)


def report_crashes_in_this_process() -> None:
    """For a server in a cell: log the learner's exception and line, and not forty lines of the SDK's."""
    for name in SERVER_LOGGERS:
        logging.getLogger(name).addFilter(_shorten_record)


def _shorten_record(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    if error is None:
        return True
    crash = crash_of(error)
    hider = Hider()
    crash = replace(crash, message=hider.in_log(crash.message), line=hider.in_log(crash.line))
    if _collect(crash):
        return False
    record.msg = f"{record.getMessage().strip()}: {crash}"
    record.args = None
    record.exc_info = None
    return True


def _report(server: str, crash: Crash | None) -> None:
    if crash is not None and not _collect(crash):
        print(f"The log of {server} says: {crash}", file=sys.stderr)


def _collect(crash: Crash) -> bool:
    """Give `crash` to everyone who is collecting. False if nobody is."""
    collectors = list(_collectors.values())
    for crashes in collectors:
        if crash not in crashes:
            crashes.append(crash)
    return bool(collectors)
