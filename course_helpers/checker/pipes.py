"""A server on stdio, seen as raw lines. Nothing that the server does can block the checker or outlive it."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from course_helpers.checker.lines import LineReader
from course_helpers.checker.transcript import (
    MAX_BYTES,
    MAX_MESSAGES,
    MOMENT,
    Exchange,
    Stop,
    Transcript,
    is_reply,
)
from course_helpers.errors import CourseError
from course_helpers.running import diagnosis
from course_helpers.running.launch import Launch
from course_helpers.running.process import Process

EXIT_SECONDS = 5.0  # on a busy machine, Python with the SDK loaded can take over two seconds to exit
MAY_BE_SLOW = ("call", "read", "get")


class PipeLink:
    def __init__(self, launch: Launch, seen: Transcript) -> None:
        self.launch = launch
        self.seen = seen
        self.is_open = False

    def open(self) -> None:
        try:
            self.process = Process(self.launch, pipes=True)
        except OSError as error:
            raise CourseError(f"{self.launch.name} could not be started: {error}") from None
        self.is_open = True
        self.has_ended = False
        self.is_flooded = False
        self.log_position = 0
        self.sent: list[Exchange] = []
        self.lines: deque[bytes] = deque()  # an empty item marks the end
        self.reader = LineReader(lambda rule, evidence: self.seen.fault(rule, self.current, evidence))
        # We use threads, because the event loop of a kernel on Windows cannot wait for a pipe.
        self.writer = ThreadPoolExecutor(1)
        threading.Thread(target=self._read, args=[self.process.popen.stdout, self.lines], daemon=True).start()

    async def ask(self, exchange: Exchange, fence: Exchange | None, seconds: float, quick: bool) -> None:
        self.current = exchange
        await self._send(exchange, MOMENT if quick else seconds)
        is_alive = exchange.is_answered or quick
        if is_alive and fence:
            await self._send(fence, seconds)
            is_alive = bool(fence.replies)
            if is_alive:  # replies may come in any order
                await self._wait_until(lambda: exchange.is_answered, MOMENT)
        if not is_alive:
            await self._give_up(exchange, seconds)

        log = self.process.log
        exchange.log = log.text(since=self.log_position)
        exchange.crash = log.crash(since=self.log_position) if exchange.log else None
        self.log_position = log.position

    async def close(self) -> None:
        """End the server's input, and read what is left of its output."""
        if not self.is_open:
            return
        was_running = not self.has_ended
        self.writer.submit(self._stdin().close)
        if self.seen.exited is not False:  # one wait is enough to learn that a server keeps running
            await self._read_to_the_end()
            if was_running and not self.is_flooded:
                self.seen.exited = self.has_ended or self.process.popen.poll() is not None
        await self.release()
        await self._read_to_the_end()
        self.reader.finish()

    async def release(self) -> None:
        if self.is_open:
            self.is_open = False
            self.process.stop()
            self.writer.submit(self._stdin().close)
            self.writer.shutdown(wait=False)

    async def _give_up(self, exchange: Exchange, seconds: float) -> None:
        """End a server that does not answer, and note what became of it."""
        waiting = [sent for sent in self.sent if not sent.is_answered]
        had_exited = self.has_ended
        await self.close()
        if self.is_flooded:
            exchange.end_with_flood()
            return

        late = [sent for sent in waiting if sent.replies and sent.name not in MAY_BE_SLOW]
        if late and "one-line" not in self.seen.faults:  # a line without its newline is late too
            self.seen.fault("flush", late[0], "a reply, but only once stdin was closed")
        if had_exited:
            exchange.end_with(Stop.EXITED, "the server exited")
        else:
            exchange.end_with_hang(seconds)

        log = self.process.log
        output = log.text().strip()
        if output:
            cause = log.crash(since=self.log_position) or diagnosis.last_words(output)
            exchange.why_stopped += f". It last said: {cause} {diagnosis.known_fix(self.launch, output)}"

    async def _send(self, exchange: Exchange, seconds: float) -> None:
        self.sent.append(exchange)
        self._write(exchange.line)
        await self._wait_until(lambda: exchange.is_answered, seconds)

    async def _read_to_the_end(self) -> None:
        await self._wait_until(lambda: self.has_ended, EXIT_SECONDS)

    async def _wait_until(self, is_done: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not is_done() and not self.has_ended:
            if self.lines:
                self._take(self.lines.popleft())
            elif time.monotonic() < deadline:
                await asyncio.sleep(0.003)
            else:
                return

    def _take(self, line: bytes) -> None:
        if not line:
            self.has_ended = True
            return
        found = self.reader.read(line)
        if found is None:
            return

        text, message = found
        exchange = self.current
        if is_reply(message):
            # Ids are compared as text, so that an id of the wrong type is one finding and not a long wait.
            requests = {str(sent.id): sent for sent in self.sent if sent.id is not None}
            exchange = requests.get(str(message.get("id")), self.current)
        answer = exchange.receive(text, message)
        if answer and self.is_open:
            self._write(answer)

    def _write(self, line: bytes) -> None:
        """A failed write needs no handling: if the server has gone, its stdout tells us."""
        self.writer.submit(self._stdin().write, line + b"\n")
        self.writer.submit(self._stdin().flush)

    def _stdin(self) -> IO[bytes]:
        assert self.process.popen.stdin
        return self.process.popen.stdin

    def _read(self, stdout: IO[bytes], lines: deque[bytes]) -> None:
        room = MAX_BYTES
        with stdout:
            for _ in range(MAX_MESSAGES):
                line = stdout.readline(room)
                room -= len(line)
                if room == 0:  # we cut this line ourselves, so it must not count as a fault of framing
                    break
                lines.append(line)
                if not line:
                    return
            self.is_flooded = True
            lines.append(b"")
