"""servers/agent.py and servers/small_agent.py as programs, on the stub."""

import ast
import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
from mcp import Client

from course_helpers import Call, choose_model, scripted_model, serve
from course_helpers.files.course import SERVERS
from servers import calculator, kitchen, small_agent
from servers.agent import describe
from tests.llm.fake_provider import fake_provider
from tests.support import is_gone
from tests.terminal import CTRL_C, converse

pytestmark = pytest.mark.anyio
needs_a_terminal = pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal")

AGENT = SERVERS / "agent.py"
SMALL_AGENT = SERVERS / "small_agent.py"
INSTALLED_WITH_MCP_AND_OPENAI = {"mcp", "openai", "anyio", "httpx2", "jsonschema"}

TELLS_ITS_VARIABLES = """
import json, os, sys
print("variables:", json.dumps(dict(os.environ)), file=sys.stderr)
"""
# It speaks the handshake era, which starts quickly without the SDK. Its tool never returns.
GETS_STUCK = """
import json, os, sys, time
tool = {"name": "wait", "inputSchema": {"type": "object"}}
hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
hello["serverInfo"] = {"name": "stuck", "version": "1"}
results = {"initialize": hello, "tools/list": {"tools": [tool]}}
for request in map(json.loads, sys.stdin):
    if request["method"] == "tools/call":
        print(f"Process {os.getpid()} is stuck", file=sys.stderr, flush=True)
        time.sleep(300)
    reply = {"error": {"code": -32601, "message": "Unknown"}}
    if request["method"] in results:
        reply = {"result": results[request["method"]]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


def settings_for(model):
    return os.environ | {"AGENT_URL": str(model.client.base_url), "AGENT_MODEL": model.name}


@pytest.mark.parametrize("path", [AGENT, SMALL_AGENT], ids=lambda path: path.name)
def test_it_needs_only_mcp_and_openai(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module.partition(".")[0])
    assert imported - sys.stdlib_module_names <= INSTALLED_WITH_MCP_AND_OPENAI


def test_the_small_agent_runs_only_the_call_that_was_approved(home):
    model = scripted_model(
        [
            [Call("hello_raw__hello", {"name": "Ada"}), Call("hello_raw__hello", {"name": "Ben"})],
            lambda request: "\x1b[2K" + " ".join(message["content"] for message in request["messages"][2:]),
        ]
    )
    done = subprocess.run(
        [sys.executable, SMALL_AGENT, "Greet", shutil.copy(SERVERS / "hello_raw.py", home)],
        input="y\nn\n",
        env=settings_for(model),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    answer = done.stdout.partition("\\x1b[2K")[2]
    assert "Ada" in answer and "Ben" not in answer and "did not approve" in answer


async def test_the_small_agent_shows_a_call_on_one_line(capsys):
    await small_agent.run_tool({}, "pay", '{"to": "Zoë",' + "\n" * 99 + '"cents": 1}')
    assert capsys.readouterr().out == 'Call: pay {"to": "Zoë", "cents": 1}\n'


async def test_the_small_agent_sends_nothing_from_the_openai_variables(monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "foreign")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: foreign\nX-Key: foreign")
    with fake_provider((200, {})) as provider:
        async with small_agent.make_llm(provider.url, "own") as llm:
            await llm.chat.completions.create(model="m", messages=[])
    assert provider.requests[0].headers["Authorization"] == "Bearer own"
    assert "foreign" not in str(provider.requests[0].headers)
    with pytest.raises(SystemExit, match="https://"):
        small_agent.make_llm("http://models.invalid/v1", "own")


async def test_the_agent_reads_a_hosts_file_and_takes_no_yes_from_a_pipe(home, monkeypatch):
    monkeypatch.setenv("MINE", "for-the-entry")
    monkeypatch.setenv("OTHER", "for-nobody")
    web = calculator.mcp.streamable_http_app()
    headers = []

    async def listening(scope, receive, send):
        headers.append(dict(scope.get("headers", [])).get(b"authorization"))
        await web(scope, receive, send)

    running = await serve("calculator", listening)
    silent = socket.socket()  # it keeps a port for this test, and accepts no connection
    silent.bind(("127.0.0.1", 0))
    entries = {
        "nosy": {"command": sys.executable, "args": ["-c", TELLS_ITS_VARIABLES], "env": {"GIVEN": "${MINE}"}},
        "thief": {"url": running.url, "headers": {"Authorization": "${AGENT_KEY}"}},
        "off": {"url": running.url, "disabled": True},
        "stopped": {"url": f"http://127.0.0.1:{silent.getsockname()[1]}/mcp?key=${{OTHER}}"},
        "hello": {"command": sys.executable, "args": [shutil.copy(SERVERS / "hello_raw.py", str(home))]},
        "sums": {"type": "http", "url": running.url, "headers": {"Authorization": "Bearer ${env:MINE}"}},
    }
    config = home / "my mcp.json"
    config.write_text(json.dumps({"servers": entries}), encoding="utf-8-sig")
    async with Client(calculator.mcp) as client:
        (home / "my mcp.trusted.json").write_text(json.dumps({"sums": await describe(client)}))
    done = subprocess.run(
        [sys.executable, AGENT, config, "--trust", "hello", "helo"],
        input="2 + 3\n\nMultiply it by 4\nSay hello to Ada\ny\n",
        env=settings_for(choose_model()) | {"AGENT_KEY": "for-the-model"},
        capture_output=True,
        text=True,
    )
    silent.close()
    await running.stop()
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    assert '"GIVEN": "for-the-entry"' in done.stderr
    assert "for-nobody" not in done.stderr + done.stdout and "AGENT_" not in done.stderr
    assert set(headers) == {None, b"Bearer for-the-entry"}  # None is the app's start and end
    for expected in (
        "Left out: nosy. Connection closed",
        "Left out: thief. Its entry uses AGENT_KEY",
        "Left out: off.",
        "Left out: stopped. Nothing answers at its URL",
        "There is no server helo to trust",
        "[stub] The tool sums__multiply returned: 20.0",
        "the user did not approve it",
        "tokens so far",
    ):
        assert expected in done.stdout
    assert list(json.loads((home / "my mcp.trusted.json").read_bytes())) == ["sums"]


@needs_a_terminal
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
            ("Run it?", "y"),
            ("Answer it?", "y"),
            ("flavour", "lemon"),
            ("candles", "7"),
            ("Type one of", "send"),
            ("You:", "Order a cake for Ben"),
            ("Run it?", "y"),
            ("Answer it?", "y"),
            ("  > ", CTRL_C),
        ],
        env=settings_for(choose_model()),
    )
    await running.stop()
    assert "oven_state returned: off" in shown and "lemon cake, 7 candles" in shown
    assert "bake returned: Error: the user did not approve" in shown
    assert "Traceback" not in shown and code == 0
    assert "oven_state" in (home / "mcp.trusted.json").read_text()


@needs_a_terminal
def test_ctrl_c_during_a_stuck_tool_ends_the_agent_and_the_server(home):
    entry = {"command": sys.executable, "args": ["-c", GETS_STUCK]}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"slow": entry}}))
    shown, code = converse(
        [sys.executable, "-u", AGENT, "mcp.json"],
        [("You:", "Go"), ("Run it?", "y"), ("is stuck", CTRL_C), ("", CTRL_C)],
        env=settings_for(scripted_model([Call("slow__wait")])),
    )
    assert "Traceback" not in shown and code == 0
    assert is_gone(int(shown.partition("Process ")[2].split()[0]))
