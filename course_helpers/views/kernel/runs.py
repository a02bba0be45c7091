"""Which cell is running now, and which cells have run since the kernel started."""

import sys
from collections.abc import Callable
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass
class CellRun:
    """One run of a cell."""

    source: str = ""
    cell_id: str = ""  # JupyterLab and Notebook send the id that the cell has in its file
    is_watched: bool = False  # papermill and nbclient tell the kernel that nobody can answer a question
    is_running: bool = True
    was_stopped: bool = False  # by the stop button
    has_lost_output: bool = False
    context: Context = field(default_factory=copy_context)

    def under_cell(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call `function` so that its output appears under this cell, whichever task or thread we are in."""
        return self.context.copy().run(function, *arguments)


@dataclass
class _History:
    latest: CellRun = field(default_factory=lambda: CellRun(is_running=False))
    succeeded: set[str] = field(default_factory=set)  # the ids and the sources of those cells


_history = _History()


def kernel_shell() -> Any:
    """IPython's shell, or None outside a Jupyter kernel."""
    if "IPython" not in sys.modules:
        return None
    shell = sys.modules["IPython"].get_ipython()
    if not hasattr(shell, "kernel"):
        return None
    return shell


def current_run() -> CellRun:
    """The cell that is running, or else the cell that ran last.

    A server's question may arrive in the task of an earlier cell: the cell that connected.
    """
    return _history.latest


def has_succeeded(cell_id: str, source: str) -> bool:
    """Whether this cell has run to its end since the kernel started."""
    return cell_id in _history.succeeded or source.strip() in _history.succeeded


def before_each_cell(shell: Any, callback: Callable[[CellRun], None]) -> None:
    """Call `callback` as each cell begins. If a cell is importing the helpers now, that cell counts too."""
    shell.events.register("pre_run_cell", lambda info: callback(current_run()))
    if current_run().is_running:
        callback(current_run())


def follow_cells(shell: Any) -> None:
    def began(info: object = None) -> None:
        request = shell.kernel.get_parent()
        if not request:  # the kernel is still starting
            return
        _history.latest = CellRun(
            source=request["content"].get("code", ""),
            cell_id=request.get("metadata", {}).get("cellId", ""),
            is_watched=bool(request["content"].get("allow_stdin")),
        )

    def ended(result: Any) -> None:
        run = current_run()
        run.is_running = False
        if result is not None and result.success:
            _history.succeeded.add(run.source.strip())
            if run.cell_id:
                _history.succeeded.add(run.cell_id)

    shell.events.register("pre_run_cell", began)
    shell.events.register("post_run_cell", ended)
    # If a cell has loaded us, we did not see the cells before it. We assume that they succeeded.
    _history.succeeded.update(source.strip() for source in shell.history_manager.input_hist_raw[1:-1])
    began()
