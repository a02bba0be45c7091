"""An HTTP server beside a notebook, on a loopback port, until it is stopped or the kernel ends."""

import asyncio
import os
import socket
import threading
import urllib.request
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import uvicorn

from course_helpers.errors import CourseError, ServerFailure
from course_helpers.running import crashes, diagnosis
from course_helpers.running.launch import Launch, server_command
from course_helpers.running.log import Log, print_tail
from course_helpers.running.process import Process

START_SECONDS = 30
STOP_SECONDS = 5
LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Running:
    name: str
    url: str
    _end: Callable[[], None]
    _log: Log | None = None

    def log(self, lines: int = 30) -> None:
        """Print the last lines that the server wrote."""
        if self._log is None:
            print("This app runs inside the kernel, so its log appears under the cells.")
        else:
            print_tail(self._log.text(), lines)

    async def stop(self) -> None:
        """Stop the server. It is safe to stop a server twice."""
        await asyncio.to_thread(self._end)

    def __repr__(self) -> str:
        return f"<{self.name} at {self.url}>"


_newest: dict[str, Running] = {}  # by name


async def serve(name: str, server: Any, *, env: Mapping[str, str] | None = None) -> Running:
    """Run `server`, in place of any earlier server with this name, and on the same port if that is free.

    `server` is a web app such as `mcp.streamable_http_app()`, which runs in a thread. Or it is a script or
    command that prints its URL, which runs as a process with the variables in `env`. A script finds the
    earlier port in the variable PORT.
    """
    # We look at the arguments first, so that a typo does not stop a server that works.
    launch = None
    if isinstance(server, str | Path | list | tuple):
        launch = Launch(server_command(server), {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", **(env or {})})
    else:
        _require_web_app(name, server, env)
    _keep_loopback_off_the_proxy()

    port = 0  # with port 0, the system chooses a free port
    earlier = _newest.get(name)
    if earlier is not None:
        await earlier.stop()
        port = urlsplit(earlier.url).port or 0

    if launch is None:
        _newest[name] = await _start_app(name, server, port)
    else:
        _newest[name] = await _start_script(name, launch, port)
    return _newest[name]


def _require_web_app(name: str, server: Any, env: Mapping[str, str] | None) -> None:
    if hasattr(server, "streamable_http_app"):
        raise CourseError(
            "serve() needs a web app, and this is the MCP server itself.\n"
            f"Make its web app with streamable_http_app(), as in: serve({name!r}, mcp.streamable_http_app())"
        )
    if getattr(server, "__name__", "") in ("streamable_http_app", "sse_app"):
        raise CourseError(
            f"serve() needs a web app, and this is the method that makes one.\n"
            f"Add the brackets that call the method: {server.__name__}()"
        )
    if not callable(server):
        raise CourseError(
            f"serve() needs a web app, a script or a command, and this is of type {type(server).__name__}.\n"
            "Pass mcp.streamable_http_app(), or the path of a script that prints its URL."
        )
    if env:
        raise CourseError(
            "env= is for a script or a command. A web app runs inside this kernel.\n"
            "Pass the values to the code that makes the app."
        )


async def _start_app(name: str, app: Any, port: int) -> Running:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError:  # another program has taken the earlier port
        listener = socket.create_server((LOOPBACK, 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # without this, each call waits 40 ms
    url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/mcp"

    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()

    def end() -> None:
        server.should_exit = True
        thread.join(STOP_SECONDS)

    try:
        while not server.started:
            if not thread.is_alive():
                listener.close()
                raise CourseError(
                    "The app did not start. An app can run only once.\n"
                    "Call streamable_http_app() again to make a new app."
                )
            await asyncio.sleep(0.01)
    except asyncio.CancelledError:  # the stop button was pressed
        server.should_exit = True
        raise
    return Running(name, url, end)


async def _start_script(name: str, launch: Launch, port: int) -> Running:
    if port == 0 or "PORT" in launch.env:
        return await _run_script(name, launch)
    # The script binds the port itself. If another program has taken the port, the script takes a free one.
    try:
        return await _run_script(name, replace(launch, env={**launch.env, "PORT": str(port)}))
    except ServerFailure as failure:
        if failure.crash is not None and failure.crash.exception not in ("OSError", "PermissionError"):
            raise
    return await _run_script(name, launch)


async def _run_script(name: str, launch: Launch) -> Running:
    process = Process(launch)
    try:
        url = await asyncio.to_thread(process.printed_url, START_SECONDS)
        if url is None:
            raise _no_url(launch, process.log)
    except BaseException:  # also when the stop button is pressed
        process.stop()
        raise
    crashes.watch_served_log(url, launch.name, process.log)

    def end() -> None:
        crashes.forget_served_log(url, process.log)
        process.stop()

    return Running(name, url, end, process.log)


def _no_url(launch: Launch, log: Log) -> ServerFailure:
    output = log.text()
    crash = log.crash()
    fix = diagnosis.known_fix(launch, output)
    if not fix and crash is not None:
        fix = "Fix the cause and try again."
    elif not fix:
        fix = "The script must print its URL on a line of its own, and then keep running."
    return ServerFailure(diagnosis.quoting(f"{launch.name} did not print its URL.", output, fix), crash=crash)


def _keep_loopback_off_the_proxy() -> None:
    """Without this, a plain `Client(url)` would send its requests to the proxy of an office network."""
    proxies = urllib.request.getproxies()
    exceptions = proxies.pop("no", "")
    if not proxies or LOOPBACK in exceptions:
        return
    os.environ["no_proxy"] = f"{LOOPBACK},{exceptions}".rstrip(",")
    # As soon as one such variable is set, Python ignores the system's proxy settings. So we set them all.
    for scheme, address in proxies.items():
        os.environ[f"{scheme}_proxy"] = address
