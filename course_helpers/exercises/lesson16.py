"""Checks and hints for 16_a_database."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from mcp import Client, MCPError
from mcp.server import MCPServer
from mcp.types import MISSING_REQUIRED_CLIENT_CAPABILITY, ElicitResult

from course_helpers.exercises.grading import Exercise, NotYet, expect, trying
from course_helpers.exercises.probes import call, refused, result_of, tool_named, written
from course_helpers.exercises.solutions import read_solution
from course_helpers.files.scratch import scratch_folder

COMPANY = """
CREATE TABLE staff (name, salary, team, phone);
CREATE TABLE patients (name, team);
INSERT INTO staff VALUES ('Ada', 50, 'sales', '555-0100');
"""
ALLOWED_QUERIES = ["SELECT name FROM staff", "SELECT team FROM staff WHERE name = 'Ada'"]
# Each query, and what it shows about an authorizer that allows it.
REFUSED_QUERIES = {
    "SELECT salary FROM staff": "Only the columns name and team are allowed.",
    "SELECT name FROM staff ORDER BY phone": "Refuse every column that is not name or team.",
    "SELECT name FROM patients": "Another table can have a column with the same name. Test the table too.",
    "UPDATE staff SET team = 'none'": "This changes an allowed column. Test that the action is SQLITE_READ.",
    "DELETE FROM staff": "Refuse every action that the task does not list.",
    "CREATE TABLE notes (name)": "Refuse every action that the task does not list.",
}
VERDICTS = (sqlite3.SQLITE_OK, sqlite3.SQLITE_DENY)


async def _is_allowed(rules: Callable[..., Any], sql: str) -> bool:
    """SQLite hides an authorizer's exceptions. So we collect its questions, and then ask them ourselves."""
    questions = []

    def collect(*question: Any) -> int:
        questions.append(question)
        return sqlite3.SQLITE_OK

    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.executescript(COMPANY)
        db.set_authorizer(collect)
        db.execute(sql)

    for question in questions:
        verdict = written(await result_of(sql, rules, *question), "staff_rules")
        if isinstance(verdict, bool) or verdict not in VERDICTS:
            mistake = "Return sqlite3.SQLITE_OK or sqlite3.SQLITE_DENY."
            raise NotYet(mistake, sql, "one of these two values", repr(verdict))
        if verdict == sqlite3.SQLITE_DENY:
            return False
    return True


async def check_columns(rules: Callable[..., Any]) -> None:
    for sql in ALLOWED_QUERIES:
        if not await _is_allowed(rules, sql):
            rule = "This query needs the action SQLITE_SELECT, and SQLITE_READ for each of its columns."
            raise NotYet(rule, sql, "allowed", "refused")
    for sql, rule in REFUSED_QUERIES.items():
        if await _is_allowed(rules, sql):
            raise NotYet(rule, sql, "refused", "allowed")


# The calls for each new gift card: the key, the cents and the right result.
CARDS = [
    [
        ("A", 1200, "paid"),
        ("B", 1200, "paid"),
        ("A", 1200, "already paid"),
        ("A", 700, "conflict"),
        ("C", 2601, "too much"),
        ("C", 2600, "paid"),
        ("C", 2600, "already paid"),
        ("B", 2600, "conflict"),
        ("D", 1, "too much"),
    ],
    [("E", 5001, "too much"), ("Jo's gift", 5000, "paid"), ("Jo's gift", 5000, "already paid")],
]
SPEND_RULES = {
    "paid": "A new key is paid if all the spends together are 5000 cents or less.",
    "already paid": "The table has this key with the same cents.",
    "conflict": "The table has this key with other cents.",
    "too much": "This spend and the earlier spends are more than 5000 cents together.",
}


def _is_locked(path: Path) -> bool:
    with closing(sqlite3.connect(path, timeout=0)) as rival:
        try:
            rival.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


async def _spend_on(path: Path, spend: Callable[..., Any], key: str, cents: int, tried: str) -> Any:
    """The result of one call. Before each SELECT, a second caller tries to take the write lock."""
    unlocked_reads = []

    def watch(sql: str) -> None:
        if sql.lstrip().upper().startswith("SELECT") and not _is_locked(path):
            unlocked_reads.append(sql)

    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA synchronous = OFF")
        db.set_trace_callback(watch)
        result = await result_of(tried, spend, db, key, cents)
        if db.in_transaction:
            raise NotYet("The transaction is still open. Keep all your SQL inside `with db:`.", tried)
    if unlocked_reads:
        raise NotYet(
            "Another caller could take the write lock while your function was reading, so both could pay. "
            'Run db.execute("BEGIN IMMEDIATE") before the first SELECT.',
            tried,
            "the write lock first",
            unlocked_reads[0],
        )
    return written(result, "spend")


async def _check_card(spend: Callable[..., Any], calls: list[tuple[str, int, str]]) -> None:
    path = scratch_folder() / "card.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE spends (key TEXT UNIQUE, cents INTEGER CHECK (cents > 0))")
        rows: list[tuple[str, int]] = []
        for key, cents, right in calls:
            tried = f"spend(db, {key!r}, {cents}), when the table has the rows {rows}"
            result = await _spend_on(path, spend, key, cents, tried)
            wrong = {}
            if right in ("already paid", "conflict"):
                wrong["The table has this key. Look for the key before you check the total."] = "too much"
            if right == "already paid":
                advice = "Check how you compare the cents: fetchone() gives a tuple, and not a number."
                wrong[f"{SPEND_RULES[right]} {advice}"] = "conflict"
            expect(tried, result, right, SPEND_RULES[right], wrong)

            if right == "paid":
                rows.append((key, cents))
            saved = db.execute("SELECT key, cents FROM spends ORDER BY rowid").fetchall()
            expect(
                f"the table after {tried}", saved, rows, 'Add a row if the result is "paid", and only then.'
            )


async def check_once(spend: Callable[..., Any]) -> None:
    for calls in CARDS:
        await _check_card(spend, calls)


async def _expect_refusal(server: MCPServer) -> None:
    async with Client(server) as client:
        tool = await tool_named(client, "cancel_order")
        for name in tool.input_schema["properties"]:
            if name != "order_id":
                raise NotYet(f"The model can send the argument {name}. It must send only order_id.")
        rule = "This client cannot be asked, so the resolver must raise a ToolError."
        try:
            text = await refused(client, "cancel_order", rule, order_id=8)
        except MCPError as error:
            if error.code != MISSING_REQUIRED_CLIENT_CAPABILITY:
                raise
            text = None
    tried = "cancel_order(order_id=8), from a client that cannot be asked"
    if text is None:
        raise NotYet("The resolver asked a client that cannot answer. Test can_ask(ctx) first.", tried)
    if "not cancelled" not in text.lower():
        raise NotYet("The error must tell the model what happened.", tried, "Not cancelled ...", text)


async def _expect_question(server: MCPServer, agrees: bool, right: str) -> None:
    questions = []

    async def reply(context: Any, params: Any) -> ElicitResult:
        questions.append(params.message)
        return ElicitResult(action="accept", content={"confirm": agrees})

    async with Client(server, elicitation_callback=reply) as client:
        text = await call(client, "cancel_order", order_id=31)
    tried = f"cancel_order(order_id=31), and the user answers confirm={agrees}"
    if not questions:
        raise NotYet("This client can be asked, but the tool did not ask.", tried)
    expect(tried, text, right, "The user's answer decides.")


async def check_question(server: MCPServer) -> None:
    await _expect_refusal(server)
    await _expect_question(server, agrees=True, right="Cancelled")
    await _expect_question(server, agrees=False, right="Kept")


PASSAGES = [
    ("c.md:1", "A gift can be wrapped in paper, and we add a card with the customer's own words."),
    ("e.md:4", "A gift card is a gift that never expires."),
    ("a.md:9", "We answer the phone on working days."),
    ("b.md:2", "Wrapping a gift costs two dollars more, in every country."),
    ("d.md:7", "The customer's paper receipt."),
    ("f.md:3", "Prices include tax."),
    ("g.md:5", "We are closed on public holidays."),
]
SEARCHES = [('"gift"', 2), ('"gift"', 5), ('"paper" OR "phone"', 1), ('"bicycle"', 3), ('"customer\'s"', 2)]


async def check_sources(best_sources: Callable[..., Any]) -> None:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE passages USING fts5(source UNINDEXED, text)")
        db.executemany("INSERT INTO passages VALUES (?, ?)", PASSAGES)
        matches = "SELECT source FROM passages WHERE passages MATCH ?"
        for words, count in SEARCHES:
            unranked = [row[0] for row in db.execute(matches, [words])]
            ranked = [row[0] for row in db.execute(matches + " ORDER BY rank", [words])]
            wrong = {
                "The passages are in the table's order. Add ORDER BY rank.": unranked[:count],
                "The worst passage comes first. A better match has a lower rank.": ranked[::-1][:count],
                "The function returns every match. Return at most count sources.": ranked,
            }
            tried = f"best_sources(db, {words!r}, {count})"
            with trying(tried):
                actual = best_sources(db, words, count)
            expect(tried, written(actual, "best_sources"), ranked[:count], wrong=wrong)


SQL_CAUSES = {
    r"OperationalError: (near .*syntax error|unrecognized token)": (
        "SQLite cannot read this SQL. Check its spelling, and pass each value as a parameter, with a ?."
    ),
    r"Incorrect number of bindings|parameters are of unsupported type": (
        "Pass the parameters as a list, with one value for each ?. Do not put quotes around a ?."
    ),
}

EXERCISES = [
    Exercise(
        name="16.columns",
        title="allow only two columns",
        check=check_columns,
        hints=(
            "End the function with return sqlite3.SQLITE_DENY. Above it, write an if for each allowed case.",
            "The first case is action == sqlite3.SQLITE_SELECT. The second case tests three things: "
            "the action is sqlite3.SQLITE_READ, the table is staff, and the column is name or team.",
        ),
        solution=read_solution("16_columns.py"),
    ),
    Exercise(
        name="16.once",
        title="spend a gift card once",
        check=check_once,
        hints=(
            'Start the with block with db.execute("BEGIN IMMEDIATE"). Then check the key and the total.',
            'db.execute("SELECT cents FROM spends WHERE key = ?", [key]).fetchone() gives a tuple, or None.',
            "The sum is the first value in the tuple. Add cents to the sum, and compare it with 5000.",
        ),
        solution=read_solution("16_once.py"),
        causes={
            r"UNIQUE constraint failed": "The table has this key. Look for the key before you insert.",
            r"TypeError: .*'NoneType' and 'int'|TypeError: .*'int' and 'NoneType'": (
                "In SQL, the sum of no rows is NULL, which is None in Python. Use coalesce(sum(cents), 0)."
            ),
            r"TypeError: .*tuple": "fetchone() gives a tuple. Its first value is row[0].",
            **SQL_CAUSES,
        },
    ),
    Exercise(
        name="16.question",
        title="only the user confirms",
        check=check_question,
        hints=(
            "Remove the argument confirmed from the tool and from the resolver.",
            "The resolver has only two cases now. It returns Elicit if can_ask(ctx) is true. "
            "Otherwise it raises a ToolError that tells the model what the user can do.",
        ),
        solution=read_solution("16_question.py"),
    ),
    Exercise(
        name="16.sources",
        title="the best sources first",
        check=check_sources,
        hints=(
            "Put ORDER BY rank before LIMIT.",
            "Write ? in place of '{words}' and {count}, with no quotes. "
            "Then call db.execute(sql, [words, count]).",
        ),
        solution=read_solution("16_sources.py"),
        causes=SQL_CAUSES,
    ),
]
