"""What several lessons' checks have in common. docs/exercises.md says when to use each function."""

import inspect
import os
import re
import shutil
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from mcp import Client, MCPError
from mcp.types import CallToolResult, TextContent, Tool

from course_helpers.errors import CourseError
from course_helpers.exercises import confined
from course_helpers.exercises.grading import NotYet, expect, near_miss, trying
from course_helpers.files.copying import scratch_copy
from course_helpers.files.scratch import scratch_folder
from course_helpers.running.client import open_client
from course_helpers.running.diagnosis import unreached
from course_helpers.running.launch import Launch
from course_helpers.running.tracebacks import crash_in_log
from course_helpers.stdio import Pipes
from course_helpers.text import parse_body

DECORATORS = {"tool": ".tool()", "prompt": ".prompt()", "resource": ".resource(URI)"}
TYPE_HINTS = {"number": "float", "integer": "int", "string": "str", "boolean": "bool"}


class NotOffered(NotYet):
    """The server does not have a tool, prompt or resource that the task asks for."""


class CallRefused(NotYet):
    """A call that must succeed ended in a tool error."""


@asynccontextmanager
async def started(
    script: Path,
    folder: Path | None = None,
    env: Mapping[str, str] = {},
    *,
    on_log: Callable[[str], None] | None = None,
    **options: Any,
) -> AsyncIterator[Client]:
    """A copy of the learner's file in `folder`, started from another folder as a host would start it.

    The copy cannot write to the learner's own files, and a crash in its log becomes the feedback.
    `on_log` gets all that the server wrote to stderr, after the server has ended.
    """
    if not Path(script).is_file():
        raise NotYet(f"There is no file {script}. Run the cell that creates it.")
    copy = scratch_copy(script, folder)
    working_folder = scratch_folder()
    shutil.copy(confined.__file__, working_folder)
    server = Pipes(Launch([sys.executable, "-m", "confined", str(copy)], env, cwd=working_folder))
    try:
        async with open_client(server, **options) as client:
            yield client
    except (NotYet, CourseError, MCPError) as error:
        feedback = _better_feedback(error, server, copy, working_folder)
        if feedback is None:
            raise
        raise feedback from None
    finally:
        if on_log:
            on_log(server.output())


def _better_feedback(error: Exception, server: Pipes, copy: Path, working_folder: Path) -> NotYet | None:
    """The cause of `error`, if the learner's file or its log shows one."""
    refused_write = working_folder / confined.REFUSED
    if refused_write.exists():
        path = os.fsdecode(refused_write.read_bytes())
        return NotYet(
            f"Your server tried to write to {path}. The check did not allow that, to protect your own files. "
            "Keep the server's data beside the server, with a path that starts from __file__."
        )
    if isinstance(error, NotOffered):
        defined_too_late = unreached(server.launch)
        if defined_too_late:
            return NotYet(defined_too_late)
    crash = crash_in_log(server.output(), is_own=lambda file: Path(file).is_relative_to(copy.parent))
    if crash is None:
        return None
    feedback = error if isinstance(error, NotYet) else NotYet(str(error))
    feedback.crash = crash
    return feedback


async def result_of(tried: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """What the learner's function returns, whether or not they made it async."""
    with trying(tried):
        result = function(*arguments)
        return await result if inspect.isawaitable(result) else result


def written(value: Any, function: str) -> Any:
    """`value`, unless it is the None of a function that did not return anything."""
    if value is None:
        raise NotYet(f"{function} returned None. Make sure that every branch ends with a return.")
    return value


def text_of(result: CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if isinstance(block, TextContent))


async def _offers_of(client: Client) -> dict[str, dict[str, Any]]:
    """All that the server offers, by kind and then by name."""
    tools = (await client.list_tools()).tools
    prompts = (await client.list_prompts()).prompts
    resources: dict[str, Any] = {}
    for resource in (await client.list_resources()).resources:
        resources[str(resource.uri)] = resource
    for template in (await client.list_resource_templates()).resource_templates:
        resources[template.uri_template] = template
    return {
        "tool": {tool.name: tool for tool in tools},
        "prompt": {prompt.name: prompt for prompt in prompts},
        "resource": resources,
    }


async def offered(client: Client, kind: str, name: str, given: tuple[str, ...] = ()) -> Any:
    """The tool, prompt or resource that the learner was asked to add, beside the `given` ones."""
    offers = await _offers_of(client)
    if name in offers[kind]:
        return offers[kind][name]

    wrong_kinds = [other_kind for other_kind in offers if name in offers[other_kind]]
    other_names = [other for other in offers[kind] if other not in given]
    if wrong_kinds:
        cause = f"It is registered as a {wrong_kinds[0]}. Its decorator must end in {DECORATORS[kind]}."
    elif not other_names:
        cause = f"A function becomes a {kind} only under this server's decorator, {DECORATORS[kind]}."
    elif near_miss(name, other_names):
        cause = near_miss(name, other_names)
    elif kind == "resource":
        cause = "A resource gets its URI from the text in its decorator."
    else:
        cause = f"A {kind} gets its name from the name of its function."

    listed: list[str] = []
    for other_kind, names in offers.items():
        listed += [f"{other_kind} {other}" for other in names]
    raise NotOffered(
        f"The server has no {kind} {name}. {cause}",
        tried="listing what the server offers",
        expected=f"{kind} {name}",
        actual="; ".join(listed) or "nothing",
    )


async def tool_named(client: Client, name: str, given: tuple[str, ...] = ()) -> Tool:
    tool: Tool = await offered(client, "tool", name, given)
    return tool


def expect_arguments(tool: Tool, **kinds: str) -> None:
    """The tool takes arguments of these names and JSON types, and requires no other argument."""
    schemas = tool.input_schema.get("properties", {})
    others = [name for name in schemas if name not in kinds]
    tried = f"the arguments of {tool.name}"
    expected = ", ".join(kinds) or "none"
    actual = ", ".join(schemas) or "none"
    for name, kind in kinds.items():
        if name not in schemas:
            cause = near_miss(name, others) or "Use the names that the task gives."
            raise NotYet(f"{tool.name} has no argument {name}. {cause}", tried, expected, actual)
        if kind:
            _expect_type(name, schemas[name], kind)
    for name in others:
        if name in tool.input_schema.get("required", []):
            mistake = f"{tool.name} requires an argument that is not in the task: {name}."
            raise NotYet(mistake, tried, expected, actual)


def _expect_type(name: str, schema: dict[str, Any], kind: str) -> None:
    found = [str(option.get("type", "any")) for option in schema.get("anyOf", [schema])]
    if kind in found:
        return
    if found[0] == "string":
        cause = "If an argument has no type hint, or the hint str, the schema tells a model to send text."
    elif found[0] == "integer" and kind == "number":
        cause = "The type hint int refuses decimals."
    else:
        cause = "The schema comes from the type hints."
    advice = f"Give {name} the type hint {TYPE_HINTS.get(kind, kind)}."
    raise NotYet(f"{cause} {advice}", f"the type of {name}", kind, found[0])


async def successful_call(client: Client, name: str, /, **arguments: Any) -> CallToolResult:
    """The result of a call that has to succeed."""
    tried = describe(name, arguments)
    with trying(tried):
        result = await client.call_tool(name, arguments)
    if result.is_error:
        mistake = "The tool refused a call that it should accept."
        raise CallRefused(mistake, tried, "a result", text_of(result))
    return result


async def call(client: Client, name: str, /, **arguments: Any) -> str:
    """The text of a call that has to succeed."""
    return text_of(await successful_call(client, name, **arguments))


async def refused(client: Client, name: str, rule: str, /, **arguments: Any) -> str:
    """The text of a call that has to end in a tool error. `rule` says why it must."""
    tried = describe(name, arguments)
    with trying(tried):
        result = await client.call_tool(name, arguments)
    if not result.is_error:
        raise NotYet(
            f"The call succeeded, but it should fail. {rule}", tried, "a tool error", text_of(result)
        )
    return text_of(result)


async def expect_number(
    client: Client,
    name: str,
    arguments: dict[str, Any],
    right: float,
    rule: str = "",
    wrong: Mapping[str, Any] = {},
) -> None:
    text = await call(client, name, **arguments)
    number = parse_body(text) if text else None
    mistakes = {"The tool returns nothing. Add a return statement.": None, **wrong}
    expect(describe(name, arguments), number, float(right), rule, mistakes)


async def expect_prompt(client: Client, name: str, argument: str, *values: str) -> None:
    """The prompt takes this argument, requires no other argument, and has each value in its text."""
    prompt = await offered(client, "prompt", name)
    needed = [found.name for found in prompt.arguments or [] if found.required or found.name == argument]
    expect(f"the arguments of {name}", needed, [argument], f"{name} needs one argument, {argument}.")
    for value in values:
        tried = describe(name, {argument: value})
        with trying(tried):
            result = await client.get_prompt(name, {argument: value})
        text = " ".join(getattr(message.content, "text", "") for message in result.messages)
        if text == "null":  # the SDK turns None into this text
            raise NotYet(
                f"{name} returned None. Add a return statement.", tried, f"a text with {value}", text
            )
        if value not in text:
            raise NotYet(f"The prompt's text does not use {argument}.", tried, f"a text with {value}", text)


def describe(name: str, arguments: Mapping[str, Any]) -> str:
    """A call as Python would write it, such as add(a=1, b=2)."""
    pairs = [f"{key}={value!r}" for key, value in arguments.items()]
    return f"{name}({', '.join(pairs)})"


def require_predictions(predictions: Mapping[str, Any], cases: Mapping[str, Any], *words: str) -> None:
    """Each case has a prediction. A prediction is one of `words`, or a number if there are no words."""
    for case in cases:
        said = predictions.get(case, ...)
        if said is ...:
            renamed = near_miss(case, predictions.keys() - cases.keys())
            raise NotYet(f"There is no prediction for: {case}. {renamed}".strip())
        if words and _plain(said) not in words:
            raise NotYet(f"{said!r} is not one of the choices, which are: {', '.join(words)}.", case)
        if not words and not _plain(said).isdecimal():
            raise NotYet(f"{said!r} is not a whole number, such as 2.", case)


def compare(case: str, predicted: Any, happened: Any, reason: str) -> None:
    if _plain(predicted) != str(happened):
        feedback = NotYet(reason, case)
        feedback.rows["You expected"] = str(predicted)
        feedback.rows["What happened"] = str(happened)
        raise feedback


def _plain(prediction: Any) -> str:
    """A prediction in its plain form: "Tool_Error" becomes "tool error", and 2.0 becomes "2"."""
    text = str(prediction).lower().removesuffix(".0")
    text = re.sub(r"[_-](?=[a-z])", " ", text)
    return " ".join(text.split())
