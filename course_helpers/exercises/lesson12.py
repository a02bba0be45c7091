"""Checks, hints and solutions for 12_tools_a_model_can_use."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from unittest.mock import ANY

from mcp import Client
from mcp.server import MCPServer

from course_helpers.exercises.grading import Exercise, NotYet, expect, kind_of, near_miss
from course_helpers.exercises.probes import expect_arguments, result_of, written
from course_helpers.exercises.solutions import read_solution
from course_helpers.schema import inline_references

STATUSES = ["open", "in_progress", "closed"]
PRIORITIES = ["low", "normal", "high"]
ARGUMENTS = {
    "search_tickets": ["text", "status"],
    "read_ticket": ["ticket_id"],
    "create_ticket": ["title"],
    "set_status": ["ticket_id", "status"],
    None: [],
}


class Trial(NamedTuple):
    request: str
    verdict: str
    calls: Sequence[tuple[str, str]] = ()
    tokens: int = 100


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


async def check_cases(cases: Sequence[Any], given: Sequence[Any]) -> None:
    if not isinstance(cases, list | tuple):
        raise NotYet(f"my_cases is {kind_of(cases)}, where a list is needed.")
    seen = [words_of(case[0]) for case in given]
    for case in cases:
        match case:
            case [str(request), str() | None as tool, Mapping() as arguments] if words_of(request):
                fault = fault_in(request, tool, arguments)
            case _:
                shape = "a request in words, a tool's name or None, and a dict of arguments"
                raise NotYet(f"Each item must be a Case with {shape}.", repr(case))
        if words_of(request) in seen:
            fault = "That request is already a case, so it measures nothing new."
        if fault:
            raise NotYet(fault, request)
        seen.append(words_of(request))
    for tool in ARGUMENTS:
        if tool not in [case[1] for case in cases]:
            raise NotYet(f"There is no case for {tool or 'a request that needs no tool'} yet.")


def fault_in(request: str, tool: str | None, arguments: Mapping[str, Any]) -> str:
    """Why this case would misjudge a model. Empty if it would not."""
    if tool not in ARGUMENTS:
        return f"There is no tool {tool!r}. Use SEARCH, READ, CREATE, SET, or None without quotes."
    if named := [name for name in ARGUMENTS if name and name in request.casefold()]:
        effect = "gives the answer away" if tool in named else "steers the model"
        return f"The request names {named[0]}, which {effect}. Users do not know your tools."
    names = ARGUMENTS[tool]
    extra = [name for name in arguments if name not in names]
    if missing := [name for name in names if name not in arguments]:
        cause = near_miss(missing[0], extra) or "The scorer would accept any value for it."
        return f"The case does not list {missing[0]}. {cause}"
    if extra:
        return f"{tool} has no argument {extra[0]!r}." if tool else "With no tool, the arguments are {}."
    for name, value in arguments.items():
        if name != "title" and value is ANY:
            return f"With ANY, a wrong {name} would score as right. Give the value."
        if fault := fault_in_value(request, tool, name, value):
            return fault
    return ""


def fault_in_value(request: str, tool: str | None, name: str, value: Any) -> str:
    statuses = [*STATUSES, "any"] if tool == "search_tickets" else STATUSES
    match name:
        case "title" if value is not ANY:
            return "Many titles are right, and this case accepts only one. Use ANY, without quotes."
        case "status" if value not in statuses:
            return f"{tool} refuses the status {value!r}. It takes: {', '.join(statuses)}."
        case "text" if not isinstance(value, str) or value != value.lower():
            return 'The scorer compares text in lower case, so write it so. For no keyword, use "".'
        case "ticket_id" if type(value) is not int:
            return f"A ticket_id is a whole number, without quotes. Yours is {value!r}."
        case "ticket_id" if str(value) not in re.findall("[0-9]+", request):
            return f"The request does not mention {value}, so no model could know that id."
    return ""


async def check_changes(changes: Callable[..., Any]) -> None:
    right, no_call, wrong_tool = "right", "no call", "wrong tool"
    swapped = "The two lists are the wrong way round. Return the fixed requests first."
    examples: list[tuple[dict[str, str], dict[str, str], Any, str, dict[str, Any]]] = [
        (
            {"A": no_call, "B": right, "C": right, "D": no_call},
            {"A": right, "B": no_call, "C": right, "D": no_call},
            (["A"], ["B"]),
            "Each list holds the requests that changed, as strings.",
            {
                swapped: (["B"], ["A"]),
                "That includes requests that did not change.": (["A", "C"], ["B", "D"]),
            },
        ),
        (
            {"A": no_call, "B": wrong_tool, "C": right},
            {"A": wrong_tool, "B": right, "C": "needless call"},
            (["B"], ["C"]),
            'Every verdict but "right" is a failure.',
            {"A failed both times, in different ways, so the change did not break it.": (["B"], ["A", "C"])},
        ),
        (
            {"A": right, "B": no_call},
            {"B": right, "A": no_call},
            (["B"], ["A"]),
            "The runs may be in different orders.",
            {"That pairs the trials by position. Look each one up by its request.": ([], [])},
        ),
        (
            {"A": no_call, "B": no_call, "Old": right},
            {"A": right, "B": right, "New": right, "Newer": no_call},
            (["A", "B"], []),
            "A request that is in only one run belongs in neither list.",
            {},
        ),
    ]
    for before, after, expected, rule, wrong in examples:
        tried = f"verdicts before: {before}, and after: {after}"
        runs = [[Trial(*pair) for pair in run.items()] for run in (before, after)]
        actual = written(await result_of(tried, changes, *runs), "changes")
        if isinstance(actual, list | tuple):  # the order within each list is free
            actual = [sorted(it, key=str) if isinstance(it, list | tuple | set) else it for it in actual]
        expect(tried, actual, list(expected), rule, wrong)


async def check_describe(server: MCPServer) -> None:
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
    if len(tools) != 1:
        raise NotYet(f"The server has {len(tools)} tools. It needs just one, under @mine.tool().")
    [tool] = tools
    name = words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tool.name))
    no_verbs = {"priority", "ticket", "tickets", "tkt", "level", "value", "field", "tool", "new", "of", "the"}
    if "priority" not in name or {*name} <= no_verbs:
        rule = "The name needs a verb and the whole word priority, as set_status has for a status."
        raise NotYet(rule, "the tool's name", actual=tool.name)

    tool.input_schema = inline_references(tool.input_schema)  # an Enum class arrives as a $ref
    expect_arguments(tool, ticket_id="integer", priority="")
    arguments = tool.input_schema["properties"]
    for argument in ("ticket_id", "priority"):
        if argument not in tool.input_schema.get("required", []):
            raise NotYet(f"{argument} has a default, so a model may leave it out. Remove the default.")
    options = arguments["priority"].get("anyOf", [arguments["priority"]])
    if not all("enum" in option or "const" in option for option in options):
        raise NotYet("The schema of priority allows more than a list of choices. Use a Literal as its hint.")
    choices = {str(choice) for option in options for choice in option.get("enum", [option.get("const")])}
    expect("the choices of priority", sorted(choices), sorted(PRIORITIES), "The API takes just these three.")

    if len(words_of(tool.description or "")) < 5:
        rule = "The description needs a sentence of five words or more. It comes from the docstring."
        raise NotYet(rule, "the description", actual=repr(tool.description))
    if "urgent" not in f"{tool.description} {arguments['priority'].get('description')}".casefold():
        raise NotYet('Users say "urgent", and no description tells the model which priority that is.')


EXERCISES = [
    Exercise(
        name="12.cases",
        title="cases of your own",
        check=check_cases,
        hints=(
            "Copy one line of CASES for each tool, and one with None. Then reword each request.",
            "Change the arguments to fit your request. A search lists both text and status.",
        ),
        solution=read_solution("12_cases.py"),
    ),
    Exercise(
        name="12.changes",
        title="what did the change break?",
        check=check_changes,
        hints=(
            'Start with a dict from each request of before to whether its verdict was "right".',
            "Then go through after. Skip a request that is not in the dict, and compare the others.",
        ),
        solution=read_solution("12_changes.py"),
        causes={r"KeyError: '(New|Newer|Old)'": "That request is in only one of the runs. Skip it."},
    ),
    Exercise(
        name="12.describe",
        title="repair a tool",
        check=check_describe,
        hints=(
            "The function's name is the tool's name, and its docstring is the description.",
            'Literal["low", "normal", "high"] as a type hint becomes an enum in the schema.',
        ),
        solution=read_solution("12_describe.py"),
    ),
]
