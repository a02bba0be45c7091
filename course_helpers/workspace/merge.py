"""Bringing a learner's file up to date: a lesson cell by cell, and old imports. See docs/workspace.md.

A lesson's metadata holds its *base*: the id and two hashes of each cell as the course last wrote it.
So the two are saved in one step, and still agree when a backup or a stale browser tab brings back old cells.
"""

import ast
import dis
import hashlib
import json
import re
import secrets
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import course_helpers
from course_helpers.files.scratch import global_names
from course_helpers.workspace.originals import Notebook, dump, parse

Cell = dict[str, Any]
OUR_METADATA = ("exercise", "slideshow", "tags")
SPARE = {"spare": True}  # marks the version of a cell that lost
CHANGED = "**Course update.** The cell above is your version, and was kept. The course now has this:"
REMOVED = "**Course update.** The course no longer has the cell above. You changed it, so it was kept."
GONE = "**Course update.** You deleted a cell here, or merged it into another. The course now has this:"
CARRIED = "# Added by a course update, because cells below need it."

# Release 0.1.0 kept no base. This has the hashes of its files and cells, and where each of its modules went.
RELEASE = json.loads(Path(__file__).with_name("release-0.1.0.json").read_bytes())
MODULE = "|".join(map(re.escape, sorted(RELEASE["modules"], key=len, reverse=True)))
FROM_LAYER = re.compile(r"\bfrom (course_helpers\.(?:core|talk)) import (\([\w\s,]*\)|[\w ,]*\w)")
FROM_MODULE = re.compile(
    rf"\bfrom\s+course_helpers\.({MODULE})([\s\\]+import\s*(\([^)]*\)|(?:\\\r?\n|[^\n;])*))"
)
DOTTED = re.compile(rf"\bcourse_helpers\.({MODULE})\b(\.\w+)?( +as\b)?")


def base_of(notebook: Notebook) -> list[str]:
    return [f"{cell['id']} {_text(cell)} {_labels(cell)}" for cell in notebook["cells"]]


def stamped(notebook: Notebook, lesson: Notebook) -> Notebook:
    metadata = notebook["metadata"] | {"course_cells": base_of(lesson)}
    return notebook | {"metadata": metadata, "nbformat_minor": 5}  # the first with cell ids


def merge_lesson(name: str, data: bytes, lesson: bytes) -> bytes | None:
    """The learner's `data`, with the course's changes. None if it is damaged, or some other notebook."""
    if not (mine := parse(data)) or not (new := parse(lesson)):
        return None
    base = mine["metadata"].get("course_cells")
    if base == base_of(new):
        return data
    if not (isinstance(base, list) and all(re.fullmatch(r"\S+ \w+ \w+", str(line)) for line in base)):
        base = RELEASE["cells"].get(name, [])
    cells = merge_cells(mine["cells"], base, new["cells"])
    return dump(stamped(mine | {"cells": cells}, new)) if cells else None


def merge_cells(mine: list[Cell], base: list[str], new: list[Cell]) -> list[Cell]:
    """`mine`, which began as `base`, with the changes that led to `new`. Empty if they share no cell."""
    was = {id: (text, labels) for id, text, labels in map(str.split, base)}
    now = {cell["id"]: cell for cell in new}
    unread = {cell["metadata"]["course_note"].split()[0] for cell in mine if _is_note(cell)}
    kept = _identified([cell for cell in mine if not _is_note(cell)], was, now)
    if not kept.keys() & (was.keys() | now.keys()):
        return []
    cells = []
    for id in _order(list(kept), list(was), list(now)):
        text, labels = was.get(id, (None, None))
        cell, theirs = kept.get(id), now.get(id)
        is_changed = text != (theirs and _text(theirs))
        if cell is None:
            if id not in was:
                cells.append(now[id])
            elif is_changed or id in unread:  # merging two cells gives a new id, and so looks like deleting
                cells += [_note(id, theirs, GONE), now[id] | SPARE]
            continue
        if theirs and _labels(cell) == labels:
            others = {key: value for key, value in cell["metadata"].items() if key not in OUR_METADATA}
            cell = cell | {"metadata": others | theirs["metadata"]}
        if theirs and _text(cell) == _text(theirs):
            cells.append(cell)
        elif _text(cell) == text:
            cells += [theirs | {"metadata": cell["metadata"]}] if theirs else []
            cells.append(cell | SPARE)
        elif is_changed or id in unread:
            cells += [cell, _note(id, theirs), *([theirs | SPARE] if theirs else [])]
        else:
            cells.append(cell)
    winners = [cell for cell in cells if "spare" not in cell]
    return winners if list(map(_text, winners)) == list(map(_text, new)) else _with_definitions(cells)


def _identified(cells: list[Cell], was: dict[str, tuple[str, str]], now: dict[str, Cell]) -> dict[str, Cell]:
    """By id. Cut and paste, and some tools, change ids, so a cell is also known by its text or exercise."""
    known = [(_text(cell), id) for id, cell in now.items()] + [(text, id) for id, (text, _) in was.items()]
    known += [(name, id) for id, cell in now.items() if (name := cell["metadata"].get("exercise"))]
    present = {str(cell.get("id")) for cell in cells}
    found: dict[str, Cell] = {}
    for cell in cells:
        id, signs = str(cell.get("id", "")), (_text(cell), cell["metadata"].get("exercise"))
        if id not in was and id not in now:
            id = next((to for sign, to in known if sign in signs and to not in {*present, *found}), id)
        id = id if id and id not in found else secrets.token_hex(4)
        found[id] = cell | {"id": id}
    return found


def _order(mine: list[str], was: list[str], now: list[str]) -> list[str]:
    """The course's order. A cell that only the learner has, or that they moved, stays after the same cell."""
    shared = [id for id in mine if id in now]
    expected = [id for id in dict.fromkeys(was + now) if id in shared]
    blocks = SequenceMatcher(None, shared, expected, autojunk=False).get_matching_blocks()
    unmoved = {id for start, _, size in blocks for id in shared[start : start + size]}
    order = [id for id in now if id in unmoved or id not in shared]
    for index, id in enumerate(mine):
        if id not in unmoved:
            order.insert(order.index(mine[index - 1]) + 1 if index else 0, id)
    return order


def _with_definitions(cells: list[Cell]) -> list[Cell]:
    """Drop the spare cells, but keep any statement of theirs that defines what later cells would miss.

    Your cell may use a name that the lesson has dropped, and a new cell one that your version never had.
    """
    result: list[Cell] = []
    needed: set[str] = set()
    statements = [list(_statements(cell)) for cell in cells]
    for index, cell in reversed(list(enumerate(cells))):
        above = (statements[n] for n in range(index) if "spare" not in cells[n])
        defined = {name for earlier in above for _, sets, _ in earlier for name in sets}
        carried: list[str] = []
        for source, sets, reads in reversed(statements[index]):
            if "spare" not in cell or sets & needed - defined:
                needed = (needed - sets) | reads
                carried.insert(0, source)
        if "spare" not in cell:
            result.insert(0, cell)
        elif carried:
            result.insert(0, _cell("code", "\n".join([CARRIED, *carried]), outputs=[], execution_count=None))
    return result


def _statements(cell: Cell) -> Iterator[tuple[str, set[str], set[str]]]:
    """Each statement's source, the global names that it sets, and those that it reads."""
    lines = ["" if line.startswith(("%", "!")) else line for line in cell["source"].split("\n")]
    try:
        for node in ast.parse("\n".join(lines)).body if cell["cell_type"] == "code" else []:
            code = compile(ast.Module([node], []), "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            sets = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"}
            source = "\n".join(lines[first - 1 : node.end_lineno])
            extended = re.findall(r"(?m)^@(\w+)\.", source)  # `@mcp.tool()` is part of making `mcp`
            yield source, {*sets, *extended}, set(global_names(code)) - sets
    except (SyntaxError, ValueError, RecursionError):
        return


def _note(id: str, theirs: Cell | None, words: str = CHANGED) -> Cell:
    language = "python" if theirs and theirs["cell_type"] == "code" else "markdown"
    note = _cell("markdown", f"{words}\n\n`````{language}\n{theirs['source']}\n`````" if theirs else REMOVED)
    return note | {"metadata": {"course_note": f"{id} {_text(note)}"}}


def _is_note(cell: Cell) -> bool:
    """One that the learner has typed in is theirs."""
    return str(cell["metadata"].get("course_note")).endswith(f" {_text(cell)}")


def _cell(kind: str, source: str, **more: Any) -> Cell:
    return {"id": secrets.token_hex(4), "cell_type": kind, "source": source, "metadata": {}, **more}


def _text(cell: Cell) -> str:
    return _hash([cell["cell_type"], cell["source"].rstrip()])


def _labels(cell: Cell) -> str:
    return _hash([cell["metadata"].get(key) or None for key in OUR_METADATA])[:6]


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def with_new_imports(name: str, data: bytes) -> bytes:
    """A notebook or Python file, with nothing changed but 0.1.0's paths to the helpers."""
    if name.endswith(".py"):
        return _reimport(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    if not name.endswith(".ipynb") or not (notebook := parse(data)):
        return data
    old = notebook["cells"]
    new = [
        cell | {"source": _reimport(cell["source"])} if cell["cell_type"] == "code" else cell for cell in old
    ]
    return data if new == old else dump(notebook | {"cells": new})


def _reimport(code: str) -> str:
    def from_layer(found: re.Match[str]) -> str:
        items = [item.split() for item in found[2].strip("()").split(",") if item.strip()]
        return "; ".join(f"import {found[1]}.{item[0]} as {item[-1]}" for item in items)

    def from_module(found: re.Match[str]) -> str:
        names = re.findall(r"\w+", re.sub(r"#.*|\bas\s+\w+", "", found[3]))
        is_public = {*names} <= {*course_helpers.__all__}
        return f"from {'course_helpers' if is_public else RELEASE['modules'][found[1]]}{found[2]}"

    def dotted(found: re.Match[str]) -> str:
        module, name, alias = found.groups("")
        is_imported = alias or found.string.endswith("import ", 0, found.start())
        if module == "show" and not is_imported and name[1:] not in course_helpers.__all__:
            return found[0]  # today's function of that name
        return f"{RELEASE['modules'][module]}{name}{alias}"

    return DOTTED.sub(dotted, FROM_MODULE.sub(from_module, FROM_LAYER.sub(from_layer, code)))
