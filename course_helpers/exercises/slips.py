"""Slips that show in an answer's text. They raise nothing, so running it shows only a wrong value.

They never decide a verdict. When an answer has failed, the first one tells the learner where to look.
"""

import ast
import difflib
import re
from collections.abc import Iterator

from course_helpers.text import shorten

Slip = tuple[ast.expr | ast.stmt, str]
# Methods that change nothing, and so are of use only when they are called and their result is kept.
PURE = r"is(alpha|alnum|ascii|lower|digit|decimal)|lower|upper|strip|replace|resolve|expanduser"


def slip_in(source: str, solution: str) -> str:
    """The first line with a slip, and what the slip is. Empty if there is none."""
    tree = _parsed(source)
    slips = [*_slips(tree), *_misspelt(tree, _parsed(solution))]
    if not slips:
        return ""
    node, words = slips[0]
    line = source.split("\n")[node.lineno - 1].strip()
    return f"{shorten(line, 200)}\n{words}"


def _parsed(source: str) -> ast.Module:
    try:
        return ast.parse(re.sub("(?m)^%%", "#", source))
    except (SyntaxError, ValueError):
        return ast.parse("")


def _slips(tree: ast.Module) -> Iterator[Slip]:
    called = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    servers = re.findall(r"(\w+) = MCPServer\(", ast.unparse(tree))
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield from _unfilled(node)
                yield from _unused_comparisons(node)
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="tool" | "prompt" | "resource")):
                if servers and name not in servers:
                    yield node, f"This adds it to {name}, and the server here is {servers[0]}."
            case ast.For(body=[*_, ast.Return() as last]) | ast.While(body=[*_, ast.Return() as last]):
                if not any(isinstance(inner, ast.Continue) for inner in ast.walk(node)):
                    yield last, "This return is inside the loop, so the loop ends after its first round."
            case ast.Expr(value=ast.Call(func=ast.Name(id=name))) if name.endswith("Error"):
                yield node, "This line creates an error, but does not raise it. Put raise before it."
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr=name))) if re.fullmatch(PURE, name):
                yield node, f"{name} returns a new value, and this line throws it away."
            case ast.Constant(value="__file__"):
                yield node, "__file__ is a variable. Leave out the quotes."
            case ast.Attribute(attr=name) if re.fullmatch(PURE, name):
                if node not in called and ast.unparse(node.value) not in ("str", "Path"):
                    yield node, f"This names {name} without calling it. Write {name}()."


def _unfilled(function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[Slip]:
    """Plain strings with one of the function's variables in braces."""
    nodes: list[ast.AST] = []
    for statement in function.body:
        nodes += ast.walk(statement)
    names = {argument.arg for argument in function.args.args}
    names.update(node.id for node in nodes if isinstance(node, ast.Name))
    if any(isinstance(node, ast.Attribute) and node.attr == "format" for node in nodes):
        return
    docstring = ast.get_docstring(function, clean=False)
    for node in nodes:
        if not isinstance(node, ast.Constant) or node.value == docstring:
            continue
        if names.intersection(re.findall(r"\{(\w+)", str(node.value))):
            yield node, "The braces are not replaced by a value. Put an f before the string."


def _unused_comparisons(function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[Slip]:
    """Only inside a function, because the last line of a cell may be a comparison that is meant to show."""
    for node in ast.walk(function):
        match node:
            case ast.Expr(value=ast.Compare(ops=[ast.Eq()])):
                advice = "To assign a value, write one =. To test a value, put assert or if before it."
                yield node, f"This line compares with ==, and does nothing with the result. {advice}"


def _misspelt(tree: ast.Module, solution: ast.Module) -> Iterator[Slip]:
    """A key, path or field that is nearly one of the solution's, where that one is nowhere in the answer."""
    written = _words(tree)
    needed = _words(solution)
    in_lower_case = {word.lower() for word in written}
    lacking = [word for word in needed if word.lower() not in in_lower_case]
    for word, node in written.items():
        close = difflib.get_close_matches(word, lacking, n=1, cutoff=0.85)
        if close and word not in needed:
            yield node, f"You have {word!r}. Did you mean {close[0]!r}?"


def _words(tree: ast.Module) -> dict[str, ast.expr]:
    words: dict[str, ast.expr] = {}
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=str(word)) if re.fullmatch(r"[\w/:.]+", word):
                words[word] = node
            case ast.AnnAssign(target=ast.Name(id=word), value=None):
                words[word] = node.target
    return words
