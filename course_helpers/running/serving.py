"""An HTTP server beside a notebook, on a free loopback port, until it is stopped or the kernel ends."""

import asyncio
import os
import socket
import threading
import urllib.request
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uvicorn

from course_helpers.errors import CourseError
from course_helpers.running import diagnosis
from course_helpers.running.launch import Launch, server_command
from course_helpers.running.process import Process
from course_helpers.text import printable

START_SECONDS = 30


@dataclass(frozen=True)
class Running:
    name: str
    url: str
    _end: Callable[[], None]
    _output: Callable[[], str] = lambda: "An app runs inside this kernel, and logs under the cell."

    def log(self, lines: int = 30) -> None:
        """Print the last lines that the server wrote."""
        print("\n".join(printable(self._output()).splitlines()[-lines:]))

    async def stop(self) -> None:
        """Stop the server. Stopping it twice does no harm."""
        await asyncio.to_thread(self._end)

    def __repr__(self) -> str:
        return f"<{self.name} at {self.url}>"


_running: dict[str, Running] = {}


async def serve(name: str, server: Any, *, env: Mapping[str, str] | None = None) -> Running:
    """Run `server` in place of any earlier one of this name.

    It is a web app such as `mcp.streamable_http_app()`, which runs in a thread. Or it is a script or command
    that prints its URL, which runs as a process, with the variables in `env`.
    """
    _keep_loopback_off_the_proxy()
    if name in _running:
        await _running.pop(name).stop()
    if isinstance(server, str | Path | list | tuple):
        launch = Launch(server_command(server), {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", **(env or {})})
        _running[name] = Running(name, *await _start_script(launch))
    else:
        _running[name] = Running(name, *await _start_app(server))
    return _running[name]


async def _start_app(app: Any) -> tuple[str, Callable[[], None]]:
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each call waits 40 ms
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    server = uvicorn.Server(
        uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1)
    )
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    while not server.started:
        if not thread.is_alive():
            listener.close()
            raise CourseError("The app did not start. One runs only once: call streamable_http_app() again.")
        await asyncio.sleep(0.01)

    def end() -> None:
        server.should_exit = True
        thread.join(5)

    return url, end


async def _start_script(launch: Launch) -> tuple[str, Callable[[], None], Callable[[], str]]:
    process = Process(launch)
    try:
        if not (url := await asyncio.to_thread(process.printed_url, START_SECONDS)):
            output = process.log.text()
            fix = diagnosis.known_fix(launch, output) or "It must print it on a line of its own."
            raise CourseError(diagnosis.quoting(f"{launch.name} did not print its URL.", output, fix))
    except BaseException:
        process.stop()
        raise
    return url, process.stop, process.log.text


def _keep_loopback_off_the_proxy() -> None:
    """Or a plain `Client(url)` would send its requests to the proxy of an office network."""
    proxies = urllib.request.getproxies()
    if proxies.keys() - {"no"} and "127.0.0.1" not in proxies.get("no", ""):
        proxies["no"] = f"127.0.0.1,{proxies.get('no', '')}".rstrip(",")
        # All of them, because one such variable makes Python ignore the proxy in the system's settings.
        os.environ.update({f"{scheme}_proxy": address for scheme, address in proxies.items()})
