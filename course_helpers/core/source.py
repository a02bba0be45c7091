"""Picking the top-level definitions of a Python file by name."""

import ast

from course_helpers.core.errors import CourseError


def symbols(source: str) -> dict[str, str]:
    """The text of each top-level function, class and assignment, decorators included."""
    lines, found = source.split("\n"), {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            name, first = node.name, min(part.lineno for part in [node, *node.decorator_list])
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            name, first = (
                ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target),
                node.lineno,
            )
        else:
            continue
        found[name] = "\n".join(lines[first - 1 : node.end_lineno])
    return found


def pick(source: str, *names: str) -> str:
    found = symbols(source)
    if missing := [name for name in names if name not in found]:
        raise CourseError(f"The file does not define {missing[0]}. It has: {', '.join(found)}.")
    return "\n\n".join(found[name] for name in names)
