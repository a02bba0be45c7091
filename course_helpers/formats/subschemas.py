"""Walking a JSON Schema: which of its parts are schemas themselves."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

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


def map_subschemas(schema: Schema, change: Callable[[Schema], Any]) -> Schema:
    """A copy of `schema`, with `change` applied to each schema directly inside it."""

    def visit(value: Any) -> Any:
        if isinstance(value, list):
            return [visit(item) for item in value]
        if isinstance(value, dict):
            return change(value)
        return value

    copy = {}
    for keyword, value in schema.items():
        if keyword in HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            copy[keyword] = {name: visit(inner) for name, inner in value.items()}
        elif keyword in HOLD_SCHEMAS:
            copy[keyword] = visit(value)
        else:
            copy[keyword] = deepcopy(value)
    return copy


def is_array(schema: Schema) -> bool:
    kind = schema.get("type")
    if isinstance(kind, list):
        return "array" in kind
    return kind == "array"
