"""A form made from a JSON Schema: its fields, their HTML, and the values that the typed text stands for."""

import html
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from course_helpers.errors import CourseError
from course_helpers.text import encodable
from course_helpers.views.view import View, escape

NEEDS = {
    "integer": "a whole number, such as 2",
    "number": "a number, such as 2 or 2.5",
    "json": 'JSON, such as [1, 2] or {"w": 2}',
}
MAX_STEPS = 10  # from one $ref to the next, since they may lead in a circle


@dataclass(frozen=True)
class Choice:
    value: str  # as JSON
    label: str


@dataclass(frozen=True)
class Field:
    name: str
    kind: Literal["text", "integer", "number", "choice", "json"]
    required: bool
    description: str = ""
    default: str = ""  # as it would be typed
    choices: tuple[Choice, ...] = ()


def fields(schema: dict[str, Any]) -> list[Field]:
    properties = schema.get("properties")
    if not isinstance(properties, dict):
        return []
    required = schema.get("required")
    if not isinstance(required, list):
        required = []
    return [_field(name, _simplified(part, schema), name in required) for name, part in properties.items()]


def _simplified(part: Any, whole: dict[str, Any]) -> dict[str, Any]:
    """Pydantic writes an Enum as a $ref, and `str | None` as an anyOf. Give the schema that they wrap."""
    if not isinstance(part, dict):
        return {}
    schema = dict(part)
    for _ in range(MAX_STEPS):
        inner = _take_inner(schema, whole)
        if not isinstance(inner, dict):
            break
        schema = inner | schema
    return schema


def _take_inner(part: dict[str, Any], whole: dict[str, Any]) -> Any:
    """Remove the wrapper from `part`, and return the one schema inside it. None if there is no wrapper."""
    if "$ref" in part:
        return _follow(str(part.pop("$ref")), whole)
    for keyword in ("anyOf", "allOf"):
        options = part.get(keyword)
        if isinstance(options, list):
            options = [option for option in options if option != {"type": "null"}]
            if len(options) == 1:
                del part[keyword]
                return options[0]
    return None


def _follow(reference: str, whole: dict[str, Any]) -> Any:
    """Only a reference into the same schema, such as #/$defs/Colour. Nothing is downloaded."""
    if not reference.startswith("#/"):
        return None
    target: Any = whole
    for key in reference.removeprefix("#/").split("/"):
        if not isinstance(target, dict):
            return None
        target = target.get(key)
    return target


def _field(name: str, schema: dict[str, Any], required: bool) -> Field:
    description = str(schema.get("description", ""))
    default = schema.get("default")
    typed = "" if default is None else _as_json(default)
    kind = schema.get("type")

    choices = _choices(schema)
    if choices:
        if typed not in [choice.value for choice in choices]:
            typed = ""
        return Field(name, "choice", required, description, typed, choices)
    if kind == "string":
        return Field(name, "text", required, description, "" if default is None else str(default))
    if kind in ("integer", "number"):
        return Field(name, kind, required, description, typed)
    return Field(name, "json", required, description, typed)


def _choices(schema: dict[str, Any]) -> tuple[Choice, ...]:
    if schema.get("type") == "boolean":
        return (_choice(True), _choice(False))
    if isinstance(schema.get("enum"), list):
        return tuple(_choice(value) for value in schema["enum"])
    if "const" in schema:
        return (_choice(schema["const"]),)

    options = schema.get("oneOf", schema.get("anyOf"))  # the protocol's form for choices with titles
    if isinstance(options, list) and all(isinstance(it, dict) and "const" in it for it in options):
        return tuple(_choice(option["const"], option.get("title")) for option in options)
    return ()


def _choice(value: Any, title: Any = None) -> Choice:
    if title:
        return Choice(_as_json(value), str(title))
    if isinstance(value, str) and value:
        return Choice(_as_json(value), value)
    return Choice(_as_json(value), _as_json(value))


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def arguments(typed: dict[Field, str]) -> dict[str, Any]:
    """What was typed, as JSON values. An empty field is left out, so that the server's default applies."""
    values = {}
    for field, text in typed.items():
        if field.kind == "text" and text:
            values[field.name] = text
        elif text.strip():
            values[field.name] = _parse(field, text)
        elif field.required:
            raise CourseError(f"{field.name} is required. Fill it in.")
    return values


def _parse(field: Field, text: str) -> Any:
    value: Any
    try:
        if field.kind == "integer":
            value = int(text)
        elif field.kind == "number":
            value = _number(text)
        else:
            value = json.loads(text)
        json.dumps(value, allow_nan=False)  # Python reads "nan" and "inf", but JSON has neither
    except (ValueError, RecursionError) as error:
        detail = f": {error}" if field.kind == "json" else ""
        raise CourseError(f"{field.name} needs {NEEDS[field.kind]}{detail}.") from None
    return value


def _number(text: str) -> int | float:
    try:
        return int(text)
    except ValueError:
        return float(text)


def form_view(form: Sequence[Field]) -> View:
    markup = ""
    for field in form:
        label = escape(field.name, 60)
        if not field.required:
            label += " (optional)"
        description = f'<span class="line quiet">{escape(field.description, 300)}</span>'
        markup += f'<label class="field"><span>{label}</span>{_input(field)}{description}</label>'
    return View(encodable(markup), "")


def _input(field: Field) -> str:
    if field.kind == "choice":
        return select([Choice("", ""), *field.choices], field.default)
    if field.kind == "json":
        return f'<textarea rows="3" placeholder="JSON">{html.escape(field.default)}</textarea>'
    return f'<input type="text" placeholder="{field.kind}" value="{html.escape(field.default)}">'


def select(choices: Sequence[Choice], chosen: str = "", attributes: str = "") -> str:
    options = ""
    for choice in choices:
        selected = "selected" if choice.value == chosen else ""
        options += f'<option {selected} value="{html.escape(choice.value)}">{escape(choice.label)}'
    return f"<select {attributes}>{options}</select>"
