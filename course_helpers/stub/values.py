"""The values that a question to the stub may hold, and how each becomes an argument of the right type."""

import json
import math
import re
from typing import Any

from course_helpers.stub.functions import Function, type_in

PREVIOUS = "it|that|the result"
NUMBER = r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]+)?"
PLACEHOLDER = "«[0-9]+»"  # «0» stands for the first quoted text or piece of JSON
VALUE = rf"(?:{NUMBER}|{PREVIOUS}|true|false|{PLACEHOLDER})"
NAME = r"(?:(?-i:[A-Z][\w'-]*(?: [A-Z][\w'-]*)+)|[^\W\d][\w./@-]*)"  # Ada Lovelace, milk, Asia/Tokyo
SEPARATOR = re.compile(r",? and |, ", re.IGNORECASE)
# Text in one of three kinds of quotes, or the bracket that opens a piece of JSON.
LITERAL = re.compile(r""""[^"]*"|“[^”]*”|(?<!\w)'[^']*'(?!\w)|[\[{]""")
LITERAL_TYPES: dict[str, type] = {"string": str, "array": list, "object": dict, "": object}

LAST_RESULT = object()  # stands among the arguments until that result is known


def take_out_literals(text: str) -> tuple[str, list[Any]]:
    """Put placeholders where quoted text and JSON were, so that their words are not read as the question."""
    done = ""
    literals: list[Any] = []
    while found := LITERAL.search(text):
        if found[0] in ("[", "{"):
            try:
                value, end = json.JSONDecoder().raw_decode(text, found.start())
            except (ValueError, RecursionError):
                break
        else:
            value = found[0][1:-1]
            end = found.end()
        done += f"{text[: found.start()]}«{len(literals)}»"
        literals.append(value)
        text = text[end:]
    return done + text, literals


def as_arguments(function: Function, said: dict[str, str], literals: list[Any]) -> dict[str, Any] | None:
    """The arguments for the words in `said`, or None if a value does not have its parameter's type."""
    arguments = {}
    for parameter, schema in function.schemas.items():
        if parameter not in said:
            continue
        kind = function.type_of(parameter)
        value = _as_value(said[parameter], kind, literals)
        if value is None and kind == "array":
            value = _as_list(said[parameter], type_in(schema.get("items")), literals)
        if value is None:
            return None
        arguments[parameter] = value
    return arguments


def _as_value(text: str, kind: str, literals: list[Any]) -> Any:
    is_abbreviation = text == "IT" and kind == "string"
    if re.fullmatch(PREVIOUS, text, re.IGNORECASE) and not is_abbreviation:
        return LAST_RESULT if kind in ("number", "integer", "string") else None
    if re.fullmatch(PLACEHOLDER, text):
        literal = literals[int(text.strip("«»"))]
        return literal if isinstance(literal, LITERAL_TYPES.get(kind, ())) else None
    if kind == "boolean":
        return {"true": True, "false": False}.get(text.lower())
    if kind == "string":
        return text if re.fullmatch(f"{NUMBER}|{NAME}", text, re.IGNORECASE) else None
    if kind in ("number", "integer", ""):
        return as_number(text)
    return None


def _as_list(text: str, item_kind: str, literals: list[Any]) -> list[Any] | None:
    items = [_as_value(item, item_kind, literals) for item in SEPARATOR.split(text)]
    if None in items or LAST_RESULT in items:
        return None
    return items


def as_number(text: str) -> int | float | None:
    if not re.fullmatch(NUMBER, text, re.IGNORECASE) or not math.isfinite(float(text)):
        return None
    if text.lstrip("-").isdigit():
        return int(text)
    return float(text)
