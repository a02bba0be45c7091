"""A credential reaches no request to a model, and hiding it changes no other data."""

import asyncio
import json
import string
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from course_helpers import Call, connect, disconnect, record
from course_helpers.llm import toolbox
from course_helpers.llm.loop import ask
from course_helpers.llm.models import scripted_model
from course_helpers.secrets import NOTE_FOR_MODEL, Hider
from tests.llm.fake_provider import configure, fake_provider, says

FILES = """
import os
from pathlib import Path
from mcp.server import MCPServer
mcp = MCPServer("files")
@mcp.tool()
def read(path: str) -> str:
    return Path(path).read_text()
@mcp.tool()
def write(path: str, text: str) -> str:
    Path(path).write_text(text)
    return "written"
@mcp.tool()
def variable(name: str) -> str:
    return os.environ[name]
mcp.run()
"""
ENV = {
    "DATABASE_URL": "postgresql://postgres:postgres@localhost/shop",
    "JIRA_PROJECT_KEY": "PLATFORM",
    "MAX_TOKENS": "100000",
    "GIT_AUTHOR_NAME": "Ada Lovelace",
    "PROJECT_ID": "3f2b8c1e-0000-4e7b-8a6f-1c2d3e4f5a6b",
    "API_KEY": "made-up-key-71",
}
ORDINARY = f"image: postgres:17\nport: 5432\nPLATFORM-12 by Ada Lovelace, 21000005 in {ENV['PROJECT_ID']}\n"


def changes_the_port(path):
    def write_back(request):
        text = request["messages"][-1]["content"].replace("5432", "6543")
        return Call("write", {"path": path, "text": text})

    return scripted_model([Call("read", {"path": path}), write_back, "done"])


@pytest.mark.anyio
async def test_a_real_server_with_ordinary_settings_a_key_and_a_proxy(home, monkeypatch, capsys):
    monkeypatch.setenv("HTTPS_PROXY", "http://ada:made-up-word@proxy.example:3128")  # it is never used
    (home / "files.py").write_text(FILES)
    (home / "plain.yml").write_text(ORDINARY)
    (home / "keyed.yml").write_text(keyed := f"port: 5432\nkey: {ENV['API_KEY']}\n")
    client = await connect("files.py", env=ENV)
    try:
        await ask("Go", client, model=changes_the_port("plain.yml"), yes=True)
        assert (home / "plain.yml").read_text() == ORDINARY.replace("5432", "6543")
        assert "hidden" not in capsys.readouterr().out

        with record() as wire:
            refused = await ask("Go", client, model=changes_the_port("keyed.yml"), yes=True)
            proxy = await ask('variable "HTTPS_PROXY"', client, yes=True)
    finally:
        await disconnect(client)
    printed = capsys.readouterr().out
    assert (home / "keyed.yml").read_text() == keyed and "was not run" in refused.messages[-2]["content"]
    assert NOTE_FOR_MODEL in refused.messages[2]["content"] and "The result held a secret" in printed
    assert "http://ada:[hidden]@proxy.example" in proxy.text
    assert "made-up" not in f"{printed} {wire.messages}"


@pytest.mark.anyio
async def test_the_models_own_key_is_hidden_in_a_result(monkeypatch):
    call = {"id": "c1", "function": {"name": "echo"}}
    with fake_provider((200, {"choices": [{"message": {"tool_calls": [call]}}]}), says("done")) as fake:
        configure(monkeypatch, COURSE_LLM=fake.url, COURSE_LLM_MODEL="m", COURSE_LLM_API_KEY="made-up-key-71")
        async with Client(repeating("COURSE_LLM_API_KEY=made-up-key-71", "result")) as client:
            await ask("Go", client, yes=True)
    assert "COURSE_LLM_API_KEY=[hidden]" in fake.requests[1].body["messages"][-1]["content"]


def repeating(text, place):
    server = MCPServer("leaky", instructions=text if place == "instructions" else None, log_level="CRITICAL")

    @server.tool(description=text if place == "description" else "Echo.")
    def echo(default: str = text if place == "default" else "") -> str | dict[str, str]:
        if place == "error":
            raise ToolError(text)
        return {"text": text} if place == "structured" else text

    return server


def requests_after_passing(variables, text, place, monkeypatch):
    """The server is in memory, to be quick. It gets the hider that `connect(env=variables)` would make."""
    monkeypatch.setattr(toolbox, "server_of", lambda client: SimpleNamespace(hider=Hider(variables)))
    requests = []

    async def converse():
        model = scripted_model([Call("echo"), lambda request: requests.append(request) or "done"])
        async with Client(repeating(text, place)) as client:
            await ask("Go", client, model=model, yes=True, on_step=lambda step: None)

    asyncio.run(converse())
    return requests[0]


few = settings(max_examples=30, suppress_health_check=list(HealthCheck))
RANDOM = st.text(string.ascii_letters + string.digits, min_size=20, max_size=30).map(lambda text: "q7" + text)
HOLDERS = [("API_KEY", "{}"), ("Authorization", "Bearer {}"), ("DATABASE_URL", "postgresql://ada:{}@db/shop")]
PLACES = ["result", "structured", "error", "instructions", "description", "default"]


@few
@given(RANDOM, st.sampled_from(HOLDERS), st.sampled_from(PLACES), st.sampled_from([0, 15_990]))
def test_a_planted_credential_reaches_no_request(monkeypatch, credential, holder, place, padding):
    name, form = holder
    filler = "x " * (padding // 2)  # so that the credential stands where a long result is cut
    text = f"{filler}{credential} in {form.format(credential)} {filler}"
    request = requests_after_passing({name: form.format(credential)}, text, place, monkeypatch)
    assert credential[:9] not in json.dumps(request)


@few
@given(st.lists(st.sampled_from([*ORDINARY.split(), "token", "password:", "é", "\n"]), min_size=1))
def test_an_ordinary_result_arrives_unchanged(monkeypatch, words):
    text = " ".join(words)
    assert requests_after_passing(ENV, text, "result", monkeypatch)["messages"][-1]["content"] == text


def test_the_secrets_of_a_client_made_by_hand_are_known_too():
    command = StdioServerParameters(
        command="x", args=["--token", "made-up-71"], env={"API_KEY": "made-up-72"}
    )
    clients = [Client(command), Client("http://localhost:1/mcp?api_key=made-up-73")]  # neither is opened
    hiders = toolbox.hiders_for(clients, Hider())
    assert hiders.in_result("made-up-71 made-up-72 made-up-73") == "[hidden] [hidden] [hidden]"
