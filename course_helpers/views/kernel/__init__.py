"""What the course changes in a Jupyter kernel. A change that cannot be made is skipped.

A kernel that starts among the lessons loads this module before its first cell runs (see
`workspace/jupyter_config/ipython_kernel_config.py`). Any other kernel loads it when a cell imports
`course_helpers`. So nothing in this folder imports `mcp` at the top, which would take a second.
"""

import logging
from functools import cache
from typing import Any

from course_helpers.running.crashes import report_crashes_in_this_process, report_served_crashes
from course_helpers.running.slow_parser import skip_slow_parser
from course_helpers.views.kernel.cell_errors import shorten_errors
from course_helpers.views.kernel.folders import find_commands, find_servers
from course_helpers.views.kernel.runs import follow_cells, kernel_shell
from course_helpers.views.kernel.stop_button import mend_stop_button


def load_ipython_extension(shell: Any) -> None:
    """IPython calls the function of this name."""
    prepare_kernel()


@cache  # the changes are made only once
def prepare_kernel() -> None:
    shell = kernel_shell()
    if shell is None:
        return
    skip_slow_parser()
    changes = [
        follow_cells,  # first, because the other changes ask which cell is running
        shorten_errors,
        _show_crashes,
        mend_stop_button,
        find_commands,
        find_servers,
    ]
    for change in changes:
        try:
            change(shell)
        except Exception:  # another version of IPython or ipykernel must not break a lesson's first cell
            logging.getLogger(__name__).debug("%s failed", change.__name__, exc_info=True)


def _show_crashes(shell: Any) -> None:
    """For a server made in a cell, and for a script under `serve` that a cell called with its own client."""
    report_crashes_in_this_process()
    shell.events.register("post_run_cell", lambda result: report_served_crashes())
