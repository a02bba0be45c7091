"""Throwaway files for lessons: a scratch folder, and functions from cells saved as a program."""

import ast
import atexit
import dis
import inspect
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from course_helpers.errors import CourseError

DOTTED_MODULE = re.compile(r"\b(\w+(?:\.\w+)+)\.\w")  # urllib.request, in urllib.request.urlopen


@cache
def lesson_folder() -> Path:
    """This kernel's own scratch folder. A cell that runs again finds the same files in it."""
    return scratch_folder()


def scratch_folder() -> Path:
    """A new, empty folder. It is removed when the kernel ends."""
    folder = Path(tempfile.mkdtemp()).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def as_script(main: Callable[..., Any], argument: Callable[..., Any]) -> Path:
    """Save a program that runs `main(argument)`, with every function, module and constant that they use."""
    parts: dict[str, str] = {}  # for each name, the code that defines it
    for function in (main, argument):
        name = getattr(function, "__name__", repr(function))
        _collect(name, function, parts)

    imports = []
    definitions = []
    for code in parts.values():
        if code.startswith(("import ", "from ")):
            imports.append(code)
        else:
            definitions.append(code)
    import_lines = "\n".join(sorted(imports))
    last_line = f"{main.__name__}({argument.__name__})\n"

    script = scratch_folder() / f"{argument.__name__}.py"
    script.write_text("\n\n".join([import_lines, *definitions, last_line]), encoding="utf-8")
    return script


def _collect(name: str, value: Any, parts: dict[str, str]) -> None:
    """Add the code that defines `name` to `parts`, after the code of everything that it needs."""
    if name in parts:
        return
    if not _is_function_from_a_cell(value):
        parts[name] = _definition(name, value)
        return

    source = inspect.getsource(value).rstrip()
    parts[name] = ""  # a placeholder, so that a function that calls itself is collected only once
    for used in global_names(compile(source, name, "exec")):
        if used in value.__globals__:
            _collect(used, value.__globals__[used], parts)
    for module in DOTTED_MODULE.findall(source):  # `import urllib` does not load urllib.request
        if module in sys.modules:
            parts[module] = f"import {module}"

    if name != value.__name__:
        source += f"\n{name} = {value.__name__}"
    del parts[name]  # so that the function now goes after what it needs
    parts[name] = source


def _is_function_from_a_cell(value: Any) -> bool:
    if not isinstance(value, FunctionType):
        return False
    return value.__module__ == "__main__" and value.__name__ != "<lambda>"


def _definition(name: str, value: Any) -> str:
    """An import or an assignment that gives `name` this value."""
    if isinstance(value, ModuleType):
        if name == value.__name__:
            return f"import {name}"
        return f"import {value.__name__} as {name}"
    if _is_plain_data(value):
        return f"{name} = {value!r}"

    original_name = getattr(value, "__name__", name)
    owner = getattr(value, "__self__", value)  # `random` is a method of an object in its module
    for module in (getattr(value, "__module__", ""), type(owner).__module__):
        is_there = getattr(sys.modules.get(module), original_name, None) is value
        if is_there and module != "__main__":
            return f"from {module} import {original_name} as {name}"
    raise CourseError(
        f"{name} cannot be copied into a file.\n"
        "Your functions may use only other `def` functions, imported names, and plain data such as lists."
    )


def _is_plain_data(value: Any) -> bool:
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        return False
    return True


def global_names(code: CodeType) -> Iterator[str]:
    """The global names that `code` reads, also in its defaults, its type hints and its inner functions."""
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from global_names(constant)
