"""How an error looks in a cell: short, without the SDK's frames, and with the next step where we know it."""

import asyncio
import io
from contextlib import suppress
from types import TracebackType
from typing import Any

from course_helpers.errors import CourseError, unwrap
from course_helpers.text import printable, shorten
from course_helpers.views.kernel.runs import current_run
from course_helpers.views.kernel.skipped_cells import where_to_run_from

# Their errors pass through a hundred lines of frames that are not the learner's.
LIBRARIES = ("mcp", "httpx2")

STOPPED = "Interrupted. Connections made with connect() are still open."
CANCELLED = (
    "Cancelled: this cell awaited a task that was cancelled, and that raises CancelledError.\n"
    "To wait until the task has stopped, use `await asyncio.wait([task])`."
)
NO_FILENO = (
    "UnsupportedOperation: fileno. This kernel's stderr is not a real file, so a server cannot write to it.\n"
    "Use stdio_client(parameters, errlog=an_open_file), as lesson 02 does, or use connect()."
)
BAD_SIGNATURE = (
    "The SDK cannot use a function with these parameters. If you removed or renamed an argument of a tool, "
    "make the same change in the tool's resolver."
)


def shorten_errors(shell: Any) -> None:
    shell.set_custom_exc((Exception, BaseExceptionGroup, asyncio.CancelledError), _show_error)


def _show_error(
    shell: Any, kind: type, raised: BaseException, traceback: TracebackType, tb_offset: int | None = None
) -> None:
    error = unwrap(raised)
    words = _advice(error)
    if words:
        shell.showtraceback((CourseError, CourseError(words), None), tb_offset=0)
        return

    if _library_of(error) == "mcp" and type(error).__name__ == "InvalidSignature":
        error.add_note(f"\n{BAD_SIGNATURE}")
    skipped = where_to_run_from(shell, current_run(), error)
    if skipped:
        error.add_note(f"\n{skipped}")
    if error is raised and not isinstance(error, CourseError) and _library_of(error) not in LIBRARIES:
        shell.showtraceback((kind, raised, traceback), running_compiled_code=True)
        return

    _keep_only_cells(error, traceback, shell.user_global_ns)
    shell.showtraceback((type(error), error, error.__traceback__), tb_offset=0)


def _advice(error: BaseException) -> str:
    """What happened and what to do, for the errors that a learner's experiments meet. Otherwise empty."""
    if isinstance(error, asyncio.CancelledError):
        return STOPPED if current_run().was_stopped else CANCELLED
    if isinstance(error, io.UnsupportedOperation) and error.args == ("fileno",):
        return NO_FILENO
    if isinstance(error, AttributeError):
        return _advice_on_spelling(error)
    if isinstance(error, RuntimeError) or _library_of(error) in LIBRARIES:
        return _advice_on_connection(error)
    return ""


def _advice_on_spelling(error: AttributeError) -> str:
    if _library_of(error.obj) not in ("mcp", "mcp_types"):
        return ""
    for name, declared in getattr(type(error.obj), "model_fields", {}).items():
        if declared.alias == error.name:
            return f"AttributeError: {error}\n{error.name} is its name on the wire. In Python, write .{name}"
    return ""


def _advice_on_connection(error: BaseException) -> str:
    import httpx2
    from mcp.client.oauth import AuthorizationRequiredError
    from mcp.shared.exceptions import ConnectionClosedError

    from course_helpers.running.client import course_error_for
    from course_helpers.running.web import unreachable

    said = printable(shorten(str(error), 500))
    if isinstance(error, httpx2.ConnectError):
        with suppress(RuntimeError):  # an error that was raised by hand has no request
            return unreachable(error.request.url, error)
    if isinstance(error, ConnectionClosedError):
        return (
            f"{said}. The server has stopped, and it wrote the reason to its stderr.\n"
            "Read the file that you gave as errlog. Or use connect(), which shows the reason."
        )
    if isinstance(error, AuthorizationRequiredError):
        kind = type(error).__name__
        return f"{kind}: {said}.\nSend a token that this server accepts, and that has not expired."
    return str(course_error_for(error) or "")


def _library_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _keep_only_cells(error: BaseException, whole: TracebackType, cell_globals: dict[str, Any]) -> None:
    """Remove the frames that are not in a cell, and the earlier exceptions that never passed through one."""
    error.__context__ = None
    cause = error.__cause__
    if cause is not None and _frames_in_cells(cause.__traceback__, cell_globals) is None:
        error.__cause__ = None
    error.__traceback__ = _frames_in_cells(error.__traceback__, cell_globals)
    if error.__traceback__ is None:  # it was raised in another task, so show the line that waited for it
        error.__traceback__ = _frames_in_cells(whole, cell_globals)


def _frames_in_cells(traceback: TracebackType | None, cell_globals: dict[str, Any]) -> TracebackType | None:
    if traceback is None:
        return None
    rest = _frames_in_cells(traceback.tb_next, cell_globals)
    if traceback.tb_frame.f_globals is not cell_globals:
        return rest
    return TracebackType(rest, traceback.tb_frame, traceback.tb_lasti, traceback.tb_lineno)
