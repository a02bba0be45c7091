"""Run a model's SQL on the shop's database, with four guards. Lesson 16 explains them."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

ALLOWED_COLUMNS = {
    "orders": ["id", "ordered_on", "product", "quantity", "total_cents", "status", "country"],
    "refunds": ["id", "order_id", "amount_cents"],
}
# The deadline cannot stop a function half way, so a query may use only functions that are quick.
ALLOWED_FUNCTIONS = {
    *("avg", "count", "max", "min", "sum", "total", "rank", "row_number"),
    *("abs", "round", "coalesce", "ifnull", "nullif", "iif"),
    *("length", "like", "lower", "upper", "substr", "date", "strftime", "julianday"),
}
MAX_SECONDS = 1
MAX_ROWS = 20
MAX_VALUE_BYTES = 2_000
MAX_RESULT_CHARACTERS = 20_000

Value = int | float | str | None


class Table(BaseModel):
    columns: list[str]
    rows: list[list[Value]]
    more_rows: bool = Field(description="True if the query has more rows than this result shows.")


def open_read_only(database: Path) -> sqlite3.Connection:
    address = database.resolve().as_uri() + "?mode=ro"
    return sqlite3.connect(address, uri=True)


def authorize(action: int, table: str | None, name: str | None, *rest: str | None) -> int:
    if action == sqlite3.SQLITE_SELECT:
        return sqlite3.SQLITE_OK
    if action == sqlite3.SQLITE_FUNCTION and name in ALLOWED_FUNCTIONS:
        return sqlite3.SQLITE_OK
    if action == sqlite3.SQLITE_READ:
        if name == "":  # count(*) reads no column
            return sqlite3.SQLITE_OK
        if table in ALLOWED_COLUMNS and name in ALLOWED_COLUMNS[table]:
            return sqlite3.SQLITE_OK
    return sqlite3.SQLITE_DENY


def read_rows(db: sqlite3.Connection, sql: str) -> Table:
    deadline = time.monotonic() + MAX_SECONDS
    db.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    cursor = db.execute(sql)
    if cursor.description is None:
        raise ToolError("The text has no query. Send one SELECT statement.")
    columns = [column[0] for column in cursor.description]
    rows = cursor.fetchmany(MAX_ROWS + 1)
    shown = rows[:MAX_ROWS]
    require_small_json(shown)
    return Table(columns=columns, rows=shown, more_rows=len(rows) > MAX_ROWS)


def require_small_json(rows: list[tuple[object, ...]]) -> None:
    try:
        text = json.dumps(rows, allow_nan=False)
    except (TypeError, ValueError):
        raise ToolError("The result has bytes or an infinite number. Select only text and numbers.") from None
    if len(text) > MAX_RESULT_CHARACTERS:
        raise ToolError("The result is too large. Select fewer columns, or shorter values.")


def refuse_hidden_comparisons(sql: str) -> None:
    """SQLite does not ask the authorizer about the columns that USING and NATURAL JOIN compare."""
    for word in ("USING", "NATURAL"):
        if word in sql.upper():
            raise ToolError(f"A query may not contain {word}. To join two tables, write JOIN ... ON.")


def run_query(database: Path, sql: str) -> Table:
    refuse_hidden_comparisons(sql)
    with closing(open_read_only(database)) as db:
        db.set_authorizer(authorize)
        db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        try:
            return read_rows(db, sql)
        except sqlite3.Error as error:
            raise ToolError(advice_for(error)) from error


def describe_tables() -> str:
    tables = []
    for table, columns in ALLOWED_COLUMNS.items():
        tables.append(f"{table}({', '.join(columns)})")
    return " and ".join(tables)


def advice_for(error: sqlite3.Error) -> str:
    """What a model needs to know to write a better query."""
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
        return f"The query was stopped after {MAX_SECONDS} s. Use fewer joins, or a narrower WHERE."
    reason = str(error).removesuffix(".")
    return f"The query failed: {reason}. Send one SELECT that names its columns, from {describe_tables()}."
