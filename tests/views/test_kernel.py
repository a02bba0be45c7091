"""What a cell shows when an experiment goes wrong."""

import logging
from types import SimpleNamespace

import pytest

from course_helpers.views import kernel as changes
from tests.test_stdio import started

SET_UP = """
import asyncio, httpx2
from mcp import Client, MCPError, types
from mcp.client.oauth import BearerAuth
from starlette.responses import Response
from course_helpers import serve

async def refuse(scope, receive, send):
    if scope["type"] == "http":
        await Response(status_code=401, headers={"WWW-Authenticate": "Bearer"})(scope, receive, send)

locked, stopped = await serve("locked", refuse), await serve("stopped", refuse)
await stopped.stop()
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
    "raise httpx2.ConnectError('by hand')": "ConnectError: by hand",
    "1 / 0": "ZeroDivisionError",
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with started(tmp_path_factory.mktemp("kernel")) as kernel:
        assert kernel.run(SET_UP) == ""
        yield kernel


@pytest.mark.parametrize("code", EXPERIMENTS)
def test_an_error_is_short_and_says_what_happened(kernel, code):
    shown = kernel.run(code)
    assert EXPERIMENTS[code] in shown and kernel.failed
    assert len(shown.splitlines()) <= 20, shown


def test_a_kernel_without_the_hooks_that_we_use_still_imports(monkeypatch):
    monkeypatch.setattr(changes, "_shell", lambda: SimpleNamespace(kernel=None))
    monkeypatch.setattr(logging.getLogger("mcp.server.mcpserver.server"), "filters", [])
    tried = []
    monkeypatch.setattr(changes, "_skip_slow_parser", tried.append)
    changes.prepare_kernel()
    assert tried  # the last change, after three that failed
