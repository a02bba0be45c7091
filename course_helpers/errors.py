"""The kinds of failure that the helpers raise on purpose.

Tell failures apart by their type and their fields, and never by their words, which may change.

    CourseError
        ClosedClient          the client was used after it was closed
        QuestionExpired       the user answered a server's question too late
        ListTooLong           a server's list of tools, prompts or resources did not end
        UnencryptedSecret     a secret would have crossed the network without encryption
        ValidationTooSlow     comparing a value with a JSON Schema took too long
        ServerFailure
            ServerStopped     its process ended
            ServerTimedOut    it did not answer in time
            Unreachable       no HTTP response came from its address
            HttpFailure       the HTTP response was an error, or it was not MCP
            ProxyFailure      a proxy in front of the server gave up
            HandshakeFailed   it answered the first request, but the client could not use the answer
"""

from dataclasses import dataclass
from pathlib import PureWindowsPath


@dataclass(frozen=True)
class Crash:
    """An exception in the learner's code. `running/tracebacks.py` reads it from a traceback."""

    exception: str  # the name of its type, such as "NameError"
    message: str
    # The learner's own line. These three are empty if the exception never passed through their code.
    file: str = ""
    line_number: int = 0
    line: str = ""

    @property
    def raised(self) -> str:
        """The last line of a traceback, such as "NameError: name 'bb' is not defined"."""
        if not self.message:
            return self.exception
        return f"{self.exception}: {self.message}"

    @property
    def place(self) -> str:
        """Such as "calculator.py, line 12", or "a cell, line 3". Empty if the line is not known."""
        if not self.file:
            return ""
        path = PureWindowsPath(self.file)  # it understands both / and \\
        is_cell = path.parent.name.startswith("ipykernel_") or path.name.startswith("<")
        name = "a cell" if is_cell else path.name
        return f"{name}, line {self.line_number}"

    def __str__(self) -> str:
        if not self.file:
            return self.raised
        return f"{self.raised}\n  in {self.place}: {self.line}".removesuffix(": ")


class CourseError(Exception):
    """Says what happened, then what to do. It is shown without a traceback, in a cell and in a terminal."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of the traceback."""
        return str(self).splitlines()


class ClosedClient(CourseError):
    def __init__(self) -> None:
        super().__init__(
            "This client is closed. Its `async with` block has ended, or disconnect() or a newer connect() "
            "has closed it.\n"
            "Run the cell that connects again. Then run the cell that uses the client."
        )


class QuestionExpired(CourseError):
    def __init__(self) -> None:
        super().__init__(
            "The question expired before it was answered, or the server no longer knows the question. "
            "A server forgets its questions when it restarts with another sealing key.\n"
            "Make the call again, and answer sooner."
        )


class ListTooLong(CourseError):
    def __init__(self, kind: str, limit: int) -> None:
        super().__init__(
            f"The server lists more than {limit:,} {kind}, or its list never ends.\n"
            f"Make the server offer fewer {kind}, and check that its last page has no nextCursor."
        )
        self.kind = kind
        self.limit = limit


class UnencryptedSecret(CourseError):
    pass


class ValidationTooSlow(CourseError):
    pass


class ServerFailure(CourseError):
    """`crash` is the exception in the server's log, if we can read that log and it has one."""

    def __init__(self, message: str, *, crash: Crash | None = None) -> None:
        super().__init__(message)
        self.crash = crash


class ServerStopped(ServerFailure):
    pass


class ServerTimedOut(ServerFailure):
    pass


class Unreachable(ServerFailure):
    pass


class HttpFailure(ServerFailure):
    """`challenge` is the response's WWW-Authenticate header, and `scope` is the scope that it asks for."""

    def __init__(self, message: str, *, status: int, challenge: str = "", scope: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.challenge = challenge
        self.scope = scope


class ProxyFailure(ServerFailure):
    pass


class HandshakeFailed(ServerFailure):
    """`code` is the JSON-RPC error code, if the server answered with an error."""

    def __init__(self, message: str, *, code: int | None = None, crash: Crash | None = None) -> None:
        super().__init__(message, crash=crash)
        self.code = code


def unwrap(error: BaseException) -> BaseException:
    """The real error inside exception groups that hold only one, as `async with Client` makes them."""
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    return error
