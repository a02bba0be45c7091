"""Providers want a function's parameters as one plain object, with no choice at the top of the schema."""

from typing import Any

from course_helpers.formats.subschemas import Schema

REFUSED_AT_ROOT = ("allOf", "anyOf", "oneOf", "enum", "not")
# These depend on the keywords beside them, so they would mean something else in another schema.
NOT_MOVABLE = {"additionalProperties", "unevaluatedProperties", "if", "then", "else", "$ref"}


def as_one_object(schema: Schema) -> Schema:
    """Fold `allOf`, `anyOf` and `oneOf` at the root into one object that offers every argument.

    The new schema may allow more than the old one did. The server still checks the rules that are lost.
    """
    root = {}
    for keyword, value in schema.items():
        if keyword not in REFUSED_AT_ROOT and value is not None:
            root[keyword] = value
    root["type"] = "object"
    root["properties"] = root.get("properties") or {}

    for part in _branches(schema, "allOf"):
        root = _both(root, part)
    for keyword in ("anyOf", "oneOf"):
        branches = _branches(schema, keyword)
        if branches:
            root = _both(root, _either(branches))
    return root


def _branches(schema: Schema, keyword: str) -> list[Schema]:
    """The branches that arguments can match. Arguments are always an object."""
    branches = []
    for branch in schema.get(keyword) or []:
        if branch is True:  # the schema that allows everything
            branch = {}
        if isinstance(branch, dict) and "object" in branch.get("type", "object"):
            branches.append(as_one_object(branch))
    return branches


def _both(root: Schema, part: Schema) -> Schema:
    """An object that offers the arguments of both schemas, and requires what either of them requires."""
    movable = {keyword: value for keyword, value in part.items() if keyword not in NOT_MOVABLE}
    merged = movable | root
    names = root["properties"] | part["properties"]
    merged["properties"] = {name: _combine("allOf", name, [root, part]) for name in names}

    required = [*root.get("required", []), *part.get("required", [])]
    if required:
        merged["required"] = list(dict.fromkeys(required))

    part_knows_every_name = names.keys() == part["properties"].keys() and "patternProperties" not in root
    if part_knows_every_name and "additionalProperties" in part:
        merged.setdefault("additionalProperties", part["additionalProperties"])
    if "if" in part and "if" not in root:
        for keyword in ("if", "then", "else"):
            if keyword in part:
                merged[keyword] = part[keyword]
    return merged


def _either(branches: list[Schema]) -> Schema:
    """An object that offers the arguments of every branch, and requires what all of them require."""
    properties = {}
    for branch in branches:
        for name in branch["properties"]:
            properties[name] = _combine("anyOf", name, branches)

    needs = [branch.get("required", []) for branch in branches]
    required = needs[0]
    for need in needs[1:]:
        required = [name for name in required if name in need]

    union: Schema = {"properties": properties, "required": required}
    if all(_is_closed(branch) for branch in branches):
        union["additionalProperties"] = False
    if all(needs):
        choices = [" and ".join(need) for need in needs]
        union["description"] = f"Give {', or '.join(choices)}."
    return union


def _is_closed(schema: Schema) -> bool:
    return schema.get("additionalProperties") is False and "patternProperties" not in schema


def _combine(keyword: str, name: str, objects: list[Schema]) -> Any:
    """One schema for the argument `name`, from all the objects that declare it."""
    distinct = {}  # by their repr, because Python says that 1 == True, and JSON does not
    for each in objects:
        if name in each["properties"]:
            declared = each["properties"][name]
            distinct[repr(declared)] = declared
    schemas = list(distinct.values())
    if len(schemas) == 1:
        return schemas[0]
    return {keyword: schemas}
