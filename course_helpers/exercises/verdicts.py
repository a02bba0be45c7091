"""Running a check within its limits, and turning whatever happens into a verdict."""

import asyncio
import difflib
import inspect
import linecache
import logging
import re
import sys
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any, Literal

from course_helpers.errors import CourseError, Crash, unwrap
from course_helpers.exercises.differences import MISSING_AWAIT
from course_helpers.exercises.grading import Exercise, Explained, NotYet, Tried
from course_helpers.exercises.limits import Watch, capped_output, is_learners
from course_helpers.running.tracebacks import crash_of
from course_helpers.text import shorten

Status = Literal["not attempted", "not yet", "passed"]

# A pattern in the words of an exception from Python or the SDK, and the mistake that it proves.
CAUSES = {
    r"coroutine": MISSING_AWAIT,
    r"can't be used in 'await'|can't be awaited": (
        "This line awaits something that is not async. Remove that await."
    ),
    r"(function|method)' object": "A function is named here, but not called. Add () after its name.",
    r"'dict' object has no attribute '(?!append)": (
        "This is a dict. Read its values with [] or .get(), not with a dot."
    ),
    r"'(?!NoneType)[A-Z]\w+' object (is not subscriptable|has no attribute 'get')": (
        "This is an object, not a dict. Read its fields with a dot."
    ),
    r"no attribute '[a-z]+[A-Z]": (
        "Names such as isError are used only in the JSON messages. In Python, write names such as is_error."
    ),
    r"input_type=\w*Error": "The error was returned. Use raise instead of return.",
    r"input_type=NoneType": "The function returned None. Make sure that every branch ends with a return.",
    r"name 'ToolError'": "Import ToolError from mcp.server.mcpserver.exceptions.",
    r"validation errors? for \w+Output": "What the function returned does not fit its return type hint.",
    r"type=missing": (
        "The class requires a field that was not given. Check that both places spell the field the same way."
    ),
    r"^NameError": "This line uses a name that is not defined. Check its spelling, or import it.",
    r"^(Syntax|Indentation|Tab)Error": "Python cannot read this line.",
}
# After these errors the line has not run, so the words in the line prove nothing.
NEVER_RAN = ("NameError", "SyntaxError", "IndentationError", "TabError")


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""
    comparison: tuple[tuple[str, str], ...] = ()  # the rows of a table: a label and a text


async def grade(exercise: Exercise, *answers: Any) -> Verdict:
    """Passed, or not yet. Only an answer's text shows whether it was attempted: see `starters.py`."""
    watch = Watch(exercise.seconds)
    log = _CrashLog()
    verdict = Verdict("not yet")

    async def attempt() -> None:
        nonlocal verdict
        try:
            running = exercise.check(*answers)
            if inspect.isawaitable(running):
                await running
            verdict = Verdict("passed")
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:  # `except Exception` would miss SystemExit and pytest.fail
            verdict = _verdict_on(unwrap(error), log.last_crash, exercise)

    with capped_output(), log.listening():
        await watch.run(attempt())
    if watch.reason:
        advice = "Look for a loop that never ends, or for code that waits for something that never happens."
        return _not_yet(f"Your code {watch.reason}, and was stopped. {advice}", {"In the line": watch.line})
    return verdict


class _CrashLog(logging.Handler):
    """A server tells its client only "Error executing tool". The exception goes to the log, so we read it."""

    last_crash: Crash | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        earlier_handlers = logging.root.handlers
        logging.root.handlers = [self]
        try:
            with warnings.catch_warnings():
                warnings.showwarning = self.show_warning
                yield
        finally:
            logging.root.handlers = earlier_handlers

    def emit(self, record: logging.LogRecord) -> None:
        error = sys.exception()
        is_from_server = record.name.startswith(("mcp.", "uvicorn."))
        if is_from_server and record.levelno < logging.ERROR:
            return  # such as a warning about a bad request, which the check sent on purpose
        if is_from_server and error:
            self.last_crash = _crash_of(error)
        else:
            print(self.format(record), file=sys.stderr)

    def show_warning(
        self, message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
    ) -> None:
        warning = f"{category.__name__}: {message}"
        never_awaited = re.search(r"(\w+)' was never awaited", warning)
        if not never_awaited:
            print(warning, file=sys.stderr)
            return
        # Python may only now collect a coroutine of an earlier answer. Then this line does not call it.
        line = linecache.getline(filename, lineno).strip()
        if f"{never_awaited[1]}(" in line and self.last_crash is None:
            self.last_crash = Crash(category.__name__, str(message), filename, lineno, line)


def _crash_of(error: BaseException) -> Crash:
    """The crash in the learner's cell. A line of the check, or of a lesson's server, is not their own."""
    cause: BaseException | None = error
    while cause is not None:
        cause = unwrap(cause)
        frames = [frame for frame, _ in traceback.walk_tb(cause.__traceback__) if is_learners(frame)]
        if frames:
            return _crash_in_cell(cause, frames[-1])
        cause = cause.__cause__
    return crash_of(error, is_own=lambda file: False)


def _crash_in_cell(error: BaseException, frame: FrameType) -> Crash:
    crash = crash_of(error, is_own=lambda file: file == frame.f_code.co_filename)
    return replace(crash, message=crash.message + _suggestion(error, frame))


def _suggestion(error: BaseException, frame: FrameType) -> str:
    """The name that the learner probably meant, if the error is about a misspelled name."""
    if isinstance(error, AttributeError):
        names = dir(error.obj)
    elif isinstance(error, NameError):
        names = [*frame.f_locals, *frame.f_globals]
    else:
        return ""
    close = difflib.get_close_matches(error.name or "", names, n=1, cutoff=0.75)
    return f". Did you mean {close[0]}?" if close else ""


def _verdict_on(error: BaseException, logged: Crash | None, exercise: Exercise) -> Verdict:
    """If the learner's code crashed, the crash is shown in place of the check's own message."""
    if isinstance(error, Explained) and error.__cause__:
        crash = _crash_of(error.__cause__)
    elif isinstance(error, NotYet) and error.crash:
        crash = error.crash
    elif isinstance(error, NotYet | CourseError):
        if logged is None:
            rows = error.rows if isinstance(error, NotYet) else {"Tried": _what_was_tried(error)}
            return _not_yet(str(error), rows)
        crash = logged
    else:
        crash = _crash_of(error)
        if logged and not crash.line and not isinstance(error, asyncio.CancelledError):
            crash = logged

    if isinstance(error, Explained):
        message = str(error)
    elif crash.line or crash is logged or isinstance(error, NotYet):
        message = _cause_of(crash, exercise) or "Your code raised an exception."
    else:
        message = _cause_of(crash, exercise) or "The check could not use your answer."
    rows = {"Tried": _what_was_tried(error), "In the line": crash.line, "Raised": crash.raised}
    return _not_yet(message, rows)


def _what_was_tried(error: BaseException) -> str:
    if isinstance(error, NotYet):
        return error.rows["Tried"]
    for note in getattr(error, "__notes__", []):
        if isinstance(note, Tried):
            return note
    return ""


def _cause_of(crash: Crash, exercise: Exercise) -> str:
    """The mistake that this crash proves. Empty if we know of none."""
    evidence = crash.raised
    if crash.exception not in NEVER_RAN:
        evidence += f"\n{crash.line}"
    for pattern, cause in [*exercise.causes.items(), *CAUSES.items()]:
        if re.search(pattern, evidence):
            return cause
    return ""


def _not_yet(message: str, rows: Mapping[str, str]) -> Verdict:
    shown = [(label, shorten(text, 600)) for label, text in rows.items() if text]
    return Verdict("not yet", shorten(message, 3000), tuple(shown))
