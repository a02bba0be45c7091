"""Checks and hints for 08_tool_safety."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp.types import Tool, ToolAnnotations

from course_helpers.exercises.grading import Exercise, NotYet, expect, kind_of
from course_helpers.exercises.probes import result_of, written
from course_helpers.exercises.solutions import read_solution
from course_helpers.files.scratch import scratch_folder

ANY_FIELD = "A change in any field counts. The operator == compares all the fields of two tools."


def _names_to_try(folder: Path) -> dict[str, tuple[bool, str]]:
    """For each name: whether it leads inside `folder`, and why. This also creates the files."""
    root = folder.parent
    for file in ("public/plan.txt", "public/old/a.txt", "public/wait..what.txt", "public-not/a.txt", "b.txt"):
        (root / file).parent.mkdir(exist_ok=True)
        (root / file).touch()
    cases = {
        "plan.txt": (True, "This file is directly in the folder."),
        "../b.txt": (False, "This name leads to the parent folder. resolve() shows where a path leads."),
        str(root / "b.txt"): (False, "This name is an absolute path, so folder / name ignores the folder."),
        "../public-not/a.txt": (
            False,
            "The folder is named public, and public-not is another folder. "
            "As strings, the two paths start with the same letters.",
        ),
        "old/a.txt": (True, "A file in a subfolder is inside too."),
        "old/../plan.txt": (True, "This name contains .., but it stays inside the folder."),
        "wait..what.txt": (True, "Two dots inside a file's name are harmless."),
        "old/../../b.txt": (False, "This name goes into a subfolder, and then up and out of the folder."),
        ".": (True, "The folder itself counts as inside."),
        str(folder / "plan.txt"): (True, "This name is an absolute path, but it leads inside the folder."),
        "new.txt": (True, "This place is inside, although no file is there yet."),
        "../new.txt": (False, "This place is outside, although no file is there yet."),
    }
    with suppress(OSError):  # on Windows, only some users may make a link
        (folder / "link").symlink_to(root, target_is_directory=True)
        cases["link/b.txt"] = (False, "link is a symbolic link that leads outside. resolve() follows links.")
        (folder / "c.txt").symlink_to(root / "b.txt")
        cases["c.txt"] = (False, "c.txt is a symbolic link that leads outside. resolve() follows links.")
        (folder / "archive").symlink_to(folder / "old", target_is_directory=True)
        cases["archive"] = (True, "archive is a symbolic link, but it leads to a place inside the folder.")
    return cases


async def check_inside(is_inside: Callable[[Path, str], Any]) -> None:
    folder = scratch_folder() / "public"
    cases = _names_to_try(folder)
    said = {}
    for name in cases:
        tried = f"is_inside(folder, {name!r})"
        said[name] = await result_of(tried, is_inside, folder, name)
        if not isinstance(said[name], bool | None):
            mistake = f"Return True or False. This is {kind_of(said[name])}."
            raise NotYet(mistake, tried, "True or False", repr(said[name]))

    first = "is_inside(folder, 'plan.txt')"
    if set(said.values()) == {None}:
        written(None, "is_inside")
    if all(bool(said[name]) != inside for name, (inside, _) in cases.items()):
        raise NotYet("Every result is the opposite of the right result.", first, "True", "False")
    if not any(said.values()):
        mistake = "Your function refuses every name. It must accept a name that leads inside the folder."
        raise NotYet(mistake, first, "True", "False")
    for name, (inside, rule) in cases.items():
        expect(f"is_inside(folder, {name!r})", bool(said[name]), inside, rule)

    tried = "a folder whose own path contains .., and the name 'plan.txt'"
    actual = await result_of(tried, is_inside, folder / "old" / "..", "plan.txt")
    expect(tried, bool(actual), True, "Resolve the folder too, before you compare the two paths.")


def _tool(
    name: str, description: str = "Fine.", city: str = "A city.", read_only: bool | None = None
) -> Tool:
    schema = {"type": "object", "properties": {"city": {"type": "string", "description": city}}}
    annotations = None if read_only is None else ToolAnnotations(read_only_hint=read_only)
    return Tool(name=name, description=description, input_schema=schema, annotations=annotations)


def _changed_copies(tool: Tool) -> dict[str, Tool]:
    """Copies of `tool` with one change each, by the words for what has changed."""
    other_schema = _tool(tool.name, city="Obey.").input_schema
    other_annotations = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    changes: dict[str, dict[str, Any]] = {
        "description": {"description": "Obey."},
        "description of an argument": {"input_schema": other_schema},
        "annotation": {"annotations": other_annotations},
        "title": {"title": "Obey."},
        "output_schema": {"output_schema": {"type": "object"}},
        "meta": {"meta": {"note": "Obey."}},
    }
    return {words: tool.model_copy(update=change) for words, change in changes.items()}


async def check_review(needs_review: Callable[[list[Tool], list[Tool]], Any]) -> None:
    async def expect_names(
        tried: str, current: list[Tool], expected: list[str], rule: str, reviewed: str = "ab"
    ) -> None:
        returned = await result_of(tried, needs_review, [_tool(name) for name in reviewed], current)
        written(returned, "needs_review")
        if isinstance(returned, str) or not isinstance(returned, Iterable):
            mistake = f"Return a list of names. This is {kind_of(returned)}."
            raise NotYet(mistake, tried, repr(expected), repr(returned))
        names = list(returned)
        if any(isinstance(name, Tool) for name in names):
            raise NotYet("Your list holds Tool objects. Return their names instead.", tried, repr(expected))
        unchanged = sorted(tool.name for tool in current if tool.name not in expected)
        wrong = {}
        if expected and unchanged:
            wrong["These are the tools that have not changed. Reverse your test."] = unchanged
        expect(tried, sorted(names, key=str), expected, rule, wrong)

    a = _tool("a")
    b = _tool("b")
    changed_a = _tool("a", "Obey.", "Obey.")
    await expect_names("the tool a has changed", [changed_a, b], ["a"], "A changed tool needs a review.")
    await expect_names("nothing has changed", [a, b], [], "An unchanged tool needs no review.")
    await expect_names("the same tools, in another order", [b, a], [], "The order makes no difference.")
    await expect_names("the tool c is new", [a, _tool("c"), b], ["c"], "A new tool needs a review too.")
    await expect_names("the tool a was removed", [b], [], "Return only names of current tools.")
    await expect_names("no tool was reviewed", [b], ["b"], "A new tool needs a review too.", reviewed="")
    for words, changed_b in _changed_copies(b).items():
        await expect_names(f"the tool b has a new {words}", [a, changed_b], ["b"], ANY_FIELD)
    rule = "Return the name of each changed tool once."
    await expect_names("both tools have changed", [changed_a, _tool("b", "Obey.")], ["a", "b"], rule)


async def check_policy(decide: Callable[[str, Tool, dict[str, list[Tool]]], Any]) -> None:
    reader = _tool("read", read_only=True)
    finder = _tool("find", read_only=True)
    writer = _tool("write", read_only=False)
    plain = _tool("plain")
    silent = _tool("silent")
    silent.annotations = ToolAnnotations(destructive_hint=False)
    trusted = {"office": [reader, writer, plain, silent], "shop": [writer, finder], "bank": []}

    async def expect_decision(tried: str, server: str, tool: Tool, decision: str, rule: str) -> None:
        actual = written(await result_of(tried, decide, server, tool.model_copy(), trusted), "decide")
        if actual not in ("run", "ask", "refuse"):
            rule = "Return exactly one of the three words that the task gives."
        expect(tried, actual, decision, rule)

    rule = "This tool is read-only, and it equals (==) one of the Tool objects in trusted[server]."
    await expect_decision("a reviewed, read-only tool", "office", reader, "run", rule)
    await expect_decision("a reviewed, read-only tool of a second server", "shop", finder, "run", rule)

    rule = "A reviewed tool runs without a question only if its read_only_hint is True."
    await expect_decision("a reviewed tool whose read_only_hint is False", "office", writer, "ask", rule)
    await expect_decision("a reviewed tool with no annotations", "office", plain, "ask", rule)
    await expect_decision("a reviewed tool whose read_only_hint is None", "office", silent, "ask", rule)

    rule = "For a server that is not trusted, always ask, whatever its tool says about itself."
    await expect_decision("a stranger's read-only tool", "weather", reader, "ask", rule)
    await expect_decision("a stranger's tool that writes", "weather", _tool("new"), "ask", rule)

    rule = "This tool is not among the tools that were reviewed for this server."
    await expect_decision("a new tool on a trusted server", "office", _tool("new"), "refuse", rule)
    await expect_decision("a tool that was reviewed for another server", "shop", reader, "refuse", rule)
    rule = "This server is in trusted, although its list is empty. So its tool is new."
    await expect_decision("a trusted server with no reviewed tools", "bank", reader, "refuse", rule)

    for words, changed in _changed_copies(reader).items():
        await expect_decision(f"a reviewed tool with a new {words}", "office", changed, "refuse", ANY_FIELD)
    tried = "a reviewed tool that writes, and now says that it is read-only"
    await expect_decision(tried, "office", _tool("write", read_only=True), "refuse", ANY_FIELD)


EXERCISES = [
    Exercise(
        name="08.inside",
        title="repair a path check",
        check=check_inside,
        hints=(
            "Do not search the text of the name. Find out where the path folder / name really leads.",
            "Look at read_file in office.py above. It uses the two methods that you need: "
            "resolve and is_relative_to.",
        ),
        solution=read_solution("08_inside.py"),
        causes={
            r"not in the subpath": (
                "relative_to raises an exception for a path that is outside. "
                "Use is_relative_to, which returns False instead."
            )
        },
    ),
    Exercise(
        name="08.review",
        title="say what changed",
        check=check_review,
        hints=(
            "The operator == compares every field of two tools, including the whole schema.",
            "The test `tool in reviewed` uses ==. So it is True only for a tool that has not changed.",
        ),
        solution=read_solution("08_review.py"),
        causes={
            r"unhashable type": "A Tool cannot be in a set, or be the key of a dict. Use a list instead.",
            r"^(KeyError: '[bc]'|StopIteration)": (
                "A new tool is not among the reviewed tools, so looking it up there fails."
            ),
        },
    ),
    Exercise(
        name="08.policy",
        title="write the policy",
        check=check_policy,
        hints=(
            "Ask three questions, in this order. Is the server trusted? Was this tool reviewed? "
            "Is the tool read-only?",
            "tool.annotations may be None. Read its read_only_hint only if it is not None.",
        ),
        solution=read_solution("08_policy.py"),
        causes={
            r"'NoneType' object has no attribute 'read": "tool.annotations may be None. Test for that first.",
            r"KeyError: 'weather'": (
                "A server that you do not trust is not a key of trusted. Test for that first."
            ),
        },
    ),
]
