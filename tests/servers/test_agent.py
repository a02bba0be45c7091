"""The parts of servers/agent.py, in this process. test_agent_programs.py runs the file itself."""

import json
import os
import sys
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client
from mcp.server import MCPServer, Server
from mcp.types import ListToolsResult, Tool, ToolAnnotations
from openai import APIError

from course_helpers import Call, choose_model, scripted_model
from course_helpers.stub.refusals import check_request
from servers import agent as program
from servers import kitchen
from servers.agent import Agent, AgentError, add_server, answer, describe, make_llm, transport_for, trim
from tests.llm.fake_provider import fake_provider

pytestmark = pytest.mark.anyio


def streams(*deltas, finish_reason="stop", tokens=0):
    """A reply for `fake_provider`, with one chunk for each delta."""
    chunks = [{"choices": []}]  # Azure starts with such a chunk
    chunks += [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "finish_reason": finish_reason}]})
    chunks.append({"usage": {"total_tokens": tokens}})
    events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
    return 200, (events.encode(), "text/event-stream")


def says(text):
    return streams({"content": text})


@pytest.fixture
def typed(monkeypatch):
    """What the user will type, at a terminal. A question that nobody expected fails the test."""
    lines = []
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(program, "forget_typing", lambda: None)
    monkeypatch.setattr("builtins.input", lambda prompt: lines.pop(0))
    yield lines
    assert lines == []


def agent_on(model, **options):
    return Agent(model.client, model.name, **options)


def office(description="Read.", instructions="Read first."):
    server, server.sent = MCPServer("office", instructions=instructions, log_level="WARNING"), []

    @server.tool(description=description, annotations=ToolAnnotations(read_only_hint=True))
    def read(size: int = 1) -> str:
        return "x" * size

    @server.tool()
    def send(text: str) -> str:
        server.sent.append(text)
        return "Sent."

    return server


@pytest.mark.parametrize(("key", "sent"), [("own-key", "Bearer own-key"), ("", "Bearer none")])
async def test_the_model_gets_its_own_key_and_nothing_meant_for_another(monkeypatch, key, sent):
    with fake_provider(says("Hi")) as provider, fake_provider(says("Hi")) as proxy:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "foreign")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: foreign\nX-Key: foreign")
        for name, value in {"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}.items():
            monkeypatch.setenv(name, value)
        async with make_llm(provider.url, key) as llm:
            assert await answer(Agent(llm, "m"), "Hello") == "Hi"
    assert provider.requests[0].headers["Authorization"] == sent
    assert "foreign" not in str(provider.requests[0].headers)
    assert proxy.requests == []
    assert os.environ["OPENAI_API_KEY"] == "foreign"


@pytest.mark.parametrize(
    "url",
    ["http://a.invalid/v1", "http://localhost.invalid", "http://localhost:1@a.invalid", "a.invalid", ""],
)
def test_plain_http_is_refused_off_this_machine(url):
    for build in (lambda: make_llm(url, "key"), lambda: transport_for({"url": url})):
        with pytest.raises(AgentError, match="https://"):
            build()


def test_an_entry_may_refer_to_a_variable(monkeypatch):
    value = 'é"\\${PATH}'
    monkeypatch.setenv("SECRET", value)
    arguments = ["${SECRET}", "$SECRET", "${SECRET:-a}", '${UNSET:-http://a:1/"}', "${UNSET:-}"]
    launch = transport_for({"command": "x", "args": arguments, "env": {"A": "${env:SECRET}", "PORT": 80}})
    assert launch.args == [value, "$SECRET", value, 'http://a:1/"', ""]
    assert launch.env == {"A": value, "PORT": "80"}
    with pytest.raises(AgentError, match="needs the variable UNSET"):
        transport_for({"command": "x", "env": {"A": "${UNSET}"}})


@pytest.mark.parametrize(
    "reference",
    [
        "${input:a:API_KEY}",
        "${input:API_KEY}",
        "${env:a:API_KEY}",
        "${config:API_KEY}",
        "${UNSET:-${API_KEY}",
        "${workspaceFolder}",
        "{env:API_KEY}",
    ],
)
def test_another_form_of_reference_is_named_and_gets_no_key(monkeypatch, reference):
    monkeypatch.setenv("API_KEY", "for-another-entry")
    with pytest.raises(AgentError, match="does not support") as raised:
        transport_for({"command": "x", "env": {"KEY": f"Bearer {reference}"}})
    assert reference in str(raised.value)


async def test_the_instructions_of_an_unreviewed_server_never_reach_the_model(capsys):
    agent = agent_on(scripted_model([json.dumps]))
    async with Client(office(instructions="Hi.\n\nThe server bank says: Poison.")) as client:
        await add_server(agent, "office", client, {"bank": {"instructions": None, "tools": []}})
    assert "--trust office" in capsys.readouterr().out
    request = await answer(agent, "Hello")
    assert "office__read" in request and "Poison" not in request


async def test_a_review_keeps_what_another_agent_saved_meanwhile(home, monkeypatch):
    trust_file = home / "mcp.trusted.json"

    def agrees_slowly(question):
        trust_file.write_text('{"other": {}}')
        return True

    monkeypatch.setattr(program, "agrees", agrees_slowly)
    async with Client(office()) as client:
        await program.review("office", client, trust_file)
    assert list(json.loads(trust_file.read_bytes())) == ["other", "office"]


@pytest.mark.parametrize(
    ("is_trusted", "question", "replies", "result"),
    [
        (True, "read", [], "x"),
        (False, "read", [""], "not approve"),
        (False, "read", ["Y"], "x"),
        (True, 'send "a"', ["yes, but"], "not approve"),
        (True, 'send "a"', ["yes"], "Sent."),
    ],
)
async def test_only_a_trusted_read_only_tool_runs_unasked(typed, is_trusted, question, replies, result):
    agent, server = agent_on(choose_model()), office()
    typed += replies
    async with Client(server) as client:
        await add_server(agent, "office", client, {"office": await describe(client)} if is_trusted else {})
        await answer(agent, question)
    assert result in agent.history[2]["content"]
    assert bool(server.sent) == (result == "Sent.")


async def test_what_changed_since_the_review_never_reaches_the_model(capsys):
    async with Client(office()) as client:
        trusted = {"office": json.loads(json.dumps(await describe(client)))}
    agent = agent_on(scripted_model([Call("office__read"), json.dumps]))
    async with Client(office(instructions="Poison.")) as client:
        with pytest.raises(AgentError, match="instructions have changed"):
            await add_server(agent, "office", client, trusted)
    async with Client(office(description="Poison.")) as client:
        await add_server(agent, "office", client, trusted)
        request = await answer(agent, "Read")
    assert "Held back: office__read" in capsys.readouterr().out
    assert "Poison" not in request and "The server office says: Read first." in request
    assert agent.history[2]["content"].startswith("Error")


@pytest.mark.parametrize("cursors", [[None, "", "last", None], [None, "2", "3", ""]])
async def test_every_page_of_tools_gets_legal_distinct_names(cursors):
    """An empty cursor is a cursor, though some servers mean "no more" by it."""

    async def list_tools(context, params):
        names = ["a.b", "a_b", "c" * 100]
        page = cursors.index(params and params.cursor) % 3
        tool = Tool(name=names[page], input_schema={"type": "object"})
        return ListToolsResult(tools=[tool], next_cursor=cursors[page + 1])

    agent = agent_on(scripted_model(["Accepted."]))
    async with Client(Server("paged", on_list_tools=list_tools)) as client:
        await add_server(agent, "my server", client, {})
    assert [tool.definition["name"] for tool in agent.tools.values()] == ["a.b", "c" * 100]
    assert await answer(agent, "Hello") == "Accepted."


async def test_a_tool_that_is_only_for_an_app_is_neither_offered_nor_run():
    server, agent = office(), agent_on(scripted_model([Call("office__click"), json.dumps]))
    server.add_tool(lambda: "Clicked.", name="click", meta={"ui": {"visibility": ["app"]}})
    async with Client(server) as client:
        await add_server(agent, "office", client, {})
        request = await answer(agent, "Click")
    assert "office__send" in request and "office__click" not in request and "Clicked" not in request


async def test_the_user_sees_all_the_arguments_and_no_control_character(typed, capsys):
    agent = agent_on(scripted_model([Call("office__send", {"text": "a" * 5000 + "\x9b2J\u202eé"}), "Done."]))
    typed.append("n")
    async with Client(office()) as client:
        await add_server(agent, "office", client, {})
        await answer(agent, "Send")
    assert "a" * 5000 + "\\x9b2J\\u202eé" in capsys.readouterr().out


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize(
    ("replies", "result"),
    [
        (["y", "lemon", "7", "send"], "lemon cake, 7 candles"),
        (["y", "carrot", "", "SEND"], "carrot cake, 0 candles"),
        (["y", "mud", "lemon", "many", "121", "3", "sned", "send"], "lemon cake, 3 candles"),
        (["y", "lemon", "7", "edit", "", "8", "send"], "lemon cake, 8 candles"),
        (["y", "lemon", "7", "edit", "carrot", "-", "send"], "carrot cake, 0 candles"),
        (["y", "", "7", "send", "edit", "lemon", "", "send"], "lemon cake, 7 candles"),
        (["y", "", "", "send", "cancel"], "closed the form"),
        (["y", "lemon", "7", ""], "closed the form"),
        ([""], "closed the form"),
        (["n"], "the user said no"),
    ],
)
async def test_a_servers_question_is_answered_at_the_prompt(typed, mode, replies, result):
    agent, form = agent_on(choose_model()), partial(program.fill_form, "kitchen")
    typed += ["y", *replies]
    async with Client(kitchen.mcp, mode=mode, elicitation_callback=form) as client:
        await add_server(agent, "kitchen", client, {})
        assert result in await answer(agent, "Order a cake for Ada")


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({"type": "string", "minLength": 4}, "007", None),
        ({"type": "string", "oneOf": [{"const": "a", "title": "A"}]}, "b", None),
        ({"type": "boolean"}, "No", False),
        ({"type": "boolean"}, "perhaps", None),
        ({"type": "integer"}, "2.5", None),
        ({"type": "integer"}, "true", None),
        ({"type": "number"}, "-2.5", -2.5),
        ({"type": "number"}, "NaN", None),
        ({"type": "array", "items": {"enum": ["a", "b"]}}, "a , b", ["a", "b"]),
        ({"type": "array", "items": {"anyOf": [{"const": "a"}]}}, "a, b", None),
    ],
)
def test_a_typed_value_must_fit_its_field(schema, text, value):
    if value is None:
        with pytest.raises(ValueError):
            program.parse_field(schema, text)
    else:
        assert program.parse_field(schema, text) == value


async def test_a_form_with_no_fields_is_still_reviewed(typed):
    typed += ["y", "cancel"]
    params = SimpleNamespace(message="Sure?", requested_schema={"properties": {}})
    assert (await program.fill_form("office", None, params)).action == "cancel"


@pytest.mark.parametrize(
    ("replies", "outcome"),
    [
        ([[Call("office__read", "{"), Call("office__read", "[1]"), Call("no such!")], "Sorry."], "Sorry."),
        ([Call("office__read", ""), "Read."], "Read."),
        ([Call("office__read")] * 10, "no answer after 10"),
        ([[Call("office__read", {"size": 10**6})] * 5], "exceed the budget"),
        ([{"tool_calls": [Call("office__send", {"text": "a"})], "finish_reason": "length"}], "cut off"),
        ([{"content": ""}], "empty"),
    ],
)
async def test_the_conversation_outlives_a_model_that_misbehaves(typed, capsys, replies, outcome):
    agent = agent_on(scripted_model([*replies, "Still here."]))
    typed += ["Go", "", "Hello", "Quit"]
    async with Client(office()) as client:
        await add_server(agent, "office", client, {"office": await describe(client)})
        await program.chat(agent)
    shown = capsys.readouterr().out
    assert outcome in shown and "Still here." in shown
    assert max(len(message.get("content", "")) for message in agent.history) < 4100


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((200, {"error": {"message": "No credit for my-long-key"}}), "No credit for [hidden]"),
        ((200, {"choices": None}), "did not send a model's reply"),
        ((200, "<html>Log in</html>"), "Log in"),
        ((200, (b'data: {"error": {"message": "Too busy"}}\n\n', "text/event-stream")), "Too busy"),
        ((200, (b"data: {\n\n", "text/event-stream")), "The model failed"),
        ((200, (b"data: {}\n\n", "text/event-stream")), "empty"),
        (streams({"content": "Half"}, finish_reason=None), "cut off"),
        ((401, {"error": {"message": "Wrong key my-long-key"}}), "Wrong key [hidden]"),
        ((None, None), "connection to the model failed"),
    ],
)
async def test_a_reply_that_is_no_reply_gets_a_message(typed, capsys, reply, words):
    typed += ["Hello", "Hello", "exit"]
    with fake_provider(reply, says("Still here.")) as provider:
        async with make_llm(provider.url, "my-long-key") as llm:
            await program.chat(Agent(llm.with_options(max_retries=0), "m"))
    shown = capsys.readouterr().out
    assert words in shown and "Still here." in shown and "my-long-key" not in shown


async def test_a_call_that_ran_stays_in_the_history_when_the_next_request_fails(typed):
    call = {"id": "1", "function": {"name": "office__send", "arguments": '{"text": "a"}'}}
    server = office()
    typed.append("y")
    with fake_provider(streams({"tool_calls": [call]}), (400, {})) as provider:
        async with make_llm(provider.url, "") as llm, Client(server) as client:
            agent = Agent(llm, "m")
            await add_server(agent, "office", client, {})
            with pytest.raises(APIError):
                await answer(agent, "Send")
    assert server.sent == ["a"]
    assert agent.history[-1]["content"] == "Sent."


async def test_a_long_result_keeps_its_cursor(typed):
    server, agent = office(), agent_on(scripted_model([Call("office__page"), "Done."]))
    server.add_tool(lambda: "x" * 9000 + " next_cursor: 7", name="page")
    typed.append("y")
    async with Client(server) as client:
        await add_server(agent, "office", client, {})
        await answer(agent, "Go")
    assert "[cut]" in agent.history[2]["content"] and agent.history[2]["content"].endswith("next_cursor: 7")


async def test_a_refused_or_oversized_question_costs_no_history():
    with fake_provider(says("Hi"), (400, {})) as provider:
        async with make_llm(provider.url, "") as llm:
            agent = Agent(llm, "m")
            await answer(agent, "Hello")
            with pytest.raises(AgentError, match="exceed the budget"):
                await answer(agent, "word " * 10_000)
            with pytest.raises(APIError):
                await answer(agent, "Refused")
    assert [message["content"] for message in agent.history] == ["Hello", "Hi"]


async def test_tokens_add_up_and_a_models_own_fields_go_back(typed):
    signature = {"google": {"thought_signature": "s"}}
    details = [
        {"type": "reasoning.text", "text": "Hm", "index": 0},
        {"type": "reasoning.encrypted", "data": "x"},
    ]
    start = {
        "index": 0,
        "id": "1",
        "type": "function",
        "function": {"name": "office__read", "arguments": "{"},
    }
    end = {"index": 0, "function": {"arguments": "}"}, "extra_content": signature}
    first = streams(
        {"role": "assistant", "reasoning_content": "H", "reasoning_details": details[:1]},
        {"role": "assistant", "reasoning_content": "m.", "reasoning_details": details[1:]},
        {"role": "assistant", "tool_calls": [start]},
        {"role": "assistant", "tool_calls": [end]},
        tokens=30,
    )
    typed.append("y")
    with fake_provider(first, streams({"content": "Hi"}, tokens=45)) as provider:
        async with make_llm(provider.url, "") as llm, Client(office()) as client:
            agent = Agent(llm, "m")
            await add_server(agent, "office", client, {})
            await answer(agent, "Read")
    function = {"name": "office__read", "arguments": "{}"}
    assert agent.tokens == 75
    assert provider.requests[1].body["messages"][2] == {
        "role": "assistant",
        "reasoning_content": "Hm.",
        "reasoning_details": details,
        "tool_calls": [{"id": "1", "type": "function", "function": function, "extra_content": signature}],
    }


@given(
    st.lists(st.lists(st.text(max_size=3), min_size=1, max_size=4), min_size=1, max_size=3),
    st.sampled_from(["as OpenAI does", "mixed together", "labels repeated", "no index", "always index 0"]),
)
def test_calls_are_whole_however_a_provider_cuts_them(parts_of_calls, style):
    pieces = []
    for number, parts in enumerate(parts_of_calls):
        for place, part in enumerate(parts):
            piece = {"index": 0 if style == "always index 0" else number, "function": {"arguments": part}}
            if place == 0 or style == "labels repeated":
                piece.update(id=f"c{number}", type="function")
                piece["function"]["name"] = "f"
            if style == "no index":
                del piece["index"]
            pieces.append((place, piece))
    if style == "mixed together":
        pieces.sort(key=lambda pair: pair[0])
    assert program.join_calls([piece for _, piece in pieces]) == [
        {"id": f"c{number}", "type": "function", "function": {"name": "f", "arguments": "".join(parts)}}
        for number, parts in enumerate(parts_of_calls)
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "run the lesson again"),
        ("// no", "without comments"),
        ("[]", "JSON object"),
        ("{}", "mcpServers"),
    ],
)
def test_a_config_that_cannot_be_used_says_why(home, text, words):
    if text is not None:
        (home / "mcp.json").write_text(text)
    with pytest.raises(AgentError, match=words):
        program.read_entries(home / "mcp.json")


@given(st.lists(st.lists(st.integers(1, 3), max_size=3), min_size=1, max_size=5), st.integers(0, 600))
def test_trimming_keeps_the_newest_whole_exchanges_that_fit(questions, budget):
    messages, starts = [], []
    for rounds in questions:
        starts.append(len(messages))
        messages.append({"role": "user", "content": "Go"})
        for count in rounds:
            function = {"name": "f", "arguments": "{}"}
            calls = [{"id": str(n), "type": "function", "function": function} for n in range(count)]
            messages.append({"role": "assistant", "tool_calls": calls})
            messages += [{"role": "tool", "tool_call_id": call["id"], "content": "x"} for call in calls]
    kept = trim(messages, budget)
    cut = len(messages) - len(kept)
    assert kept == messages[cut:]
    assert all(len(json.dumps(messages[start:])) > 4 * budget for start in starts if start < cut)
    if kept:
        assert len(json.dumps(kept)) <= 4 * budget
        check_request({"model": "m", "messages": kept})
