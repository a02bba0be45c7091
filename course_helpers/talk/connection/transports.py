"""The two ways to reach a server, a process and a URL, each able to say why it failed."""

import logging
import mmap
import os
import tempfile
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.oauth import BearerAuth
from mcp.client.streamable_http import streamable_http_client

from course_helpers.core import diagnosis
from course_helpers.core.errors import CourseError
from course_helpers.core.llm.settings import is_loopback
from course_helpers.core.text import one_line
from course_helpers.talk.connection.command import Server, server_command
from course_helpers.talk.connection.guard import guarded
from course_helpers.talk.connection.tap import tapped

LOG_BYTES = 64_000

# The SDK logs a traceback for each stray line on a server's stdout. Ours go to the wire view and the log.
_tapping = ContextVar("tapping", default=False)
logging.getLogger("mcp.client.stdio").addFilter(lambda record: not _tapping.get())


class Process:
    """A server that we start, and talk to on its stdin and stdout."""

    def __init__(self, server: Server, env: dict[str, str] | None = None, cwd: Path | None = None) -> None:
        self.command = server_command(server)
        self.env, self.cwd = env or {}, cwd
        self.key = str([os.path.abspath(word) if os.path.exists(word) else word for word in self.command])
        program, *arguments = self.command
        scripts = [word for word in arguments if word.lower().endswith((".py", ".js", ".mjs", ".ts"))]
        self.name = Path(scripts[0] if scripts else program).name
        self.stderr: TextIO | None = None  # while the server runs
        self.last_stderr = ""  # once it has ended
        self.stray: deque[str] = deque(maxlen=20)

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        command, *args = guarded(self.command)
        # The SDK adds a few harmless variables such as PATH. The rest, API keys included, stay behind.
        env = {"PYTHONIOENCODING": "utf-8", **self.env}
        parameters = StdioServerParameters(command=command, args=args, env=env, cwd=self.cwd)
        _tapping.set(True)
        # A real file, since on Windows and Colab the kernel's stderr has no descriptor to hand on.
        with tempfile.TemporaryFile("w+", encoding="utf-8") as self.stderr:
            try:
                async with tapped(stdio_client(parameters, self.stderr), self.name, self._stray) as streams:
                    yield streams
            finally:
                self.last_stderr, self.stderr = self._read_stderr(), None
                _tapping.set(False)

    def _stray(self, line: str) -> None:
        self.stray.append(f"(stdout) {one_line(line, 200)}\n")

    def _read_stderr(self) -> str:
        if self.stderr is None or not os.fstat(self.stderr.fileno()).st_size:
            return self.last_stderr
        # Mapped, because seeking would move the position at which the server writes.
        with mmap.mmap(self.stderr.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return data[-LOG_BYTES:].decode(errors="replace")

    def output(self) -> str:
        """The end of the server's stderr, after any lines on its stdout that were not messages."""
        return "".join(self.stray) + self._read_stderr()

    def stopped(self, during: str | None) -> str:
        return diagnosis.stopped(self.name, self.output(), during)

    def silent(self, during: str | None, seconds: float) -> str:
        return diagnosis.silent(self.name, self.output(), during, seconds)

    def refused(self, reason: str) -> str:
        return diagnosis.refused(self.name, self.output(), reason)


class Url:
    """A server that is already running, reached over Streamable HTTP."""

    name = "HTTP server"

    def __init__(self, url: str, token: str | None = None) -> None:
        try:
            self.url = httpx2.URL(url.strip())
        except httpx2.InvalidURL as error:
            raise CourseError(
                f"That is not a URL: {error}.\nIt should look like http://HOST:PORT/mcp."
            ) from None
        self.key, self.token, self.status = str(self.url), token, 0
        self.address = self.url.copy_with(userinfo=b"", query=None)  # either may hold a secret

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        async with httpx2.AsyncClient(
            auth=BearerAuth(self.token.strip()) if self.token else None,
            timeout=httpx2.Timeout(30, read=None),  # the client has its own timeout for answers
            trust_env=not is_loopback(self.url.host),  # keep loopback off a proxy
            event_hooks={"response": [self._note_status]},
        ) as http:
            transport = streamable_http_client(self.key, http_client=http, keep_open_on_network_error=True)
            async with tapped(transport, self.name, lambda line: None) as streams:
                yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        self.status = response.status_code

    def output(self) -> str:
        return "A server behind a URL keeps its own log: look where it runs."

    def stopped(self, during: str | None) -> str:
        return f"Nothing answers at {self.address}.\nStart the server, or check the address."

    def silent(self, during: str | None, seconds: float) -> str:
        return f"{self.address} timed out: no answer within {seconds:g} s.\nLook at the server's log."

    def refused(self, reason: str) -> str:
        if self.status in (401, 403):
            return (
                f"{self.address} refused the request (HTTP {self.status}).\nPass a valid token= to connect()."
            )
        return (
            f"{self.address} did not answer as an MCP server: {reason}\nCheck the path. It is usually /mcp."
        )
