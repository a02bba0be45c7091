"""The one way to start a server: its command, its variables, its log, and a watchdog that ends it with us."""

import os
import re
import shlex
import shutil
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from course_helpers.errors import CourseError
from course_helpers.text import hide

Server = str | Path | Sequence[str | Path]

LOG_BYTES = 64_000
# Launchers such as npx and uvx need these to download a server from inside an office network.
NETWORK = re.compile(
    r"(?i)(https?|all|no)_proxy|ssl_cert_(file|dir)|(requests|curl)_ca_bundle|node_extra_ca_certs"
    r"|node_use_(env_proxy|system_ca)|npm_config_(cafile|proxy|https_proxy)|uv_(native_tls|system_certs)"
)


@dataclass(frozen=True)
class Launch:
    command: list[str]
    env: Mapping[str, str] = field(default_factory=dict, repr=False)  # what the user chose to pass
    cwd: Path | None = None

    def __post_init__(self) -> None:
        require_text(self.env)

    @property
    def name(self) -> str:
        scripts = [word for word in self.command if word.lower().endswith((".py", ".js", ".mjs", ".ts"))]
        return Path((scripts or self.command)[0]).name

    def environment(self) -> dict[str, str]:
        """The SDK's few harmless variables, such as PATH. The rest, keys included, stay behind."""
        from mcp.client.stdio import get_default_environment

        network = {name: value for name, value in os.environ.items() if NETWORK.fullmatch(name)}
        return {**get_default_environment(), **network, **self.env}

    def guarded(self) -> list[str]:
        """The command under the watchdog. On Windows, a job object does its work."""
        if sys.platform == "win32":
            return [shutil.which(self.command[0]) or self.command[0], *self.command[1:]]  # npx is npx.cmd
        watchdog = Path(__file__).with_name("watchdog.py")
        return [sys.executable, "-I", "-S", str(watchdog), str(os.getpid()), *self.command]


class Log:
    """The end of what a server writes to `inlet`. A thread keeps reading, so the server never has to wait."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        outlet, inlet = os.pipe()
        self.inlet = open(inlet, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
        self._secrets, self._tail, self._caught_up = list(secrets), b"", threading.Event()
        threading.Thread(target=self._read, args=[outlet], daemon=True).start()

    def _read(self, outlet: int) -> None:
        while chunk := os.read(outlet, 65536):
            self._tail = (self._tail + chunk.replace(b"\0", b""))[-LOG_BYTES:]
            if b"\0" in chunk:
                self._caught_up.set()
        os.close(outlet)

    def text(self) -> str:
        return hide(self.unhidden(), self._secrets)

    def unhidden(self) -> str:
        if not self.inlet.closed:  # once a zero of ours is through the pipe, so is all that came before it
            self._caught_up.clear()
            print("\0", end="", file=self.inlet, flush=True)
            self._caught_up.wait(2)
        return self._tail.decode(errors="replace")

    def close(self) -> None:
        self.unhidden()
        self.inlet.close()


def require_text(values: Mapping[str, object]) -> None:
    if wrong := [name for name, value in values.items() if not isinstance(value, str)]:
        raise CourseError(f"The value for {wrong[0]} is not text.\nCheck that it is set, or use str().")


def is_url(server: object) -> bool:
    return isinstance(server, str) and server.strip().lower().startswith(("http://", "https://"))


def server_command(server: Server) -> list[str]:
    """The words that start `server`: a `.py` file, a command line, or a list of words.

    A script, or a bare `python`, runs on this interpreter: the one on PATH may not have `mcp` installed.
    """
    words = [os.path.expanduser(word) for word in _words(server)]
    if not words:
        raise CourseError("No server was named.\nGive the path of a .py file, or a command.")
    if variable := re.match(r"(\w+)=", words[0]):  # its value is not repeated: it may be a secret
        raise CourseError(f"No shell runs this command.\nPass {variable[1]} with --env, or env= in Python.")
    if words[0].lower().endswith(".py"):
        words.insert(0, sys.executable)
    elif re.fullmatch(r"python3?(\.exe)?", words[0]):
        words[0] = sys.executable
    if words[0] == sys.executable and words[1:] and words[1].lower().endswith(".py"):
        if not os.path.isfile(words[1]):
            raise CourseError(
                f"There is no file {words[1]}.\nCheck its name. A relative path starts from {Path.cwd()}."
            )
    elif not shutil.which(words[0]):
        fix = "Install it, or give its full path. A URL needs its http://, and a script its interpreter."
        raise CourseError(f"There is no program {words[0]!r} on PATH.\n{fix}")
    return words


def _words(server: Server) -> list[str]:
    if isinstance(server, Path):
        return [str(server)]
    if not isinstance(server, Sequence):
        raise CourseError(
            f"A path or a command is needed here, and this is of type {type(server).__name__}.\n"
            "For a server made in a cell, use `async with Client(server)`, as lesson 01 does."
        )
    if not isinstance(server, str):
        return [str(word) for word in server]
    if os.path.isfile(os.path.expanduser(server.strip())):  # a path may hold spaces
        return [server.strip()]
    lexer = shlex.shlex(server, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape = ""  # there, a backslash separates folders
    try:
        words = list(lexer)
    except ValueError:
        raise CourseError("The command has an open quote.\nClose it, or pass a list of words.") from None
    is_missing_path = len(words) > 1 and "/" in words[0] and not os.path.exists(os.path.expanduser(words[0]))
    return [server.strip()] if is_missing_path and words[-1].endswith(".py") else words
