"""From a tool's input schema to `parameters` that providers accept."""

from typing import Any

from course_helpers.core.schemas.references import Schema, inline_references, map_subschemas

REFUSED_AT_ROOT = ("allOf", "anyOf", "oneOf", "enum", "not")
# These depend on the keywords beside them, so they would mean something else in another schema.
NOT_MOVABLE = {"additionalProperties", "unevaluatedProperties", "if", "then", "else", "$ref"}


def to_parameters(input_schema: Schema) -> Schema:
    """A new schema that admits the same arguments. A rule that no root may carry is left to the server."""
    schema = _as_one_object(inline_references(input_schema))
    modern = _with_prefix_items(schema)
    if modern != schema:
        modern.pop("$schema", None)  # it names a draft that has no prefixItems
    return _with_items(modern)


def is_array(schema: Schema) -> bool:
    kind = schema.get("type")
    return kind == "array" or (isinstance(kind, list) and "array" in kind)


def _with_items(schema: Schema) -> Schema:
    schema = map_subschemas(schema, _with_items)
    return {**schema, "items": {}} if is_array(schema) and "items" not in schema else schema


def _with_prefix_items(schema: Schema) -> Schema:
    """Older drafts write a tuple as a list under `items`."""
    schema = map_subschemas(schema, _with_prefix_items)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"], schema["items"] = schema["items"], schema.pop("additionalItems", {})
    return schema


def _as_one_object(schema: Schema) -> Schema:
    root = {key: value for key, value in schema.items() if key not in REFUSED_AT_ROOT and value is not None}
    root |= {"type": "object", "properties": root.get("properties") or {}}
    for part in _branches(schema, "allOf"):
        root = _both(root, part)
    for keyword in ("anyOf", "oneOf"):
        if branches := _branches(schema, keyword):
            root = _both(root, _either(branches))
    return root


def _branches(schema: Schema, keyword: str) -> list[Schema]:
    """The branches that arguments can match, since arguments are always an object."""
    branches: list[Any] = [{} if branch is True else branch for branch in schema.get(keyword) or []]
    return [
        _as_one_object(b) for b in branches if isinstance(b, dict) and "object" in b.get("type", "object")
    ]


def _both(root: Schema, part: Schema) -> Schema:
    merged = {key: value for key, value in part.items() if key not in NOT_MOVABLE} | root
    names = root["properties"] | part["properties"]
    merged["properties"] = {name: _combine("allOf", name, [root, part]) for name in names}
    if required := [*root.get("required", []), *part.get("required", [])]:
        merged["required"] = list(dict.fromkeys(required))
    covers_all = names.keys() == part["properties"].keys() and "patternProperties" not in root
    if covers_all and "additionalProperties" in part:
        merged.setdefault("additionalProperties", part["additionalProperties"])
    if "if" in part and "if" not in root:
        merged |= {key: part[key] for key in ("if", "then", "else") if key in part}
    return merged


def _either(branches: list[Schema]) -> Schema:
    """Offers the arguments of every branch, and requires only those that all of them require."""
    names = [name for branch in branches for name in branch["properties"]]
    needs = [branch.get("required", []) for branch in branches]
    union: Schema = {
        "properties": {name: _combine("anyOf", name, branches) for name in names},
        "required": [name for name in needs[0] if all(name in need for need in needs)],
    }
    if all(b.get("additionalProperties") is False and "patternProperties" not in b for b in branches):
        union["additionalProperties"] = False
    if all(needs):
        union["description"] = "Give " + ", or ".join(" and ".join(need) for need in needs) + "."
    return union


def _combine(keyword: str, name: str, objects: list[Schema]) -> Any:
    """One schema for the argument `name`, from all the objects that declare it."""
    declared = [each["properties"][name] for each in objects if name in each["properties"]]
    distinct = list({repr(schema): schema for schema in declared}.values())
    return distinct[0] if len(distinct) == 1 else {keyword: distinct}
