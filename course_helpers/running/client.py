"""The official client as an `async with` block, whose failures have a type and name their cause."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Literal

import anyio
from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError, SessionNotFoundError

from course_helpers.errors import ClosedClient, CourseError, QuestionExpired, unwrap
from course_helpers.running.routes import Route
from course_helpers.running.validation import limit_validation
from course_helpers.text import one_line

# The SDK gives these three failures no type of their own, so we have to know its words.
SDK_HTTP_ERROR = "Server returned an error response"
SDK_EXPIRED = "expired requestState"
SDK_NOT_OPEN = "Client must be used within"


@asynccontextmanager
async def open_client(
    route: Route, *, timeout: float = 60, start_timeout: float = 20, **options: Any
) -> AsyncIterator[Client]:
    """Connect along `route`. Other options go to `Client`."""
    explainer = _Explainer(route, timeout, options.get("elicitation_callback"))
    options.setdefault("read_timeout_seconds", timeout)
    options["middleware"] = [explainer.explain, *options.get("middleware", [])]
    if explainer.answer_question is not None:
        options["elicitation_callback"] = explainer.ask_user

    while explainer.state == "starting":  # a server of an older kind gets a second try
        client = _new_client(route, options)
        try:
            with anyio.fail_after(start_timeout) as start:
                async with client:
                    start.deadline = math.inf  # the limit is only for the start
                    explainer.state = "open"
                    limit_validation(client, timeout)
                    try:
                        yield client
                    finally:
                        explainer.state = "closed"
        except Exception as raised:
            error = unwrap(raised)
            if explainer.state != "starting" or isinstance(error, CourseError):
                raise error from error.__cause__
            if not route.may_be_older(error, options.get("mode", "auto")):
                raise route.failure(error, None, min(timeout, start_timeout)) from None
            options["mode"] = "legacy"


def course_error_for(error: BaseException) -> ClosedClient | QuestionExpired | None:
    """Our type for one of the two failures that the SDK tells only in words. Otherwise None."""
    if isinstance(error, ClosedClient | QuestionExpired):
        return error
    if isinstance(error, RuntimeError) and SDK_NOT_OPEN in str(error):
        return ClosedClient()
    if isinstance(error, MCPError) and SDK_EXPIRED in error.message:
        return QuestionExpired()
    return None


def _new_client(route: Route, options: dict[str, Any]) -> Client:
    try:
        return Client(route.transport(), **options)
    except (TypeError, ValueError) as bad_option:
        raise CourseError(f"{bad_option}\nRun help(connect) to see the options.") from None


@dataclass
class _Explainer:
    """Sees each request of a client, and says why a request failed."""

    route: Route
    timeout: float
    answer_question: Any  # the caller's elicitation_callback
    state: Literal["starting", "open", "closed"] = "starting"
    open_questions: int = 0

    async def explain(self, message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        try:
            return await call_next(message)
        except Exception as error:
            # While the client works out which protocol revision to use, it must see every error itself.
            if self.state == "starting":
                raise
            explained = self._explained(error, message)
            if explained is not None:
                raise explained from None
            self.route.reword(error)
            raise

    def _explained(self, error: Exception, message: Any) -> CourseError | None:
        """None for an error that the caller should get from the SDK, such as the server's error response."""
        if not isinstance(error, MCPError):
            return None
        is_late = isinstance(error, RequestTimeoutError)
        is_cut_off = isinstance(error, ConnectionClosedError | SessionNotFoundError)
        if is_late and self.open_questions > 0:
            return QuestionExpired()
        if not (is_late or is_cut_off or error.message == SDK_HTTP_ERROR):
            return course_error_for(error)
        if self.state == "closed":
            return ClosedClient()
        name = (message.params or {}).get("name", "")
        during = one_line(f"{message.method} {name}", 80)
        return self.route.failure(error, during, self.timeout)

    async def ask_user(self, context: Any, question: Any) -> Any:
        self.open_questions += 1
        try:
            return await self.answer_question(context, question)
        finally:
            self.open_questions -= 1
