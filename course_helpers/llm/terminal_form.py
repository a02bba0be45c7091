"""A tool's question to the user (elicitation), asked field by field in a terminal."""

import json
import sys
from typing import Any

from jsonschema import Draft202012Validator
from mcp.types import ElicitRequestParams, ElicitResult
from referencing import Registry

from course_helpers.errors import ValidationTooSlow
from course_helpers.llm.approval import agrees, read_line
from course_helpers.running.validation import require_quick_validation
from course_helpers.text import one_line, parse_body, printable

WHAT_TO_TYPE = {"boolean": "y/n", "integer": "a whole number", "number": "a number", "array": "a, b, ..."}
YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}


async def answer_in_terminal(context: Any, params: ElicitRequestParams) -> ElicitResult:
    """An `elicitation_callback` that asks at the prompt."""
    server = context.session.server_info  # the user has to know who is asking
    asker = one_line(server.name, 60) if server else "The server"
    question = f"{asker} asks: {params.message}"
    if params.mode == "url":
        is_willing = agrees(f"{question}\nIt wants you to open {params.url}\nHave you opened it?")
    else:
        is_willing = agrees(f"{question}\nAnswer it?")
    if is_willing is None:
        return ElicitResult(action="cancel")
    if not is_willing:
        return ElicitResult(action="decline")
    if params.mode == "url":
        return ElicitResult(action="accept")

    try:
        return ElicitResult(action="accept", content=_read_form(params.requested_schema))
    except EOFError:
        return ElicitResult(action="cancel")
    except ValidationTooSlow as error:
        print(error, file=sys.stderr)
        return ElicitResult(action="cancel")


def _read_form(schema: dict[str, Any]) -> dict[str, Any]:
    fields = schema.get("properties") or {}
    required = schema.get("required") or []
    content = {}
    for name, field in fields.items():
        value = _read_field(name, field, name in required)
        if value is not None:
            content[name] = value
    return content


def _read_field(name: str, schema: dict[str, Any], is_required: bool) -> Any:
    """Ask until the answer fits `schema`. An empty line takes the default, or leaves the field out."""
    default = schema.get("default")
    while True:
        line = read_line(_prompt_for(name, schema))
        if not line:
            raise EOFError
        text = line.strip()
        if not text and (default is not None or not is_required):
            return default
        if not text:
            print("  This field is required.", file=sys.stderr)
            continue
        for value in _readings(text):
            if _fits(value, schema):
                return value
        print(printable(f"  That answer does not fit this schema: {json.dumps(schema)}"), file=sys.stderr)


def _prompt_for(name: str, schema: dict[str, Any]) -> str:
    choices = schema.get("enum") or [option.get("const") for option in schema.get("oneOf", [])]
    if choices:
        what_to_type = "/".join(str(choice) for choice in choices)
    else:
        what_to_type = WHAT_TO_TYPE.get(str(schema.get("type")), "text")
    prompt = f"  {schema.get('description') or name} ({what_to_type})"
    if schema.get("default") is not None:
        prompt += f" [{schema['default']}]"
    return f"{prompt}: "


def _readings(text: str) -> list[Any]:
    """What the user may have meant: text, yes or no, a number, or a list."""
    as_list = [word.strip() for word in text.split(",")]
    return [text, YES_OR_NO.get(text.lower(), text), parse_body(text), as_list]


def _fits(value: Any, schema: dict[str, Any]) -> bool:
    require_quick_validation(schema, value)
    validator = Draft202012Validator(schema, registry=Registry())  # an empty registry downloads no $ref
    return validator.is_valid(value)
