"""Rules for listing tools, and for calling the tool that the user named."""

import re
from collections import Counter
from collections.abc import Callable

from mcp.shared.inbound import find_invalid_x_mcp_header

from course_helpers.checker.report import Outcome, Problem, Stage, each
from course_helpers.checker.rules.outcomes import NO_TOOLS, failure, needs_user, wants_secret
from course_helpers.checker.rules.shapes import asks_back, misshapen
from course_helpers.checker.schemas import fault_in_schema, mismatch
from course_helpers.checker.transcript import Exchange, Json, Transcript, as_object

stage = Stage("Tools")

NO_RESULT = "no tool call gave a result"


def _each_tool(seen: Transcript, problem: Callable[[Json, Exchange], str]) -> Outcome:
    def problem_on_page(page: Exchange) -> Problem:
        for tool in page.items("tools"):
            words = problem(tool, page)
            if words:
                return f"tool {tool.get('name')!r}: {words}"
        return False

    pages = [page for page in seen.all("tools/list") if page.items("tools")]
    return each(pages, problem_on_page, NO_TOOLS)


def _results(seen: Transcript) -> list[Exchange]:
    return [exchange for exchange in seen.succeeded("call") if not asks_back(exchange)]


@stage.rule(
    "tools/list returns the tools",
    why="This list is all that a host and its model know about your tools.",
    fix='Return {"tools": [...]}, where each tool has a name, a description and an inputSchema.',
)
def tools_list(seen: Transcript) -> Outcome:
    pages = []
    for page in seen.all("tools/list"):
        if page.result is not None or seen.declares("tools", page.stateless):
            pages.append(page)
    return each(pages, lambda page: wants_secret(page) or misshapen(page), "the server declared no tools")


@stage.rule(
    "The tools capability is declared",
    why="A host asks for the tools only if the server has said that it has tools.",
    fix='Put "tools": {} in the capabilities.',
)
def tools_capability(seen: Transcript) -> Outcome:
    openings = seen.succeeded("initialize", "discover")
    with_tools = [opening for opening in openings if seen.listed("tools", opening.stateless)]
    return each(with_tools, lambda opening: not seen.declares("tools", opening.stateless), NO_TOOLS)


@stage.rule(
    "Each inputSchema is a JSON Schema for an object",
    why="Clients refuse the whole list when one tool's schema is missing or is not for an object.",
    fix='Give each tool an inputSchema with "type": "object", even a tool without arguments.',
)
def input_schema(seen: Transcript) -> Outcome:
    def problem(tool: Json, page: Exchange) -> str:
        schema = as_object(tool.get("inputSchema"))
        if schema.get("type") != "object":
            return 'no inputSchema with "type": "object"'
        fault = fault_in_schema(schema)
        if fault or not page.stateless:
            return fault
        return find_invalid_x_mcp_header(schema) or ""

    return _each_tool(seen, problem)


@stage.rule(
    "Tools have distinct, plain names, and descriptions",
    why="A model chooses a tool by its description and calls it by its name. Providers refuse unusual names.",
    fix="Describe each tool, and give it its own name of 1 to 128 letters, digits, dots, _ and -.",
    required=False,
)
def tool_names(seen: Transcript) -> Outcome:
    uses: Counter[tuple[bool, str]] = Counter()
    for stateless in (False, True):
        uses.update((stateless, str(tool.get("name"))) for tool in seen.listed("tools", stateless))

    def problem(tool: Json, page: Exchange) -> str:
        name = str(tool.get("name"))
        if uses[page.stateless, name] > 1:
            return "the name is used twice"
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", name):
            return "the name is not plain"
        if not tool.get("description"):
            return "no description"
        return ""

    return _each_tool(seen, problem)


@stage.rule(
    "The tool that you named runs without an error",
    why="A model cannot use a tool that fails, even if the error message has the right form.",
    fix="Start from the error that is shown. The cause is in the tool, or in the arguments that you gave.",
)
def tool_call(seen: Transcript) -> Outcome:
    if not seen.call:
        return Outcome("skipped", note="no tool was called: name one with --call")

    pages = seen.all("tools/list")
    is_listed = seen.tool_to_call(stateless=False) or seen.tool_to_call(stateless=True)
    if pages and not is_listed:
        names = ", ".join(str(tool.get("name")) for tool in seen.listed("tools", pages[0].stateless))
        return Outcome("fail", pages[0], f"no tool {seen.call[0]!r} to call. It lists: {names or 'none'}")

    calls = seen.all("call")
    finished = [call for call in calls if not needs_user(call)]
    if calls and not finished:
        return Outcome("skipped", calls[0], "the tool needs an answer from a user, and the checker has none")
    return each(finished, failure)


@stage.rule(
    "A tool's output is wrapped in a content array",
    why="A host shows the model what is in content. LM Studio refuses a result without content.",
    fix='Return {"content": [{"type": "text", "text": ...}], "isError": false}.',
)
def tool_result(seen: Transcript) -> Outcome:
    return each(_results(seen), misshapen, NO_RESULT)


@stage.rule(
    "A tool's result always has isError",
    why="The specification lets you leave out isError, but users have reported that LM Studio wants it.",
    fix='Add "isError": false to every result that is not an error.',
    required=False,
)
def is_error(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        return False if "isError" in (exchange.result or {}) else "no isError"

    return each(_results(seen), problem, NO_RESULT)


@stage.rule(
    "structuredContent matches the tool's outputSchema",
    why="Clients compare a result with the tool's outputSchema, and they refuse a result that does not fit.",
    fix="Return structuredContent that fits the outputSchema, or list the tool without an outputSchema.",
)
def output_schema(seen: Transcript) -> Outcome:
    def schema_for(call: Exchange) -> Json | None:
        return seen.tool_to_call(call.stateless).get("outputSchema")

    def problem(call: Exchange) -> Problem:
        result = call.result or {}
        if "structuredContent" not in result:
            return "no structuredContent"
        return mismatch(result["structuredContent"], schema_for(call), "structuredContent")

    listed = _each_tool(seen, lambda tool, page: fault_in_schema(as_object(tool.get("outputSchema"))))
    if listed.status == "fail":
        return listed
    calls = [call for call in _results(seen) if schema_for(call) is not None and not failure(call)]
    return each(calls, problem, "no tool with an outputSchema gave a result")
