"""Bringing a learner's lesson up to date, cell by cell. docs/workspace.md has the rules as a table.

Three versions meet here: `mine` is the learner's, `was` is the base that the learner started from, and
`now` is the course's. A cell of the course's version is called `theirs`.
"""

from dataclasses import dataclass
from difflib import SequenceMatcher

from course_helpers.workspace.cell_code import Statement, statements_in
from course_helpers.workspace.cells import (
    LABELS,
    Base,
    CellJson,
    Hashes,
    base_of,
    closest_base,
    hashes_by_id,
    identify,
    is_base,
    labels_hash,
    new_id,
    text_hash,
)
from course_helpers.workspace.originals import Notebook, dump, parse

CHANGED = "**Course update.** The cell above is your version, and we kept it. The course now has this:"
REMOVED = "**Course update.** The course no longer has the cell above. We kept it, because you changed it."
GONE = "**Course update.** You deleted a cell here, or merged it into another. The course now has this:"
CARRIED = "# Added by a course update, because cells below need it."


@dataclass(frozen=True)
class Version:
    """One version of a cell. A version that lost is not kept, but later cells may need a part of it."""

    cell: CellJson
    is_kept: bool = True


def stamped(notebook: Notebook, lesson: Notebook) -> Notebook:
    """`notebook`, with the base of `lesson` in its metadata."""
    metadata = notebook["metadata"] | {"course_cells": base_of(lesson)}
    return notebook | {"metadata": metadata, "nbformat_minor": 5}  # 4.5 is the first format with cell ids


def merge_lesson(data: bytes, lesson: bytes, earlier_bases: list[Base]) -> bytes | None:
    """The learner's `data`, with the course's changes. None if it is damaged, or some other notebook.

    `earlier_bases` are for a lesson whose own base is missing, the most likely one first.
    """
    mine = parse(data)
    new = parse(lesson)
    if mine is None or new is None:
        return None

    base = mine["metadata"].get("course_cells")
    if base == base_of(new):
        return data
    if not is_base(base):
        base = closest_base(mine["cells"], [*filter(is_base, earlier_bases), base_of(new)])

    cells = merge_cells(mine["cells"], base, new["cells"])
    if not cells:
        return None
    if base == base_of(new):
        return data
    return dump(stamped(mine | {"cells": cells}, new))


def has_notes(data: bytes) -> bool:
    notebook = parse(data)
    return notebook is not None and any(_is_note(cell) for cell in notebook["cells"])


def merge_cells(mine: list[CellJson], base: Base, new: list[CellJson]) -> list[CellJson]:
    """`mine`, which began as `base`, with the changes that led to `new`. Empty if they share no cell."""
    was = hashes_by_id(base)
    now = {cell["id"]: cell for cell in new}
    # The old notes are dropped. A note that the learner has not deleted yet is written again.
    ids_with_notes = {_subject_of(cell) for cell in mine if _is_note(cell)}
    typed = [cell for cell in mine if not _is_note(cell)]
    my_cells = identify(typed, was, now)
    if my_cells.keys().isdisjoint([*was, *now]):
        return []

    versions = []
    for id in _order(list(my_cells), list(was), list(now)):
        versions += _merge_cell(id, my_cells.get(id), was.get(id), now.get(id), id in ids_with_notes)

    kept = [version.cell for version in versions if version.is_kept]
    if [text_hash(cell) for cell in kept] == [text_hash(cell) for cell in new]:
        return kept
    return _with_needed_definitions(versions)


def _merge_cell(
    id: str, mine: CellJson | None, was: Hashes | None, theirs: CellJson | None, has_note: bool
) -> list[Version]:
    old_text = was.text if was else None
    new_text = text_hash(theirs) if theirs else None
    needs_note = has_note or old_text != new_text

    if mine is None:
        assert theirs is not None
        if was is None:
            return [Version(theirs)]
        if needs_note:  # merging two cells gives a new id, so it looks the same as deleting a cell
            return [Version(_note(id, GONE, theirs)), Version(theirs, is_kept=False)]
        return []

    if theirs and was and labels_hash(mine) == was.labels:
        mine = _with_labels_of(theirs, mine)
    if text_hash(mine) == new_text:
        return [Version(mine)]
    if text_hash(mine) == old_text:
        if theirs is None:
            return [Version(mine, is_kept=False)]
        return [Version(theirs | {"metadata": mine["metadata"]}), Version(mine, is_kept=False)]
    if not needs_note:
        return [Version(mine)]
    if theirs is None:
        return [Version(mine), Version(_note(id, REMOVED))]
    return [Version(mine), Version(_note(id, CHANGED, theirs)), Version(theirs, is_kept=False)]


def _with_labels_of(theirs: CellJson, mine: CellJson) -> CellJson:
    others = {key: value for key, value in mine["metadata"].items() if key not in LABELS}
    return mine | {"metadata": others | theirs["metadata"]}


def _order(mine: list[str], was: list[str], now: list[str]) -> list[str]:
    """The course's order. A cell that only the learner has, or that they moved, stays after the same cell."""
    shared = [id for id in mine if id in now]
    expected = [id for id in dict.fromkeys(was + now) if id in shared]
    unmoved: set[str] = set()
    for start, _, size in SequenceMatcher(None, shared, expected, autojunk=False).get_matching_blocks():
        unmoved.update(shared[start : start + size])

    order = [id for id in now if id in unmoved or id not in shared]
    place = 0
    for id in mine:
        if id not in unmoved:
            order.insert(place, id)
        place = order.index(id) + 1
    return order


def _with_needed_definitions(versions: list[Version]) -> list[CellJson]:
    """The kept cells, and each statement of a lost version that defines a name which later cells would miss.

    The learner's cell may use a name that the lesson has dropped. A new cell may use a name that the
    learner's version of an earlier cell never had.
    """
    statements = [_statements_of(version) for version in versions]
    defined_above: list[set[str]] = [set()]
    for version, own_statements in zip(versions, statements, strict=True):
        defined = set(defined_above[-1])
        if version.is_kept:
            defined.update(*(statement.sets for statement in own_statements))
        defined_above.append(defined)

    cells: list[CellJson] = []
    needed: set[str] = set()
    for index in reversed(range(len(versions))):
        is_kept = versions[index].is_kept
        carried: list[str] = []
        for statement in reversed(statements[index]):
            missing = needed - defined_above[index]
            if is_kept or missing & (statement.sets | statement.changes):
                needed -= statement.sets
                needed |= statement.reads
                carried.insert(0, statement.source)
        if is_kept:
            cells.insert(0, versions[index].cell)
        elif carried:
            source = "\n".join([CARRIED, *carried])
            cells.insert(0, _new_cell("code", source) | {"outputs": [], "execution_count": None})
    return cells


def _statements_of(version: Version) -> list[Statement]:
    is_lost_starter = not version.is_kept and "exercise" in version.cell["metadata"]
    if version.cell["cell_type"] != "code" or is_lost_starter:  # a starter would undo the learner's answer
        return []
    return statements_in(version.cell["source"])


def _note(id: str, words: str, theirs: CellJson | None = None) -> CellJson:
    """A Markdown cell about the cell `id`. It quotes the course's version, if there is one."""
    if theirs:
        language = "python" if theirs["cell_type"] == "code" else "markdown"
        words += f"\n\n`````{language}\n{theirs['source']}\n`````"
    note = _new_cell("markdown", words)
    return note | {"metadata": {"course_note": f"{id} {text_hash(note)}"}}


def _is_note(cell: CellJson) -> bool:
    """A note that the learner has typed in is no longer a note. It is their own cell."""
    return str(cell["metadata"].get("course_note")).endswith(f" {text_hash(cell)}")


def _subject_of(note: CellJson) -> str:
    return str(note["metadata"]["course_note"]).split()[0]


def _new_cell(kind: str, source: str) -> CellJson:
    return {"id": new_id(), "cell_type": kind, "source": source, "metadata": {}}
