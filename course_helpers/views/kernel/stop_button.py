"""Making the stop button end a cell that uses `await`.

For such a cell, ipykernel only asks the event loop to cancel the cell's task. That is not enough when the
loop is asleep, when the learner's code blocks the loop, or when a plain `def` tool is running in a thread.
"""

import asyncio
import ctypes
import signal
import threading
from collections.abc import Callable
from functools import wraps
from types import FrameType
from typing import Any

import anyio.to_thread

from course_helpers.errors import CourseError
from course_helpers.views.kernel.runs import CellRun, before_each_cell, current_run

WAKE_SECONDS = 0.2


def mend_stop_button(shell: Any) -> None:
    before_each_cell(shell, lambda run: _watch(run, shell.user_global_ns))
    # The SDK runs each plain `def` tool, prompt and resource through this function.
    anyio.to_thread.run_sync = _stoppable(anyio.to_thread.run_sync)  # type: ignore[assignment]


def _watch(run: CellRun, cell_globals: dict[str, Any]) -> None:
    if not run.is_running or threading.current_thread() is not threading.main_thread():
        return
    cancel_the_cell = signal.getsignal(signal.SIGINT)
    if cancel_the_cell is signal.default_int_handler or not callable(cancel_the_cell):
        return  # the cell has no `await`, and the stop button raises KeyboardInterrupt in it as usual
    cell_task = asyncio.current_task()

    def on_stop(number: int, frame: FrameType | None) -> None:
        run.was_stopped = True
        for call in list(_thread_calls):
            call.stop()
        is_in_learners_code = frame is not None and frame.f_globals is cell_globals
        if not is_in_learners_code or asyncio.current_task() is not cell_task:
            cancel_the_cell(number, frame)
        if is_in_learners_code:  # such as time.sleep() or a loop, which may never reach an `await`
            raise asyncio.CancelledError

    signal.signal(signal.SIGINT, on_stop)  # ipykernel removes this handler when the cell ends
    _keep_awake(run)


def _keep_awake(run: CellRun) -> None:
    """The stop button does not wake a sleeping event loop, so never let the loop sleep for long."""
    if run.is_running:
        asyncio.get_running_loop().call_later(WAKE_SECONDS, _keep_awake, run)


class _StopThread(BaseException):
    """It is not an Exception, so that `except Exception` in a tool does not catch it."""


class _ThreadCall:
    """A function that runs in a thread, and that another thread can stop."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.thread_id: int | None = None  # only while the function runs
        self.is_stopped = False

    def run(self, *arguments: Any) -> Any:
        try:
            try:
                self.thread_id = threading.get_ident()
                return self.function(*arguments)
            finally:
                self.thread_id = None
        except _StopThread:
            raise CourseError("The stop button ended this call.") from None

    def stop(self) -> None:
        """The function ends at its next line. A sleep runs out first, but nobody waits for that."""
        thread_id = self.thread_id
        if thread_id is not None and not self.is_stopped:
            raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
            raise_in_thread(ctypes.c_ulong(thread_id), ctypes.py_object(_StopThread))
        self.is_stopped = True


_thread_calls: set[_ThreadCall] = set()


def _stoppable(run_sync: Callable[..., Any]) -> Callable[..., Any]:
    """anyio waits for its thread even when it is cancelled. We wait too, but only until stop is pressed."""

    @wraps(run_sync)
    async def run_until_stopped(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        is_in_a_cell = current_run().is_running and threading.current_thread() is threading.main_thread()
        if options or not is_in_a_cell:
            return await run_sync(function, *arguments, **options)

        call = _ThreadCall(function)
        _thread_calls.add(call)
        try:
            return await run_sync(call.run, *arguments, abandon_on_cancel=True)
        except asyncio.CancelledError:
            with anyio.CancelScope(shield=True):
                while call.thread_id is not None and not call.is_stopped:
                    await asyncio.sleep(0.01)
            raise
        finally:
            _thread_calls.discard(call)

    return run_until_stopped
