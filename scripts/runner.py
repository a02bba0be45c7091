"""Running a lesson with nobody watching: in a scratch workspace and home folder, against the stub LLM."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from course_helpers import workspace
from course_helpers.errors import CourseError
from course_helpers.files import course
from course_helpers.llm.settings import PREFIXES
from course_helpers.text import one_line
from course_helpers.workspace import jupyter, originals
from course_helpers.workspace.kernels import kernel_config
from scripts.tidy import tidy

CELL_SECONDS = 180
FAILURES = (CellExecutionError, CellTimeoutError, DeadKernelError)
SETTINGS = (
    *PREFIXES,
    "JUPYTER",
    "IPYTHONDIR",
    "XDG_",
    "PYTEST_",
    "FORCE_COLOR",
)
KERNEL_ARGUMENTS = [
    # With no descriptor behind stderr, as on Windows and Colab, a lesson that needs one fails here too.
    "--IPKernelApp.capture_fd_output=False",
    "--HistoryManager.enabled=False",
]
KERNEL: dict[str, Any] = {
    "kernel_name": "python3",
    "shutdown_kernel": "immediate",  # its folders are thrown away, and its servers end with it
    "extra_arguments": KERNEL_ARGUMENTS,
}
COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Scratch:
    """The folders of one run."""

    workspace: Path
    home: Path
    temp: Path

    @classmethod
    def make(cls, root: Path) -> "Scratch":
        scratch = cls(*(root.resolve() / name for name in ("workspace", "home", "temp")))
        workspace.update(scratch.workspace)
        scratch.home.mkdir(exist_ok=True)
        scratch.temp.mkdir(exist_ok=True)
        return scratch

    def environment(self) -> dict[str, str]:
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)},
            **jupyter.environment(),
            **dict.fromkeys(["HOME", "USERPROFILE"], str(self.home)),
            **dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(self.temp)),
            "APPDATA": str(self.home / "AppData" / "Roaming"),
            "COLUMNS": "80",
            "PYTHONHASHSEED": "0",  # a set prints in the same order each time
        }

    def tidy(self, notebook: NotebookNode) -> None:
        places = {
            sys.base_prefix: "/path/to/python",
            sys.prefix: "/path/to/.venv",
            sys.executable: "/path/to/.venv/bin/python",
            str(course.COURSE): "/path/to/course",
            str(self.workspace): "/path/to/workspace",
            str(self.home): "/home/you",
        }
        places.pop("/usr", None)  # a system Python's prefix, which also starts `#!/usr/bin/env`
        tidy(notebook, places, str(self.temp))


def read_lesson(name: str) -> NotebookNode:
    """The course's notebook `name`, such as `notebooks/00_start_here.ipynb`, without outputs."""
    notebook: NotebookNode = nbformat.reads(originals.original(name).decode(), as_version=4)
    return notebook


def run_lesson(name: str) -> NotebookNode:
    """The lesson with fresh, tidy outputs."""
    notebook = read_lesson(name)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root, kernel_config() as config:
        scratch = Scratch.make(Path(root))
        client = NotebookClient(notebook, timeout=CELL_SECONDS, record_timing=False, config=config, **KERNEL)
        # With no folders to search for kernels, Jupyter falls back on this interpreter.
        client.create_kernel_manager().kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
        try:
            client.execute(cwd=str(scratch.workspace / "notebooks"), env=scratch.environment())
        except FAILURES as error:
            raise CourseError(describe_failure(name, notebook, error)) from None
        scratch.tidy(notebook)
    return notebook


def run_lessons(names: Sequence[str]) -> Iterator[NotebookNode | CourseError]:
    """Each lesson's run, or why it failed, in order. They run side by side."""

    def attempt(name: str) -> NotebookNode | CourseError:
        try:
            return run_lesson(name)
        except CourseError as error:
            return error

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        yield from pool.map(attempt, names)


def describe_cell(name: str, notebook: NotebookNode, index: int) -> str:
    first_line = notebook.cells[index].source.strip().partition("\n")[0]
    return f"{name}, cell {index + 1} (`{one_line(first_line, 70)}`)"


def describe_failure(name: str, notebook: NotebookNode, error: Exception) -> str:
    """Names the last cell that started, and the error as that cell showed it."""
    started = [index for index, cell in enumerate(notebook.cells) if cell.get("execution_count")]
    if not started:
        return f"{name} did not start: {error}"
    outputs = notebook.cells[started[-1]].outputs
    shown = [f"{output.ename}: {output.evalue}" for output in outputs if output.output_type == "error"]
    if isinstance(error, CellTimeoutError):
        shown = [f"It was still running after {CELL_SECONDS} s."]
    elif not shown or "sub-exception" in shown[-1]:  # IPython prints an exception group to stderr
        shown = ["".join(output.text for output in outputs if output.get("name") == "stderr") or str(error)]
    lines = COLOUR.sub("", shown[-1]).strip().splitlines()
    lines = lines if len(lines) <= 15 else [lines[0], "…", *lines[-13:]]
    reason = "".join(f"\n  {line[:300]}" for line in lines)
    return f"{describe_cell(name, notebook, started[-1])} failed:{reason}"
