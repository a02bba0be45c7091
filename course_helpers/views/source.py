"""`show_source`: the text of a file, or some definitions of a Python file."""

import ast
import re
from pathlib import Path

from IPython.display import display

from course_helpers.errors import CourseError

LANGUAGES = {".py": "python", ".json": "json", ".toml": "toml", ".html": "html"}


def show_source(path: str | Path, *names: str) -> None:
    """Display these top-level definitions of a Python file, or all of the file."""
    source = Path(path).read_text(encoding="utf-8-sig")
    if names:
        source = pick(source, *names)
    language = LANGUAGES.get(Path(path).suffix.lower(), "text")
    show_code(source.rstrip(), language)


def show_code(source: str, language: str) -> None:
    # As Markdown it gets the theme's colours. The fence is longer than any run of backticks in the file.
    longest = max(map(len, re.findall("`+", source)), default=0)
    fence = "`" * max(3, longest + 1)
    display({"text/markdown": f"{fence}{language}\n{source}\n{fence}", "text/plain": source}, raw=True)


def symbols(source: str) -> dict[str, str]:
    """The text of each top-level function, class and assignment, decorators included."""
    lines = source.split("\n")
    found = {}
    for node in ast.parse(source).body:
        first_line = node.lineno
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            name = node.name
            if node.decorator_list:
                first_line = node.decorator_list[0].lineno
        elif isinstance(node, ast.Assign):
            name = ast.unparse(node.targets[0])
        elif isinstance(node, ast.AnnAssign):
            name = ast.unparse(node.target)
        else:
            continue
        found[name] = "\n".join(lines[first_line - 1 : node.end_lineno])
    return found


def pick(source: str, *names: str) -> str:
    found = symbols(source)
    for name in names:
        if name not in found:
            raise CourseError(f"The file does not define {name}.\nChoose from: {', '.join(found)}.")
    return "\n\n".join(found[name] for name in names)
