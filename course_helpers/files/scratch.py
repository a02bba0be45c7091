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
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from course_helpers.errors import CourseError


@cache
def lesson_folder() -> Path:
    """The one scratch folder of this kernel, so that running a cell again finds the same files."""
    return scratch_folder()


def scratch_folder() -> Path:
    """A new, empty folder, removed when the kernel ends."""
    folder = Path(tempfile.mkdtemp()).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def as_script(main: Callable[..., Any], argument: Callable[..., Any]) -> Path:
    """Save a program that runs `main(argument)`, with every function, module and constant that those use."""
    parts: dict[str, str] = {}
    for function in (main, argument):
        _collect(getattr(function, "__name__", repr(function)), function, parts)
    imports = sorted(part for part in parts.values() if part.startswith(("import ", "from ")))
    rest = [part for part in parts.values() if part not in imports]
    script = scratch_folder() / f"{argument.__name__}.py"
    text = "\n\n".join(["\n".join(imports), *rest, f"{main.__name__}({argument.__name__})\n"])
    script.write_text(text, encoding="utf-8")
    return script


def _collect(name: str, value: Any, parts: dict[str, str]) -> None:
    """Add the code that defines `name`, after the code of all that it needs."""
    if name in parts:
        return
    if not (
        isinstance(value, FunctionType) and value.__module__ == "__main__" and value.__name__.isidentifier()
    ):
        parts[name] = _definition(name, value)
        return
    source, parts[name] = inspect.getsource(value).rstrip(), ""  # claimed, in case it calls itself
    for used in global_names(compile(source, name, "exec")):
        if used in value.__globals__:
            _collect(used, value.__globals__[used], parts)
    for dotted in re.findall(
        r"\b(\w+(?:\.\w+)+)\.\w", source
    ):  # `import urllib` does not load urllib.request
        if dotted in sys.modules:
            parts[dotted] = f"import {dotted}"
    del parts[name]
    parts[name] = source if name == value.__name__ else f"{source}\n{name} = {value.__name__}"


def _definition(name: str, value: Any) -> str:
    if isinstance(value, ModuleType):
        return f"import {name}" if name == value.__name__ else f"import {value.__name__} as {name}"
    with suppress(ValueError, SyntaxError):
        ast.literal_eval(repr(value))
        return f"{name} = {value!r}"
    original = getattr(value, "__name__", name)
    owner = getattr(value, "__self__", value)  # `random` is a method of an object in its module
    for module in (getattr(value, "__module__", None), type(owner).__module__):
        if module != "__main__" and getattr(sys.modules.get(module or ""), original, None) is value:
            return f"from {module} import {original} as {name}"
    raise CourseError(
        f"{name} cannot be copied into a file.\nUse only `def` functions, imports and plain data."
    )


def global_names(code: CodeType) -> Iterator[str]:
    """The global names that `code` reads: in its defaults, type hints and inner functions too."""
    yield from (it.argval for it in dis.get_instructions(code) if it.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from global_names(constant)
