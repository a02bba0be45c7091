"""Which cell to run from, when a cell fails because the cells above it have not run."""

import re
from pathlib import Path
from typing import Any

from course_helpers.text import one_line
from course_helpers.views.kernel.notebook import (
    SavedCell,
    code_cells,
    named_notebook,
    notebooks_holding,
    position_of,
)
from course_helpers.views.kernel.runs import CellRun, has_succeeded

RUN_ALL_ABOVE = (
    'The quick way: select this cell, and choose "Run All Above Selected Cell" in the Run menu.\n'
    '(In VS Code, the button is "Execute Above Cells".) Then run this cell again.'
)


def where_to_run_from(shell: Any, run: CellRun, error: BaseException) -> str:
    """Advice for the cell that raised `error`. It is empty if no skipped cell explains the error."""
    named = named_notebook(shell)
    notebooks = [named] if named else notebooks_holding(run, Path.cwd())
    advice = {_advice(code_cells(notebook), run, error) for notebook in notebooks}
    if len(advice) != 1:  # we cannot tell which notebook this is
        return ""
    return advice.pop()


def _advice(cells: list[SavedCell], run: CellRun, error: BaseException) -> str:
    position = position_of(run, cells)
    if isinstance(error, NameError):
        return _advice_for_name(error.name, cells, position)

    # IPython leaves `%%writefile {folder}/a.py` as it is when `folder` is not defined.
    if isinstance(error, OSError) and run.source.startswith("%%"):
        for name in re.findall(r"\{(\w+)", run.source.splitlines()[0]):
            advice = _advice_for_name(name, cells, position)
            if advice:
                return advice

    # Cells also depend on each other without a name, as when one makes a file or extends sys.path.
    if position and isinstance(error, OSError | ImportError) and not _has_run(cells[0]):
        cause = "This cell may need the cells above it, which have not run since the kernel started."
        return _run_from(cells[0], cells, cause)
    return ""


def _advice_for_name(name: str | None, cells: list[SavedCell], position: int | None) -> str:
    defined_at = _first_to_define(name, cells)
    if defined_at is None or defined_at == position or _has_run(cells[defined_at]):
        return ""

    # The cell that defines the name may need any cell above it, but no cell needs an exercise.
    needed = [cell for cell in cells[:defined_at] if not cell.is_exercise]
    needed.append(cells[defined_at])
    start = next(cell for cell in needed if not _has_run(cell))

    if position is not None and position < defined_at:
        return f"`{name}` is defined further down, in {_describe(cells[defined_at], cells)}.\nRun that first."
    cause = f"`{name}` is defined in a cell that has not run to its end since the kernel started."
    return _run_from(start, cells, cause)


def _first_to_define(name: str | None, cells: list[SavedCell]) -> int | None:
    from course_helpers.workspace.cell_code import statements_in  # here, so that the kernel starts sooner

    for position, cell in enumerate(cells):
        if any(name in statement.sets for statement in statements_in(cell.source)):
            return position
    return None


def _has_run(cell: SavedCell) -> bool:
    return has_succeeded(cell.id, cell.source)


def _run_from(start: SavedCell, cells: list[SavedCell], cause: str) -> str:
    lines = [cause, f"Start at {_describe(start, cells)}.", "Run each cell from there down to this cell."]
    if start is cells[0]:
        lines.append(RUN_ALL_ABOVE)
    return "\n".join(lines)


def _describe(cell: SavedCell, cells: list[SavedCell]) -> str:
    """The page shows no cell numbers, so a cell is named by its heading and its first line."""
    first_line = one_line(cell.source.strip().splitlines()[0], 60)
    if cell is cells[0]:
        return f"the first code cell, which begins with `{first_line}`"
    if not cell.heading:
        return f"the cell that begins with `{first_line}`"
    return f'the cell that begins with `{first_line}`, under the heading "{one_line(cell.heading, 60)}"'
