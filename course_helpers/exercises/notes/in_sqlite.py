import sqlite3
from contextlib import closing
from pathlib import Path

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

mcp = MCPServer("notes", version="1.0", log_level="WARNING")

DATABASE = Path(__file__).with_name("notes.db")


def open_database() -> sqlite3.Connection:
    """Each call needs its own connection, because the SDK runs tools on several threads."""
    db = sqlite3.connect(DATABASE)
    db.execute("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT)")
    return db


@mcp.tool()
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


if __name__ == "__main__":
    mcp.run()
