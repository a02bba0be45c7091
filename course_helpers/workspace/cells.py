"""A lesson's base, and finding out which of the course's cells each cell of a learner's copy is.

The **base** lists the cells as the course last wrote them. Each line holds a cell's id, a hash of its
text and a hash of its labels. The base is stored in the lesson's own metadata, so the two still agree
when a backup or an old browser tab brings back old cells.
"""

import hashlib
import json
import re
import secrets
from functools import lru_cache
from typing import Any, NamedTuple

from course_helpers.workspace.originals import Notebook

CellJson = dict[str, Any]
Base = list[str]

# The metadata that the course sets. Release 0.1.0 set `slideshow`, which is part of its hashes.
LABELS = ("exercise", "slideshow", "tags")
CHECK_CALL = re.compile(r"""\bcheck\(\s*["'](\d\d\.[\w-]+)["']""")


class Hashes(NamedTuple):
    text: str
    labels: str


def text_hash(cell: CellJson) -> str:
    return _hash_of_text(cell["cell_type"], cell["source"])


@lru_cache(maxsize=1000)  # an update compares each unknown cell with every cell of its lesson
def _hash_of_text(cell_type: str, source: str) -> str:
    return _hash([cell_type, source.rstrip()])


def labels_hash(cell: CellJson) -> str:
    return _hash([cell["metadata"].get(key) or None for key in LABELS])[:6]


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def new_id() -> str:
    return secrets.token_hex(4)


def base_of(notebook: Notebook) -> Base:
    return [f"{cell['id']} {text_hash(cell)} {labels_hash(cell)}" for cell in notebook["cells"]]


def is_base(value: object) -> bool:
    return isinstance(value, list) and all(re.fullmatch(r"\S+ \w+ \w+", str(line)) for line in value)


def hashes_by_id(base: Base) -> dict[str, Hashes]:
    hashes = {}
    for line in base:
        id, text, labels = line.split()
        hashes[id] = Hashes(text, labels)
    return hashes


def closest_base(cells: list[CellJson], candidates: list[Base]) -> Base:
    """The base that differs from these cells in the fewest texts. Of equal bases, it is the first."""
    texts = {text_hash(cell) for cell in cells}

    def differences(base: Base) -> int:
        texts_of_base = {hashes.text for hashes in hashes_by_id(base).values()}
        return len(texts ^ texts_of_base)

    return min(candidates, key=differences)


def identify(cells: list[CellJson], was: dict[str, Hashes], now: dict[str, CellJson]) -> dict[str, CellJson]:
    """The learner's cells, in order, each under the id that the course knows it by, if there is one.

    Cut and paste changes an id, and tools such as jupytext change them all. So a cell with an unknown id
    is also recognised by its text, by its exercise, or by its place.
    """
    known = was.keys() | now.keys()
    ids = [str(cell.get("id", "")) for cell in cells]
    has_lost_all_ids = known.isdisjoint(ids)

    for index, cell in enumerate(cells):
        if ids[index] not in known:
            unclaimed = [id for id in _ids_of_likes(cell, was, now) if id not in ids]
            if unclaimed:
                ids[index] = unclaimed[0]
    if has_lost_all_ids:
        _claim_by_place(ids, list(was), known)

    identified: dict[str, CellJson] = {}
    for id, cell in zip(ids, cells, strict=True):
        if not id or id in identified:
            id = new_id()
        identified[id] = cell | {"id": id}
    return identified


def _ids_of_likes(cell: CellJson, was: dict[str, Hashes], now: dict[str, CellJson]) -> list[str]:
    """The course's cells that have the same text as this cell, or the same exercise."""
    text = text_hash(cell)
    ids = [id for id, hashes in was.items() if hashes.text == text]
    ids += [id for id, theirs in now.items() if text_hash(theirs) == text]
    if exercise := _exercise_of(cell):
        ids += [id for id, theirs in now.items() if _exercise_of(theirs) == exercise]
    return ids


def _exercise_of(cell: CellJson) -> tuple[str, str] | None:
    """A starter is known by its call of `check`. A starter that writes a file has only its label."""
    call = CHECK_CALL.search(cell["source"]) if cell["cell_type"] == "code" else None
    if call:
        return "checks", call[1]
    if "exercise" in cell["metadata"]:
        return "writes", str(cell["metadata"]["exercise"])
    return None


def _claim_by_place(ids: list[str], expected: list[str], known: set[str]) -> None:
    """Where unknown cells stand in the place of as many missing cells, they are edits of those cells."""
    unknown: list[int] = []
    start = 0
    for index, id in enumerate([*ids, None]):
        if id is not None and id not in known:
            unknown.append(index)
            continue
        end = expected.index(id) if id in expected else len(expected)
        missing = [candidate for candidate in expected[start:end] if candidate not in ids]
        is_an_anchor = id is None or id in expected
        if is_an_anchor and len(missing) == len(unknown):
            for place, missing_id in zip(unknown, missing, strict=True):
                ids[place] = missing_id
        if is_an_anchor:
            unknown = []
            start = end + 1
