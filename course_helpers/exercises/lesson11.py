import copy
from collections.abc import Callable
from typing import Any

from course_helpers.exercises.grading import Exercise, NotYet, expect
from course_helpers.exercises.probes import result_of, written
from course_helpers.exercises.solutions import read_solution

Message = dict[str, Any]


def _exchange(*rounds: list[tuple[str, str]], question: str = "Go on.") -> list[Message]:
    """A question, then for each round the model's calls, as names and arguments, and their results."""
    messages: list[Message] = [{"role": "user", "content": question}]
    for calls in rounds:
        made = [
            {"id": f"c{len(messages) + n}", "type": "function", "function": {"name": name, "arguments": text}}
            for n, (name, text) in enumerate(calls)
        ]
        messages.append({"role": "assistant", "tool_calls": made})
        messages += [
            {"role": "tool", "tool_call_id": it["id"], "content": f"Result {it['id']}"} for it in made
        ]
    return messages


async def check_shrink(shrink: Callable[[list[Message]], Any]) -> None:
    one, two = [("find", "{}")], [("find", "{}"), ("count", "{}")]
    done: list[Message] = [{"role": "assistant", "content": "Done."}]
    for tried, old, new in [
        ("two questions, with one call each", _exchange(one) + done, _exchange(one, question="And now?")),
        ("one question, with two rounds of calls", [], _exchange(one, two)),
        ("the same question three times", _exchange(two) + done + _exchange(one) + done, _exchange(two, one)),
        ("a new question with no calls yet", _exchange(one) + done, _exchange(question="Thanks.")),
    ]:
        given = copy.deepcopy(old + new)
        actual = written(await result_of(tried, shrink, given), "shrink")
        if given != old + new:
            raise NotYet("shrink changed the messages that it was given. Make new dicts.", tried)
        without = [message for message in old if message["role"] != "tool"]
        wrong = {
            "The old results are gone, so their calls have no answer. Keep each message.": without + new,
            "The newest question's results were removed too. The model needs them.": _blank(old + new),
            "No result was removed. Look before the last message from the user.": old + new,
        }
        rule = "Only the content of a tool message before the last question changes."
        expect(tried, actual, _blank(old) + new, rule, wrong)


def _blank(messages: list[Message]) -> list[Message]:
    return [it | {"content": "[removed]"} if it["role"] == "tool" else it for it in messages]


async def check_stuck(is_stuck: Callable[[list[Message]], Any]) -> None:
    call, other = ("move", '{"x": 1, "y": 2}'), ("move", '{"x": 1, "y": 3}')
    reordered, renamed = ("move", '{"y":2,"x":1}'), ("jump", call[1])
    answered: list[Message] = [*_exchange([call], [call]), {"role": "assistant", "content": "Done."}]
    for tried, messages, expected, rule in [
        ("one call three times", _exchange([call], [call], [call]), True, "Ids always differ: ignore them."),
        ("one call twice", _exchange([call], [call]), False, "It takes three."),
        ("no call yet", _exchange(), False, "It takes three."),
        ("one tool, other arguments", _exchange([call], [other], [call]), False, "The arguments count too."),
        (
            "two tools, the same arguments",
            _exchange([call], [renamed], [call]),
            False,
            "The name counts too.",
        ),
        ("three in one message", _exchange([call, call, call]), True, "A message may hold several calls."),
        (
            "another call between",
            _exchange([call], [other], [call], [call]),
            True,
            "They need not be in a row.",
        ),
        ("four times, then another", _exchange([call] * 4, [other]), True, "Three or more, of any call."),
        ("keys in another order", _exchange([call], [reordered], [call]), True, "Compare parsed arguments."),
        ("two for an earlier question", answered + _exchange([call]), False, "Start at the last question."),
        (
            "three for an earlier question",
            _exchange([call] * 3) + _exchange([other]),
            False,
            "Only calls since the last question count, so decide after the last message.",
        ),
    ]:
        expect(tried, written(await result_of(tried, is_stuck, messages), "is_stuck"), expected, rule)


async def check_value(read_value: Callable[[dict[str, Any], str], Any]) -> None:
    size = {"type": "string", "enum": ["small", "large"]}
    seats = {"type": "integer", "minimum": 0, "maximum": 8}
    cold = {"type": "integer", "minimum": -5, "maximum": 5}
    cases: list[tuple[dict[str, Any], str, Any, str]] = [
        ({"type": "string"}, "007", "007", "A string stays as it was typed."),
        (size, "large", "large", "This is one of the choices."),
        (size, "huge", None, "A string must be in the enum, if there is one."),
        ({"type": "integer"}, "9000000", 9000000, "This field has no limits."),
        (cold, "-3", -3, "A whole number may have a minus sign, which int accepts and isdigit does not."),
        ({"type": "integer"}, "-9000000", -9000000, "This field has no limits."),
        (seats, "8", 8, "The maximum itself is allowed."),
        (seats, "0", 0, "The minimum itself is allowed."),
        (seats, "9", None, "That is above the maximum."),
        (seats, "-1", None, "That is below the minimum, which is 0."),
        ({"type": "integer", "maximum": 0}, "1", None, "That is above the maximum, which is 0."),
        ({"type": "integer", "minimum": 1}, "0", None, "A minimum counts even with no maximum."),
        (seats, "2.5", None, "That is no whole number."),
        (seats, "few", None, "That is no whole number."),
        ({"type": "boolean"}, "y", True, "y means True."),
        ({"type": "boolean"}, "n", False, "n means False."),
        ({"type": "boolean"}, "perhaps", None, "A boolean takes only y or n."),
        ({"type": "boolean"}, "", None, "An empty text is neither y nor n."),
    ]
    for schema, typed, expected, rule in cases:
        actual = await result_of(tried := f"read_value({schema}, {typed!r})", read_value, dict(schema), typed)
        expect(tried, actual, expected, rule)


EXERCISES = [
    Exercise(
        name="11.shrink",
        title="forget old results",
        check=check_shrink,
        hints=(
            "First find the position of the last message whose role is user.",
            'message | {"content": "[removed]"} is a new dict, with every other key kept.',
        ),
        solution=read_solution("11_shrink.py"),
    ),
    Exercise(
        name="11.stuck",
        title="notice a model that is stuck",
        check=check_stuck,
        hints=(
            "Collect the calls in a list, and empty it at each message from the user.",
            "Keep each call as its name and json.loads of its arguments. A list has a count method.",
        ),
        solution=read_solution("11_stuck.py"),
        causes={
            r"KeyError: 'tool_calls'": "Not every message has tool_calls. Use get, with a default.",
            r"'dict' object has no attribute": 'The history holds plain dicts. Write call["function"].',
            r"unhashable type: 'dict'": "A dict cannot be a key or go in a set. Keep the calls in a list.",
        },
    ),
    Exercise(
        name="11.value",
        title="check a value before it is sent",
        check=check_value,
        hints=(
            'Write one branch for each schema["type"]. int raises ValueError for what is no whole number.',
            'A limit may be missing, or 0. schema.get("minimum", number) is right for both.',
        ),
        solution=read_solution("11_value.py"),
        causes={
            r"invalid literal for int|could not convert": "Catch the ValueError, and return None.",
            r"KeyError: '(enum|minimum|maximum)'": "A schema need not have that key. Use get.",
        },
    ),
]
