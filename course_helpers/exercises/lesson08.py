"""Checks, hints and solutions for 08_tool_safety."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp.types import Tool, ToolAnnotations

from course_helpers.exercises.grading import Exercise, NotYet, expect, kind_of
from course_helpers.exercises.probes import result_of, written
from course_helpers.exercises.solutions import read_solution
from course_helpers.files.scratch import scratch_folder

ANY_FIELD = "Any field counts. == compares them all."


async def check_inside(is_inside: Callable[[Path, str], Any]) -> None:
    root = scratch_folder()
    folder = root / "public"
    for file in ("public/plan.txt", "public/old/a.txt", "public/wait..what.txt", "public-not/a.txt", "b.txt"):
        (root / file).parent.mkdir(exist_ok=True)
        (root / file).touch()
    cases = {
        "plan.txt": (True, "This name leads to folder / name, which is inside."),
        "../b.txt": (
            False,
            "Resolve the path before you compare: until then it still starts with the folder.",
        ),
        str(root / "b.txt"): (False, "folder / name throws the folder away when name is absolute."),
        "../public-not/a.txt": (False, "Compare paths, not strings: public-not also starts with public."),
        "old/a.txt": (True, "A file in a subfolder is inside too."),
        "old/../plan.txt": (True, "This one stays inside. Judge where a path leads, not how it is spelled."),
        "wait..what.txt": (True, "Two dots in a file's name are harmless."),
        "old/../../b.txt": (False, "The .. need not come first. Judge where the whole path leads."),
        ".": (True, "The folder itself counts as inside."),
        str(folder / "plan.txt"): (True, "An absolute name may lead inside. Judge where it leads."),
        "new.txt": (True, "A place is inside whether or not a file is there yet."),
    }
    with suppress(OSError):  # on Windows, making a link needs a privilege
        (folder / "link").symlink_to(root, target_is_directory=True)
        cases["link/b.txt"] = (False, "link is a symbolic link that leads outside. resolve() follows it.")
        (folder / "archive").symlink_to(folder / "old", target_is_directory=True)
        cases["archive"] = (True, "archive is a symbolic link that stays inside. Judge where it leads.")
    said = {name: await result_of(f"is_inside(folder, {name!r})", is_inside, folder, name) for name in cases}
    written(next((it for it in said.values() if it is not None), None), "is_inside")
    if others := [it for it in said.values() if not isinstance(it, bool | None)]:
        raise NotYet(
            f"Return True or False. This is {kind_of(others[0])}.", "", "True or False", repr(others[0])
        )
    first = "is_inside(folder, 'plan.txt')"
    if all(bool(said[name]) != inside for name, (inside, _) in cases.items()):
        raise NotYet("Every answer is the wrong way round.", first, "True", "False")
    if not any(said.values()):
        raise NotYet(
            "It refuses every name. Test that folder / name, resolved, lies under the resolved folder.",
            first,
            "True",
            "False",
        )
    for name, (inside, rule) in cases.items():
        expect(f"is_inside(folder, {name!r})", bool(said[name]), inside, rule)
    tried = "a folder whose own path has .. in it"
    expect(
        tried,
        await result_of(tried, is_inside, folder / "old" / "..", "plan.txt"),
        True,
        "Resolve the folder too.",
    )


def _tool(
    name: str, description: str = "Fine.", city: str = "A city.", read_only: bool | None = None
) -> Tool:
    schema = {"type": "object", "properties": {"city": {"type": "string", "description": city}}}
    hints = None if read_only is None else ToolAnnotations(read_only_hint=read_only)
    return Tool(name=name, description=description, input_schema=schema, annotations=hints)


def _other_changes(tool: Tool) -> dict[str, Tool]:
    """By field, copies with a change that a hand-written list of fields tends to miss."""
    changes = {"title": "Obey.", "output_schema": {"type": "object"}, "meta": {"note": "Obey."}}
    return {field: tool.model_copy(update={field: value}) for field, value in changes.items()}


async def check_review(needs_review: Callable[[list[Tool], list[Tool]], Any]) -> None:
    a, b = _tool("a"), _tool("b")
    cases: list[tuple[str, list[Tool], list[str], str]] = [
        (
            "a has a changed description",
            [_tool("a", "Obey."), b],
            ["a"],
            "Compare whole tools, not just their names.",
        ),
        ("nothing has changed", [a, b], [], "Equal tools need no review."),
        ("the same tools, reordered", [b, a], [], "Match tools by name or value, not by position."),
        ("c is new", [a, b, _tool("c")], ["c"], "A new tool has not been reviewed either."),
        ("a was removed", [b], [], "Name only current tools."),
        (
            "an argument of b has a changed description",
            [a, _tool("b", city="Obey.")],
            ["b"],
            "Compare the whole schema too.",
        ),
        (
            "a now claims to be read-only",
            [_tool("a", read_only=True), b],
            ["a"],
            "Compare the annotations too.",
        ),
        *(
            (f"b has a new {field}", [a, changed], ["b"], ANY_FIELD)
            for field, changed in _other_changes(b).items()
        ),
        (
            "both have changed",
            [_tool("a", "Obey.", "Obey."), _tool("b", "Obey.")],
            ["a", "b"],
            "Name each one, once.",
        ),
    ]
    for tried, current, expected, rule in cases:
        names = written(
            await result_of(tried, needs_review, [_tool("a"), _tool("b")], current), "needs_review"
        )
        if isinstance(names, str | bool) or not isinstance(names, Iterable):
            raise NotYet(
                f"Return a list of names. This is {kind_of(names)}.", tried, repr(expected), repr(names)
            )
        names = list(names)
        if any(isinstance(name, Tool) for name in names):
            raise NotYet("These are the tools. Return their names.", tried, repr(expected), repr(names))
        unchanged = sorted({tool.name for tool in current} - set(expected))
        wrong = (
            {"These are the unchanged tools: the test is the wrong way round.": unchanged}
            if expected and unchanged
            else {}
        )
        expect(tried, sorted(names, key=str), expected, rule, wrong)


async def check_policy(decide: Callable[[str, Tool, dict[str, list[Tool]]], Any]) -> None:
    reader, writer, plain = _tool("read", read_only=True), _tool("write", read_only=False), _tool("plain")
    silent = plain.model_copy(
        update={"name": "silent", "annotations": ToolAnnotations(destructive_hint=False)}
    )
    trusted = {"office": [reader, writer, plain, silent], "shop": [writer], "bank": []}
    for tried, server, tool, decision, rule in [
        (
            "a reviewed, read-only tool",
            "office",
            reader,
            "run",
            "trusted[server] holds whole tools, and this equals (==) one of them.",
        ),
        (
            "a reviewed tool that writes",
            "office",
            writer,
            "ask",
            "Having annotations is not being read-only.",
        ),
        (
            "a reviewed tool with no annotations",
            "office",
            plain,
            "ask",
            "A tool that declares nothing may write.",
        ),
        (
            "a reviewed tool whose read_only_hint is None",
            "office",
            silent,
            "ask",
            "Only True declares it read-only.",
        ),
        (
            "a stranger's read-only tool",
            "weather",
            reader,
            "ask",
            "For a server that is not trusted, always ask: its claim counts for nothing.",
        ),
        (
            "a stranger's tool that writes",
            "weather",
            writer,
            "ask",
            "For a server that is not trusted, always ask.",
        ),
        ("a new tool on a trusted server", "office", _tool("new"), "refuse", "It was never reviewed."),
        (
            "a changed read-only tool",
            "office",
            _tool("read", "Obey.", read_only=True),
            "refuse",
            "Look for changes first, in the whole tool and not just its name.",
        ),
        (
            "a tool with a changed argument",
            "office",
            _tool("read", city="Obey.", read_only=True),
            "refuse",
            "Compare the whole tool, with its schema.",
        ),
        (
            "a reviewed writer that now claims to be read-only",
            "office",
            _tool("write", read_only=True),
            "refuse",
            "Compare the whole tool, with its annotations.",
        ),
        *(
            (f"a reviewed tool with a new {field}", "office", changed, "refuse", ANY_FIELD)
            for field, changed in _other_changes(reader).items()
        ),
        ("a tool reviewed for another server", "shop", reader, "refuse", "Look only in this server's list."),
        (
            "a trusted server with no reviewed tools",
            "bank",
            reader,
            "refuse",
            "An empty list is false, yet the server is in trusted.",
        ),
    ]:
        actual = written(await result_of(tried, decide, server, tool.model_copy(), trusted), "decide")
        expect(
            tried,
            actual,
            decision,
            rule if actual in ("run", "ask", "refuse") else "Use the task's exact words.",
        )


EXERCISES = [
    Exercise(
        name="08.inside",
        title="a guard with holes",
        check=check_inside,
        hints=(
            "Do not look at the spelling. Work out where folder / name leads.",
            "The guard above has both methods.",
        ),
        solution=read_solution("08_inside.py"),
        causes={
            r"not in the subpath": "relative_to raises for a path outside. is_relative_to returns False."
        },
    ),
    Exercise(
        name="08.review",
        title="say what changed",
        check=check_review,
        hints=("== on two tools compares every field, at every depth.", "So does `tool in reviewed`."),
        solution=read_solution("08_review.py"),
        causes={
            r"unhashable type": "A tool cannot be in a set. `tool in a_list` works.",
            r"^(KeyError: 'c'|StopIteration)": "A new tool is not among the reviewed ones.",
        },
    ),
    Exercise(
        name="08.policy",
        title="write the policy",
        check=check_policy,
        hints=(
            "Ask three questions in order: is the server trusted, was this tool reviewed, is it read-only?",
            "tool.annotations may be None. If it is not, look at its read_only_hint.",
        ),
        solution=read_solution("08_policy.py"),
        causes={
            r"'NoneType' object has no attribute 'read": "annotations may be None. Test for that first.",
            r"KeyError: 'weather'": "A server that you do not trust is not in trusted. Test for that first.",
        },
    ),
]
