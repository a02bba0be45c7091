"""The one way to start a server: its command, its variables, and a watchdog that ends it when we end."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from course_helpers.errors import CourseError
from course_helpers.secrets import Hider

Server = str | Path | Sequence[str | Path]

# Launchers such as npx and uvx need these to download a server from inside an office network.
NETWORK = re.compile(
    r"(?i)(https?|all|no)_proxy|ssl_cert_(file|dir)|(requests|curl)_ca_bundle|node_extra_ca_certs"
    r"|node_use_(env_proxy|system_ca)|npm_config_(cafile|proxy|https_proxy)|uv_(native_tls|system_certs)"
)
SCRIPT_ENDINGS = (".py", ".js", ".mjs", ".ts")
BARE_PYTHON = ("python", "python3", "python.exe", "python3.exe")


@dataclass(frozen=True)
class Launch:
    command: list[str]
    env: Mapping[str, str] = field(default_factory=dict, repr=False)  # what the user chose to pass
    cwd: Path | None = None

    def __post_init__(self) -> None:
        require_text(self.env)

    @property
    def name(self) -> str:
        """The name of the script, or else of the program."""
        for word in self.command:
            if word.lower().endswith(SCRIPT_ENDINGS):
                return Path(word).name
        return Path(self.command[0]).name

    def environment(self) -> dict[str, str]:
        """The SDK's few harmless variables, such as PATH. The server gets no others, so it gets no keys."""
        from mcp.client.stdio import get_default_environment

        # If `rich` is installed, the SDK breaks each line of its log at this width, and 80 ruins a traceback.
        width = {"COLUMNS": "400"}
        return {**get_default_environment(), **width, **network_variables(os.environ), **self.env}

    def hider(self) -> Hider:
        """It knows each secret that the server gets: in a variable, in an argument or for a proxy."""
        return Hider({**network_variables(os.environ), **self.env}, self.command)

    def guarded(self) -> list[str]:
        """The command, run by the watchdog. On Windows, a job object does the watchdog's work."""
        if sys.platform == "win32":
            program = shutil.which(self.command[0]) or self.command[0]  # there, npx is npx.cmd
            return [program, *self.command[1:]]
        watchdog = Path(__file__).with_name("watchdog.py")
        return [sys.executable, "-I", "-S", str(watchdog), str(os.getpid()), *self.command]


def network_variables(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if NETWORK.fullmatch(name)}


def require_text(values: Mapping[str, object]) -> None:
    for name, value in values.items():
        if not isinstance(value, str):
            raise CourseError(f"The value for {name} is not text.\nCheck that it is set, or use str().")


def is_url(server: object) -> bool:
    return isinstance(server, str) and server.strip().lower().startswith(("http://", "https://"))


def is_in_notebook() -> bool:
    return "ipykernel" in sys.modules


def server_command(server: Server) -> list[str]:
    """The words that start `server`, which is a `.py` file, a command line, or a list of words."""
    words = [os.path.expanduser(word) for word in _words(server)]
    if not words:
        raise CourseError("No server was named.\nGive the path of a .py file, or a command.")
    variable = re.match(r"(\w+)=", words[0])
    if variable:  # we do not repeat its value, which may be a secret
        raise CourseError(
            "A command cannot start with a variable, because no shell runs it.\n"
            f"Pass {variable[1]} with --env, or with env= in Python."
        )

    if _is_python_file(words[0]):
        words.insert(0, sys.executable)
    elif words[0] in BARE_PYTHON:
        words[0] = _users_python(words[0]) or sys.executable
    elif not shutil.which(words[0]):
        program = Hider().in_log(words[0])
        raise CourseError(
            f"There is no program {program!r} on PATH.\n"
            "Install it, or give its full path. A URL must start with http:// or https://. "
            "A script needs its interpreter first, as in `node server.js`."
        )

    runs_script = is_python(words[0]) and len(words) > 1 and _is_python_file(words[1])
    if runs_script and not os.path.isfile(words[1]):
        raise CourseError(
            f"There is no file {words[1]}.\nCheck its name. A relative path starts from {Path.cwd()}."
        )
    return words


def is_python(program: str) -> bool:
    return program == sys.executable or Path(program).name.lower().startswith("python")


def _is_python_file(word: str) -> bool:
    return word.lower().endswith(".py")


def _users_python(name: str) -> str | None:
    """What a bare `python` means in a terminal where the user has activated an environment.

    Otherwise we use the course's Python, because the one on PATH may not have `mcp`. A notebook always uses
    its own Python, whatever was active when Jupyter started.
    """
    environment = os.environ.get("VIRTUAL_ENV")
    if not environment and os.environ.get("CONDA_DEFAULT_ENV") != "base":  # conda activates base by itself
        environment = os.environ.get("CONDA_PREFIX")
    python = shutil.which(name)
    if is_in_notebook() or not environment or python is None:
        return None
    is_ours = Path(environment).resolve() == Path(sys.prefix).resolve()
    if is_ours or not Path(python).is_relative_to(environment):
        return None
    return python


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

    whole = server.strip()
    if os.path.isfile(os.path.expanduser(whole)):  # a path may hold spaces
        return [whole]
    words = _split(server)
    if len(words) > 1 and "/" in words[0] and _is_python_file(words[-1]):
        first_word_exists = os.path.exists(os.path.expanduser(words[0]))
        if not first_word_exists:  # it is a path with spaces and a typo, so the error should name all of it
            return [whole]
    return words


def _split(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if sys.platform == "win32":
        lexer.escape = ""  # there, a backslash separates folders
    try:
        return list(lexer)
    except ValueError:
        raise CourseError("The command has an open quote.\nClose it, or pass a list of words.") from None
