"""The wire record, and the displays made from it and from results."""

import json
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import types

from course_helpers.errors import CourseError
from course_helpers.views.diagram import arrows
from course_helpers.views.display import view_of
from course_helpers.views.form import arguments, fields
from course_helpers.views.view import pretty
from course_helpers.wire import note, record

HOSTILE = '"><script>alert(1)</script><img src=x onerror=alert(1)>'
KEYS = ["id", "method", "params", "result", "error", "name", "content", "text", "tools", "choices", "output"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=90) | st.just(HOSTILE),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*KEYS, HOSTILE]), inner, max_size=4)
    ),
    max_leaves=12,
)


def assert_inert(value):
    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "img") and set(dict(attributes)) <= {"class", "style"}

    view = view_of(value)
    Parser().feed(view._repr_html_())
    view.text.encode()
    return view


@given(st.lists(st.tuples(st.booleans(), st.booleans(), JSON), min_size=1, max_size=4))
def test_any_message_is_drawn_and_stays_text(messages):
    with record() as wire:
        for sent, is_model, body in messages:
            note(HOSTILE, sent, body, is_model=is_model)
    assert assert_inert(wire).markup.count("<details") == len(messages)


@given(JSON)
def test_pretty_json_is_the_same_json(value):
    assert json.loads(pretty(value)) == value


@pytest.mark.parametrize(
    "value",
    [
        [
            types.Tool(
                name=HOSTILE,
                description=HOSTILE,
                input_schema={"type": "object", "properties": {HOSTILE: {"type": HOSTILE}}},
            )
        ],
        types.ListPromptsResult(prompts=[types.Prompt(name=HOSTILE, description=HOSTILE)]),
        types.CallToolResult(content=[types.TextContent(text=HOSTILE)], structured_content={"a": HOSTILE}),
        types.CallToolResult(
            content=[
                types.ImageContent(data="AAAA", mime_type=HOSTILE),
                types.ImageContent(data=HOSTILE, mime_type="image/png"),
            ]
        ),
        [{"role": HOSTILE, "content": HOSTILE}],
    ],
)
def test_results_and_listings_stay_text(value):
    assert "&lt;script&gt;" in assert_inert(value).markup


def test_each_response_pairs_with_its_own_request():
    with record() as wire:
        note("s", True, {"id": 1, "method": "tools/call"})
        note("s", True, {"id": "1", "method": "tools/list"})
        note("s", False, {"id": 1, "method": "elicitation/create"})
        note("s", True, {"id": 1, "result": {}})
        note("s", False, {"id": 1, "result": {}})
    note("s", False, {"id": "1", "result": {}})  # after the block
    assert [(arrow.title, arrow.detail) for arrow in arrows(wire.messages)] == [
        ("tools/call", ""),
        ("tools/list", "(no reply)"),
        ("elicitation/create", ""),
        ("result of elicitation/create", ""),
        ("result of tools/call", ""),
    ]


def test_a_wide_or_deep_message_is_cut_and_keeps_its_id():
    deep = []
    for _ in range(5_000):
        deep = [deep]
    with record() as wire:
        note("s", False, {"result": list(range(1_000_000)), "id": 7})
        note("s", False, {"result": deep, "id": 8})
    assert [(message.shortened, message.body["id"]) for message in wire.messages] == [(True, 7), (True, 8)]
    assert len(view_of(wire).markup) < 200_000


def fill(schema, text, required=True):
    [field] = fields({"properties": {"x": schema}, "required": ["x"] * required})
    return arguments({field: text})


@given(st.integers() | st.floats(allow_nan=False, allow_infinity=False), JSON, st.text(min_size=1))
def test_what_is_typed_in_a_form_arrives_unchanged(number, nested, text):
    assert fill({"type": "number"}, f" {number} ") == {"x": number}
    assert fill({"type": "object"}, json.dumps(nested)) == {"x": nested}
    assert fill({"anyOf": [{"type": "string"}, {"type": "null"}]}, text) == {"x": text}


@pytest.mark.parametrize(
    "kind, text, message",
    [
        ("number", "1,5", "needs a number"),
        ("number", "nan", "needs a number"),
        ("integer", "abc", "needs a whole number, such as 2.$"),
        ("integer", "2.5", "needs a whole number"),
        ("array", "[1,", "needs JSON"),
        ("string", "", "required"),
    ],
)
def test_a_bad_field_is_named(kind, text, message):
    with pytest.raises(CourseError, match=f"^x .*{message}"):
        fill({"type": kind}, text)


@pytest.mark.parametrize(
    ("part", "labels"),
    [
        ({"$ref": "#/$defs/Size"}, ["small", "2"]),
        ({"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}], "default": None}, ["small", "2"]),
        ({"allOf": [{"$ref": "#/$defs/Size"}]}, ["small", "2"]),
        ({"type": "string", "oneOf": [{"const": "s", "title": "Small"}]}, ["Small"]),
        ({"$ref": "#/$defs/Circle"}, []),
        ({"$ref": "#/$defs/Size/enum/nowhere"}, []),
        ({"$ref": "other.json#/$defs/Size"}, []),
    ],
)
def test_a_field_shows_its_choices_however_the_schema_spells_them(part, labels):
    definitions = {"Size": {"enum": ["small", 2]}, "Circle": {"$ref": "#/$defs/Circle"}}
    [field] = fields({"properties": {"x": part}, "$defs": definitions})
    assert [choice.label for choice in field.choices] == labels
    assert field.kind == ("choice" if labels else "json")


def test_an_empty_optional_field_is_left_out():
    assert fill({"type": "integer", "default": 3}, "", required=False) == {}
