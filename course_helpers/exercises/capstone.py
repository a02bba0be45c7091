"""The four stages of lesson 09's notes server. The solutions are in `notes/`, and `servers/notes.py`."""

import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from mcp import Client

from course_helpers.exercises.grading import Exercise, Explained, NotYet, expect, kind_of, near_miss, trying
from course_helpers.exercises.probes import (
    call,
    describe,
    expect_arguments,
    expect_prompt,
    offered,
    refused,
    started,
    text_of,
    tool_named,
)
from course_helpers.files.course import SERVERS
from course_helpers.files.scratch import scratch_folder
from course_helpers.text import parse_body

FILES = Path(__file__).with_name("notes")
TOOLS = ("add_note", "search_notes", "delete_note")
AWKWARD = ["it's 100% café", "x'); DROP TABLE notes; --", 'say "hi"', "a_b"]
CAUSES = {
    r"created in a thread": "Tools run on different threads. Open a connection inside each call.",
    r"database is locked": "An earlier call left its change uncommitted, and that locks the file.",
    r"no such table": "The table is not there. Run CREATE TABLE IF NOT EXISTS on the same file first.",
    r"already exists": "On a restart the table is there already. Write CREATE TABLE IF NOT EXISTS.",
    r"number of bindings|parameters are of unsupported": (
        "Give one value for each ?, in a list, as in [text]."
    ),
    r"input_type=tuple|tuple found": "Each row comes back as a tuple. Take the text out of it.",
    r"\nraise (Value|Key|Lookup)Error": "The SDK hides the text of any exception but ToolError.",
    r"^UnboundLocalError": "To assign to a variable at the top of the file, declare it global.",
}


async def _value(client: Client, name: str, **arguments: Any) -> Any:
    """What a tool returned. With no return type hint there is only text, one block for each item."""
    with trying(tried := describe(name, arguments)):
        result = await client.call_tool(name, arguments)
    if result.is_error:
        raise NotYet("The tool refused a call that it should accept.", tried, "a result", text_of(result))
    if isinstance(content := result.structured_content, dict):
        return content.get("result", content)
    if name == "add_note" or text_of(result) == "[]":
        return parse_body(text_of(result) or "null")
    return [getattr(block, "text", "") for block in result.content]


async def _add(client: Client, text: str) -> int:
    id = await _value(client, "add_note", text=text)
    if not isinstance(id, int) or isinstance(id, bool):
        mistake = f"add_note must return the new note's id as an integer. This is {kind_of(id)}."
        raise NotYet(mistake, f"add_note(text={text!r})", "an integer", repr(id))
    return id


async def _expect_found(
    client: Client, query: str, texts: list[str], rule: str, wrong: dict[str, Any] | None = None
) -> None:
    found = await _value(client, "search_notes", query=query)
    found = sorted(found, key=str) if isinstance(found, list) else found
    expect(f"search_notes(query={query!r})", found, sorted(texts), rule, wrong or {})


async def _stage_one(client: Client) -> list[Any]:
    tools = [await tool_named(client, name, TOOLS) for name in TOOLS[:2]]
    expect_arguments(tools[0], text="string")
    expect_arguments(tools[1], query="string")
    return tools


async def check_tools(script: Path) -> None:
    async with started(script) as client:
        adder, searcher = await _stage_one(client)
        texts = ["buy rice", "call Gil", "rice pudding", "call Gil"]
        ids = [await _add(client, text) for text in texts]
        if len(set(ids)) < len(texts):
            raise NotYet("Each note needs an id of its own.", f"the notes {texts}", "four ids", repr(ids))
        rule = "Return a list of just the texts that contain the query, anywhere in them."
        backwards = {"The test is the wrong way round. It is the query that must be in the text.": texts[:1]}
        await _expect_found(client, "buy rice today", [], rule, backwards)
        for query in ("rice", "udd", "Gil", "tea"):
            await _expect_found(client, query, [text for text in texts if query in text], rule)
    for tool in (adder, searcher):
        if not (tool.description or "").strip():
            raise NotYet(f"{tool.name} has no description for a model to read. Add a docstring.")
    if not (searcher.annotations and searcher.annotations.read_only_hint):
        raise NotYet("Declare search_notes read-only, with annotations=ToolAnnotations(read_only_hint=True).")
    if adder.annotations and adder.annotations.read_only_hint:
        raise NotYet("add_note is declared read-only, but it writes. A host might run it without asking.")


def _holds(database: Path, text: str) -> bool:
    with closing(sqlite3.connect(database)) as db:
        return any(text in statement for statement in db.iterdump())


def _expect_stored(database: Path, text: str, source: str) -> None:
    if not database.exists():
        if "sqlite3" not in source:
            cause = "The server does not use sqlite3 so far."
        elif ":memory:" in source:
            cause = "A database in :memory: ends with the process."
        elif "__file__" not in source:
            cause = (
                "A relative path starts from the working folder, which the host chooses. Start from __file__."
            )
        else:
            cause = near_miss(
                database.name, (path.name for path in database.parent.glob("*.*") if path.suffix != ".py")
            )
        raise NotYet(f"There is no notes.db beside the server. {cause}".strip())
    if not _holds(database, text):
        cause = (
            "An INSERT is kept only once it is committed."
            if "insert" in source.lower()
            else "Nothing inserts it."
        )
        raise NotYet(
            f"add_note answered, but the note is not in notes.db. {cause}", f"add_note(text={text!r})"
        )


async def _as_text(attempt: Awaitable[Any]) -> None:
    """A call that worked on plain words, and now has quotes in its text."""
    try:
        await attempt
    except NotYet as feedback:
        if "refused a call" not in str(feedback):
            raise
        mistake = "Plain words work and this text fails, so it was run as SQL. Pass values with ?."
        raise Explained(mistake, *list(feedback.rows.values())[:3]) from None


async def check_store(script: Path) -> None:
    database = scratch_folder() / "notes.db"
    async with started(script, database.parent) as client:
        await _stage_one(client)
        first = await _add(client, "buy rice")
    _expect_stored(database, "buy rice", Path(script).read_text(encoding="utf-8", errors="replace"))
    async with started(script, database.parent) as client:
        rule = (
            "After a restart the note is in notes.db, and search_notes must find it there."
            if _holds(database, "buy rice")
            else "The note did not survive a restart: starting the server wipes notes.db."
        )
        await _expect_found(client, "rice", ["buy rice"], rule)
        if await _add(client, "more") == first:
            raise NotYet("After a restart, an id was given out again. Return the id that SQLite chose.")
        for text in AWKWARD:
            await _as_text(_add(client, text))
        texts = sorted(["buy rice", "more", *AWKWARD])
        for query in ("'", '"', "' OR 1=1 --", "DROP TABLE", "%", "_"):
            wrong = (
                {"In LIKE, % and _ match anything. instr(text, ?) does not.": texts} if query in "%_" else {}
            )
            matches = [text for text in texts if query in text]
            await _as_text(
                _expect_found(client, query, matches, "Texts and queries must stay as they are.", wrong)
            )


async def _delete(client: Client, id: int, left: list[str]) -> None:
    try:
        await call(client, "delete_note", id=id)
    except NotYet as feedback:
        if sorted(await _value(client, "search_notes", query="rice")) != left:
            raise
        mistake = (
            "It deletes the note, and then reports an error. rowcount says whether a DELETE found a row."
        )
        raise NotYet(mistake, *feedback.rows.values()) from None


async def check_delete(script: Path) -> None:
    async with started(script) as client:
        deleter = await tool_named(client, "delete_note", TOOLS)
        expect_arguments(deleter, id="integer")
        adder, _ = await _stage_one(client)
        old, _, new = [await _add(client, f"{age} rice") for age in ("old", "good", "new")]
        for id, left in [(old, ["good rice", "new rice"]), (new, ["good rice"])]:
            before = sorted(await _value(client, "search_notes", query="rice"))
            await _delete(client, id, left)
            wrong = {"delete_note answered, but the note is still there. Is the DELETE committed?": before}
            await _expect_found(client, "rice", left, "Delete the note with that id, and no other.", wrong)
        for id in (999, old):
            rule = f"There is no note {id}. Raise ToolError for an unknown id."
            if str(id) not in (said := await refused(client, "delete_note", rule, id=id)):
                raise NotYet(
                    "The error must name the id.", f"delete_note(id={id})", f"an error with {id}", said
                )
        if await _add(client, "more") in (old, new):
            raise NotYet(
                "A deleted note's id was given to a new note, so deleting it again would destroy that one. "
                "Make the column id INTEGER PRIMARY KEY AUTOINCREMENT."
            )
    if deleter.annotations and deleter.annotations.read_only_hint:
        raise NotYet("delete_note is declared read-only. A host might run it without asking.")
    for tool, destructive in [(deleter, True), (adder, False)]:
        if (declared := tool.annotations and tool.annotations.destructive_hint) is not destructive:
            mistake = f"Declare {tool.name} with ToolAnnotations(destructive_hint={destructive})."
            reason = (
                "" if destructive else " A tool that writes counts as destructive unless it says otherwise."
            )
            raise NotYet(mistake + reason, "its destructive_hint", str(destructive), str(declared))


async def check_extras(script: Path) -> None:
    async with started(script) as client:
        await offered(client, "resource", "notes://all")
        await _stage_one(client)
        notes = {await _add(client, text): text for text in ("old news", "buy rice", "call Gil")}
        if "delete_note" in [tool.name for tool in (await client.list_tools()).tools]:
            await call(client, "delete_note", id=min(notes))  # now an id is not a position
            del notes[min(notes)]
        with trying("notes://all"):
            page = getattr((await client.read_resource("notes://all")).contents[0], "text", "")
        wrong = {
            "These numbers are positions. After a note is deleted, they are not the ids.": [
                f"{n}: {text}" for n, text in enumerate(notes.values(), 1)
            ],
        }
        if isinstance(parse_body(page), list | dict | None):
            raise NotYet(
                "The resource must return one string, with a line for each note.", "notes://all", "text", page
            )
        lines = [f"{id}: {text}" for id, text in notes.items()]
        rule = "Write each note as id: text, on its own line."
        expect("notes://all", sorted(page.strip().splitlines()), sorted(lines), rule, wrong)
        await expect_prompt(client, "summarise", "topic", "goats", "travel")


def _stage(
    name: str, title: str, check: Callable[[Path], Awaitable[None]], solved: Path, *hints: str
) -> Exercise:
    """Its solution is a cell that checks the file `solved`, and leaves the learner's own alone."""
    solution = (
        "# To make it your own, copy the text between the quotes into my_servers/notes.py.\n"
        f"source = r'''\n{solved.read_text(encoding='utf-8-sig')}'''\n"
        '(scratch / "solved.py").write_text(source, encoding="utf-8")\n'
        f'await check("{name}", scratch / "solved.py")'
    )
    return Exercise(
        name, title, check, hints, solution, 30, CAUSES, (FILES / "starter.py").read_text(encoding="utf-8")
    )


STAGES = [
    _stage(
        "09.notes-tools",
        "add and search",
        check_tools,
        FILES / "in_a_list.py",
        "Keep a list at the top of the file. A note's id can be the list's length after you append it.",
        "search_notes returns list[str]. servers/calculator.py shows how to declare a tool read-only.",
    ),
    _stage(
        "09.notes-store",
        "survive a restart",
        check_store,
        FILES / "in_sqlite.py",
        'The path is Path(__file__).with_name("notes.db"). Create the table if it does not exist.',
        "To search: SELECT text FROM notes WHERE instr(text, ?). Each row comes back as a tuple.",
    ),
    _stage(
        "09.notes-delete",
        "delete",
        check_delete,
        FILES / "with_delete.py",
        "The statement is DELETE FROM notes WHERE id = ?.",
        "db.execute(...).rowcount is 0 if no row had that id.",
    ),
    _stage(
        "09.notes-extras",
        "a resource and a prompt",
        check_extras,
        SERVERS / "notes.py",
        'Use @mcp.resource("notes://all") and @mcp.prompt(), as in lesson 01.',
        "Both functions return a string.",
    ),
]
