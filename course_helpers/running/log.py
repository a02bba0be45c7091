"""The end of what a server writes to stderr, kept in memory."""

import os
import re
import threading
from dataclasses import replace

from course_helpers.errors import Crash
from course_helpers.running.tracebacks import crash_in_log, without_library_frames
from course_helpers.secrets import Hider
from course_helpers.text import printable

LOG_BYTES = 64_000
MARKER = b"\0"
FIRST_WORD = re.compile(rb"\A\S{0,4000}\s*")
PADDING = re.compile(rb" {100,}")  # `rich` fills each line of a log with spaces, up to the full width


class Log:
    """The server writes to `inlet`. A thread keeps reading, so the server never has to wait."""

    def __init__(self, hider: Hider) -> None:
        outlet, inlet = os.pipe()
        self.inlet = open(inlet, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
        self.hider = hider
        self._state = (b"", 0)  # the last bytes, and how many came in all: one value, so that they agree
        self._caught_up = threading.Event()
        self._catching_up = threading.Lock()
        threading.Thread(target=self._keep_reading, args=[outlet], daemon=True).start()

    @property
    def position(self) -> int:
        """How many bytes have arrived. Pass it later as `since`, to read only what came afterwards."""
        return self._state[1]

    def text(self, since: int = 0) -> str:
        return self.hider.in_log(self.unhidden(since))

    def crash(self, since: int = 0) -> Crash | None:
        """The last crash in the log, with secrets hidden."""
        crash = crash_in_log(self.unhidden(since))
        if crash is None:
            return None
        return replace(crash, message=self.hider.in_log(crash.message), line=self.hider.in_log(crash.line))

    def unhidden(self, since: int = 0) -> str:
        self._catch_up()
        tail, total = self._state
        dropped = total - len(tail)
        if since >= dropped:
            return tail[since - dropped :].decode(errors="replace")
        # The first word has lost its start. If it is the rest of a secret, we could not recognise it.
        return FIRST_WORD.sub(b"", tail).decode(errors="replace")

    def add_stray_line(self, line: str) -> None:
        """For a line on the server's stdout that is not a message."""
        print(f"(stdout) {self.hider.in_log(line)[:10_000]}", file=self.inlet, flush=True)

    def close(self) -> None:
        self._catch_up()
        with self._catching_up:
            self.inlet.close()

    def _catch_up(self) -> None:
        """When a marker of ours has come through the pipe, everything before it has come through too."""
        with self._catching_up:
            if not self.inlet.closed:
                self._caught_up.clear()
                os.write(self.inlet.fileno(), MARKER)
                self._caught_up.wait(2)

    def _keep_reading(self, outlet: int) -> None:
        while True:
            chunk = os.read(outlet, 65536)
            if not chunk:
                break
            new = PADDING.sub(b" ", chunk.replace(MARKER, b""))
            tail, total = self._state
            self._state = ((tail + new)[-LOG_BYTES:], total + len(new))
            if MARKER in chunk:
                self._caught_up.set()
        os.close(outlet)


def print_tail(output: str, lines: int) -> None:
    """Print the end of a log. The SDK's frames are left out, or they would hide the learner's own line."""
    tail = without_library_frames(printable(output)).splitlines()[-lines:]
    if tail:
        print("\n".join(tail))
    else:
        print("(The server has written nothing to stderr.)")
