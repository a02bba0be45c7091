"""Replacing each `$ref` in a JSON Schema with the definition that it points to."""

import json
import re
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from course_helpers.formats.subschemas import Schema, map_subschemas

ANNOTATIONS = {"title", "description", "default", "examples", "deprecated", "$comment", "$schema"}
ADDRESSES = {"$defs", "definitions", "$id", "$anchor"}  # not needed after every reference is rewritten

MAX_NESTED_REFERENCES = 16
MAX_GROWTH = 20_000  # characters

Trail = tuple[int, ...]  # the id() of each definition that we are inside


def inline_references(root: Schema) -> Schema:
    """An equivalent schema. A reference that is recursive, or too large to write out, points into `$defs`."""
    inliner = _Inliner(room=MAX_GROWTH + 2 * len(json.dumps(root)))
    result = inliner.inline(root, resolver_for(root), (id(root),))
    for name, found in inliner.kept:  # the list grows while one definition leads to another
        definitions = result.setdefault("$defs", {})
        definitions[name] = inliner.write_out(found, ())
    return result


def resolver_for(root: Schema) -> Any:
    """Finds references inside `root`. Its registry is empty, so it cannot download a remote schema."""
    return Registry().resolver_with_root(DRAFT202012.create_resource(root))


def look_up(reference: str, resolver: Any) -> Any:
    """What `reference` points to, or None if that is not a schema in this document."""
    try:
        found = resolver.lookup(reference)
    except (Unresolvable, AttributeError, TypeError, ValueError):  # the last three: a malformed schema
        return None
    if not isinstance(found.contents, dict | bool):
        return None
    return found


class _Inliner:
    def __init__(self, room: int) -> None:
        self.room = room  # the characters that may still be added
        self.kept: list[tuple[str, Any]] = []  # the definitions that stay in $defs, with their names
        self.names: dict[int, str] = {}  # by the id() of the definition

    def inline(self, schema: Schema, resolver: Any, trail: Trail) -> Schema:
        own = {keyword: value for keyword, value in schema.items() if keyword not in ADDRESSES}
        own = map_subschemas(own, lambda inner: self.inline(inner, _enter(inner, resolver), trail))
        reference = own.pop("$ref", None)
        if not isinstance(reference, str):
            return own

        found = look_up(reference, resolver)
        if found is None and reference.startswith("#"):
            return own  # providers refuse a reference that points to nothing
        if found is None:
            return {**own, "$ref": reference}  # a reference to a URL stays as it is
        is_recursive = id(found.contents) in trail
        if is_recursive or len(trail) > MAX_NESTED_REFERENCES or self.room < 0:
            return {**own, "$ref": f"#/$defs/{self.keep(reference, found)}"}

        self.room -= len(json.dumps(found.contents))
        target = self.write_out(found, trail)
        if own.keys() <= ANNOTATIONS:
            return {**target, **own}
        return {**own, "allOf": [target, *own.get("allOf", [])]}  # merging could overwrite a constraint

    def write_out(self, found: Any, trail: Trail) -> Schema:
        if found.contents is True:
            return {}
        if found.contents is False:
            return {"not": {}}
        return self.inline(found.contents, found.resolver, (*trail, id(found.contents)))

    def keep(self, reference: str, found: Any) -> str:
        """Leave a definition in `$defs`, and return its name there."""
        if id(found.contents) not in self.names:
            last_part = reference.rsplit("/", 1)[-1]
            name = re.sub(r"\W", "", last_part, flags=re.ASCII) or "root"
            while name in self.names.values():
                name += "_"
            self.names[id(found.contents)] = name
            self.kept.append((name, found))
        return self.names[id(found.contents)]


def _enter(schema: Schema, resolver: Any) -> Any:
    """References under an `$id` are relative to that `$id`."""
    if isinstance(schema.get("$id"), str):
        return resolver.in_subresource(DRAFT202012.create_resource(schema))
    return resolver
