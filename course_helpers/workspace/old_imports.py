"""Rewriting a learner's imports of helpers that have moved since an earlier release.

An update does this once for each workspace. Nothing in the file changes but the paths of the imports.
"""

import ast
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import course_helpers
from course_helpers.files.course import PACKAGE
from course_helpers.workspace import originals

TOP = "course_helpers"

# Each module that is gone, and today's module or folder for its job.
MOVED = {
    # Release 0.1.0 had these modules.
    "show": "views",
    "show.chat_box": "views",
    "show.display": "views",
    "show.inspection": "views",
    "show.questions": "views",
    "talk.models": "llm",
    "talk.loop": "llm.loop",
    "talk.scratch": "files.scratch",
    "talk.checker": "checker",
    "talk.hosts": "hosts",
    "talk.serving": "running.serving",
    "talk.course": "files.course",
    "talk.lab.jupyter": "workspace.jupyter",
    "core.wire": "wire",
    "core.errors": "errors",
    "core.grading": "exercises.grading",
    # Release 0.2.0 wrote these three into workspaces, in place of those of 0.1.0.
    "scratch": "files.scratch",
    "serving": "running.serving",
    "course": "files.course",
}
# What these modules offered is now spread over several files, so `import MODULE` gets the whole package.
SPREAD_OUT = ("views", "llm")

OLD_MODULE = "|".join(re.escape(module) for module in sorted(MOVED, key=len, reverse=True))
# from course_helpers.talk import hosts, loop as tool_loop
MODULES_FROM_FOLDER = re.compile(
    r"\bfrom (?P<folder>course_helpers\.(?:core|talk)) import (?P<modules>\([\w\s,]*\)|[\w ,]*\w)"
)
# from course_helpers.talk.models import Call, Model
NAMES_FROM_MODULE = re.compile(
    rf"\bfrom\s+course_helpers\.(?P<module>{OLD_MODULE})"
    r"(?P<middle>[\s\\]+import\s*)"
    r"(?P<names>\([^)]*\)|\*|(?:\\\r?\n|[\w ,])*\w)"
)
# import course_helpers.talk.checker, and later: course_helpers.talk.checker.check_server
DOTTED_PATH = re.compile(
    rf"(?<!from )\bcourse_helpers\.(?P<module>{OLD_MODULE})\b(?P<attribute>\.\w+)?(?P<alias> +as\b)?"
)


def code_files(folder: Path) -> Iterator[str]:
    """The notebooks and Python files, but not those of a Python environment or of a copy of the course."""
    for place, folders, files in os.walk(folder):
        has_package = Path(place, "course_helpers", "__init__.py").is_file()
        if has_package or "pyvenv.cfg" in files or "conda-meta" in folders:
            folders.clear()
            continue
        folders[:] = [name for name in folders if not originals.skipped(name)]
        for name in sorted(files):
            if name.endswith((".py", ".ipynb")):
                yield Path(place, name).relative_to(folder).as_posix()


def with_new_imports(name: str, data: bytes) -> bytes:
    """The content of the notebook or Python file `name`, with today's paths to the helpers."""
    if name.endswith(".py"):
        code = data.decode(errors="surrogateescape")  # bytes in any other encoding come back unchanged
        return _rewrite(code).encode(errors="surrogateescape")

    notebook = originals.parse(data) if name.endswith(".ipynb") else None
    if notebook is None:
        return data
    has_changed = False
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code" and _rewrite(cell["source"]) != cell["source"]:
            cell["source"] = _rewrite(cell["source"])
            has_changed = True
    return originals.dump(notebook) if has_changed else data


def _rewrite(code: str) -> str:
    code = MODULES_FROM_FOLDER.sub(_as_plain_imports, code)
    code = NAMES_FROM_MODULE.sub(_from_new_homes, code)
    return DOTTED_PATH.sub(_new_dotted_path, code)


def _items_in(imported: str) -> list[list[str]]:
    """`(a, b as c)` gives `[["a"], ["b", "as", "c"]]`."""
    bare = re.sub(r"#.*|[()\\]", "", imported)
    return [item.split() for item in bare.split(",") if item.strip()]


def _as_plain_imports(found: re.Match[str]) -> str:
    statements = []
    for words in _items_in(found["modules"]):
        statements.append(f"import {found['folder']}.{words[0]} as {words[-1]}")
    return "; ".join(statements)


def _from_new_homes(found: re.Match[str]) -> str:
    items_by_home: dict[str, list[str]] = {}
    for words in _items_in(found["names"]):
        home = _home_of(words[0], found["module"])
        items_by_home.setdefault(home, []).append(" ".join(words))

    if len(items_by_home) == 1:  # then the learner's line breaks and comments can stay
        (home,) = items_by_home
        return f"from {home}{found['middle']}{found['names']}"
    statements = [f"from {home} import {', '.join(items)}" for home, items in items_by_home.items()]
    return "; ".join(statements)


def _new_dotted_path(found: re.Match[str]) -> str:
    attribute = found["attribute"] or ""
    alias = found["alias"] or ""
    is_import = bool(alias) or found.string.endswith("import ", 0, found.start())
    if found["module"] == "show" and not is_import and attribute[1:] not in course_helpers.__all__:
        return found[0]  # this is today's function `show`, and not the old module
    return f"{_new_module(found['module'])}{attribute}{alias}"


def _new_module(old_module: str) -> str:
    place = MOVED[old_module]
    return TOP if place in SPREAD_OUT else f"{TOP}.{place}"


def _home_of(name: str, old_module: str) -> str:
    """The module from which `name` can be imported today."""
    if name == "*" or name in course_helpers.__all__:
        return TOP
    feature = MOVED[old_module].partition(".")[0]
    return _definitions_in(feature).get(name, _new_module(old_module))


@cache
def _definitions_in(feature: str) -> dict[str, str]:
    """Each function, class and constant of one feature, with its module. Importing them all would be slow."""
    homes = {}
    for path in [*PACKAGE.glob(f"{feature}.py"), *sorted(PACKAGE.glob(f"{feature}/*.py"))]:
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        module = ".".join(parts).removesuffix(".__init__")
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                homes[node.name] = module
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                homes[node.targets[0].id] = module
    return homes
