"""Editing JSON that has comments and trailing commas, so that only the values that change are touched.

json5 says what the text means. The tokens here only say where each value is. No message quotes a value.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import json5

Json = dict[str, Any]
Keys = tuple[str | int, ...]  # the way from the top of the file to one value
Token = re.Match[str]

MAX_COMMENTED = 100_000  # characters: json5 is slow
COMMENT = r"//[^\r\n]*|/\*.*?\*/"
TOKEN = re.compile(
    COMMENT
    + r"""
    | "(?:\\.|[^"\\])*"     # a string
    | '(?:\\.|[^'\\])*'     # a string in single quotes
    | [^\s{}\[\],:/]+       # a number, or a word such as true
    | \S                    # a bracket, a comma or a colon
    """,
    re.VERBOSE | re.DOTALL,
)
PREAMBLE = re.compile(rf"(?:\s|{COMMENT})*", re.DOTALL)
OPENING = ("{", "[")
CLOSING = ("}", "]")


class CannotEdit(Exception):
    """Why a file has to stay as it is. The text follows the word "because"."""


@dataclass
class Item:
    """Where one member of an object, or one element of an array, is in the text."""

    before: Token  # the token or comment before the item
    first: Token
    value_start: int = 0
    end: int = 0
    comma: int | None = None


def parse(text: str) -> Any:
    if _start_of_json(text) == len(text):
        return {}
    try:
        return _parse_either_way(text)
    except (ValueError, RecursionError):
        raise CannotEdit("it holds a value that is too large to read") from None


def _parse_either_way(text: str) -> Any:
    options: Json = {"object_pairs_hook": _without_duplicates, "parse_constant": str}
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError:
        if len(text) > MAX_COMMENTED:
            raise CannotEdit(f"it is not plain JSON, and it has over {MAX_COMMENTED:,} characters") from None
    value, error, position = json5.parse(text, **options)
    if error:
        lines = text[:position].split("\n")
        raise CannotEdit(f"it is not JSON at line {len(lines)}, column {len(lines[-1]) + 1}")
    return value


def rewrite(text: str, new: Json) -> str:
    """`text`, with the fewest changes that make it mean `new`."""
    if _start_of_json(text) == len(text):
        text = (text + "\n{}\n").lstrip()
    text = _change(text, (), parse(text), new)
    if parse(text) != new:
        raise CannotEdit("it could not be edited without changing something else")
    return text


def _change(text: str, keys: Keys, old: Any, new: Any) -> str:
    if old == new:
        return text
    if isinstance(old, dict) and isinstance(new, dict):
        return _change_object(text, keys, old, new)
    if isinstance(old, list) and isinstance(new, list):
        return _change_array(text, keys, old, new)
    item = _item_at(text, keys)
    return text[: item.value_start] + json.dumps(new, ensure_ascii=False) + text[item.end :]


def _change_object(text: str, keys: Keys, old: Json, new: Json) -> str:
    for key in old:
        if key not in new:
            text = _remove(text, keys, key)
    for key, value in new.items():
        if key not in old:
            text = _add(text, keys, value, key)
        elif old[key] != value:
            text = _change(text, (*keys, key), old[key], value)
    return text


def _change_array(text: str, keys: Keys, old: list[Any], new: list[Any]) -> str:
    kept = 0
    for value in old:
        if kept < len(new) and new[kept] == value:
            kept += 1
        else:
            text = _remove(text, keys, kept)
    for value in new[kept:]:
        text = _add(text, keys, value)
    return text


def _add(text: str, keys: Keys, value: Any, key: str | None = None) -> str:
    """Add a last item, below any comments, with the file's own indentation and line ends."""
    newline = "\r\n" if "\r\n" in text else "\n"
    indented_line = re.search(r'\n([ \t]+)"', text)
    indent = indented_line[1] if indented_line else "  "

    added = json.dumps(value, indent=indent, ensure_ascii=False)
    if key is not None:
        added = f"{json.dumps(key, ensure_ascii=False)}: {added}"
    added = ("\n" + added).replace("\n", newline + indent * (len(keys) + 1))

    items, last_token = _items(text, keys)
    head = text[: last_token.end()]
    tail = text[last_token.end() :]
    if items:
        last = list(items.values())[-1]
        if last.comma is None:
            head = head[: last.end] + "," + head[last.end :]
        else:
            added += ","  # this file likes trailing commas
    elif last_token[0] in OPENING:  # `_remove` takes this line end out again
        if tail.startswith(newline):
            added += newline
        elif tail.startswith(CLOSING):
            added += newline + indent * len(keys)
    return head + added + tail


def _remove(text: str, keys: Keys, key: str | int) -> str:
    others, _ = _items(text, keys)
    item = others.pop(key)
    head = text[: item.before.end()]
    tail = text[item.end :]

    if item.comma is not None:
        tail = text[item.end : item.comma] + text[item.comma + 1 :]
    elif others:  # the item was the last one, so the item before it loses its comma
        comma = list(others.values())[-1].comma
        assert comma is not None
        head = head[:comma] + head[comma + 1 :]

    if item.before[0].startswith("//") and not tail.startswith(("\r", "\n")):
        head += text[item.before.end() : item.first.start()]  # or the comment would swallow what follows
    if not others and item.before[0] in OPENING:
        tail = re.sub(r"\A\r?\n[ \t]*(?=\s*[}\]])", "", tail)
    return head + tail


def _item_at(text: str, keys: Keys) -> Item:
    items, _ = _items(text, keys[:-1])
    return items[keys[-1]]


def _items(text: str, keys: Keys) -> tuple[dict[str | int, Item], Token]:
    """The items of the object or array at `keys`, and the last token or comment before it closes."""
    start = _item_at(text, keys).value_start if keys else _start_of_json(text)
    tokens = TOKEN.finditer(text, start)
    before = next(tokens)
    depth = 0
    items: list[Item] = []
    for token in tokens:
        is_comment = token[0].startswith("/")
        if depth == 0 and token[0] in CLOSING:
            break
        if depth == 0 and token[0] == ",":
            items[-1].comma = token.start()
        elif not is_comment:
            if not items or items[-1].comma is not None:
                items.append(Item(before, token))
            if depth == 0:
                items[-1].value_start = token.start()
            items[-1].end = token.end()
            if token[0] in OPENING:
                depth += 1
            elif token[0] in CLOSING:
                depth -= 1
        before = token

    if text[start] == "[":
        return dict(enumerate(items)), before
    return {_key_of(item): item for item in items}, before


def _key_of(item: Item) -> str:
    """A key may have escapes, single quotes or no quotes, so the parser has to read it."""
    small_object: Json = parse("{" + item.first[0] + ": 0}")
    return list(small_object)[0]


def _start_of_json(text: str) -> int:
    """Where the spaces and comments at the top of the file end."""
    preamble = PREAMBLE.match(text)
    return preamble.end() if preamble else 0


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Json:
    for key, uses in Counter(key for key, _ in pairs).items():
        if uses > 1:
            raise CannotEdit(f"it has the key {json.dumps(key)} twice")
    return dict(pairs)
