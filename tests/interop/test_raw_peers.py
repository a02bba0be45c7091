import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from course_helpers.files.course import SERVERS

pytestmark = pytest.mark.interop

HERE = Path(__file__).parent


@pytest.fixture
def script(tmp_path):
    return Path(shutil.copy(SERVERS / "hello_raw.py", tmp_path))


def node(*words):
    env = os.environ | {"MCP_INSPECTOR_SECRET_STORE": "memory"}
    done = subprocess.run(["node", *words], capture_output=True, encoding="utf-8", env=env, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "client, reply", [("old", '"protocolVersion": "2025-06-18"'), ("new", '"resultType"')]
)
def test_the_typescript_clients(script, client, reply):
    seen = node(HERE / "raw_peer.mjs", client, sys.executable, script)
    assert seen == {
        "tools": ["hello"],
        "greeting": "Hello, Zoë!",
        "badArgument": True,
        "unknownTool": -32602,
        "errors": [],
    }
    log = script.with_suffix(".log").read_text("utf-8")
    assert reply in log
    assert ('"initialize"' in log) == (client == "old")


def test_the_inspector(script):
    package = HERE / "node_modules" / "@modelcontextprotocol" / "inspector"
    program = package / json.loads((package / "package.json").read_bytes())["bin"]["mcp-inspector"]
    cli = [program, "--cli", sys.executable, script, "--method"]
    assert [tool["name"] for tool in node(*cli, "tools/list")["tools"]] == ["hello"]
    result = node(*cli, "tools/call", "--tool-name", "hello", "--tool-arg", "name=Ada")
    assert result["content"] == [{"type": "text", "text": "Hello, Ada!"}]
