"""The forms of question that the stub accepts, as docs/models.md lists them.

A form must match from the first word to the last. Otherwise the stub could answer half of a question.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from course_helpers.stub.functions import Function, as_words, server_prefixes, shared_prefixes
from course_helpers.stub.values import (
    NAME,
    NUMBER,
    PREVIOUS,
    SEPARATOR,
    VALUE,
    as_arguments,
    take_out_literals,
)

MAX_QUESTION = 2_000  # characters

THEN = re.compile(r"[,.;?]? (?:and )?then,? ", re.IGNORECASE)
OPENING = re.compile(r"^(?:please )?(?:(?:what is|what['’]s|calculate|say) )?(?:the (?!result))?", re.I)
ENDING = re.compile(r"(?: ?= ?)? ?\?$|\.$|(?<![0-9])!$")  # "5!" keeps its mark, since it may be a factorial
ARTICLE = "(?:(?:an?|the|my) )?"

# A tool's name, and the sentences that call it on A and B. Without an A, the last result takes its place.
ARITHMETIC = {
    "add|sum": [r"A ?\+ ?B", "A plus B", "add A (?:and|to) B", "sum of A and B", "add B"],
    "subtract": ["A ?- ?B", "A minus B", "subtract B from A", "subtract B"],
    "multiply": [
        "A ?[*×] ?B",
        "A (?:x|times) B",
        "multiply A (?:and|by) B",
        "product of A and B",
        "multiply by B",
    ],
    "divide": ["A ?[/÷] ?B", "A divided by B", "divide A by B", "divide by B"],
    "power": [r"(?!-)A ?\^ ?B", "(?:raise )?(?!-)A to the power of B"],
}
IN_ANY_ORDER = ("add|sum", "multiply")
OPERANDS = [("a", "b"), ("x", "y"), ("base", "exponent")]  # parameters whose names say which one is A

# The words that may come before a value, and the parameters that each word can mean.
# This is why "Say hello in French" does not greet a person who is called French.
LEADS = {
    "of": ".",
    "to": "name|person|who|user|recipient",
    "for": "name|person|who|user|query|term|keyword",
    "in": "city|country|location|place|zone",
}
# What may follow a tool's name: first one value or a list of values, then "with" and values by name.
VALUES = rf"(?P<values>{VALUE}(?:(?:, |,? and ){VALUE})*)(?: (?P<unit>\w+))?"
UNNAMED = rf"(?: (?:(?P<lead>{'|'.join(LEADS)}) )?(?:{VALUES}|(?P<name>{NAME})))?"
NAMED = "(?: with (?P<named>.+))?"

Said = dict[str, str]  # the words that the question gives for each parameter


@dataclass(frozen=True)
class PlannedCall:
    function: Function
    arguments: dict[str, Any]


def read_question(question: str, functions: list[Function]) -> list[PlannedCall]:
    """The call for each step of the question. The list is empty if any step matches no form."""
    if len(question) > MAX_QUESTION or "«" in question:
        return []
    text, literals = take_out_literals(question)
    text = " ".join(text.replace("−", "-").split())
    plan: list[PlannedCall] = []
    for step in THEN.split(text):
        clause = ENDING.sub("", OPENING.sub("", step))
        fitting = []
        for function, said in _readings(clause, functions, is_first=not plan):
            arguments = as_arguments(function, said, literals)
            if arguments is not None:
                fitting.append(PlannedCall(function, arguments))
        if len(fitting) != 1:
            return []
        plan.append(fitting[0])
    return plan


def _readings(clause: str, functions: list[Function], is_first: bool) -> list[tuple[Function, Said]]:
    """What `clause` can mean. A tool's whole name wins over a name without its server's prefix."""
    whole_names = [(function, function.name) for function in functions]
    short_names = []
    names_on_one_server = []
    shared = shared_prefixes(functions)
    for function in functions:
        for prefix in server_prefixes(function.name):
            short_name = function.name.removeprefix(prefix)
            short_names.append((function, short_name))
            if prefix in shared:
                names_on_one_server.append((function, short_name))

    for reading in _as_arithmetic(clause, whole_names + short_names, is_first):
        return [reading]  # every tool that fits would give the same number, so the first one is enough
    readings = list(_by_name(clause, whole_names))
    if not readings:
        readings = list(_by_name(clause, names_on_one_server))
    return readings


def _as_arithmetic(
    clause: str, names: list[tuple[Function, str]], is_first: bool
) -> Iterator[tuple[Function, Said]]:
    for operation, forms in ARITHMETIC.items():
        numbers = _two_numbers(clause, forms, is_first)
        if numbers is None:
            continue
        for function, name in names:
            parameters = _operands(function, operation)
            if parameters and re.fullmatch(f"({operation})( numbers)?", as_words(name)):
                yield function, dict(zip(parameters, numbers, strict=True))


def _two_numbers(clause: str, forms: list[str], is_first: bool) -> tuple[str, str] | None:
    """The words for A and B, if `clause` has one of these forms."""
    for form in forms:
        if is_first and "A" not in form:
            continue
        pattern = form.replace("A", f"(?P<A>{NUMBER}|{PREVIOUS})")
        pattern = pattern.replace("B", f"(?P<B>{NUMBER}|{PREVIOUS})")
        found = re.fullmatch(pattern, clause, re.IGNORECASE)
        if found:
            return found.groupdict().get("A", "it"), found["B"]
    return None


def _operands(function: Function, operation: str) -> tuple[str, ...]:
    """The parameters that take A and B, or nothing if the stub would have to guess."""
    for pair in OPERANDS:
        if set(pair) == set(function.required):
            return pair
    are_numbers = all(function.type_of(name) in ("number", "integer") for name in function.required)
    if operation in IN_ANY_ORDER and len(function.required) == 2 and are_numbers:
        return tuple(function.required)
    return ()


def _by_name(clause: str, names: list[tuple[Function, str]]) -> Iterator[tuple[Function, Said]]:
    for function, name in names:
        words = [re.escape(word) for word in as_words(name).split()]
        spoken = f"(?:get )?{ARTICLE}" + f" {ARTICLE}".join(words)
        found = re.fullmatch(rf"(?:{re.escape(name)}|{spoken}){UNNAMED}{NAMED}", clause, re.IGNORECASE)
        if not found:
            continue
        said = _values_in(found, function)
        if said is not None and set(function.required) <= set(said):
            yield function, said


def _values_in(found: re.Match[str], function: Function) -> Said | None:
    """Give each value to a parameter. A value with no name goes to the only parameter that is left."""
    said = _named_values(found["named"], function)
    unnamed = found["values"] or found["name"]
    if said is None or not unnamed:
        return said
    wanted = function.required or list(function.schemas)
    left = [parameter for parameter in wanted if parameter not in said]
    if len(left) != 1 or not _can_mean(found, left[0], function.type_of(left[0])):
        return None
    return {**said, left[0]: unnamed}


def _can_mean(found: re.Match[str], parameter: str, kind: str) -> bool:
    """Whether the words around a value fit this parameter."""
    if found["unit"]:
        names_the_parameter = found["unit"].rstrip("s") == parameter.rstrip("s")
        if not names_the_parameter or kind == "array":
            return False
    if not found["lead"]:
        return not found["name"]
    return bool(re.search(LEADS[found["lead"].lower()], parameter, re.IGNORECASE))


def _named_values(text: str | None, function: Function) -> Said | None:
    """The values in "height=1.8 and a weight of 70", or None if a part names no parameter."""
    if not text:
        return {}
    parameters = {}  # by each way to write them
    for parameter in function.schemas:
        parameters[parameter.lower()] = parameter
        parameters[parameter.lower().replace("_", " ")] = parameter
    spellings = "|".join(re.escape(spelling) for spelling in parameters)
    pattern = rf"{ARTICLE}({spellings})(?: ?[=:] ?| of | )({VALUE}|{NAME})"

    said: Said = {}
    for part in SEPARATOR.split(text):
        found = re.fullmatch(pattern, part, re.IGNORECASE)
        if not found:
            return None
        meant = parameters.get(found[1].lower())
        if meant is None or meant in said:
            return None
        said[meant] = found[2]
    return said
