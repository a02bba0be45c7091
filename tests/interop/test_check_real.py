import sys
from pathlib import Path

import pytest

from course_helpers import check_server, serve
from course_helpers.files.course import SERVERS

pytestmark = [pytest.mark.interop, pytest.mark.anyio]

HERE = Path(__file__).parent


def npm(name):
    return ["node", HERE / "node_modules" / "@modelcontextprotocol" / name / "dist" / "index.js"]


REAL = {  # name: its command, a harmless call, and whether it speaks the stateless era
    "everything": (npm("server-everything"), ("echo", {"message": "hi"}), False),
    "filesystem": ([*npm("server-filesystem"), "."], ("list_allowed_directories", {}), False),
    "memory": (npm("server-memory"), ("read_graph", {}), False),
    "time": ([sys.executable, "-m", "mcp_server_time"], ("get_current_time", {"timezone": "UTC"}), True),
    "calculator": (SERVERS / "calculator.py", ("add", {"a": 3, "b": 2}), True),
    "typescript 1": (["node", HERE / "sdk_server.mjs", "old"], ("hello", {}), False),
    "typescript 2": (["node", HERE / "sdk_server.mjs", "new"], ("hello", {}), True),
}


@pytest.mark.parametrize("name", REAL)
async def test_real_servers_pass(name):
    command, call, stateless = REAL[name]
    report = await check_server(command, call=call, patience=60)
    status = {finding.rule.id: finding.status for finding in report.findings}
    assert report.passed, str(report)
    assert status["tool-call"] == status["tool-result"] == status["unknown-version"] == "pass"
    assert status["required-meta"] == ("pass" if stateless else "skipped")


REAL_HTTP = {  # name: its command, a harmless call, and rules that it must have been tried on
    "python": (SERVERS / "calculator_http.py", ("add", {"a": 3, "b": 2}), ["session", "mcp-headers"]),
    "typescript 1": (["node", HERE / "sdk_server.mjs", "old", "http"], ("hello", {}), ["session"]),
    "typescript 2": (["node", HERE / "sdk_server.mjs", "new", "http"], ("hello", {}), ["mcp-headers"]),
}


@pytest.mark.parametrize("name", REAL_HTTP)
async def test_real_servers_pass_over_http(name):
    command, call, tried = REAL_HTTP[name]
    server = await serve(name, command)
    try:
        report = await check_server(server.url, call=call, patience=60)
    finally:
        await server.stop()
    kept = {finding.rule.id for finding in report.findings if finding.status == "pass"}
    assert report.passed, str(report)
    assert kept >= {"tool-call", "resource-read", "prompt-get", "origin", "version-header", *tried}
