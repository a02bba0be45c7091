"""What the stub's grammar needs to know about the functions in a request: their names and parameters."""

import re
from dataclasses import dataclass
from typing import Any

from course_helpers.formats.references import inline_references

# A name that starts with one of these words says what the function does. It does not name a server.
# Without this list, "note 1" would call delete_note.
ACTIONS = {
    *("add", "create", "new", "save", "set", "write", "update", "edit", "move", "send", "pay", "refund"),
    *("delete", "remove", "drop", "clear", "cancel", "close", "list", "search", "find", "read", "to"),
}


@dataclass(frozen=True)
class Function:
    name: str
    required: list[str]
    schemas: dict[str, dict[str, Any]]  # of each parameter

    def type_of(self, parameter: str) -> str:
        return type_in(self.schemas[parameter])


def read_function(offered: dict[str, Any]) -> Function:
    schema = inline_references(offered.get("parameters") or {})
    required = schema.get("required", [])
    schemas: dict[str, dict[str, Any]] = {parameter: {} for parameter in required}
    for parameter, inner in schema.get("properties", {}).items():
        schemas[parameter] = _first_choice(inner)
    return Function(offered["name"], required, schemas)


def type_in(schema: Any) -> str:
    """The JSON type that `schema` names, or "" if it names none."""
    kind = _first_choice(schema).get("type", "")
    if isinstance(kind, list):
        kind = kind[0]
    return str(kind)


def _first_choice(schema: Any) -> dict[str, Any]:
    """`int | None` is filled in like `int`."""
    if not isinstance(schema, dict):
        return {}
    for choice in schema.get("anyOf", [schema]):
        if isinstance(choice, dict) and choice.get("type") != "null":
            return choice
    return {}


def as_words(name: str) -> str:
    """A name as a person says it: `get-sum` is "sum", and `addNote` or `office__add_note` is "add note"."""
    own_name = name.rsplit("__", 1)[-1]
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]+", " ", own_name)
    return spaced.lower().strip().removeprefix("get ")


def server_prefixes(name: str) -> list[str]:
    """The beginnings of `name` that could be a server's name. Some hosts name a tool `SERVER_TOOL`."""
    prefixes = []
    prefix = ""
    for word in name.split("_")[:-1]:
        if word.lower() in ACTIONS:
            break
        prefix += f"{word}_"
        prefixes.append(prefix)
    return prefixes


def shared_prefixes(functions: list[Function]) -> set[str]:
    """The server prefixes that all functions share. A host's own tools, such as `bash`, do not count."""
    prefixes = [set(server_prefixes(function.name)) for function in functions if "_" in function.name]
    if not prefixes:
        return set()
    return set.intersection(*prefixes)
