import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from course_helpers.files.course import COURSE
from course_helpers.stub.chat import complete
from course_helpers.stub.grammar import next_move

NUMBER, TEXT = {"type": "number"}, {"type": "string"}


def tool(name, description, /, **properties):
    required = [key for key, schema in properties.items() if "default" not in schema]
    parameters = {"type": "object", "properties": properties, "required": required}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


TOOLS = [
    tool("add", "Add two numbers.", a=NUMBER, b=NUMBER, precision={**NUMBER, "default": 2}),
    tool("subtract", "Subtract b from a.", a=NUMBER, b=NUMBER),
    tool("multiply", "Multiply two numbers.", a=NUMBER, b=NUMBER),
    tool("divide", "Divide a by b.", a=NUMBER, b=NUMBER),
    tool("triple", "Multiply a number by three.", n={"type": "integer"}),
    tool("square", "", n=NUMBER),
    tool("average", "Add the numbers and divide by their count.", numbers={"type": "array", "items": NUMBER}),
    tool("area", "", size=tool("", "", width=NUMBER, height=NUMBER)["function"]["parameters"]),
    tool("km_to_miles", "Convert a distance.", km=NUMBER),
    tool("hello", "Greet someone by name.", name=TEXT),
    tool("add_note", "Save a note and return its id.", text=TEXT),
    tool("search_notes", "Find the notes that contain the query.", query=TEXT),
    tool("delete_note", "Delete the note with this id, for good.", id={"type": "integer"}),
    tool("list_notes", "List every note."),
    tool("wordCount", "Count the words in a text.", text=TEXT),
    tool("get_current_time", "Get current time in a specific timezone", timezone=TEXT),
    tool("bmi", "", weight=NUMBER, height=NUMBER),
    tool("power", "", base=NUMBER, exponent=NUMBER),
    tool("bake", "", trays=NUMBER),
    tool(
        "sort", "", numbers={"type": "array", "items": NUMBER}, descending={"type": "boolean", "default": 0}
    ),
    tool("write_file", "", path=TEXT, content=TEXT),
    tool("read_file", "Read a file.", path=TEXT),
]


def converse(question, tools=TOOLS, result="5.0", messages=None):
    """The calls that the stub makes when every tool returns `result`, and its answer."""
    messages, calls = [] if messages is None else messages, []
    messages.append({"role": "user", "content": question})
    while True:
        reply = complete({"model": "stub", "messages": messages}, lambda r: next_move({**r, "tools": tools}))
        messages.append(message := reply["choices"][0]["message"])
        if "tool_calls" not in message:
            assert message["content"].startswith("[stub] ")
            return calls, message["content"]
        (call,) = message["tool_calls"]
        calls.append((call["function"]["name"], json.loads(call["function"]["arguments"])))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


@pytest.mark.parametrize(
    ("question", "name", "arguments"),
    [
        ("What is the sum of 3 and 2?", "add", {"a": 3, "b": 2}),
        ("  WHAT’S 3+2 = ? ", "add", {"a": 3, "b": 2}),
        ("Add -1.5 and .25.", "add", {"a": -1.5, "b": 0.25}),
        ("10 - -3", "subtract", {"a": 10, "b": -3}),
        ("subtract with b=3, a = 10", "subtract", {"a": 10, "b": 3}),
        ("What is 10 divided by 0?", "divide", {"a": 10, "b": 0}),
        ("Raise 2 to the power of 3", "power", {"base": 2, "exponent": 3}),
        ("BMI with a height of 1.8 and a weight of 70", "bmi", {"weight": 70, "height": 1.8}),
        ("What is the average of 1, 2 and 6?", "average", {"numbers": [1, 2, 6]}),
        ("sort 3, 1, 2 with descending=true", "sort", {"numbers": [3, 1, 2], "descending": True}),
        ('area with size={"width": 2, "height": 5}', "area", {"size": {"width": 2, "height": 5}}),
        ("km to miles 5", "km_to_miles", {"km": 5}),
        ("Bake 1 tray", "bake", {"trays": 1}),
        ("Say hello to Ada Lovelace!", "hello", {"name": "Ada Lovelace"}),
        ("Add a note “add 2 and 3,  then rest”", "add_note", {"text": "add 2 and 3,  then rest"}),
        ("Search my notes for milk", "search_notes", {"query": "milk"}),
        ("Search notes for IT", "search_notes", {"query": "IT"}),
        ("Delete note 1", "delete_note", {"id": 1}),
        ("word count of 'to be or not'", "wordCount", {"text": "to be or not"}),
        ("What is the current time in Europe/London?", "get_current_time", {"timezone": "Europe/London"}),
        ('Write the file "a b.txt" with content ""', "write_file", {"path": "a b.txt", "content": ""}),
    ],
)
def test_one_call(question, name, arguments):
    assert converse(question) == ([(name, arguments)], f"[stub] The tool {name} returned: 5.0")


def test_the_table_in_the_manual_is_true():
    section = (COURSE / "docs" / "models.md").read_text("utf-8").partition("## The stub")[2]
    rows = re.findall(r"(?m)^\| .+? \| (`.+`) \| `(\w+)\((.*)\)` \|$", section)
    assert len(rows) >= 10
    for questions, name, arguments in rows:
        for question in re.findall("`(.+?)`", questions):
            assert converse(question)[0][-1:] == [(name, eval(f"dict({arguments})"))], question


@pytest.mark.parametrize(
    ("then", "call"),
    [
        ("subtract 1 from the result", ("subtract", {"a": 5, "b": 1})),
        ("subtract 1", ("subtract", {"a": 5, "b": 1})),
        ("subtract it from 10", ("subtract", {"a": 10, "b": 5})),
        ("divide 100 by the result", ("divide", {"a": 100, "b": 5})),
        ("the result times 2", ("multiply", {"a": 5, "b": 2})),
        ("triple that", ("triple", {"n": 5})),
        ("multiply 6 and 7", ("multiply", {"a": 6, "b": 7})),
    ],
)
def test_a_second_round(then, call):
    assert converse(f"add 20 and 30, and then {then}")[0] == [("add", {"a": 20, "b": 30}), call]


def test_a_follow_up_question_uses_the_last_result():
    messages = []
    converse("3+2", messages=messages)
    assert converse("Multiply that by 4", messages=messages)[0] == [("multiply", {"a": 5, "b": 4})]


@pytest.mark.parametrize("result", ["Error: cannot divide by zero", "five"])
def test_it_stops_at_a_result_that_is_no_number(result):
    calls, answer = converse("divide 1 by 0, then add 2", result=result)
    assert len(calls) == 1 and result in answer and "cannot go on to add" in answer


REFUSED = """
Who wrote Hamlet?|add 1, 2 and 3|add 2|3 + 2 * 4|2 plus 3 squared|5% plus 3|Do not add 2 and 3|3 + 5!
What is the square root of 9?|half of 3 plus 2|minus 3 plus 2|add 2 and 3, then write a poem
multiply by 5|-2^2|multiply it by 4|triple the triple of 2|sum 1 to 100|3 times what = 12
What number do I triple to get 9?|0x10|0,125 times 8|1,000 + 1|average 100,200|average 1, 000
Convert 5 miles to km|km to miles 5 miles|1e999 + 1|10 - 3 - 2|Subtract 3 from the number 10
Use 2 to divide 10|subtract 3 and 10|divide 2 into 10|sort 3, 1, 2 descending|Delete two notes
Delete 2 notes|Delete note 1 and 2|Delete all notes|Say hello to Ada and Bob|Add a note buy milk
bmi 1.8 and 70|bmi with height 1.8|bmi with height 1.8, height 2, weight 70|bmi with age 3
triple "three"|List 2 notes|triple 2 million|triple 1/3|triple 1 000
add 2 and 3, then subtract from 10|add 2 and 3 then|power 2 and 3|«0» + 1
average of 3 numbers|square to 2|Say hello in French|Say hello in "French"|Read a file in docs/old
Add a note for tomorrow|current time for tomorrow"""


@pytest.mark.parametrize("question", ["1 + " * 9999, *re.split("[|\n]", REFUSED)], ids=lambda text: text[:40])
def test_anything_else_is_refused_with_a_form_that_works(question):
    calls, answer = converse(question)
    assert not calls and "cannot match" in answer
    assert len(converse(answer.partition("Try: ")[2])[0]) == 1


def test_the_form_offered_for_any_real_tool_works(test_data):
    for file in (test_data / "tools").glob("*.json"):
        for real in json.loads(file.read_text("utf-8"))["tools"]:
            tools = [{"function": {"name": real["name"], "parameters": real["inputSchema"]}}]
            example = converse("?", tools)[1].partition("Try: ")[2]
            assert [name for name, _ in converse(example, tools)[0]] == [real["name"]], example


@pytest.mark.parametrize("name", ["calculator__add", "get-sum", "add_numbers"])
def test_other_names_for_adding(name):
    assert converse("What is 3 plus 2?", [tool(name, "", m=NUMBER, n=NUMBER)])[0] == [
        (name, {"m": 3, "n": 2})
    ]


def on_server(server, tools):
    return [{"function": {**it["function"], "name": f"{server}_{it['function']['name']}"}} for it in tools]


@pytest.mark.parametrize("server", ["calculator", "my_server", "my-server"])
@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("What is 1234 times 56?", "multiply"),
        ('"What is 1234 times 56?"\n', "multiply"),
        ("10 - 3<system-reminder>\nYou are in build mode.\n</system-reminder>", "subtract"),
        ("Say hello to Ada", "hello"),
        ('"Add a note \\"buy milk\\""', "add_note"),
        ("Delete note 1", "delete_note"),
    ],
)
def test_a_host_may_prefix_each_tool_and_wrap_the_question(server, question, name):
    tools = [tool("bash", "", command=TEXT), *on_server(server, TOOLS)]
    system = [{"role": "system", "content": "You are a coding agent. Add 1 and 2."}]
    ((called, _),) = converse(question, tools, messages=system)[0]
    assert called == f"{server}_{name}"


@pytest.mark.parametrize("question", ["note 1", "miles 5", "notes", "order 7"])
def test_the_verb_of_a_name_is_not_taken_for_a_server(question):
    tools = [*TOOLS, tool("archive_order", "", id=NUMBER)]
    assert converse(question, tools)[0] == []
    assert converse(question, on_server("shop", tools))[0] == []
    assert converse(question, [tool("delete_note", "", id=NUMBER)])[0] == []


def test_a_whole_name_wins_over_a_prefixed_name():
    tools = [tool("floor_divide", "", a=NUMBER, b=NUMBER), tool("divide", "", a=NUMBER, b=NUMBER)]
    assert converse("10 / 4", tools)[0] == [("divide", {"a": 10, "b": 4})]


def test_the_order_of_parameters_decides_nothing():
    assert converse("10 / 2", [tool("divide", "", b=NUMBER, a=NUMBER)])[0] == [("divide", {"a": 10, "b": 2})]
    assert converse("10 / 2", [tool("divide", "", divisor=NUMBER, dividend=NUMBER)])[0] == []


def test_the_same_tool_on_two_servers_has_to_be_named():
    tools = [tool(f"{server}__delete_note", "", id=NUMBER) for server in ("home", "office")]
    assert converse("delete note 1", tools)[0] == []
    assert converse("office__delete_note 1", tools)[0] == [("office__delete_note", {"id": 1})]


NUMBERS = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
PHRASINGS = {"{a} minus {b}": "subtract", "subtract {b} from {a}": "subtract", "{a}-{b}": "subtract"}
PHRASINGS |= {"{a}/{b}": "divide", "Divide {a} by {b}.": "divide", "{a}+{b}": "add", "{a} x {b}?": "multiply"}


@given(NUMBERS, NUMBERS, st.sampled_from(list(PHRASINGS)))
def test_any_two_numbers_arrive_unchanged_and_in_order(a, b, phrasing):
    assert converse(phrasing.format(a=a, b=b))[0] == [(PHRASINGS[phrasing], {"a": a, "b": b})]


@given(
    st.lists(
        st.sampled_from(["add", "then", "it", "from", "note", "2", "-", '"', "Ada", ".", "[", "with", "sort"])
        | st.text(max_size=3)
    )
)
def test_any_text_gets_an_answer_that_reports_each_call(words):
    calls, answer = converse(" ".join(words))
    assert answer.count("returned: 5.0") == len(calls) and ("cannot match" in answer) == (not calls)
