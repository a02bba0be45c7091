"""Checking a server's JSON Schemas, and comparing values with them."""

import re
from typing import Any

from course_helpers.checker.transcript import as_object
from course_helpers.errors import ValidationTooSlow
from course_helpers.running.validation import require_quick_validation

# Each function imports jsonschema itself, because it can take over a second to load.


def fault_in_schema(schema: Any) -> str:
    """What is wrong with the schema itself. Empty if nothing is wrong."""
    from jsonschema.exceptions import best_match

    dialect = _dialect_of(schema)
    try:
        error = best_match(dialect(dialect.META_SCHEMA).iter_errors(schema))
    except RecursionError:
        return "the schema is nested too deeply"
    if error:
        return f"the schema{error.json_path.removeprefix('$')}: {error.message}"
    return ""


def mismatch(value: Any, schema: Any, name: str) -> str:
    """Why `value`, which is called `name`, does not fit `schema`. Empty if it fits."""
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    fault = fault_in_schema(schema)
    if fault:
        return fault
    # With an empty registry, a `$ref` in a server's schema is never downloaded.
    validator = _dialect_of(schema)(schema, registry=Registry())
    try:
        require_quick_validation(schema, value)
        error = best_match(validator.iter_errors(value))
    except ValidationTooSlow as too_slow:
        return str(too_slow)
    except (Unresolvable, re.error, RecursionError) as unusable:
        return f"the schema cannot be applied: {unusable}"
    if error:
        return f"{name}{error.json_path.removeprefix('$')}: {error.message}"
    return ""


def _dialect_of(schema: Any) -> Any:
    from jsonschema.validators import Draft202012Validator, validator_for

    if isinstance(as_object(schema).get("$schema"), str):
        return validator_for(schema, default=Draft202012Validator)
    return Draft202012Validator
