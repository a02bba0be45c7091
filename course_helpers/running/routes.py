"""The two ways to reach a server: as a program that we start, or at a URL (`url.py`)."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, TypeVar

from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError

from course_helpers.errors import CourseError, HandshakeFailed, ServerFailure, ServerStopped, ServerTimedOut
from course_helpers.running import diagnosis
from course_helpers.running.launch import Launch, Server, is_url, server_command
from course_helpers.running.log import Log
from course_helpers.secrets import Hider
from course_helpers.text import one_line

if TYPE_CHECKING:
    from course_helpers.running.url import Url

SomeProgram = TypeVar("SomeProgram", bound="Program")


class Route(ABC):
    """How one server is reached, and what to say when that fails."""

    identity: str  # two routes with the same identity lead to the same server
    hider: Hider  # it knows the secrets that were passed to this server

    @abstractmethod
    def transport(self) -> AbstractAsyncContextManager[Any]:
        """A new transport for the SDK's `Client`."""

    @abstractmethod
    def output(self) -> str:
        """The end of the server's log, with secrets hidden."""

    @abstractmethod
    def may_be_older(self, error: BaseException, mode: str) -> bool:
        """Whether a start that failed with `error` should be tried again in an older way."""

    @abstractmethod
    def failure(self, error: BaseException, during: str | None, seconds: float) -> ServerFailure:
        """Our error for the SDK's `error`. `during` names the request, and is None during the start."""

    def reword(self, error: Exception) -> None:
        """Change the words of an error that goes to the caller with the SDK's own type."""
        if isinstance(error, MCPError):
            error.error.message = self.hider.in_result(error.message)


class Program(Route):
    """A server that we start. `stdio.Pipes` adds the transport."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.hider = launch.hider()
        self.log: Log | None = None  # each start has a new log
        words = [os.path.abspath(word) if os.path.exists(word) else word for word in launch.command]
        self.identity = str(words)

    def output(self) -> str:
        if self.log is None:
            return ""
        return self.log.text()

    def may_be_older(self, error: BaseException, mode: str) -> bool:
        """Some older servers exit when their first request is not `initialize`."""
        has_stopped = isinstance(error, ConnectionClosedError)
        return mode == "auto" and has_stopped and not diagnosis.is_broken(self.output())

    def failure(self, error: BaseException, during: str | None, seconds: float) -> ServerFailure:
        name = self.launch.name
        output = self.output()
        crash = self.log.crash() if self.log is not None else None

        if isinstance(error, ConnectionClosedError):
            if during is None:
                return ServerStopped(diagnosis.failed_start(self.launch, output), crash=crash)
            what = f"{name} stopped during {during}."
            fix = "Fix the cause and connect again."
            return ServerStopped(diagnosis.quoting(what, output, fix), crash=crash)

        if isinstance(error, TimeoutError | RequestTimeoutError):
            if during is None:
                what = f"{name} started but did not answer within {seconds:g} s."
                fix = f"If it is only slow, increase start_timeout= or --timeout. {diagnosis.how_to_check()}"
            else:
                what = f"{name} timed out: it did not answer {during} within {seconds:g} s."
                fix = "If it is only slow, connect with a longer timeout=. If it is stuck, connect again."
            return ServerTimedOut(diagnosis.quoting(what, output, fix))

        reason = one_line(self.hider.in_log(str(error)), 300).rstrip(".")
        what = f"{name} answered, but the client could not use the answer: {reason}."
        fix = diagnosis.how_to_check() if crash is None else "Fix the cause and connect again."
        code = error.code if isinstance(error, MCPError) else None
        return HandshakeFailed(diagnosis.quoting(what, output, fix), code=code, crash=crash)


def choose_route(
    make_pipes: Callable[[Launch], SomeProgram],
    server: Server,
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    token: str | None = None,
    auth: Any = None,
    allow_http: bool = False,
) -> "SomeProgram | Url":
    """How `server` is reached. If a secret cannot reach the server, we say so and do not drop it silently."""
    fix = "A command takes --env or env=, and a URL takes --header or headers=."
    if is_url(server):
        from course_helpers.running.url import Url  # here, because url.py imports this file

        if env:
            raise CourseError(f"A server at a URL runs elsewhere, so variables cannot reach it.\n{fix}")
        return Url(str(server), headers, token, auth, allow_http)
    if headers or token or auth:
        raise CourseError(f"Headers and tokens are for a server at a URL.\n{fix}")
    return make_pipes(Launch(server_command(server), env or {}))
