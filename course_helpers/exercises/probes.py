"""What several lessons' checks have in common."""

import inspect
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
from course_helpers.exercises.grading import Crash, NotYet, expect, near_miss, trying
from course_helpers.files.scratch import scratch_folder
from course_helpers.running.diagnosis import unreached
from course_helpers.running.launch import Launch
from course_helpers.stdio import Pipes, open_client
from course_helpers.text import parse_body

FRAME = r'  File "(.+)", line \d+.*\n(?:    (.+))?'
RAISED = r"(?:\w+\.)*\w*(?:Error|Exception)\b.*(?:\n[\w.]+\n  \w.*)?"  # Pydantic's go on for two lines
DECORATORS = {"tool": ".tool()", "prompt": ".prompt()", "resource": ".resource(URI)"}


@asynccontextmanager
async def started(
    script: Path, folder: Path | None = None, env: Mapping[str, str] = {}, **options: Any
) -> AsyncIterator[Client]:
    """A copy of the learner's file in `folder`, started from elsewhere as a host would start it.

    It cannot write to the learner's own files, and a crash in its log becomes the feedback.
    """
    if not Path(script).is_file():
        raise NotYet(f"There is no file {script}. Run the cell that creates it.")
    folder, elsewhere = folder or scratch_folder(), scratch_folder()
    for path in {Path(script), *Path(script).parent.glob("*.py")}:  # it may import its neighbours
        shutil.copyfile(path, folder / path.name)
    shutil.copy(confined.__file__, elsewhere)
    command = [sys.executable, "-m", "confined", str(folder / Path(script).name)]
    server = Pipes(Launch(command, env, cwd=elsewhere))
    try:
        async with open_client(server, **options) as client:
            yield client
    except (NotYet, CourseError, MCPError) as error:
        if spared := re.search(f"{confined.REFUSED}(.+)", server.output()):
            rule = "Keep the server's files beside it, with a path built from __file__."
            raise NotYet(f"The check left {spared[1].strip()} alone: it tests a copy. {rule}") from None
        if "The server has no" in str(error) and (too_late := unreached(server.launch)):
            raise NotYet(too_late) from None
        if not (crash := _crash_in(server.output(), folder)):
            raise
        feedback = error if isinstance(error, NotYet) else NotYet(str(error))
        feedback.crash = crash
        raise feedback from None


def _crash_in(log: str, folder: Path) -> Crash | None:
    """The last exception that passed through a file in `folder`, or else the last that is not the SDK's."""
    found, line = [], ""
    log = re.sub(r"(?m)^ +\| ", "", log.replace("\r", ""))  # the frame of an exception group
    for file, source, raised in re.findall(f"(?m)^{FRAME}|^({RAISED})", log):
        if file and Path(file).parent == folder:
            line = source.strip()
        elif raised:
            if line or not raised.startswith(("mcp.", "ValueError: Error rendering prompt")):
                found.append(Crash(raised, line))
            line = ""
    return next(reversed([crash for crash in found if crash.line] or found), None)


async def result_of(tried: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """What the learner's function returns, whether or not they made it async."""
    with trying(tried):
        result = function(*arguments)
        return await result if inspect.isawaitable(result) else result


def written(value: Any, function: str) -> Any:
    """`value`, unless it is the None of a function that did not return."""
    if value is None:
        raise NotYet(f"{function} returned None. Does every path through it end in a return?")
    return value


def text_of(result: CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if isinstance(block, TextContent))


async def offered(client: Client, kind: str, name: str, given: tuple[str, ...] = ()) -> Any:
    """The tool, prompt or resource that the learner was asked to add, beside the `given` ones."""
    templates = (await client.list_resource_templates()).resource_templates
    offers: dict[str, dict[str, Any]] = {
        "tool": {it.name: it for it in (await client.list_tools()).tools},
        "prompt": {it.name: it for it in (await client.list_prompts()).prompts},
        "resource": {str(it.uri): it for it in (await client.list_resources()).resources}
        | {it.uri_template: it for it in templates},
    }
    if name in offers[kind]:
        return offers[kind][name]
    others = [other for other in offers[kind] if other not in given]
    if kinds := [other for other in offers if name in offers[other]]:
        cause = f"It is registered as a {kinds[0]}. Its decorator must end in {DECORATORS[kind]}."
    elif others:
        source = "the text in its decorator" if kind == "resource" else "its function's name"
        cause = near_miss(name, others) or f"A {kind} is known by {source}."
    else:
        cause = f"A function becomes one only under this server's decorator, {DECORATORS[kind]}."
    listed = "; ".join(f"{other} {it}" for other in offers for it in offers[other]) or "nothing"
    raise NotYet(
        f"The server has no {kind} {name}. {cause}", "listing what it offers", f"{kind} {name}", listed
    )


async def tool_named(client: Client, name: str, given: tuple[str, ...] = ()) -> Tool:
    tool: Tool = await offered(client, "tool", name, given)
    return tool


def expect_arguments(tool: Tool, **kinds: str) -> None:
    """The tool takes arguments of these names and JSON types, and requires no other."""
    schemas = tool.input_schema.get("properties", {})
    others = [name for name in schemas if name not in kinds]
    for name, kind in kinds.items():
        if name not in schemas:
            cause = near_miss(name, others) or "Use the names in the task."
            message = f"{tool.name} has no argument {name}. {cause}"
            raise NotYet(message, "its arguments", ", ".join(kinds), ", ".join(schemas) or "none")
        found = [str(option.get("type", "any")) for option in schemas[name].get("anyOf", [schemas[name]])]
        if kind and kind not in found:
            hint = {"number": "float", "integer": "int", "string": "str", "boolean": "bool"}.get(kind, kind)
            cause = {
                "string": "With no type hint, or str, the schema tells a model to send text.",
                "integer": "The type hint int refuses decimals.",
            }.get(found[0], "The schema comes from the type hints.")
            raise NotYet(f"{cause} Give {name} the type hint {hint}.", f"the type of {name}", kind, found[0])
    if extra := [name for name in others if name in tool.input_schema.get("required", [])]:
        message = f"{tool.name} requires an argument that is not in the task: {extra[0]}."
        raise NotYet(message, "its arguments", ", ".join(kinds) or "none", ", ".join(schemas))


async def call(client: Client, name: str, /, **arguments: Any) -> str:
    """The text of a call that has to succeed."""
    with trying(tried := describe(name, arguments)):
        result = await client.call_tool(name, arguments)
    if result.is_error:
        raise NotYet("The tool refused a call that it should accept.", tried, "a result", text_of(result))
    return text_of(result)


async def refused(client: Client, name: str, rule: str, /, **arguments: Any) -> str:
    """The text of a call that has to end in a tool error. `rule` says why it must."""
    with trying(tried := describe(name, arguments)):
        result = await client.call_tool(name, arguments)
    if not result.is_error:
        raise NotYet(f"The call succeeded. {rule}", tried, "a tool error", text_of(result))
    return text_of(result)


async def expect_number(
    client: Client,
    name: str,
    arguments: dict[str, Any],
    right: float,
    rule: str = "",
    wrong: Mapping[str, Any] = {},
) -> None:
    number = parse_body(await call(client, name, **arguments) or "null")
    expect(
        describe(name, arguments), number, float(right), rule, {"The tool returns nothing.": None, **wrong}
    )


async def expect_prompt(client: Client, name: str, argument: str, *values: str) -> None:
    """The prompt takes this argument, requires no other, and has each value in its text."""
    prompt = await offered(client, "prompt", name)
    needed = [it.name for it in prompt.arguments or [] if it.required or it.name == argument]
    expect(f"the arguments of {name}", needed, [argument], f"{name} needs one argument, {argument}.")
    for value in values:
        with trying(tried := describe(name, {argument: value})):
            messages = (await client.get_prompt(name, {argument: value})).messages
        if value not in (text := " ".join(getattr(it.content, "text", "") for it in messages)):
            mistake = (
                f"{name} returned None." if text == "null" else f"The prompt's text does not use {argument}."
            )
            raise NotYet(mistake, tried, f"a text with {value}", text)


def describe(name: str, arguments: Mapping[str, Any]) -> str:
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def require_predictions(predictions: Mapping[str, Any], cases: Mapping[str, Any], *words: str) -> None:
    """Each case has a prediction, which is one of `words`, or a number if there are none."""
    for case in cases:
        if (said := predictions.get(case, ...)) is ...:
            renamed = near_miss(case, predictions.keys() - cases.keys())
            raise NotYet(f"There is no prediction for: {case}. {renamed}".strip())
        if words and _plain(said) not in words:
            raise NotYet(f"{said!r} is not one of the choices, which are: {', '.join(words)}.", case)
        if not words and not _plain(said).isdecimal():
            raise NotYet(f"{said!r} is not a whole number, such as 2.", case)


def compare(case: str, predicted: Any, happened: Any, reason: str) -> None:
    if _plain(predicted) != str(happened):
        feedback = NotYet(reason, case)
        feedback.rows |= {"You expected": str(predicted), "What happened": str(happened)}
        raise feedback


def _plain(prediction: Any) -> str:
    """Case, spaces and quotes around a number make no difference."""
    return " ".join(re.sub(r"[_-](?=[a-z])|\.0$", " ", str(prediction).lower()).split())
