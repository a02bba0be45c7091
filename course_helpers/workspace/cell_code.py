"""Which global names the code in a cell sets, and which global names it reads."""

import ast
import dis
from collections.abc import Iterator
from dataclasses import dataclass

from course_helpers.files.scratch import global_names


@dataclass(frozen=True)
class Statement:
    """One top-level statement of a cell."""

    source: str
    sets: frozenset[str]
    reads: frozenset[str]
    changes: frozenset[str]  # `mcp` for a function under `@mcp.tool()`, and `env` for `env["A"] = "1"`


def statements_in(source: str) -> list[Statement]:
    """The statements of a code cell, in order. A cell that is not valid Python has none."""
    if source.startswith("%%"):  # the whole cell belongs to a magic command, such as %%writefile
        return []
    lines = ["" if line.startswith(("%", "!")) else line for line in source.split("\n")]
    try:
        tree = ast.parse("\n".join(lines))
        return [_statement(node, lines) for node in tree.body]
    except (SyntaxError, ValueError, RecursionError):
        return []


def _statement(node: ast.stmt, lines: list[str]) -> Statement:
    decorators = getattr(node, "decorator_list", [])
    first_line = min(part.lineno for part in [node, *decorators])
    source = "\n".join(lines[first_line - 1 : node.end_lineno])

    code = compile(ast.Module([node], []), "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    sets = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"}
    reads = set(global_names(code)) - sets
    changes = {*_owners_of(decorators), *_containers_of(getattr(node, "targets", []))}
    return Statement(source, frozenset(sets), frozenset(reads), frozenset(changes))


def _owners_of(decorators: list[ast.expr]) -> Iterator[str]:
    for decorator in decorators:
        function = decorator.func if isinstance(decorator, ast.Call) else decorator
        if isinstance(function, ast.Attribute) and isinstance(function.value, ast.Name):
            yield function.value.id


def _containers_of(targets: list[ast.expr]) -> Iterator[str]:
    for target in targets:
        if isinstance(target, ast.Subscript | ast.Attribute) and isinstance(target.value, ast.Name):
            yield target.value.id
