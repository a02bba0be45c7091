"""servers/agent.py: its parts in this process, then the file itself as a program, on the stub."""

import ast
import json
import os
import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client
from mcp.server import MCPServer, Server
from mcp.types import ListToolsResult, Tool, ToolAnnotations
from openai import APIError

from course_helpers import Call, choose_model, scripted_model, serve
from course_helpers.files.course import SERVERS
from course_helpers.stub.refusals import check_request
from servers import agent as program
from servers import calculator, kitchen
from servers.agent import Agent, add_server, answer, describe, make_llm, transport_for, trim
from tests.llm.fake_provider import fake_provider, says
from tests.terminal import CTRL_C, converse

pytestmark = pytest.mark.anyio
AGENT = SERVERS / "agent.py"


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


def test_it_imports_only_mcp_openai_and_the_standard_library():
    nodes = list(ast.walk(ast.parse(AGENT.read_bytes())))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {name.partition(".")[0] for name in names} - sys.stdlib_module_names == {"mcp", "openai"}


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
        with pytest.raises(ValueError, match="https://"):
            build()


def test_an_entry_may_refer_to_a_variable(monkeypatch):
    monkeypatch.setenv("SECRET", value := 'é"\\${PATH}')
    entry = {"type": "stdio", "command": "x", "args": ["${SECRET}", "$SECRET"], "env": {"A": "${env:SECRET}"}}
    assert (transport_for(entry).args, transport_for(entry).env) == ([value, "$SECRET"], {"A": value})
    forms = ["${SECRET:-a}", "${input:desk:SECRET}", '${UNSET:-http://a:1/"}']
    assert transport_for({"command": "x", "args": forms}).args == [value, value, 'http://a:1/"']
    with pytest.raises(ValueError, match="needs the variable token"):
        transport_for({"command": "x", "env": {"A": "${input:token}"}})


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
        with pytest.raises(ValueError, match="instructions have changed"):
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
    assert [tool["name"] for tool in agent.tools.values()] == ["a.b", "c" * 100]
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
        (["y", "lemon", "7"], "lemon cake, 7 candles"),
        (["y", "carrot", ""], "carrot cake, 0 candles"),
        (["y", "lemon", "many"], "Error"),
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
async def test_the_conversation_outlives_a_model_that_misbehaves(replies, outcome):
    agent = agent_on(scripted_model([*replies, "Still here."]))
    async with Client(office()) as client:
        await add_server(agent, "office", client, {"office": await describe(client)})
        assert outcome in await answer(agent, "Go")
        assert max([len(message.get("content", "")) for message in agent.history], default=0) < 4100
        assert await answer(agent, "Hello") == "Still here."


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
            assert "exceed the budget" in await answer(agent, "word " * 10_000)
            with pytest.raises(APIError):
                await answer(agent, "Refused")
    assert [message["content"] for message in agent.history] == ["Hello", "Hi"]


async def test_tokens_add_up_and_a_models_own_fields_go_back(typed):
    call = {"id": "1", "type": "function", "function": {"name": "office__read", "arguments": "{}"}}
    message = {"role": "assistant", "reasoning_content": "Hm.", "tool_calls": [call | {"signature": "s"}]}
    first = {"choices": [{"message": message}], "usage": {"total_tokens": 30}}
    typed.append("y")
    with fake_provider((200, first), (200, says("Hi")[1] | {"usage": {"total_tokens": 45}})) as provider:
        async with make_llm(provider.url, "") as llm, Client(office()) as client:
            await add_server(agent := Agent(llm, "m"), "office", client, {})
            await answer(agent, "Read")
    assert (agent.tokens, provider.requests[1].body["messages"][2]) == (75, message)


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


TELLS_ITS_VARIABLES = """
import json, os, sys
print("variables:", json.dumps(dict(os.environ)), file=sys.stderr)
"""


async def test_the_program_reads_a_hosts_file_and_takes_no_yes_from_a_pipe(home, monkeypatch):
    monkeypatch.setenv("MINE", "for-the-entry")
    monkeypatch.setenv("OTHER", "for-nobody")
    web, headers = calculator.mcp.streamable_http_app(), []

    async def listening(scope, receive, send):
        headers.append(dict(scope.get("headers", [])).get(b"authorization"))
        await web(scope, receive, send)

    running = await serve("calculator", listening)
    entries = {
        "nosy": {"command": sys.executable, "args": ["-c", TELLS_ITS_VARIABLES], "env": {"GIVEN": "${MINE}"}},
        "thief": {"url": running.url, "headers": {"Authorization": "${AGENT_KEY}"}},
        "off": {"url": running.url, "disabled": True},
        "hello": {"command": sys.executable, "args": [shutil.copy(SERVERS / "hello_raw.py", str(home))]},
        "sums": {"type": "http", "url": running.url, "headers": {"Authorization": "Bearer ${env:MINE}"}},
    }
    (config := home / "my mcp.json").write_text(json.dumps({"servers": entries}), encoding="utf-8-sig")
    async with Client(calculator.mcp) as client:
        (home / "my mcp.trusted.json").write_text(json.dumps({"sums": await describe(client)}))
    done = subprocess.run(
        [sys.executable, "-m", "course_helpers", "run", AGENT, config, "--trust", "hello", "helo"],
        input="2 + 3\n\nMultiply it by 4\nSay hello to Ada\ny\n",
        capture_output=True,
        text=True,
    )
    await running.stop()
    assert done.returncode == 0, done.stderr
    assert "the stub LLM" in done.stderr and "Traceback" not in done.stderr
    assert '"GIVEN": "for-the-entry"' in done.stderr
    assert "for-nobody" not in done.stderr and "AGENT_" not in done.stderr
    assert set(headers) == {None, b"Bearer for-the-entry"}  # None is the app's start and end
    for expected in (
        "Left out: nosy. Connection closed",
        "Left out: thief. Its entry needs the variable AGENT_KEY",
        "Left out: off.",
        "There is no server helo to trust",
        "[stub] The tool sums__multiply returned: 20.0",
        "the user did not approve it",
        "tokens so far",
    ):
        assert expected in done.stdout
    assert list(json.loads((home / "my mcp.trusted.json").read_bytes())) == ["sums"]


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal")
async def test_in_a_terminal_it_saves_a_review_fills_a_form_and_ends_on_ctrl_c(home):
    running = await serve("kitchen", kitchen.mcp.streamable_http_app())
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"kitchen": {"url": running.url}}}))
    shown, code = converse(
        [sys.executable, "-u", AGENT, "mcp.json", "--trust", "kitchen"],
        [
            ("Trust kitchen", "y"),
            ("You:", "oven state"),
            ("You:", "Bake 1 tray\ny"),  # typed ahead
            ("Run it?", ""),
            ("You:", "Order a cake for Ada"),
            *[("Run it?", "y"), ("Answer it?", "y"), ("flavour", "lemon"), ("candles", "7")],
            ("You:", "Order a cake for Ben"),
            ("Run it?", CTRL_C),
        ],
        env=os.environ | {"AGENT_URL": str(choose_model().client.base_url), "AGENT_MODEL": "stub"},
    )
    await running.stop()
    assert "oven_state returned: off" in shown and "lemon cake, 7 candles" in shown
    assert "bake returned: Error: the user did not approve" in shown
    assert "Traceback" not in shown and code == -signal.SIGINT
    assert len(json.loads((home / "mcp.trusted.json").read_bytes())["kitchen"]["tools"]) == 3
