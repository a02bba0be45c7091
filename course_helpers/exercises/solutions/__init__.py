"""The solutions of the course's exercises, as files that ruff checks.

`07_pay.py` solves `07.pay`. Each file is one notebook cell, and is never imported.
Two kinds of line differ from the cell that a learner sees:

- `from earlier_cells import ...` lists the names that the lesson has already defined, so
  that ruff can report any other name. There is no such module, and the line is not shown.
- A first line `# %%writefile ...` is shown without the `#`.
"""

import ast
from pathlib import Path


def read_solution(file_name: str) -> str:
    """The cell that `solution` shows, and that the tests run."""
    source = Path(__file__).with_name(file_name).read_text(encoding="utf-8")
    if source.startswith("# %%"):
        return source.removeprefix("# ")
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and statement.module == "earlier_cells":
            lines = source.split("\n")
            before = "\n".join(lines[: statement.lineno - 1])
            after = "\n".join(lines[statement.end_lineno :])
            return (before + after).lstrip()
    return source
