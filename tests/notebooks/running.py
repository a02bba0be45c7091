"""Running a notebook with papermill, and comparing the run with the outputs that are stored."""

import copy
import difflib
import json
import os
from pathlib import Path
from unittest import mock

import nbformat
import papermill
import pytest
from papermill.execute import ERROR_MARKER_TAG

from course_helpers.workspace.kernels import kernel_config
from scripts import runner


def run_notebook(notebook, tmp_path, name="The notebook"):
    """A copy of `notebook`, run against the stub in `tmp_path/workspace/notebooks`, with tidy outputs."""
    scratch = runner.Scratch.make(tmp_path)
    source, result = tmp_path / "input.ipynb", tmp_path / "output.ipynb"
    notebook = copy.deepcopy(notebook)
    notebook.metadata.setdefault("language_info", {"name": "python"})
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    nbformat.write(notebook, source)
    error = None
    with mock.patch.dict(os.environ, scratch.environment(), clear=True), kernel_config() as config:
        try:
            papermill.execute_notebook(
                source,
                result,
                cwd=scratch.workspace / "notebooks",
                progress_bar=False,
                request_save_on_cell_execute=False,
                execution_timeout=runner.CELL_SECONDS,
                config=config,
                **runner.KERNEL,
            )
        except (papermill.PapermillExecutionError, *runner.FAILURES) as raised:
            error = raised
    run = nbformat.read(result, as_version=4)
    run.cells = [cell for cell in run.cells if ERROR_MARKER_TAG not in cell.metadata.get("tags", [])]
    # Papermill also complains of an error that the cell's `raises-exception` tag allows.
    stopped = [cell for cell in run.cells if cell.metadata.papermill.get("status") == "failed"]
    if stopped or isinstance(error, runner.FAILURES):
        pytest.fail(runner.describe_failure(name, run, error), pytrace=False)
    scratch.tidy(run)
    return run


def stale_outputs(name, stored, run):
    """What to tell the author if the stored outputs are not those of this run, else an empty string."""
    pairs = zip(stored.cells, run.cells, strict=True)
    stale = [index for index, (old, new) in enumerate(pairs) if old.get("outputs") != new.get("outputs")]
    if not stale:
        return ""
    old, new = (_lines(notebook.cells[stale[0]]) for notebook in (stored, run))
    diff = list(difflib.unified_diff(old, new, "stored", "this run", n=1, lineterm=""))
    others = f" So do {len(stale) - 1} later cells." if stale[1:] else ""
    return "\n".join(
        [
            f"{runner.describe_cell(name, stored, stale[0])} now shows something else.{others}",
            *(f"  {line[:160]}" for line in diff[:16]),
            f"If the new output is right, store it with: make notebooks LESSON={Path(name).name[:2]}",
        ]
    )


def _lines(cell):
    """The outputs as short lines, plain text first, so that a diff starts with what a person can read."""
    texts = []
    for output in cell.outputs:
        data = output.get("data", {})
        texts += [output.get("text") or data.get("text/plain") or "\n".join(output.get("traceback", []))]
        texts += [str(value).replace("><", ">\n<") for kind, value in data.items() if kind != "text/plain"]
        texts += [json.dumps({k: v for k, v in output.items() if k not in ("data", "text", "traceback")})]
    lines = runner.COLOUR.sub("", "\n".join(texts)).splitlines()
    return [line[start : start + 150] for line in lines for start in range(0, len(line) or 1, 150)]
