"""Notes in SQLite: one finished answer to the capstone of lesson 09. Try your own before you read it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

mcp = MCPServer("notes", version="1.0", log_level="WARNING")

DATABASE = Path(__file__).with_name("notes.db")


def open_database() -> sqlite3.Connection:
    """Each call needs its own connection, because the SDK runs tools on several threads."""
    db = sqlite3.connect(DATABASE)
    db.execute("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT)")
    return db


@mcp.tool(annotations=ToolAnnotations(destructive_hint=False))
def add_note(text: str) -> int:
    """Save a note and return its id."""
    with closing(open_database()) as db:
        new_id = db.execute("INSERT INTO notes (text) VALUES (?)", [text]).lastrowid
        db.commit()
    assert new_id is not None  # an INSERT always sets lastrowid
    return new_id


@mcp.tool(annotations=ToolAnnotations(read_only_hint=True))
def search_notes(query: str) -> list[str]:
    """Find the notes that contain the query, oldest first."""
    with closing(open_database()) as db:
        rows = db.execute("SELECT text FROM notes WHERE instr(text, ?) ORDER BY id", [query]).fetchall()
    return [row[0] for row in rows]


@mcp.tool(annotations=ToolAnnotations(destructive_hint=True))
def delete_note(id: int) -> str:
    """Delete the note with this id. This cannot be undone."""
    with closing(open_database()) as db:
        how_many = db.execute("DELETE FROM notes WHERE id = ?", [id]).rowcount
        db.commit()
    if how_many == 0:
        raise ToolError(f"There is no note {id}. Read notes://all to see the ids.")
    return f"Deleted note {id}."


@mcp.resource("notes://all")
def all_notes() -> str:
    """Every note with its id, one on each line."""
    with closing(open_database()) as db:
        rows = db.execute("SELECT id, text FROM notes ORDER BY id").fetchall()
    lines = [f"{note_id}: {text}" for note_id, text in rows]
    return "\n".join(lines)


@mcp.prompt()
def summarise(topic: str) -> str:
    """Ask for a summary of the notes on a topic."""
    return f"Search my notes for {topic}, and summarise what you find."


if __name__ == "__main__":
    mcp.run()
