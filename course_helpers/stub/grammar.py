"""The stub's next move: call a tool, report the results, or refuse the question.

The stub never works anything out. It calls tools, and repeats what they return.
"""

import json
import re
from dataclasses import dataclass

from course_helpers.formats.messages import ChatMessage, calls_in, content_text
from course_helpers.stub.functions import Function, as_words, read_function
from course_helpers.stub.script import Call, ChatRequest
from course_helpers.stub.sentences import read_question
from course_helpers.stub.values import LAST_RESULT, as_number
from course_helpers.text import one_line

HOST_NOTE = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
SAMPLES = {"string": "text", "boolean": True, "array": [], "object": {}}  # for any other type: 2


@dataclass(frozen=True)
class Returned:
    tool: str
    text: str

    @property
    def is_error(self) -> bool:
        """A tool message has no field for errors, so the stub reads the first word, as a model would."""
        return self.text.startswith("Error")


def next_move(request: ChatRequest) -> Call | str:
    """The stub remembers nothing. It reads the whole question each time, and counts the results so far."""
    messages = request["messages"]
    functions = [read_function(tool["function"]) for tool in request["tools"]]
    start = _last_question(messages)
    question = _unwrapped(content_text(messages[start]["content"]))
    plan = read_question(question, functions)
    results = _results(messages[start:])

    if results and len(results) >= len(plan):
        return _report(results)
    if not plan:
        return _refusal(question, functions)

    step = plan[len(results)]
    cannot_go_on = f"\nI cannot go on to {step.function.name} with that."
    if results and results[-1].is_error:
        return _report(results) + cannot_go_on
    if not results:
        results = _result_of_earlier_question(messages[:start])

    arguments = dict(step.arguments)
    for parameter, value in step.arguments.items():
        if value is not LAST_RESULT:
            continue
        if not results:
            return _refusal(question, functions)
        if step.function.type_of(parameter) == "string":
            arguments[parameter] = results[-1].text
        else:
            arguments[parameter] = as_number(results[-1].text.strip())
        if arguments[parameter] is None or results[-1].is_error:
            return _report(results) + cannot_go_on
    return Call(step.function.name, arguments)


def _last_question(messages: list[ChatMessage]) -> int:
    positions = [index for index, message in enumerate(messages) if message["role"] == "user"]
    return max(positions, default=0)


def _unwrapped(text: str) -> str:
    """The user's own words. A host may add a note for its model, or put the whole question in quotes."""
    text = HOST_NOTE.sub("", text).strip()
    if len(text) > 1 and text.startswith('"') and text.endswith('"'):
        return text[1:-1].replace('\\"', '"')
    return text


def _results(messages: list[ChatMessage]) -> list[Returned]:
    tools = {}  # by the id of the call
    results = []
    for message in messages:
        for call in calls_in(message):
            tools[call["id"]] = call["function"]["name"]
        if message["role"] == "tool":
            results.append(Returned(tools[message["tool_call_id"]], content_text(message["content"])))
    return results


def _result_of_earlier_question(earlier: list[ChatMessage]) -> list[Returned]:
    """What "that" means in a new question: the result behind the last answer, if there was one."""
    if len(earlier) >= 2 and earlier[-2]["role"] == "tool":
        return _results(earlier)[-1:]
    return []


def _report(results: list[Returned]) -> str:
    parts = [f"{result.tool} returned: {result.text}" for result in results]
    return "[stub] The tool " + "; then ".join(parts)


def _refusal(question: str, functions: list[Function]) -> str:
    if not functions:
        return "[stub] I cannot match that question to a tool, because I was offered none."
    asked = set(re.findall(r"[a-z]+", question.lower()))

    def words_in_common(function: Function) -> int:
        return len(asked.intersection(as_words(function.name).split()))

    nearest = max(functions, key=words_in_common)
    names = one_line(", ".join(function.name for function in functions), 300)
    return (
        f"[stub] I cannot match that question to my tools ({names}). "
        f"I know only a few fixed forms, and other wording needs a real model. Try: {_example(nearest)}"
    )


def _example(function: Function) -> str:
    """A question that calls `function`."""
    values = []
    for parameter in function.required:
        sample = SAMPLES.get(function.type_of(parameter), 2)
        choices = function.schemas[parameter].get("enum")
        if choices:
            sample = choices[0]
        values.append(f"{parameter}={json.dumps(sample, ensure_ascii=False)}")
    if not values:
        return function.name
    return f"{function.name} with {' and '.join(values)}"
