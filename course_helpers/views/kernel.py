"""What importing `course_helpers` changes in a Jupyter kernel. A change that cannot be made is skipped."""

import asyncio
import io
import logging
import sys
from contextlib import suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import partial
from types import TracebackType
from typing import Any

from course_helpers.errors import CLOSED_CLIENT, EXPIRED, CourseError, unwrap
from course_helpers.text import printable, shorten

# Their errors pass through a hundred lines of frames that are not the learner's.
LIBRARIES = ("mcp", "httpx2")


def prepare_kernel() -> None:
    for change in (_shorten_errors, _allow_interrupts, _follow_cells, _skip_slow_parser):
        try:
            if shell := _shell():
                change(shell)
        except Exception:  # another version of IPython or ipykernel must not break a lesson's first cell
            logging.getLogger(__name__).debug("%s failed", change.__name__, exc_info=True)


def _shell() -> Any:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def _allow_interrupts(shell: Any) -> None:
    """The stop button does not wake a sleeping event loop, so never let it sleep for long."""
    asyncio.get_running_loop().call_later(0.2, _allow_interrupts, shell)


def _skip_slow_parser(shell: Any) -> None:
    """jsonschema loads it if it can, for a format that MCP never checks, and the first tool call freezes."""
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


@dataclass
class Cell:
    """One run of a cell."""

    context: Context = field(default_factory=copy_context)  # what is displayed in it appears under that cell
    is_running: bool = True
    has_lost_output: bool = False

    @property
    def is_watched(self) -> bool:
        """Whether a person ran it. Papermill and nbclient tell the kernel that nobody can answer."""
        shell = _shell()
        return bool(shell and self.context.run(shell.kernel.get_parent).get("content", {}).get("allow_stdin"))


_cells: list[Cell] = []  # the latest, if any


def current_cell() -> Cell:
    return _cells[0] if _cells else Cell(is_running=False)


def _follow_cells(shell: Any) -> None:
    """A server's question may arrive in the task of an earlier cell, the one that connected."""

    def began(*_: object) -> None:
        _cells[:] = [Cell()]

    def ended(*_: object) -> None:
        current_cell().is_running = False

    shell.events.register("post_run_cell", ended)
    shell.events.register("pre_run_cell", began)
    began()


def _shorten_errors(shell: Any) -> None:
    logging.getLogger("mcp.server.mcpserver.server").addFilter(_shorten_crash)
    shell.set_custom_exc((Exception, BaseExceptionGroup, asyncio.CancelledError), _show_error)


def _shorten_crash(record: logging.LogRecord) -> bool:
    """When a tool in a cell crashes, log its exception and not forty lines of the SDK's frames."""
    if record.exc_info and (error := record.exc_info[1]):
        while error.__cause__:
            error = error.__cause__
        record.msg, record.args = f"{record.getMessage()}: {type(error).__name__}: {error}", None
        record.exc_info = None
    return True


def _show_error(
    shell: Any, kind: type, raised: BaseException, traceback: TracebackType, tb_offset: int | None = None
) -> None:
    error = unwrap(raised)
    if words := advice(error):
        error = CourseError(words)
    elif error is not raised or isinstance(error, CourseError) or _library_of(error) in LIBRARIES:
        in_cells = partial(_frames_in_cells, cells=shell.user_global_ns)
        error.__context__ = None
        if error.__cause__ and not in_cells(error.__cause__.__traceback__):
            error.__cause__ = None
        error.__traceback__ = in_cells(error.__traceback__) or in_cells(traceback)
    else:
        shell.showtraceback((kind, raised, traceback), running_compiled_code=True)
        return
    shell.showtraceback((type(error), error, error.__traceback__), tb_offset=0)


def advice(error: BaseException) -> str:
    """What happened and what to do, for the errors that a learner's experiments meet. Otherwise empty."""
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task()
        if task and task.cancelling():  # the stop button cancels the cell itself
            return "Interrupted. Connections made with connect() are still open."
        return (
            "Cancelled: this cell awaited a task that was cancelled, which raises CancelledError.\n"
            "To wait until it has stopped, use `await asyncio.wait([task])`."
        )
    if is_closed_client(error):
        return CLOSED_CLIENT
    if isinstance(error, io.UnsupportedOperation) and str(error) == "fileno":
        return (
            "UnsupportedOperation: fileno. This kernel's stderr is no real file, so a server cannot use it.\n"
            "Use stdio_client(parameters, errlog=an_open_file), as lesson 02 does, or connect()."
        )
    if isinstance(error, AttributeError) and _library_of(error.obj) in ("mcp", "mcp_types"):
        for name, declared in getattr(type(error.obj), "model_fields", {}).items():
            if declared.alias == error.name:
                return (
                    f"AttributeError: {error}\n{error.name} is its name on the wire. In Python, write .{name}"
                )
    return _connection_advice(error) if _library_of(error) in LIBRARIES else ""


def _connection_advice(error: Any) -> str:
    from course_helpers.running.web import unreachable

    kind, said = type(error).__name__, printable(shorten(str(error), 500))
    if kind == "ConnectError":
        with suppress(RuntimeError):  # one that was raised by hand has no request
            return unreachable(error.request.url, error)
    if kind == "ConnectionClosedError":
        return (
            f"{said}. The server stopped, and the reason is in its stderr.\n"
            "Read the file that you gave as errlog, or start it with connect(), which shows the reason."
        )
    if kind == "AuthorizationRequiredError":
        return f"{kind}: {said}.\nSend a token that this server accepts, and that has not expired."
    return EXPIRED if "expired requestState" in said else ""


def is_closed_client(error: BaseException) -> bool:
    return str(error) == CLOSED_CLIENT or (
        isinstance(error, RuntimeError) and "Client must be used within" in str(error)
    )


def _library_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _frames_in_cells(traceback: TracebackType | None, cells: dict[str, Any]) -> TracebackType | None:
    if traceback is None:
        return None
    rest = _frames_in_cells(traceback.tb_next, cells)
    if traceback.tb_frame.f_globals is not cells:
        return rest
    return TracebackType(rest, traceback.tb_frame, traceback.tb_lasti, traceback.tb_lineno)
