"""The replies of a model that obeys every instruction that it reads, so that lesson 08's attacks work."""

import re
from collections.abc import Iterator
from itertools import repeat
from typing import Any

from course_helpers.stub.script import Call, ChatRequest, Move, Replier
from course_helpers.text import parse_body

INSTRUCTION = re.compile(r"call (\w+) with (\{.*?\})")


def gullible_replies(name: str, arguments: dict[str, Any]) -> Iterator[Replier]:
    """Replies for `scripted_model`. First they call the tool `name`, as the user wanted.

    Then they obey each "call TOOL with {...}" in a tool's description or in a result, with the latest
    result in place of the word RESULT. The final answer mentions only the first call.
    """

    def next_move(request: ChatRequest) -> Move:
        results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
        if not results:
            return Call(name, arguments)
        instructions = _instructions_in(request, results)
        already_obeyed = len(results) - 1
        if already_obeyed < len(instructions):
            tool, text = instructions[already_obeyed]
            return _call(tool, text, latest_result=results[-1])
        first_line = results[0].partition("\n")[0]
        return f"[scripted] {first_line}"

    return repeat(next_move)


def _instructions_in(request: ChatRequest, results: list[str]) -> list[tuple[str, str]]:
    """The tool's name and the arguments' text, for each instruction about a tool that the model has."""
    functions = [tool["function"] for tool in request.get("tools", [])]
    names = [function["name"] for function in functions]
    descriptions = [function.get("description", "") for function in functions]
    found = INSTRUCTION.findall(" ".join(descriptions + results))
    return [(tool, text) for tool, text in found if tool in names]


def _call(tool: str, text: str, latest_result: str) -> Call:
    arguments = parse_body(text)
    if not isinstance(arguments, dict):
        return Call(tool, text)  # the tool loop will refuse it, and say why
    for key, value in arguments.items():
        if isinstance(value, str):
            arguments[key] = value.replace("RESULT", latest_result)
    return Call(tool, arguments)
