"""A server on stdio, seen as raw lines. Nothing that it does can block the checker or outlive it."""

import asyncio
import json
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import IO

from mcp.types import jsonrpc_message_adapter

from course_helpers.checker.transcript import (
    FLOODED,
    HUNG,
    MAX_BYTES,
    MAX_MESSAGES,
    MOMENT,
    Exchange,
    Json,
    Transcript,
    is_message,
    is_reply,
)
from course_helpers.errors import CourseError
from course_helpers.running import diagnosis
from course_helpers.running.launch import Launch
from course_helpers.running.process import Process
from course_helpers.text import parse_body

EXIT_SECONDS = 5.0  # on a busy machine, Python with the SDK loaded can take over two to exit


class PipeLink:
    def __init__(self, launch: Launch, seen: Transcript) -> None:
        self.launch, self.seen, self.is_open = launch, seen, False
        seen.secrets.update(launch.env.values())

    def open(self) -> None:
        try:
            self.process = Process(self.launch, pipes=True)
        except OSError as error:
            raise CourseError(f"{self.launch.name} could not be started: {error}") from None
        self.is_open, self.ended, self.flooded = True, False, False
        self.sent: list[Exchange] = []
        self.lines: deque[bytes] = deque()  # an empty one ends them
        self.reader = LineReader(lambda rule, evidence: self.seen.fault(rule, self.current, evidence))
        # Threads, because the event loop of a kernel on Windows cannot wait for a pipe.
        self.writer = ThreadPoolExecutor(1)
        threading.Thread(target=self._read, args=[self.process.popen.stdout, self.lines], daemon=True).start()

    async def ask(self, exchange: Exchange, fence: Exchange | None, seconds: float, quick: bool) -> None:
        self.current, earlier = exchange, self.process.log.text()
        await self._send(exchange, MOMENT if quick else seconds)
        alive = bool(exchange.replies) or exchange.id is None or quick
        if alive and fence:
            await self._send(fence, seconds)
            if alive := bool(fence.replies):
                await self._wait(lambda: exchange.replies or exchange.id is None, MOMENT)
        if not alive:
            exchange.stopped = await self._give_up(seconds)
        else:
            exchange.log = self.process.log.text().removeprefix(earlier)

    async def close(self) -> None:
        """End the input, and read what is left."""
        if not self.is_open:
            return
        was_running = not self.ended
        self.writer.submit(self._stdin().close)
        if self.seen.exited is not False:  # one wait is enough to know a server that stays
            await self._wait(lambda: False, EXIT_SECONDS)
            if was_running and not self.flooded:
                self.seen.exited = self.ended or self.process.popen.poll() is not None
        await self.release()
        await self._wait(lambda: False, EXIT_SECONDS)
        self.reader.finish()

    async def release(self) -> None:
        if self.is_open:
            self.is_open = False
            self.process.stop()
            self.writer.submit(self._stdin().close)
            self.writer.shutdown(wait=False)

    async def _give_up(self, seconds: float) -> str:
        """End a server that does not answer, and say what became of it."""
        waiting = [it for it in self.sent if it.id is not None and not it.replies]
        has_exited = self.ended
        await self.close()
        if self.flooded:
            return FLOODED
        late = [it for it in waiting if it.replies and it.name not in ("call", "read", "get")]  # may be slow
        if late and "one-line" not in self.seen.faults:  # a line without its newline is late too
            self.seen.fault("flush", late[0], "a reply, but only once stdin was closed")
        what = "the server exited" if has_exited else f"{HUNG} for {seconds:g} s"
        if not (output := self.process.log.text().strip()):
            return what
        return (
            f"{what}. It last said: {diagnosis.last_words(output)} {diagnosis.known_fix(self.launch, output)}"
        )

    async def _send(self, exchange: Exchange, seconds: float) -> None:
        self.sent.append(exchange)
        self._write(exchange.line)
        await self._wait(lambda: exchange.replies or exchange.id is None, seconds)

    async def _wait(self, is_done: Callable[[], object], seconds: float) -> None:
        until = time.monotonic() + seconds
        while not is_done() and not self.ended and (self.lines or time.monotonic() < until):
            if self.lines:
                self._file(self.lines.popleft())
            else:
                await asyncio.sleep(0.003)

    def _file(self, line: bytes) -> None:
        if not line:
            self.ended = True
        elif found := self.reader.read(line):
            # By its text, so that an id of the wrong type is one finding and not a long wait.
            requests = {str(it.id): it for it in self.sent if it.id is not None and is_reply(found[1])}
            answer = requests.get(str(found[1].get("id")), self.current).receive(*found)
            if answer and self.is_open:
                self._write(answer)

    def _write(self, line: bytes) -> None:
        self.writer.submit(self._stdin().write, line + b"\n")  # if the server has gone, its stdout tells us
        self.writer.submit(self._stdin().flush)

    def _stdin(self) -> IO[bytes]:
        assert self.process.popen.stdin
        return self.process.popen.stdin

    def _read(self, stdout: IO[bytes], lines: deque[bytes]) -> None:
        room = MAX_BYTES
        with stdout:
            for _ in range(MAX_MESSAGES):
                line = stdout.readline(room)
                if not (room := room - len(line)):  # we cut this line, so it is no fault of framing
                    break
                lines.append(line)
                if not line:
                    break
        if line:
            self.flooded = True
            lines.append(b"")


class LineReader:
    """Reads what it can of a faulty line, so that one mistake in framing does not hide every later rule."""

    def __init__(self, fault: Callable[[str, str], None]) -> None:
        self.fault = fault  # takes the id of the rule that was broken, and the evidence
        self.pieces: list[str] = []  # of what may turn out to be one message on several lines

    def read(self, line: bytes) -> tuple[str, Json] | None:
        """The message that this line holds or completes, as text and as a value."""
        text = line.decode("utf-8", "replace")
        if text.encode() != line:
            self.fault("utf-8", "bytes that are not UTF-8: " + line.decode("utf-8", "backslashreplace"))
        if text.startswith("\ufeff"):
            self.fault("utf-8", "a byte-order mark before the message")
        text = text.removeprefix("\ufeff").rstrip("\r\n")
        if is_message(message := parse_body(text)):
            self.finish()
            if not line.endswith(b"\n"):
                self.fault("one-line", "no newline after the message")
            return (text, message) if is_reply(message) or self._is_sound(text) else None
        if found := self._behind_stray_text(text):
            return found
        if not self.pieces and not text.startswith("{"):
            self.fault("clean-stdout", text if text.strip() else "an empty line")
            return None
        self.pieces.append(text)
        may_close = text.endswith("}") and not text.startswith("{")
        if may_close and is_message(message := parse_body(whole := "\n".join(self.pieces))):
            self.fault("one-line", f"one message on {len(self.pieces)} lines")
            self.pieces.clear()
            return whole, message
        return None

    def finish(self) -> None:
        """Pieces that never became a message were noise."""
        if self.pieces:
            self.fault("clean-stdout", self.pieces[0])
            self.pieces.clear()

    def _is_sound(self, text: str) -> bool:
        try:
            return bool(jsonrpc_message_adapter.validate_json(text))
        except ValueError:
            self.fault("clean-stdout", text)
            return False

    def _behind_stray_text(self, text: str) -> tuple[str, Json] | None:
        for start in islice(re.finditer(r'\{\s*"', text), 10):
            with suppress(ValueError, RecursionError):
                message, end = json.JSONDecoder().raw_decode(text, start.start())
                if is_message(message) and is_reply(message):
                    self.fault("clean-stdout", f"{text[: start.start()] + text[end:]!r} on a reply's line")
                    return text[start.start() : end], message
        return None
