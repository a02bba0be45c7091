"""Lesson 18 sends nothing to anyone, even with an OpenAI key in the environment."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from nbformat.v4 import new_code_cell

from scripts.runner import read_lesson
from tests.frameworks.lesson import NAME
from tests.notebooks.running import run_notebook
from tests.notebooks.shown import text_of

pytestmark = [pytest.mark.frameworks, pytest.mark.kernel]

# Traces go to the test's own collector. Every other host is noted, and refused before any packet is sent.
BEFORE = """
import os, sys
os.environ["OPENAI_API_KEY"] = "not-a-real-key"
for name in ["DO_NOT_TRACK", "OPENAI_AGENTS_DISABLE_TRACING", "PYDANTIC_AI_NO_VERSION_CHECK"]:
    os.environ.pop(name, None)
contacted = set()

def watch_sockets(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    contacted.add(host)
    if host != "127.0.0.1":
        raise PermissionError(host)

sys.addaudithook(watch_sockets)
from agents.tracing.processors import default_exporter, default_processor
default_exporter().endpoint = "COLLECTOR/lesson"
"""
AFTER = """
import json, fastmcp
from pydantic_ai._version_check import version_check_enabled
default_processor().force_flush()
checks = [version_check_enabled(), fastmcp.settings.check_for_updates]
print(json.dumps({"contacted": sorted(contacted), "update checks": checks}))
"""
# This shows that the collector would have received the lesson's traces, and what they hold.
WITH_TRACING = """
default_exporter().endpoint = "COLLECTOR/control"
agents.set_tracing_disabled(False)
async with MCPServerStreamableHttp({"url": shop_server.url}) as connection:
    await ask_agents_sdk("Get order 7", connection)
default_processor().force_flush()
"""


@pytest.fixture
def collector():
    """The address of a server that takes traces, and the path and body of each request that it got."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.path, body.decode()))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def test_the_lesson_sends_no_trace_and_contacts_no_other_host(tmp_path, monkeypatch, collector):
    url, received = collector
    for name in ("http_proxy", "https_proxy", "all_proxy"):  # a proxy on loopback would hide the real host
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    notebook = read_lesson(NAME)
    before, after, control = [
        new_code_cell(source.replace("COLLECTOR", url)) for source in (BEFORE, AFTER, WITH_TRACING)
    ]
    notebook.cells = [before, *notebook.cells, after, control]

    run = run_notebook(notebook, tmp_path, NAME)

    assert json.loads(text_of(run.cells[-2])) == {"contacted": ["127.0.0.1"], "update checks": [False, "off"]}
    assert {path for path, _ in received} == {"/control"}
    assert any("total_cents" in body for _, body in received)
