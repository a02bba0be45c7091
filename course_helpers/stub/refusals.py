"""What the stub refuses. It follows OpenAI's rules, so that a loop which passes here works there too."""

import json
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for

from course_helpers.formats.messages import MAX_CALL_ID
from course_helpers.formats.one_object import REFUSED_AT_ROOT
from course_helpers.formats.references import look_up, resolver_for
from course_helpers.formats.subschemas import Schema, is_array, map_subschemas
from course_helpers.schema import MAX_TOOLS, legal_name

ROLES = ("system", "developer", "user", "assistant", "tool")


class Refusal(Exception):
    """A request that the stub refuses. The client receives it as HTTP status 400."""


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise Refusal(problem)


def check_request(request: dict[str, Any]) -> None:
    """Raise `Refusal` unless this is a valid Chat Completions request."""
    require(request.get("model"), "'model' is missing. Pass model=model.name.")
    tools = request.get("tools")
    if tools is not None:
        require(are_objects(tools), "'tools' must be a list of one or more objects, or be left out.")
        require(len(tools) <= MAX_TOOLS, f"'tools' has {len(tools)} entries. Send at most {MAX_TOOLS}.")
        for index, tool in enumerate(tools):
            _check_tool(tool, f"tools[{index}]")
    require(are_objects(request.get("messages")), "'messages' must be a list of one or more objects.")
    _check_messages(request["messages"])


def are_objects(value: Any) -> bool:
    """Whether `value` is a list of one or more JSON objects."""
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(item, dict) for item in value)


def _check_function(holder: dict[str, Any], where: str) -> None:
    is_wrapped = holder.get("type") == "function" and isinstance(holder.get("function"), dict)
    require(is_wrapped, f'{where} must have the form {{"type": "function", "function": {{...}}}}.')
    name = holder["function"].get("name")
    is_legal = isinstance(name, str) and name == legal_name(name)
    require(is_legal, f"{where} is named {name!r}. A name must match ^[a-zA-Z0-9_-]{{1,64}}$.")


def _check_tool(tool: dict[str, Any], where: str) -> None:
    _check_function(tool, where)
    function = tool["function"]
    require(isinstance(function.get("description"), str | None), f"{where}: the description must be text.")
    if function.get("parameters") is not None:
        _check_parameters(function)


@lru_cache(maxsize=MAX_TOOLS)  # this check is slow, and each request of a conversation has the same tools
def _fault_in_schema(schema_as_json: str) -> str:
    schema = json.loads(schema_as_json)
    draft: Any = validator_for(schema, default=Draft202012Validator)
    try:
        draft.check_schema(schema, format_checker=None)  # a pattern need not be one that Python can compile
    except SchemaError as error:
        return error.message
    return ""


def _check_parameters(function: dict[str, Any]) -> None:
    root = function["parameters"]
    invalid = f"Invalid schema for function {function['name']!r}:"
    require(isinstance(root, dict) and root.get("type") == "object", f'{invalid} it needs "type": "object".')
    require("properties" in root, f'{invalid} it needs "properties", even if that is empty.')
    for keyword in REFUSED_AT_ROOT:
        require(keyword not in root, f"{invalid} {keyword!r} is not allowed at the top level.")
    fault = _fault_in_schema(json.dumps(root))
    require(not fault, f"{invalid} {fault}.")
    resolver = resolver_for(root)

    def check(schema: Schema) -> None:
        has_items = isinstance(schema.get("items"), dict | bool)
        require(has_items or not is_array(schema), f'{invalid} an array needs one schema as its "items".')
        reference = str(schema.get("$ref"))
        if reference.startswith("#"):
            require(look_up(reference, resolver), f"{invalid} {reference} points to nothing. Keep the $defs.")
        if function.get("strict") and "properties" in schema:
            is_closed = schema.get("additionalProperties") is False
            needs_all = set(schema.get("required", [])) == set(schema["properties"])
            require(is_closed and needs_all, f"{invalid} strict mode allows no optional or extra properties.")
        map_subschemas(schema, check)

    check(root)


def _check_messages(messages: list[dict[str, Any]]) -> None:
    waiting: list[str] = []  # the ids of calls that have no result yet
    for index, message in enumerate(messages):
        where = f"messages[{index}]"
        role = message.get("role")
        require(role in ROLES, f"{where} has the role {role!r}. Use one of: {', '.join(ROLES)}.")
        _check_content(message, where)
        if role == "tool":
            call_id: Any = message.get("tool_call_id")
            require(
                call_id in waiting,
                f"{where} is a tool message, but its tool_call_id {call_id!r} answers no open call. "
                "Append the assistant message that holds the calls, then one tool message for each.",
            )
            waiting.remove(call_id)
        else:
            _require_answered(waiting)
            waiting = _call_ids(message, where)
    _require_answered(waiting)


def _require_answered(waiting: list[str]) -> None:
    require(
        not waiting,
        f"No tool message answers {', '.join(waiting)}. "
        "After an assistant message, send one tool message for each of its tool_calls.",
    )


def _check_content(message: dict[str, Any], where: str) -> None:
    content: Any = message.get("content")
    if isinstance(content, str) or (content is None and message.get("tool_calls")):
        return
    require(are_objects(content), f"{where}: 'content' must be a string or a list of parts.")
    is_text = all(part.get("type") == "text" for part in content)
    require(is_text or message["role"] != "tool", f"{where}: a tool message can hold only text.")


def _call_ids(message: dict[str, Any], where: str) -> list[str]:
    calls = message.get("tool_calls")
    if calls is None:
        return []
    require(message["role"] == "assistant", f"{where}: only an assistant message can hold tool_calls.")
    require(are_objects(calls), f"{where}: 'tool_calls' must list one or more calls, or be left out.")
    for call in calls:
        _check_function(call, f"A call in {where}")
        has_id = isinstance(call.get("id"), str) and 0 < len(call["id"]) <= MAX_CALL_ID
        require(has_id, f"A call in {where} needs an id of 1 to {MAX_CALL_ID} characters.")
        is_text = isinstance(call["function"].get("arguments"), str)
        require(is_text, f"A call in {where} needs its arguments as a string of JSON.")
    ids = [call["id"] for call in calls]
    require(len(set(ids)) == len(ids), f"Two calls in {where} have the same id.")
    return ids
