"""Checks, hints and solutions for 11_your_own_agent."""

import copy
import json
from collections.abc import Callable
from typing import Any

from course_helpers.exercises.grading import Exercise, NotYet, expect
from course_helpers.exercises.probes import result_of, written
from course_helpers.exercises.solutions import read_solution

Message = dict[str, Any]
ToolCall = tuple[str, str]  # a name, and the arguments as JSON

SYSTEM: list[Message] = [{"role": "system", "content": "Be brief."}]
DONE: list[Message] = [{"role": "assistant", "content": "Done."}]


def exchange(*rounds: list[ToolCall], question: str = "Go on.") -> list[Message]:
    """A question. Then, for each round, one message with the model's calls, and their results."""
    messages: list[Message] = [{"role": "user", "content": question}]
    for calls in rounds:
        request: Message = {"role": "assistant", "tool_calls": []}
        messages.append(request)
        for name, arguments in calls:
            id = f"c{len(messages)}"
            function = {"name": name, "arguments": arguments}
            request["tool_calls"].append({"id": id, "type": "function", "function": function})
            messages.append({"role": "tool", "tool_call_id": id, "content": f"Result {id}"})
    return messages


def without_results(messages: list[Message]) -> list[Message]:
    result = copy.deepcopy(messages)
    for message in result:
        if message["role"] == "tool":
            message["content"] = "[removed]"
    return result


async def check_shrink(shrink: Callable[[list[Message]], Any]) -> None:
    one = [("find", "{}")]
    two = [("find", "{}"), ("count", "{}")]
    for tried, old, new in [
        ("two questions, with one call each", exchange(one) + DONE, exchange(one, question="And now?")),
        ("one question, with two rounds of calls", [], exchange(one, two)),
        ("the same question three times", exchange(two) + DONE + exchange(one) + DONE, exchange(two, one)),
        ("a new question with no calls yet", exchange(one) + DONE, exchange(question="Thanks.")),
        ("a system prompt, and an answer at the end", SYSTEM + exchange(one, two), exchange(one) + DONE),
    ]:
        given = copy.deepcopy(old + new)
        actual = written(await result_of(tried, shrink, given), "shrink")
        if given != old + new:
            raise NotYet(
                "shrink changed the messages that it was given. Make new dicts, and change those.", tried
            )
        others = [message for message in old if message["role"] != "tool"]
        wrong = {
            "No content was replaced: the messages came back unchanged.": old + new,
            "The old tool messages are gone, so their calls have no answer. Keep every message.": others
            + new,
            "The results after the last question were removed too. The model needs them.": (
                without_results(old + new)
            ),
        }
        expect(tried, actual, without_results(old) + new, wrong=wrong)


async def check_value(read_value: Callable[[dict[str, Any], str], Any]) -> None:
    size = {"type": "string", "enum": ["small", "large"]}
    seats = {"type": "integer", "minimum": 0, "maximum": 8}
    cold = {"type": "integer", "minimum": -5, "maximum": 5}
    cases: list[tuple[dict[str, Any], str, Any, str]] = [
        ({"type": "string"}, "007", "007", "A string stays as it was typed."),
        ({"type": "string"}, "y", "y", "A string stays as it was typed."),
        ({"type": "string"}, "New York", "New York", "A string stays as it was typed."),
        (size, "large", "large", "This text is in the enum."),
        (size, "small", "small", "This text is in the enum."),
        (size, "huge", None, "This text is not in the enum."),
        (size, "larg", None, "This text is not in the enum."),
        ({"type": "integer"}, "9000000", 9000000, "This field has no limits."),
        (cold, "-3", -3, "A whole number may have a minus sign."),
        ({"type": "integer"}, "-9000000", -9000000, "This field has no limits."),
        (seats, "8", 8, "The maximum itself is allowed."),
        (seats, "0", 0, "The minimum itself is allowed."),
        (seats, "9", None, "This number is above the maximum."),
        (seats, "10", None, "This number is above the maximum."),
        (seats, "-1", None, "This number is below the minimum, which is 0."),
        ({"type": "integer", "maximum": 0}, "1", None, "This number is above the maximum, which is 0."),
        ({"type": "integer", "maximum": 0}, "-4", -4, "This field has no minimum."),
        ({"type": "integer", "minimum": 1}, "0", None, "This number is below the minimum, which is 1."),
        ({"type": "integer", "minimum": 1}, "500", 500, "This field has no maximum."),
        (seats, "2.5", None, "This text is not a whole number."),
        (seats, "few", None, "This text is not a whole number."),
        (seats, "", None, "An empty text is not a whole number."),
        ({"type": "boolean"}, "y", True, "y means True."),
        ({"type": "boolean"}, "n", False, "n means False."),
        ({"type": "boolean"}, "perhaps", None, "A boolean accepts only y or n."),
        ({"type": "boolean"}, "next week", None, "A boolean accepts only y or n."),
        ({"type": "boolean"}, "", None, "An empty text is neither y nor n."),
    ]
    for schema, typed, expected, rule in cases:
        tried = f"read_value({schema}, {typed!r})"
        actual = await result_of(tried, read_value, copy.deepcopy(schema), typed)
        expect(tried, actual, expected, rule)


CALL = ("move", '{"x": 1, "y": 2}')
REORDERED = ("move", '{"y":2,"x":1}')
OTHER = ("move", '{"x": 1, "y": 3}')
RENAMED = ("jump", '{"x": 1, "y": 2}')
HISTORIES = {
    "one call three times": exchange([CALL], [CALL], [CALL]),
    "one call twice": exchange([CALL], [CALL]),
    "a question with no call yet": exchange(),
    "one tool three times, once with other arguments": exchange([CALL], [OTHER], [CALL]),
    "two tools with the same arguments": exchange([CALL], [RENAMED], [CALL]),
    "one call three times in one message": exchange([CALL, CALL, CALL]),
    "one call three times, with another call between": exchange([CALL], [OTHER], [CALL], [CALL]),
    "one call four times, and then another call": exchange([CALL] * 4, [OTHER]),
    "another call first, and then one call three times": exchange([OTHER], [CALL], [CALL], [CALL]),
    "one call three times, each time between two others": exchange(
        [OTHER, CALL, RENAMED], [OTHER, CALL, RENAMED], [("look", "{}"), CALL, ("rest", "{}")]
    ),
    "two calls, each twice": exchange([CALL], [OTHER], [CALL], [OTHER]),
    "one call three times, once with its keys in another order": exchange([CALL], [REORDERED], [CALL]),
    "one call twice before the last question, and once after": exchange([CALL] * 2) + DONE + exchange([CALL]),
    "one call three times before the last question": exchange([CALL] * 3) + exchange([OTHER]),
    "one call three times after the second question, and then an answer": (
        SYSTEM + exchange([OTHER]) + DONE + exchange([RENAMED], [RENAMED], [RENAMED]) + DONE
    ),
}


def calls_in(messages: list[Message]) -> list[ToolCall]:
    calls = []
    for message in messages:
        for call in message.get("tool_calls", []):
            calls.append((call["function"]["name"], call["function"]["arguments"]))
    return calls


def newest_messages(messages: list[Message]) -> list[Message]:
    questions = [position for position, message in enumerate(messages) if message["role"] == "user"]
    return messages[questions[-1] :]


def parsed(calls: list[ToolCall]) -> list[Any]:
    return [(name, json.loads(arguments)) for name, arguments in calls]


def has_three(items: list[Any]) -> bool:
    return any(items.count(item) >= 3 for item in items)


def wrong_verdicts(messages: list[Message]) -> dict[str, bool]:
    """What each common mistake returns for this history."""
    as_text = calls_in(newest_messages(messages))
    calls = parsed(as_text)
    in_a_row = [calls[start : start + 3] for start in range(len(calls))]
    beginnings = [messages[:end] for end in range(2, len(messages) + 1)]
    return {
        "is_stuck never returns True. Compare only the name and the arguments: the ids always differ.": False,
        "is_stuck compares the arguments as text. Compare them after json.loads.": has_three(as_text),
        "is_stuck compares only the names. The arguments must be equal too.": (
            has_three([name for name, _ in calls])
        ),
        "is_stuck compares only the arguments. The names must be equal too.": (
            has_three([arguments for _, arguments in calls])
        ),
        "is_stuck also counts the calls of earlier questions. Start at the last question.": (
            has_three(parsed(calls_in(messages)))
        ),
        "is_stuck returns True before it has found the last question. Decide after the last message.": any(
            has_three(parsed(calls_in(newest_messages(beginning)))) for beginning in beginnings
        ),
        "is_stuck counts only the first call. Any call may be the repeated one.": (
            any(calls.count(call) >= 3 for call in calls[:1])
        ),
        "is_stuck counts only the last call. Any call may be the repeated one.": (
            any(calls.count(call) >= 3 for call in calls[-1:])
        ),
        "is_stuck finds only three calls in a row. Other calls may come between them.": (
            any(has_three(three) for three in in_a_row)
        ),
        "is_stuck finds only exactly three calls. More than three also means that the model is stuck.": (
            any(calls.count(call) == 3 for call in calls)
        ),
    }


async def check_stuck(is_stuck: Callable[[list[Message]], Any]) -> None:
    answers = {}
    for tried, messages in HISTORIES.items():
        answers[tried] = written(await result_of(tried, is_stuck, copy.deepcopy(messages)), "is_stuck")

    # A mistake is named only if it explains the answer for every history.
    advice = ""
    wrong = {tried: wrong_verdicts(messages) for tried, messages in HISTORIES.items()}
    for mistake in wrong_verdicts(exchange()):
        if all(wrong[tried][mistake] == answers[tried] for tried in HISTORIES):
            advice = mistake

    for tried, messages in HISTORIES.items():
        expected = has_three(parsed(calls_in(newest_messages(messages))))
        expect(tried, answers[tried], expected, advice)


EXERCISES = [
    Exercise(
        name="11.shrink",
        title="forget old results",
        check=check_shrink,
        hints=(
            "First find the position of the last message whose role is user.",
            "dict(message) makes a copy of a message. "
            "Change the content of the copy, and add it to a new list.",
        ),
        solution=read_solution("11_shrink.py"),
    ),
    Exercise(
        name="11.value",
        title="check a value before it is sent",
        check=check_value,
        hints=(
            'Write one branch for each schema["type"]. '
            "int(typed) raises ValueError if the text is not a whole number.",
            'A limit may be missing, and it may be 0. So test with "minimum" in schema, before you compare.',
        ),
        solution=read_solution("11_value.py"),
        causes={
            r"invalid literal for int|could not convert": "Catch the ValueError, and return None.",
            r"KeyError: '(enum|minimum|maximum)'": "Not every schema has that key. Test for the key first.",
        },
    ),
    Exercise(
        name="11.stuck",
        title="notice a model that is stuck",
        check=check_stuck,
        hints=(
            "Collect the calls in a list, and empty the list at each message from the user.",
            "Store each call as a pair: its name, and json.loads of its arguments. "
            "Then use the list's count method.",
        ),
        solution=read_solution("11_stuck.py"),
        causes={
            r"KeyError: 'tool_calls'": (
                "Not every message has tool_calls. Use get with an empty list as the default."
            ),
            r"'dict' object has no attribute": 'The history holds plain dicts. Write call["function"].',
            r"unhashable type: 'dict'": (
                "A dict cannot be a key, or an item of a set. Keep the calls in a list."
            ),
        },
    ),
]
