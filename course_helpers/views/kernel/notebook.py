"""The notebook that this kernel belongs to, as it was last saved. A kernel is not told, so we look."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from course_helpers.views.kernel.runs import CellRun


@dataclass(frozen=True)
class SavedCell:
    id: str
    source: str
    heading: str  # the nearest heading above the cell
    is_exercise: bool


def named_notebook(shell: Any) -> Path | None:
    """The notebook's file, if the editor has named it. VS Code and Jupyter's own server both do."""
    names = [shell.user_ns.get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME")]
    for name in names:
        if isinstance(name, str) and os.path.isfile(name):
            return Path(name).resolve()
    return None


def notebooks_holding(run: CellRun, folder: Path) -> list[Path]:
    """The notebooks in `folder` that have the cell which is running."""
    paths = sorted(folder.glob("*.ipynb"))
    return [path for path in paths if position_of(run, code_cells(path)) is not None]


def position_of(run: CellRun, cells: list[SavedCell]) -> int | None:
    """Where the running cell is among `cells`. None if the cell is new, and has not been saved yet."""
    for position, cell in enumerate(cells):
        if run.cell_id and cell.id == run.cell_id:
            return position
    for position, cell in enumerate(cells):
        if cell.source.strip() == run.source.strip():
            return position
    return None


def code_cells(path: Path) -> list[SavedCell]:
    """The code cells that are not empty. A file that is not a readable notebook has none."""
    try:
        return _code_cells_of(json.loads(path.read_bytes()))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []


def _code_cells_of(notebook: dict[str, Any]) -> list[SavedCell]:
    cells = []
    heading = ""
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown" and source.startswith("#"):
            heading = source.splitlines()[0].strip("# ")
        elif cell["cell_type"] == "code" and source.strip():
            is_exercise = "exercise" in cell.get("metadata", {}).get("tags", [])
            cells.append(SavedCell(cell.get("id", ""), source, heading, is_exercise))
    return cells
