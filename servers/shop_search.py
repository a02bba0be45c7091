"""Search a folder of Markdown documents, and return the best passages. Lesson 16 explains it."""

import re
import sqlite3
import unicodedata
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel

MAX_PASSAGES = 3
# Nearly every passage has these words, so they say nothing about its topic.
COMMON_WORDS = {
    *("a", "an", "the", "and", "or", "of", "to", "in", "on", "for", "with", "if"),
    *("i", "my", "we", "you", "it", "is", "are", "was", "do", "does", "can", "have"),
    *("how", "what", "when", "where", "who"),
}
# "porter" makes "returned" match "return", and "unicode61" ignores capital letters and accents.
INDEX = """
CREATE VIRTUAL TABLE passages
USING fts5(source UNINDEXED, heading, text, tokenize='porter unicode61')
"""


class Passage(BaseModel):
    source: str  # the file and the line, such as returns.md:5
    heading: str
    text: str


def passages_in(document: str, name: str) -> list[Passage]:
    """One passage for each paragraph, with the nearest heading above it."""
    passages: list[Passage] = []
    heading = ""
    is_in_paragraph = False
    for number, line in enumerate(document.splitlines(), start=1):
        line = line.strip()
        if line.startswith("#"):
            heading = line.lstrip("# ")
            is_in_paragraph = False
        elif not line:
            is_in_paragraph = False
        elif is_in_paragraph:
            passages[-1].text += " " + line
        else:
            passages.append(Passage(source=f"{name}:{number}", heading=heading, text=line))
            is_in_paragraph = True
    return passages


def read_folder(folder: Path) -> list[Passage]:
    passages = []
    for path in sorted(folder.glob("*.md")):
        document = path.read_text(encoding="utf-8-sig")
        passages += passages_in(document, path.name)
    return passages


def any_word_of(question: str) -> str:
    """A search for any word of the question. In quotes, a word such as NOT is only a word."""
    question = unicodedata.normalize("NFC", question).lower()
    words = re.findall(r"\w+", question)
    quoted = [f'"{word}"' for word in words if word not in COMMON_WORDS]
    return " OR ".join(quoted)


def search(folder: Path, question: str) -> list[Passage]:
    words = any_word_of(question)
    if not words:
        return []
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        db.execute(INDEX)
        for passage in read_folder(folder):
            db.execute("INSERT INTO passages VALUES (:source, :heading, :text)", dict(passage))
        best = "SELECT * FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT ?"
        rows = db.execute(best, [words, MAX_PASSAGES])
        return [Passage(**row) for row in rows]
