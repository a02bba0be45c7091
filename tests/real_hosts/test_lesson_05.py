"""The terminal steps of lesson 05, as the lesson spells them, with the real programs."""

import json
import os
import re

import pytest

from course_helpers.files.course import COURSE, SERVERS
from course_helpers.llm import local
from tests.real_hosts.learner import blocks, command_with, python

pytestmark = pytest.mark.real_hosts

ACTIVATE = command_with("activate")
INSTALL = command_with("install opencode")
GEMINI_MILLISECONDS = 120_000  # `gemini mcp list` gives up too early on a busy machine
MODEL_FILE = local.model_file()  # taken before the scratch home replaces it


def test_the_hosts_have_no_network_but_loopback(terminal):
    listing = terminal.run("python -c 'import socket; print(socket.if_nameindex())'")
    routes = terminal.run("cat /proc/net/route").splitlines()[1:]
    assert "'lo'" in listing and routes == []


def test_the_client_runs_without_the_course(terminal):
    is_missing = "python -c 'import importlib.util as u; print(u.find_spec(\"course_helpers\"))'"
    output = terminal.run(ACTIVATE, is_missing, command_with("client.py"))
    assert output == "None\nTools: ['multiply', 'cube']\n6 times 7 is 42.0\n"


def test_the_inspectors_page_calls_the_tool(terminal):
    picture = COURSE / "build" / "screenshots" / "mcp_inspector.png"
    picture.parent.mkdir(parents=True, exist_ok=True)
    clicks = python("click_in_inspector.py", command_with("inspector"), picture)
    if "CHROMIUM" in os.environ:
        terminal.variables["CHROMIUM"] = os.environ["CHROMIUM"]
    page = terminal.run(ACTIVATE, f"PYTHONPATH='{COURSE}' {clicks}").lower()
    assert "69104" in page and "tools/call" in page and "legacy" in page


def test_the_inspectors_command_line_calls_the_tool(terminal):
    assert '"text": "42.0"' in terminal.run(ACTIVATE, command_with("--cli"))


def test_opencode_calls_the_learners_tools_on_the_stub(terminal, project):
    assert str(project / ".venv/bin/python") in terminal.run(ACTIVATE, INSTALL)
    assert blocks("text")[0] in terminal.run(ACTIVATE, command_with("1234 times 56"))
    cube = terminal.run(ACTIVATE, command_with("cube of 17"))
    assert 'first_server_cube {"n":17}' in cube and "4913" in cube


def test_opencodes_own_tools_are_off(terminal):
    opencode = re.search(r"npx \S+", command_with("opencode-ai"))[0]
    output = terminal.run(f"mcp-course run -- {opencode} debug agent build")
    tools = json.loads(output[output.index("{") :])["tools"]
    assert {"bash", "read", "edit", "webfetch"} <= set(tools)
    assert not any(tools.values())


@pytest.mark.skipif(not MODEL_FILE.exists(), reason="needs the local model: make local-model")
def test_opencode_calls_the_tool_on_the_local_model(terminal, home):
    (home / ".cache").mkdir()
    (home / ".cache" / MODEL_FILE.parent.name).symlink_to(MODEL_FILE.parent)
    output = terminal.run(ACTIVATE, INSTALL, command_with("--model local"))
    print(output)
    assert "first_server_multiply" in output and "69104" in output.replace(",", "")
    assert "[stub]" not in output


def test_gemini_cli_connects_to_the_sdk_server_and_the_raw_one(terminal, project, tmp_path):
    raw = tmp_path / "hello_raw.py"  # a copy, because it writes a log beside itself
    raw.write_bytes((SERVERS / raw.name).read_bytes())
    add = command_with("gemini mcp add").replace("PYTHON", str(project / ".venv/bin/python"))
    add += f" --timeout {GEMINI_MILLISECONDS}"
    add_sdk = add.replace("SERVER", str(project / "server.py"))
    add_raw = add.replace("SERVER", str(raw)).replace("first_server ", "raw ")
    listing = terminal.run(add_sdk, add_raw, "gemini mcp list")
    assert re.findall(r"(\w+): .* - Connected", listing) == ["first_server", "raw"], listing


def test_the_lessons_entry_works_in_a_host(terminal, project, tmp_path):
    entry = blocks("json")[0].replace("PYTHON", str(project / ".venv/bin/python"))
    (tmp_path / ".gemini").mkdir()  # Gemini CLI reads the same form as the desktop apps
    settings = json.loads(entry.replace("SERVER", str(project / "server.py")))
    settings["mcpServers"]["first_server"]["timeout"] = GEMINI_MILLISECONDS
    (tmp_path / ".gemini/settings.json").write_text(json.dumps(settings))
    terminal.folder = tmp_path
    assert re.search("first_server: .* - Connected", terminal.run("gemini mcp list"))
