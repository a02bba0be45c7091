"""Limits on an answer while it is checked: its time, its memory and its output."""

import _thread
import asyncio
import ctypes
import io
import itertools
import signal
import sys
import threading
import time
import traceback
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import (
    ExitStack,
    asynccontextmanager,
    contextmanager,
    redirect_stderr,
    redirect_stdout,
    suppress,
)
from types import FrameType
from typing import Any, TextIO

import psutil
from IPython.core.getipython import get_ipython

MEGABYTES = 400  # more in this process, or in any one that the check starts
CHARACTERS = 4000
DISPLAYS = 20
TICK = 0.05  # seconds between two looks at the answer
ALARM = signal.SIGABRT if sys.platform == "win32" else signal.SIGALRM


def is_learners(frame: FrameType) -> bool:
    """Whether the frame runs a function that was defined in a cell."""
    return frame.f_globals.get("__name__") == "__main__" and frame.f_code.co_name != "<module>"


class Stopped(BaseException):
    """Not an `Exception`, so that the learner's own `except Exception` cannot swallow it."""


class Watch:
    """Runs a check, and ends the learner's code in every task, thread and process once it passes a limit.

    Cancelling reaches only code that awaits. So a thread keeps watch, and raises `Stopped` in the rest.
    """

    def __init__(self, seconds: float) -> None:
        self.reason = ""  # which limit was passed
        self.line = ""  # the learner's line that was running then
        self._seconds = seconds
        self._began = time.monotonic()
        self._deadline = self._began + seconds
        self._ended = threading.Event()
        # What was there before the check began does not belong to the answer.
        self._process = psutil.Process()
        self._memory = self._process.memory_info().rss
        self._children = self._process.children(recursive=True)
        self._earlier: set[FrameType] = set()
        for top in sys._current_frames().values():
            self._earlier.update(frame for frame, _ in traceback.walk_stack(top))

    async def run(self, check: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(check)
        async with self._watching():
            try:
                while not (task.done() or self.reason):
                    await asyncio.wait([task], timeout=TICK)
            finally:  # after Interrupt too
                while (not task.done() or self._threads()) and self._overdue() < 4:
                    self._deadline = min(self._deadline, time.monotonic())
                    task.cancel()
                    await asyncio.sleep(TICK)

    @asynccontextmanager
    async def _watching(self) -> AsyncIterator[None]:
        with ExitStack() as stack:
            stack.callback(sys.settrace, sys.gettrace())
            if threading.current_thread() is threading.main_thread():
                earlier_handler = signal.signal(ALARM, self._ring)
                stack.callback(signal.signal, ALARM, earlier_handler or signal.SIG_DFL)
                if sys.platform != "win32":  # a real signal also ends one long sleep, or one huge power
                    signal.setitimer(signal.ITIMER_REAL, self._seconds, TICK)
                    stack.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            watcher = threading.Thread(target=self._watch, daemon=True)
            watcher.start()
            stack.callback(watcher.join)
            stack.callback(self._ended.set)
            yield

    def _watch(self) -> None:
        watch = self

        class StoppedThread(Stopped):
            def __init__(self) -> None:  # runs in the thread that it is raised in
                watch._insist()

        started: list[psutil.Process] = []
        next_look = 0.0
        while not self._ended.wait(TICK):
            # Listing the children reads every process on the machine, so we do it only twice a second.
            if time.monotonic() > next_look or self._overdue() >= 0:
                children = self._process.children(recursive=True)
                started = [child for child in children if child not in self._children]
                next_look = time.monotonic() + 0.5
            if self._most_memory(started) > MEGABYTES * 1e6 and not self.reason:
                self.reason = f"used more than {MEGABYTES} MB of memory"
                self._deadline = time.monotonic()
            if self._overdue() >= 0:
                self._stop_everything(started, StoppedThread)

    def _most_memory(self, started: list[psutil.Process]) -> int:
        sizes = [self._process.memory_info().rss - self._memory]
        for process in started:
            with suppress(psutil.Error):
                sizes.append(process.memory_info().rss)
        return int(max(sizes))

    def _stop_everything(self, started: list[psutil.Process], exception: type[Stopped]) -> None:
        self._note_stop(*self._threads().values())
        for process in started:
            with suppress(psutil.Error):
                process.kill()
        for thread in self._threads():
            if thread != threading.main_thread().ident:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread), ctypes.py_object(exception)
                )
        _thread.interrupt_main(ALARM)

    def _ring(self, number: int, frame: FrameType | None) -> None:
        self._insist()
        own = self._own(frame)
        if own and self._overdue() >= 0:
            self._note_stop(own[0])
            raise Stopped

    def _note_stop(self, *frames: FrameType) -> None:
        is_late = time.monotonic() >= self._began + self._seconds  # if not, we are only clearing up
        if is_late and not self.reason:
            self.reason = f"did not finish within {self._seconds:g} seconds"
        if frames and not self.line:
            self.line = traceback.extract_stack(frames[0], 1)[0].line or ""

    def _insist(self) -> None:
        """A bare `except:` swallows `Stopped`. After a second, raise it from that block's own line too."""

        def trace(frame: FrameType, event: str, argument: Any) -> Any:
            if self._ended.is_set():
                sys.settrace(None)
            elif event == "line":
                raise Stopped
            return trace if is_learners(frame) and frame not in self._earlier else None

        if self._overdue() > 1:
            for frame in self._own(sys._getframe()):
                frame.f_trace = trace
            sys.settrace(trace)

    def _overdue(self) -> float:
        return time.monotonic() - self._deadline

    def _own(self, top: FrameType | None) -> list[FrameType]:
        frames = [frame for frame, _ in traceback.walk_stack(top)] if top else []
        return [frame for frame in frames if is_learners(frame) and frame not in self._earlier]

    def _threads(self) -> dict[int, FrameType]:
        """The threads that are inside the answer now."""
        threads = {}
        for thread, top in sys._current_frames().items():
            own = self._own(top)
            if own:
                threads[thread] = own[0]
        return threads


class _Capped(io.TextIOBase):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._left = CHARACTERS

    def write(self, text: str) -> int:
        if self._left >= 0:
            cut = "\n[The rest of the output is left out.]\n" if len(text) > self._left else ""
            self._stream.write(text[: self._left] + cut)
            self._left -= len(text)
        return len(text)


@contextmanager
def capped_output() -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(_Capped(sys.stdout)))
        stack.enter_context(redirect_stderr(_Capped(sys.stderr)))
        shell: Any = get_ipython()
        if shell:
            publish = shell.display_pub.publish
            displays = itertools.count(1)

            def publish_a_few(*arguments: Any, **options: Any) -> None:
                if next(displays) <= DISPLAYS:
                    publish(*arguments, **options)

            shell.display_pub.publish = publish_a_few
            stack.callback(setattr, shell.display_pub, "publish", publish)
        yield
