"""What a model's server may leave in the text of a reply: the model's reasoning, or a tool call.

An answer can also talk about these things. Such an answer must come through whole.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
FENCE = re.compile(r"```\w*")
# How different models mark the start of a call.
CALL_MARK = re.compile(r"<\|?tool_call\|?>|\[TOOL_(CALLS|REQUEST)\]|<function=|<\|python_tag\|>")
PYTHON_CALL = re.compile(r"\[(?P<name>\w+)\(\w+=.*\)\]", re.DOTALL)  # as in [add(a=3, b=2)]
MAX_OBJECTS = 200  # the number of opening braces that we try to read as JSON


def without_reasoning(text: str) -> str:
    """The answer after `</think>`. The opening tag may be missing, because some servers send it unseen."""
    before, tag, after = text.partition("</think>")
    if not tag:
        return text
    if not before.lstrip().startswith("<think>") and _is_only_a_mention(before, after):
        return text
    return after.lstrip()


def _is_only_a_mention(before: str, after: str) -> bool:
    if "<think>" in before:  # the pair of tags stands in the middle of the answer
        return True
    is_in_code = before.count("```") % 2 == 1 or (before.endswith("`") and after.startswith("`"))
    is_quoted = before.endswith(('"', "'", "“")) and after.startswith(('"', "'", "”"))
    sentence_goes_on = before.endswith(" ") and bool(re.match(r" [a-z]|[.,;:)]", after))
    return is_in_code or is_quoted or sentence_goes_on


def is_call_as_text(text: str, tool_names: Collection[str]) -> bool:
    """Whether the model certainly meant to call one of these tools, and its server did not notice."""
    if not tool_names:
        return False
    prose = CODE.sub("", text)
    for mark in CALL_MARK.finditer(prose):
        rest = prose[mark.end() :].lstrip()
        first_word = re.split(r"[^\w-]", rest, maxsplit=1)[0]
        if first_word in tool_names or rest.startswith(("{", "[")):
            return True

    whole = FENCE.sub("", text).strip()
    python_call = PYTHON_CALL.fullmatch(whole)
    if python_call:
        return python_call["name"] in tool_names
    values = list(_json_values(whole))
    is_only_json = whole.startswith(("{", "[")) and whole.endswith(("}", "]"))
    return is_only_json and bool(values) and all(_is_call(value, tool_names) for value in values)


def holds_call(text: str, tool_names: Collection[str]) -> bool:
    """Whether `text` has a call to one of these tools in JSON. It may be only an example."""
    return any(_is_call(value, tool_names) for value in _json_values(text))


def _json_values(text: str) -> Iterator[Any]:
    """The JSON objects in `text` that are not inside another object."""
    position = 0
    for _ in range(MAX_OBJECTS):
        start = text.find("{", position)
        if start < 0:
            return
        try:
            value, position = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            position = start + 1
        else:
            yield value


def _is_call(value: dict[str, Any], tool_names: Collection[str]) -> bool:
    if isinstance(value.get("function"), dict):  # the form of Chat Completions
        value = value["function"]
    if not isinstance(value.get("name"), str) or value["name"] not in tool_names:
        return False
    arguments = value.get("arguments", value.get("parameters"))
    is_schema = isinstance(arguments, dict) and arguments.get("type") == "object"  # a tool's definition
    return arguments is not None and not is_schema
