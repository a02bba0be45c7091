"""A learner runs an earlier cell again, and then carries on downwards. That must change no later result."""

from collections import defaultdict
from pathlib import Path

import pytest

from course_helpers.workspace import originals
from course_helpers.workspace.cell_code import statements_in
from scripts.runner import read_lesson


@pytest.mark.parametrize("lesson", originals.names(originals.LESSONS), ids=lambda name: Path(name).stem)
def test_a_name_that_travels_between_cells_is_set_by_only_one_cell(lesson):
    """Otherwise its value depends on which cell ran last. Cells may repeat an import, or a local name."""
    setters = defaultdict(set)
    readers = defaultdict(list)
    for number, cell in enumerate(read_lesson(lesson).cells, start=1):
        set_here = set()
        for statement in statements_in(cell.source) if cell.cell_type == "code" else []:
            for name in statement.reads - set_here:
                readers[name].append(number)
            is_import = statement.source.startswith(("import ", "from "))
            for name in statement.sets:
                setters[name].add("an import" if is_import else f"cell {number}")
            set_here |= statement.sets
    unsafe = [
        f"{name} is set by {' and '.join(sorted(setters[name]))}, and read by cell {readers[name][-1]}"
        for name in readers
        if len(setters[name]) > 1
    ]
    assert not unsafe, "Give each version a name of its own:\n" + "\n".join(unsafe)
