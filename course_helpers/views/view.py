"""What every display shares: an HTML form and a plain one, the style, and the escaping of outside text."""

import html
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from course_helpers.text import printable, shorten

MAX_TEXT = 10_000
MAX_ROWS = 200
MAX_TABLE_TEXT = 2_000
JSON_WIDTH = 72
CSS = " ".join(Path(__file__).with_name("view.css").read_text("utf-8").split())
# Each live output carries the style, so it survives a reload or the clearing of any other output, in any
# front end. Stored outputs leave it out (scripts/tidy.py), and an exported page holds it once.
STYLE = f"<style>{CSS}</style>"


@dataclass(frozen=True, repr=False)
class View:
    markup: str
    text: str

    def _repr_html_(self) -> str:
        # Without the second class, JupyterLab would typeset the text between two $ signs as mathematics.
        return f'{STYLE}<div class="mcp mathjax_ignore">{self.markup}</div>'

    def __repr__(self) -> str:
        return self.text


EMPTY = View("", "")


def plain(value: object, limit: int = MAX_TEXT) -> str:
    return printable(shorten(str(value), limit))


def escape(value: object, limit: int = MAX_TEXT) -> str:
    """Text from a server or a model enters HTML only through here."""
    return html.escape(plain(value, limit))


def pretty(value: Any, indent: str = "") -> str:
    """JSON, with each part that fits on a line kept on one."""
    flat = json.dumps(value, ensure_ascii=False, default=str)
    fits = len(indent) + len(flat) <= JSON_WIDTH
    if fits or not isinstance(value, dict | list) or not value:
        return flat

    inner = indent + "  "
    if isinstance(value, list):
        items = ",\n".join(inner + pretty(item, inner) for item in value)
        return f"[\n{items}\n{indent}]"
    pairs = ",\n".join(f"{inner}{pretty(str(key))}: {pretty(item, inner)}" for key, item in value.items())
    return f"{{\n{pairs}\n{indent}}}"


def code(text: str) -> View:
    return View(f"<pre>{escape(text)}</pre>", plain(text))


def line(text: str, tone: str = "") -> View:
    """A short paragraph. `tone` is title, quiet, good, warn or bad."""
    return View(f'<div class="line {tone}">{escape(text)}</div>', plain(text))


def stack(*views: View) -> View:
    markup = "".join(view.markup for view in views)
    text = "\n".join(view.text for view in views if view != EMPTY)
    return View(markup, text)


def row(*views: View) -> View:
    return View(f'<div class="row">{stack(*views).markup}</div>', "")


def columns(*views: View) -> View:
    markup = "".join(f"<div>{view.markup}</div>" for view in views)
    text = "\n\n".join(view.text for view in views)
    return View(f'<div class="columns">{markup}</div>', text)


def table(heads: Sequence[str], rows: Sequence[Sequence[object]], tones: Sequence[str] = ()) -> View:
    """Rows of plain text, under headings if there are any. `tones` colours each row's first entry."""
    if not rows:
        return line("(none)", "quiet")

    markup = ""
    if heads:
        markup = "<tr>" + "".join(f"<th>{head}</th>" for head in heads) + "</tr>"
    lines = []
    for number, values in enumerate(rows[:MAX_ROWS]):
        texts = [plain(value, MAX_TABLE_TEXT) for value in values]
        entries = "".join(f"<td>{escape(text)}</td>" for text in texts)
        tone = tones[number] if tones else ""
        markup += f'<tr class="{tone}">{entries}</tr>'
        lines.append(" | ".join(texts).rstrip(" |"))
    view = View(f"<table>{markup}</table>", "\n".join(lines))

    if len(rows) > MAX_ROWS:
        return stack(view, line(f"Shortened: {len(rows) - MAX_ROWS:,} more rows are not shown.", "quiet"))
    return view
