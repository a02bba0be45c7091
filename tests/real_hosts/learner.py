"""Lesson 05's commands, and a terminal in which other people's programs can reach nothing but loopback."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import nbformat

from course_helpers.files.course import COURSE

HERE = Path(__file__).parent
LESSON = nbformat.read(COURSE / "notebooks" / "05_real_hosts.ipynb", as_version=4)
PROSE = "\n".join(cell.source for cell in LESSON.cells if cell.cell_type == "markdown")
SECONDS = 300
COLOUR = re.compile(r"\x1b\[[\d;]*m")


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)\n```", PROSE)


def command_with(words):
    """The lesson's first command that holds `words`, from a block or from a table."""
    commands = "\n".join(blocks("bash")).splitlines() + re.findall(r"\| `([^`]+)` \|", PROSE)
    return next(command for command in commands if words in command)


def isolation():
    """The words that run a command with no network but loopback. None if this system does not allow that."""
    for unshare in (["unshare", "--net"], ["unshare", "--net", "--map-root-user"]):
        words = [*unshare, sys.executable, str(HERE / "loopback.py")]
        with suppress(FileNotFoundError):
            if subprocess.run([*words, "true"], capture_output=True).returncode == 0:
                return words
    return None


@dataclass
class Terminal:
    folder: Path
    variables: dict[str, str]
    isolation: list[str]

    def run(self, *commands):
        """The output of these commands, all of which must succeed."""
        script = "\n".join(["set -e", *commands])
        with subprocess.Popen(
            [*self.isolation, "bash", "-c", script],
            cwd=self.folder,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        ) as shell:
            try:
                output, _ = shell.communicate(timeout=SECONDS)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
        assert shell.returncode == 0, f"{script}\n{output}"
        return COLOUR.sub("", output)


def python(script, *arguments):
    """A command that runs one of the scripts in this folder on the course's Python."""
    return shlex.join([sys.executable, str(HERE / script), *map(str, arguments)])
