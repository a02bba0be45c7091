"""The four stages of lesson 09's notes server. The solutions are in `notes/` and in `servers/notes.py`."""

import sqlite3
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mcp import Client
from mcp.types import Tool, ToolAnnotations

from course_helpers.exercises.grading import Exercise, Explained, NotYet, expect, kind_of, near_miss, trying
from course_helpers.exercises.probes import (
    CallRefused,
    call,
    expect_arguments,
    expect_prompt,
    offered,
    refused,
    started,
    successful_call,
    text_of,
    tool_named,
)
from course_helpers.files.course import SERVERS
from course_helpers.files.scratch import scratch_folder
from course_helpers.text import parse_body

FILES = Path(__file__).with_name("notes")
TOOLS = ("add_note", "search_notes", "delete_note")
AWKWARD_TEXTS = ["it's 100% café", "x'); DROP TABLE notes; --", 'say "hi"', "a_b"]
AWKWARD_QUERIES = ["'", '"', "' OR 1=1 --", "DROP TABLE", "%", "_"]
CAUSES = {
    r"created in a thread": "Tools run on different threads. Open a new connection inside each tool.",
    r"database is locked": (
        "An earlier call did not commit its change, and that locks the database. Call db.commit()."
    ),
    r"no such table": "The table does not exist. First run CREATE TABLE IF NOT EXISTS on the same database.",
    r"already exists": "After a restart, the table already exists. Write CREATE TABLE IF NOT EXISTS.",
    r"number of bindings|parameters are of unsupported": (
        "Give one value for each ? in the statement. Put the values in a list, as in [text]."
    ),
    r"input_type=tuple|tuple found": "Each row is a tuple. Take the text out of the row, as in row[0].",
    r"\nraise (Value|Key|Lookup)Error": "The model sees only the message of a ToolError. Raise a ToolError.",
    r"^UnboundLocalError": (
        "To assign to a variable from the top of the file, write `global` and its name in the function."
    ),
}


async def _add(client: Client, text: str) -> int:
    result = await successful_call(client, "add_note", text=text)
    if isinstance(result.structured_content, dict):
        note_id = result.structured_content.get("result", result.structured_content)
    else:  # without a return type hint, there is only text
        note_id = parse_body(text_of(result) or "null")
    if not isinstance(note_id, int) or isinstance(note_id, bool):
        mistake = f"add_note must return the new note's id as an integer. This is {kind_of(note_id)}."
        raise NotYet(mistake, f"add_note(text={text!r})", "an integer", repr(note_id))
    return note_id


async def _search(client: Client, query: str) -> Any:
    """What search_notes returned. A list comes back sorted, because the task asks for no order."""
    result = await successful_call(client, "search_notes", query=query)
    if isinstance(result.structured_content, dict):
        found = result.structured_content.get("result", result.structured_content)
    elif text_of(result) == "[]":
        found = []
    else:  # without a return type hint, there is one block of text for each item
        found = [getattr(block, "text", "") for block in result.content]
    return sorted(found, key=str) if isinstance(found, list) else found


async def _expect_found(
    client: Client, query: str, texts: list[str], rule: str, wrong: Mapping[str, Any] = {}
) -> None:
    expect(f"search_notes(query={query!r})", await _search(client, query), sorted(texts), rule, wrong)


async def _first_two_tools(client: Client) -> tuple[Tool, Tool]:
    adder = await tool_named(client, "add_note", TOOLS)
    searcher = await tool_named(client, "search_notes", TOOLS)
    expect_arguments(adder, text="string")
    expect_arguments(searcher, query="string")
    return adder, searcher


def _annotations_of(tool: Tool) -> ToolAnnotations:
    return tool.annotations or ToolAnnotations()


def _refuse_read_only_mark(tool: Tool) -> None:
    if _annotations_of(tool).read_only_hint:
        raise NotYet(
            f"{tool.name} is marked read-only, but it changes data. "
            "Remove that mark, or a host may run the tool without asking."
        )


async def check_tools(script: Path) -> None:
    async with started(script) as client:
        adder, searcher = await _first_two_tools(client)
        texts = ["buy rice", "call Gil", "rice pudding", "call Gil"]
        ids = [await _add(client, text) for text in texts]
        if len(set(ids)) < len(texts):
            raise NotYet("Each note needs its own id.", f"adding {texts}", "four different ids", repr(ids))
        rule = "Return a list of all the texts that contain the query, at any position."
        backwards = {"Your test is reversed. Test whether the query is in the text.": ["buy rice"]}
        await _expect_found(client, "buy rice today", [], rule, backwards)
        for query in ("rice", "udd", "Gil", "tea"):
            await _expect_found(client, query, [text for text in texts if query in text], rule)

    for tool in (adder, searcher):
        if not (tool.description or "").strip():
            raise NotYet(f"{tool.name} has no description for a model to read. Add a docstring.")
    if not _annotations_of(searcher).read_only_hint:
        raise NotYet("Mark search_notes as read-only, with annotations=ToolAnnotations(read_only_hint=True).")
    _refuse_read_only_mark(adder)


def _holds(database: Path, text: str) -> bool:
    with closing(sqlite3.connect(database)) as db:
        return any(text in statement for statement in db.iterdump())


def _code_in(folder: Path) -> str:
    """The learner's code, which may be in several files."""
    return "\n".join(file.read_text(encoding="utf-8", errors="replace") for file in folder.rglob("*.py"))


def _why_there_is_no(database: Path) -> str:
    code = _code_in(database.parent)
    if "sqlite3" not in code:
        return "The server does not use sqlite3 yet."
    if ":memory:" in code:
        return "A database in :memory: is lost when the process ends."
    if "__file__" not in code:
        return (
            "A relative path starts from the working folder, and the host chooses that folder. "
            "Start the path from __file__."
        )
    data_files = [path.name for path in database.parent.glob("*.*") if path.suffix != ".py"]
    return near_miss(database.name, data_files)


def _expect_stored(database: Path, text: str) -> None:
    if not database.exists():
        raise NotYet(f"There is no notes.db beside the server. {_why_there_is_no(database)}".strip())
    if _holds(database, text):
        return
    if "insert" in _code_in(database.parent).lower():
        cause = "SQLite saves an INSERT only when you call db.commit()."
    else:
        cause = "Your code has no INSERT statement."
    raise NotYet(f"add_note answered, but the note is not in notes.db. {cause}", f"add_note(text={text!r})")


@contextmanager
def _blaming_sql_injection() -> Iterator[None]:
    """For a call that has worked with plain words, and now has quotes in its text."""
    try:
        yield
    except CallRefused as feedback:
        mistake = (
            "Plain words work, but this text fails. That happens when a text is run as SQL. "
            "Write ? in the statement, and pass the value in a list."
        )
        raise Explained(mistake, *feedback.rows.values()) from None


async def check_store(script: Path) -> None:
    database = scratch_folder() / "notes.db"
    async with started(script, database.parent) as client:
        await _first_two_tools(client)
        first_id = await _add(client, "buy rice")
    _expect_stored(database, "buy rice")

    async with started(script, database.parent) as client:
        if _holds(database, "buy rice"):
            rule = "After a restart the note is still in notes.db, and search_notes must find it there."
        else:
            rule = "The note is gone after a restart. Your server empties notes.db when it starts."
        await _expect_found(client, "rice", ["buy rice"], rule)
        if await _add(client, "more") == first_id:
            raise NotYet("After a restart, a new note got an old note's id. Return the id that SQLite chose.")

        texts = sorted(["buy rice", "more", *AWKWARD_TEXTS])
        with _blaming_sql_injection():
            for text in AWKWARD_TEXTS:
                await _add(client, text)
            for query in AWKWARD_QUERIES:
                wrong = {}
                if query in ("%", "_"):
                    wrong["In LIKE, % and _ match any character. Use instr(text, ?) instead."] = texts
                matches = [text for text in texts if query in text]
                await _expect_found(client, query, matches, "No character has a special meaning.", wrong)


async def _expect_deleted(client: Client, note_id: int, left: list[str]) -> None:
    before = await _search(client, "rice")
    try:
        await call(client, "delete_note", id=note_id)
    except CallRefused as feedback:
        if await _search(client, "rice") != left:
            raise
        mistake = (
            "The tool deletes the note, and then reports an error. "
            "Use rowcount to find out whether the DELETE found a row."
        )
        raise NotYet(mistake, *feedback.rows.values()) from None
    wrong = {"delete_note answered, but the note is still there. Call db.commit() after the DELETE.": before}
    rule = f"delete_note(id={note_id}) must delete the note with that id, and no other note."
    await _expect_found(client, "rice", left, rule, wrong)


async def check_delete(script: Path) -> None:
    async with started(script) as client:
        deleter = await tool_named(client, "delete_note", TOOLS)
        expect_arguments(deleter, id="integer")
        adder, _ = await _first_two_tools(client)
        oldest_id = await _add(client, "old rice")
        await _add(client, "good rice")
        newest_id = await _add(client, "new rice")
        await _expect_deleted(client, oldest_id, left=["good rice", "new rice"])
        await _expect_deleted(client, newest_id, left=["good rice"])

        for unknown_id in (999, oldest_id):
            rule = f"There is no note {unknown_id}, so raise a ToolError."
            said = await refused(client, "delete_note", rule, id=unknown_id)
            if str(unknown_id) not in said:
                tried = f"delete_note(id={unknown_id})"
                raise NotYet(
                    "The error's text must contain the id.", tried, f"a text with {unknown_id}", said
                )
        if await _add(client, "more") in (oldest_id, newest_id):
            raise NotYet(
                "The id of a deleted note was given to a new note. A repeated call would delete that new "
                "note. Define the column as: id INTEGER PRIMARY KEY AUTOINCREMENT"
            )

    _refuse_read_only_mark(deleter)
    for tool, is_destructive in [(deleter, True), (adder, False)]:
        marked = _annotations_of(tool).destructive_hint
        if marked is not is_destructive:
            mistake = f"Mark {tool.name} with annotations=ToolAnnotations(destructive_hint={is_destructive})."
            raise NotYet(mistake, f"the destructive_hint of {tool.name}", is_destructive, marked)


async def check_extras(script: Path) -> None:
    async with started(script) as client:
        await offered(client, "resource", "notes://all")
        await _first_two_tools(client)
        notes = {}
        for text in ("old news", "buy rice", "call Gil"):
            notes[await _add(client, text)] = text
        listing = await client.list_tools()
        if "delete_note" in [tool.name for tool in listing.tools]:
            await call(client, "delete_note", id=min(notes))  # now a note's id differs from its position
            del notes[min(notes)]
        await _expect_all_notes(client, notes)
        await expect_prompt(client, "summarise", "topic", "goats", "travel")


async def _expect_all_notes(client: Client, notes: dict[int, str]) -> None:
    tried = "reading notes://all"
    with trying(tried):
        result = await client.read_resource("notes://all")
    page = getattr(result.contents[0], "text", "")
    if isinstance(parse_body(page), list | dict | None):
        raise NotYet("The resource must return one string, with a line for each note.", tried, "text", page)

    by_id = [f"{note_id}: {text}" for note_id, text in notes.items()]
    by_position = [f"{position}: {text}" for position, text in enumerate(notes.values(), start=1)]
    wrong = {"These numbers are positions in a list. Use each note's id instead.": by_position}
    rule = 'Write each note on its own line, in the form "id: text".'
    expect(tried, sorted(page.strip().splitlines()), sorted(by_id), rule, wrong)


def _stage(
    *, name: str, title: str, check: Callable[[Path], Awaitable[None]], hints: tuple[str, ...], solved: Path
) -> Exercise:
    """A stage's solution is a cell that checks the file `solved`, and does not touch the learner's file."""
    solution = (
        "# To use this solution, copy the text between the quotes into my_servers/notes.py.\n"
        f"source = r'''\n{solved.read_text(encoding='utf-8-sig')}'''\n"
        '(scratch / "solved.py").write_text(source, encoding="utf-8")\n'
        f'await check("{name}", scratch / "solved.py")'
    )
    return Exercise(
        name=name,
        title=title,
        check=check,
        hints=hints,
        solution=solution,
        seconds=30,
        causes=CAUSES,
        starter=(FILES / "starter.py").read_text(encoding="utf-8"),
    )


STAGES = [
    _stage(
        name="09.notes-tools",
        title="add and search",
        check=check_tools,
        hints=(
            "Create an empty list at the top of the file. After you append a note, the length of the list "
            "can be the note's id.",
            "The return type of search_notes is list[str]. The test `query in text` says whether a text "
            "contains the query.",
        ),
        solved=FILES / "in_a_list.py",
    ),
    _stage(
        name="09.notes-store",
        title="survive a restart",
        check=check_store,
        hints=(
            "Write one function that connects to notes.db, runs CREATE TABLE IF NOT EXISTS, and returns the "
            "connection. Call that function in each tool.",
            "To search, use SELECT text FROM notes WHERE instr(text, ?). Each row is a tuple, so the text "
            "is row[0].",
        ),
        solved=FILES / "in_sqlite.py",
    ),
    _stage(
        name="09.notes-delete",
        title="delete",
        check=check_delete,
        hints=(
            "The statement is DELETE FROM notes WHERE id = ?. Call db.commit() after it.",
            "db.execute(...).rowcount is the number of deleted rows. If it is 0, no note had that id.",
        ),
        solved=FILES / "with_delete.py",
    ),
    _stage(
        name="09.notes-extras",
        title="a resource and a prompt",
        check=check_extras,
        hints=(
            'Use the decorators @mcp.resource("notes://all") and @mcp.prompt(), as in lesson 01.',
            'Both functions return a string. For the resource, make a list of lines, and "\\n".join(lines).',
        ),
        solved=SERVERS / "notes.py",
    ),
]
