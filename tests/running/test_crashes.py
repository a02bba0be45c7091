"""A mistake in the learner's own server shows its exception and line, wherever that server runs."""

import logging
import runpy
from pathlib import Path

import pytest
from mcp import Client, MCPError

from course_helpers import connect, disconnect, record, serve, server_log
from course_helpers.errors import HandshakeFailed
from course_helpers.running import crashes
from course_helpers.running.crashes import collect_crashes

pytestmark = pytest.mark.anyio

SERVER = """\
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
mcp = MCPServer("mine", log_level="WARNING")
@mcp.tool()
def add(a: int, b: int) -> int:
    return a + bb
@mcp.tool()
def refuse() -> int:
    raise ToolError("No.")
@mcp.prompt()
def quiz(topic: str) -> str:
    return f"{topik}"
@mcp.resource("notes://all")
def notes() -> str:
    return nots
"""
OVER_HTTP = """\
import socket, uvicorn
listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp")
uvicorn.Server(uvicorn.Config(mcp.streamable_http_app(), log_level="warning")).run([listener])
"""
RAW = """\
import json, sys, traceback
def answer(method):
    if method == "initialize" and sys.argv[1] != method:
        return {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": INFO}
    return reslt
INFO = {"name": "raw", "version": "1"}
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    try:
        reply = {"result": answer(request["method"])}
    except Exception:
        traceback.print_exc()
        reply = {"error": {"code": -32603, "message": "Internal error"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""
MISTAKES = [(6, "return a + bb"), (12, 'return f"{topik}"'), (15, "return nots")]


def write(source):
    Path("mine.py").write_text(source)
    return "mine.py"


async def crashes_seen_by(client):
    """Makes each mistake happen, and also checks that the client is told nothing about it."""
    seen = []
    with record() as wire:
        with collect_crashes() as found:
            result = await client.call_tool("add", {"a": 1, "b": 2})
        seen += found
        for request in (client.get_prompt("quiz", {"topic": "x"}), client.read_resource("notes://all")):
            with collect_crashes() as found, pytest.raises(MCPError):
                await request
            seen += found
    with collect_crashes() as found:
        await client.call_tool("refuse", {})
    assert found == []
    assert result.content[0].text == "Error executing tool add"
    assert "NameError" not in str(wire.messages)
    assert {crash.exception for crash in seen} == {"NameError"}
    return [(crash.line_number, crash.line) for crash in seen]


async def test_a_server_in_a_file(capsys):
    client = await connect(write(SERVER + "mcp.run()"))
    assert await crashes_seen_by(client) == MISTAKES
    assert capsys.readouterr().err == ""

    with pytest.raises(MCPError):
        await client.get_prompt("quiz", {"topic": "x"})
    assert 'mine.py, line 12: return f"{topik}"' in capsys.readouterr().err
    server_log(client, lines=6)
    assert "line 12, in quiz" in capsys.readouterr().out
    await disconnect(client)


async def test_a_script_under_serve(capsys):
    running = await serve("mine", write(SERVER + OVER_HTTP))
    async with Client(running.url) as plain_client:
        assert await crashes_seen_by(plain_client) == MISTAKES

    client = await connect(running.url)
    await client.call_tool("add", {"a": 1, "b": 2})
    assert "mine.py, line 6: return a + bb" in capsys.readouterr().err
    server_log(client, lines=6)
    assert "line 6, in add" in capsys.readouterr().out
    await disconnect(client)
    await running.stop()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_server_in_this_process(mode, monkeypatch, caplog):
    for name in crashes.SERVER_LOGGERS:
        monkeypatch.setattr(logging.getLogger(name), "filters", [])
    crashes.report_crashes_in_this_process()
    server = runpy.run_path(write(SERVER))["mcp"]
    async with Client(server, mode=mode) as client:
        assert await crashes_seen_by(client) == MISTAKES
        await client.call_tool("add", {"a": 1, "b": 2})
    assert "mine.py, line 6: return a + bb" in caplog.text
    assert "site-packages" not in caplog.text

    running = await serve("mine", server.streamable_http_app())
    async with Client(running.url, mode=mode) as client:
        assert await crashes_seen_by(client) == MISTAKES
    await running.stop()


async def test_a_raw_server_that_answers_internal_error(capsys):
    with pytest.raises(HandshakeFailed, match="(?s)return reslt.*NameError") as failure:
        await connect([write(RAW), "initialize"])
    assert failure.value.code == -32603
    assert failure.value.crash.line_number == 5
    assert capsys.readouterr().err == ""

    client = await connect(["mine.py", "tools/list"])
    with pytest.raises(MCPError, match="Internal error"):
        await client.list_tools()
    await disconnect(client)
    assert capsys.readouterr().err.count("mine.py, line 5: return reslt") == 1
