"""Walking a JSON Schema, and writing out its `$ref`s in place, because Ollama drops them."""

import json
import re
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

Schema = dict[str, Any]

# Only these keywords hold schemas. Whatever is under `default`, `enum` or `const` is data.
HOLD_SCHEMAS = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "contentSchema"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
}
HOLD_NAMED_SCHEMAS = {
    *("properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"),
}
ANNOTATIONS = {"title", "description", "default", "examples", "deprecated", "$comment", "$schema"}
ADDRESSES = {"$defs", "definitions", "$id", "$anchor"}  # of no use once every reference is rewritten

MAX_NESTED_REFERENCES = 16
MAX_GROWTH = 20_000  # characters


def map_subschemas(schema: Schema, change: Callable[[Schema], Any]) -> Schema:
    """A copy of `schema`, with `change` applied to each schema directly inside it."""

    def visit(value: Any) -> Any:
        if isinstance(value, list):
            return [visit(item) for item in value]
        return change(value) if isinstance(value, dict) else value

    copy = {}
    for keyword, value in schema.items():
        if keyword in HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            copy[keyword] = {name: visit(inner) for name, inner in value.items()}
        else:
            copy[keyword] = visit(value) if keyword in HOLD_SCHEMAS else deepcopy(value)
    return copy


def resolver_for(root: Schema) -> Any:
    """Finds references inside `root`. Its registry is empty, so it has no way to fetch a remote one."""
    return Registry().resolver_with_root(DRAFT202012.create_resource(root))


def look_up(reference: str, resolver: Any) -> Any:
    """What `reference` points to, or None if that is not a schema in this document."""
    try:
        found = resolver.lookup(reference)
    except (Unresolvable, AttributeError, TypeError, ValueError):  # the last three: a malformed schema
        return None
    return found if isinstance(found.contents, dict | bool) else None


def inline_references(root: Schema) -> Schema:
    """An equivalent schema. References that are recursive, or too costly to write out, point into `$defs`."""
    room = MAX_GROWTH + 2 * len(json.dumps(root))
    names: dict[int, str] = {}  # by the id() of the target
    kept: list[Any] = []

    def keep(reference: str, found: Any) -> Schema:
        if id(found.contents) not in names:
            name = re.sub(r"\W", "", reference.rsplit("/", 1)[-1], flags=re.ASCII) or "root"
            while name in names.values():
                name += "_"
            names[id(found.contents)] = name
            kept.append(found)
        return {"$ref": f"#/$defs/{names[id(found.contents)]}"}

    def expand(found: Any, trail: tuple[int, ...]) -> Schema:
        if isinstance(found.contents, bool):
            return {} if found.contents else {"not": {}}
        return inline(found.contents, found.resolver, (*trail, id(found.contents)))

    def inline(schema: Schema, resolver: Any, trail: tuple[int, ...]) -> Schema:
        nonlocal room
        own = {keyword: value for keyword, value in schema.items() if keyword not in ADDRESSES}
        own = map_subschemas(own, lambda inner: inline(inner, _enter(inner, resolver), trail))
        reference = own.pop("$ref", None)
        if not isinstance(reference, str):
            return own
        found = look_up(reference, resolver)
        if found is None:  # Providers refuse a broken local reference. A remote one is left as it is.
            return own if reference.startswith("#") else {**own, "$ref": reference}
        if id(found.contents) in trail or len(trail) > MAX_NESTED_REFERENCES or room < 0:
            return {**own, **keep(reference, found)}
        room -= len(json.dumps(found.contents))
        target = expand(found, trail)
        if own.keys() <= ANNOTATIONS:
            return {**target, **own}
        return {**own, "allOf": [target, *own.get("allOf", [])]}  # merging could overwrite a constraint

    result = inline(root, resolver_for(root), (id(root),))
    for found in kept:  # the list grows as one definition leads to another
        result.setdefault("$defs", {})[names[id(found.contents)]] = expand(found, ())
    return result


def _enter(schema: Schema, resolver: Any) -> Any:
    """References under an `$id` are relative to it."""
    has_id = isinstance(schema.get("$id"), str)
    return resolver.in_subresource(DRAFT202012.create_resource(schema)) if has_id else resolver
