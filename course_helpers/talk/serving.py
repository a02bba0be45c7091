"""An HTTP server beside a notebook, on a free loopback port, until it is stopped or the kernel ends."""

import asyncio
import os
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uvicorn
from mcp.client.stdio import get_default_environment

from course_helpers.core import diagnosis
from course_helpers.core.errors import CourseError
from course_helpers.talk.connection.command import server_command
from course_helpers.talk.connection.guard import guarded, kill_guarded

START_SECONDS = 30


@dataclass(frozen=True)
class Running:
    name: str
    url: str
    _end: Callable[[], None]

    async def stop(self) -> None:
        """Stop the server. Stopping it twice does no harm."""
        await asyncio.to_thread(self._end)

    def __repr__(self) -> str:
        return f"<{self.name} at {self.url}>"


_running: dict[str, Running] = {}


async def serve(name: str, server: Any) -> Running:
    """Run `server` in place of any earlier one of this name.

    It is a web app such as `mcp.streamable_http_app()`, which runs in a thread, or the path of a script
    that prints its URL as its first line, which runs as a process.
    """
    # Or `Client(url)` would send its loopback requests to the proxy of an office network.
    skipped = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if "127.0.0.1" not in skipped:
        os.environ["no_proxy"] = f"127.0.0.1,{skipped}".rstrip(",")
    if name in _running:
        await _running.pop(name).stop()
    url, end = await (_start_script(server) if isinstance(server, str | Path) else _start_app(server))
    _running[name] = Running(name, url, end)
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


async def _start_script(script: str | Path) -> tuple[str, Callable[[], None]]:
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        command, env = guarded(server_command(script)), get_default_environment()
        process = subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=log, start_new_session=True
        )
        assert process.stdout
        stdout = process.stdout

        def end() -> None:
            if process.poll() is None:
                kill_guarded(process)
            process.wait()
            stdout.close()

        url = ""
        try:
            url = (await asyncio.wait_for(asyncio.to_thread(stdout.readline), START_SECONDS)).decode().strip()
        except TimeoutError:
            pass
        finally:
            if not url.startswith("http://"):
                end()
        if not url.startswith("http://"):
            log.seek(0)
            raise CourseError(diagnosis.no_url(Path(script).name, log.read()))
    return url, end
