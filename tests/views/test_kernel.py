"""What a cell shows when an experiment goes wrong, and what the stop button ends. They share one kernel."""

from types import SimpleNamespace

import pytest

from course_helpers.views import kernel as changes
from tests.support import eventually, started_kernel

SET_UP = """
import asyncio, httpx2, os, pathlib, time
from mcp import Client, MCPError, types
from mcp.client.oauth import BearerAuth
from mcp.server import MCPServer
from mcp.server.mcpserver import Resolve
from starlette.responses import Response
from typing import Annotated
from course_helpers import connect, serve

async def refuse(scope, receive, send):
    if scope["type"] == "http":
        await Response(status_code=401, headers={"WWW-Authenticate": "Bearer"})(scope, receive, send)

locked, stopped = await serve("locked", refuse), await serve("stopped", refuse)
await stopped.stop()

mcp = MCPServer("cell", log_level="WARNING")
laps = []

def resolver(confirmed: bool):
    return confirmed

def begin():
    pathlib.Path("begun").touch()

@mcp.tool()
def sleeps():
    begin()
    time.sleep(600)

@mcp.tool()
def loops():
    begin()
    while True:
        try:
            laps.append(time.sleep(0.01))
        except Exception:
            pass

@mcp.tool()
async def blocks():
    begin()
    time.sleep(600)

@mcp.tool()
def add(a: int, b: int):
    return a + bb

@mcp.prompt()
def quiz():
    return f"Quiz me on {topik}"

@mcp.resource("notes://all")
def notes():
    return ntoes
"""
EXPERIMENTS = {
    "types.Tool(name='a', input_schema={'type': 'object'}).inputSchema": "In Python, write .input_schema",
    "types.CallToolResult(content=[]).isError": "In Python, write .is_error",
    "types.CallToolResult(content=[]).colour": "no attribute 'colour'",
    "async with Client(locked.url, auth=BearerAuth('wrong')): pass": "Send a token that this server accepts",
    "async with Client(locked.url): pass": "Client(locked.url)",
    "async with Client(stopped.url): pass": "Start the server",
    "await httpx2.AsyncClient(trust_env=False).post(stopped.url)": "Start the server",
    "httpx2.post(stopped.url, trust_env=False)": "Start the server",
    "httpx2.post(locked.url, trust_env=False).raise_for_status()": "401 Unauthorized",
    "task = asyncio.create_task(asyncio.sleep(9)); task.cancel(); await task": "Cancelled: this cell awaited",
    "raise MCPError(-32602, 'Invalid or expired requestState')": "The question expired",
    "await Client(mcp).list_tools()": "This client is closed",
    "raise httpx2.ConnectError('by hand')": "ConnectError: by hand",
    "@mcp.tool()\ndef cancel(answer: Annotated[bool, Resolve(resolver)]): pass": "in the tool's resolver",
    "1 / 0": "ZeroDivisionError",
}
MISTAKES = {
    "call_tool('add', {'a': 1, 'b': 2})": "return a + bb",
    "get_prompt('quiz')": 'return f"Quiz me on {topik}"',
    "read_resource('notes://all')": "return ntoes",
}
STUCK = [
    "async with Client(mcp) as client: await client.call_tool('sleeps')",
    "async with Client(mcp, mode='legacy') as client: await client.call_tool('sleeps')",
    "async with Client(mcp) as client: await client.call_tool('loops')",
    "async with Client(mcp) as client: await client.call_tool('blocks')",
    "async with Client(mcp, mode='legacy') as client: await client.call_tool('blocks')",
    "await asyncio.sleep(0); begin(); time.sleep(600)",
    "begin(); await asyncio.Event().wait()",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("kernel")


@pytest.fixture(scope="module")
def kernel(folder):
    with started_kernel(folder) as kernel:
        assert kernel.run("import sys; 'course_helpers' in sys.modules") == "False"  # outside the course
        assert kernel.run(SET_UP) == ""
        yield kernel


@pytest.mark.kernel
@pytest.mark.parametrize("code", EXPERIMENTS)
def test_an_error_is_short_and_says_what_happened(kernel, code):
    shown = kernel.run(code)
    assert EXPERIMENTS[code] in shown and kernel.failed
    assert len(shown.splitlines()) <= 20, shown


@pytest.mark.kernel
@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("request_", MISTAKES)
def test_a_mistake_in_a_server_made_in_a_cell_shows_its_exception_and_line(kernel, request_, mode):
    shown = kernel.run(f"async with Client(mcp, mode={mode!r}) as client: result = await client.{request_}")
    assert "NameError" in shown and MISTAKES[request_] in shown
    assert len(shown.splitlines()) <= 20, shown


@pytest.mark.kernel
def test_a_mistake_in_a_served_app_shows_under_the_cell_that_called(kernel):
    kernel.run("served = await connect((await serve('cell', mcp.streamable_http_app())).url)")
    assert "return a + bb" in kernel.run("result = await served.call_tool('add', {'a': 1, 'b': 2})")


@pytest.mark.kernel
@pytest.mark.parametrize("code", STUCK)
def test_the_stop_button_ends_the_cell(kernel, folder, code):
    def press_stop():
        eventually((folder / "begun").exists)
        (folder / "begun").unlink()
        kernel.manager.interrupt_kernel()

    assert "Interrupted" in kernel.run(code, meanwhile=press_stop)
    eventually(lambda: kernel.run("before = len(laps); time.sleep(0.05); before == len(laps)") == "True")


@pytest.mark.kernel
def test_without_the_stop_button_a_cancelled_call_still_waits_for_its_thread(kernel):
    code = """
import anyio
done = []
with anyio.move_on_after(0.05):
    await anyio.to_thread.run_sync(lambda: done.append(time.sleep(0.2)))
done
"""
    assert kernel.run(code) == "[None]"


def test_a_change_that_cannot_be_made_does_not_stop_the_others(monkeypatch):
    tried = []
    monkeypatch.setattr(changes, "kernel_shell", lambda: SimpleNamespace(kernel=None))
    for harmless in ("_show_crashes", "find_commands", "find_servers"):
        monkeypatch.setattr(changes, harmless, tried.append)
    changes.prepare_kernel.__wrapped__()
    assert len(tried) == 3
