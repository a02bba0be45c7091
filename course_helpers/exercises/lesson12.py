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
from course_helpers.formats.references import inline_references

STATUSES = ["open", "in_progress", "closed"]
COMMANDS = {"close": "closed", "reopen": "open"}  # the status that each verb asks for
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
        raise NotYet(f"my_cases must be a list, but it is {kind_of(cases)}.")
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
    tools = [case[1] for case in cases]
    for tool in ARGUMENTS:
        if tool is None and tool not in tools:
            raise NotYet("There is no case for a request that needs no tool yet.")
        if tool not in tools:
            raise NotYet(f"There is no case for {tool} yet.")


def fault_in(request: str, tool: str | None, arguments: Mapping[str, Any]) -> str:
    """Why this case would judge a model wrongly. Empty if it would not."""
    if tool not in ARGUMENTS:
        return f"There is no tool {tool!r}. Use SEARCH, READ, CREATE, SET, or None without quotes."
    for tool_name in ARGUMENTS:
        if tool_name and tool_name in request.casefold():
            return f"The request names {tool_name}. Real users do not know the names of your tools."
    if first_word(request) in COMMANDS and re.search("[0-9]", request) and tool != "set_status":
        return f"The request asks to {first_word(request)} a ticket, so the right tool is set_status."

    names = ARGUMENTS[tool]
    extra = [name for name in arguments if name not in names]
    missing = [name for name in names if name not in arguments]
    if missing:
        cause = near_miss(missing[0], extra)
        if not cause:
            cause = "The scorer would accept any value for that argument."
        return f"The case does not list {missing[0]}. {cause}"
    if extra and tool is None:
        return "If no tool is needed, the arguments are {}."
    if extra:
        return f"{tool} has no argument {extra[0]!r}."

    for name, value in arguments.items():
        fault = fault_in_value(request, tool, name, value)
        if fault:
            return fault
    return ""


def fault_in_value(request: str, tool: str | None, name: str, value: Any) -> str:
    if name != "title" and value is ANY:
        return f"With ANY, a wrong {name} would score as right. Give the value that you expect."
    statuses = [*STATUSES, "any"] if tool == "search_tickets" else STATUSES
    match name:
        case "title" if value is not ANY:
            return "Many titles are right, but this case accepts only one. Use ANY, without quotes."
        case "status" if value not in statuses:
            return f"{tool} refuses the status {value!r}. It accepts: {', '.join(statuses)}."
        case "status" if status_asked_for(request, tool) not in (None, value):
            return f"The request asks for the status {status_asked_for(request, tool)!r}, not for {value!r}."
        case "text" if not isinstance(value, str) or value != value.lower():
            return 'Write the text in lower case, because the scorer does so too. For no keyword, use "".'
        case "text" if not mentions(request, value):
            return f"The request does not mention {value!r}, so no model could know that text."
        case "ticket_id" if type(value) is not int:
            return f"A ticket_id is a whole number, without quotes. Your ticket_id is {value!r}."
        case "ticket_id" if str(value) not in re.findall("[0-9]+", request):
            return f"The request does not mention {value}, so no model could know that id."
    return ""


def mentions(request: str, text: str) -> bool:
    """Each word of the text is in the request. "printer" is in "Printers", and "wifi" is in "Wi-Fi"."""
    letters = "".join(words_of(request))
    return all(word in letters for word in words_of(text))


def first_word(request: str) -> str:
    words = [word for word in words_of(request) if word != "please"]
    return words[0] if words else ""


def status_asked_for(request: str, tool: str | None) -> str | None:
    """The status, if the request states it in a way that has only one meaning. Otherwise None."""
    if tool == "set_status":
        return COMMANDS.get(first_word(request))
    words = words_of(request)
    if set(words) & {"not", "no", "non", "t", "except", "or", "and", "but"}:  # "t" is the end of "aren't"
        return None
    for place, word in enumerate(words):
        is_before_tickets = "tickets" in words[place + 1 : place + 3]
        if place > 0 and word in ("open", "closed") and is_before_tickets:  # as in "the open VPN tickets"
            return word
    return None


async def check_changes(changes: Callable[..., Any]) -> None:
    right = "right"
    no_call = "no call"
    wrong_tool = "wrong tool"
    swapped = "The two lists are in the wrong order. Return the requests that became right first."
    examples: list[tuple[dict[str, str], dict[str, str], Any, str, dict[str, Any]]] = [
        (
            {"A": no_call, "B": right, "C": right, "D": no_call},
            {"A": right, "B": no_call, "C": right, "D": no_call},
            (["A"], ["B"]),
            "Each list must hold the requests that changed, as strings.",
            {
                swapped: (["B"], ["A"]),
                "The lists include requests that did not change.": (["A", "C"], ["B", "D"]),
            },
        ),
        (
            {"A": no_call, "B": wrong_tool, "C": right},
            {"A": wrong_tool, "B": right, "C": "needless call"},
            (["B"], ["C"]),
            'Every verdict except "right" is a failure.',
            {"A failed both times, in different ways, so the change did not break it.": (["B"], ["A", "C"])},
        ),
        (
            {"A": right, "B": no_call},
            {"B": right, "A": no_call},
            (["B"], ["A"]),
            "The runs may be in different orders.",
            {"changes pairs the trials by position. Pair them by their request.": ([], [])},
        ),
        (
            {"A": no_call, "B": no_call, "Old": right},
            {"A": right, "B": right, "New": right, "Newer": no_call},
            (["A", "B"], []),
            "A request that is in only one run belongs in neither list.",
            {},
        ),
        (
            {"A": right, "B": right, "C": "wrong arguments", "Old": no_call},
            {"A": "too many calls", "B": "wrong arguments", "C": "wrong arguments"},
            ([], ["A", "B"]),
            "A change can break several requests, and fix none.",
            {},
        ),
    ]
    for before, after, expected, rule, wrong in examples:
        tried = f"verdicts before: {before}, and after: {after}"
        trials_before = [Trial(request, verdict) for request, verdict in before.items()]
        trials_after = [Trial(request, verdict) for request, verdict in after.items()]
        actual = written(await result_of(tried, changes, trials_before, trials_after), "changes")
        if isinstance(actual, list | tuple):
            actual = [in_order(requests) for requests in actual]
        expect(tried, actual, list(expected), rule, wrong)


def in_order(requests: Any) -> Any:
    """The task allows any order inside each list."""
    if isinstance(requests, list | tuple | set):
        return sorted(requests, key=str)
    return requests


async def check_describe(server: MCPServer) -> None:
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
    if len(tools) != 1:
        raise NotYet(f"The server has {len(tools)} tools. It needs exactly one tool, under @mine.tool().")
    [tool] = tools
    name = words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tool.name))
    no_verbs = {"priority", "ticket", "tickets", "tkt", "level", "value", "field", "tool", "new", "of", "the"}
    if "priority" not in name or {*name} <= no_verbs:
        rule = "The name needs a verb and the whole word priority. Compare the name set_status."
        raise NotYet(rule, "the tool's name", actual=tool.name)

    tool.input_schema = inline_references(tool.input_schema)  # an Enum class arrives as a $ref
    expect_arguments(tool, ticket_id="integer", priority="")
    arguments = tool.input_schema["properties"]
    for argument in ("ticket_id", "priority"):
        if argument not in tool.input_schema.get("required", []):
            raise NotYet(f"{argument} has a default, so a model may leave it out. Remove the default.")
    options = arguments["priority"].get("anyOf", [arguments["priority"]])
    if not all("enum" in option or "const" in option for option in options):
        raise NotYet(
            "The schema of priority does not limit it to a list of choices. Use a Literal as its type hint."
        )
    choices: set[str] = set()
    for option in options:
        choices.update(map(str, option.get("enum", [option.get("const")])))
    expect(
        "the choices of priority", sorted(choices), sorted(PRIORITIES), "The API accepts only these three."
    )

    if len(words_of(tool.description or "")) < 5:
        rule = "The description needs a sentence of five words or more. It comes from the docstring."
        raise NotYet(rule, "the description", actual=repr(tool.description))
    descriptions = f"{tool.description} {arguments['priority'].get('description')}".casefold()
    if "urgent" not in descriptions or "high" not in descriptions:
        raise NotYet('Users say "urgent", but no description tells the model that urgent means high.')


EXERCISES = [
    Exercise(
        name="12.cases",
        title="cases of your own",
        check=check_cases,
        hints=(
            "Copy one line of CASES for each tool, and one line with None. "
            "Then write a new request in each line.",
            "Change the arguments to fit your request. A search lists both text and status.",
        ),
        solution=read_solution("12_cases.py"),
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
    Exercise(
        name="12.changes",
        title="what did the change break?",
        check=check_changes,
        hints=(
            "First make a dict from the trials in before. "
            "Its keys are the requests, and its values are True or False.",
            "Then loop over the trials in after. "
            "Skip a request that is not in the dict, and compare the others.",
        ),
        solution=read_solution("12_changes.py"),
        causes={r"KeyError: '(New|Newer|Old)'": "That request is in only one of the runs. Skip it."},
    ),
]
