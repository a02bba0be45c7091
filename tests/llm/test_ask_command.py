import io
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from mcp.types import ElicitRequestFormParams

from course_helpers.cli import main
from course_helpers.files.course import SERVERS
from course_helpers.llm.terminal_form import answer_in_terminal
from course_helpers.running import web
from tests.llm.fake_provider import configure, fails, fake_provider
from tests.terminal import CTRL_C, converse

QUESTION = "What is the sum of 3 and 2?"
HELLO = ["Say hello to Ada", "--server"]


def run(*arguments):
    return CliRunner().invoke(main, ["ask", *arguments], catch_exceptions=False)


@pytest.fixture
def writer(home):
    """A server whose one tool is not declared read-only."""
    path = home / "my server.py"
    source = (SERVERS / "hello_raw.py").read_text("utf-8")
    path.write_text(source.replace('"readOnlyHint": True', '"readOnlyHint": False'), "utf-8")
    return str(path)


def test_the_calculator_and_the_stub_by_default():
    result = run(QUESTION)
    model, call, returned, answer = result.stdout.splitlines()
    assert result.exit_code == 0 and "stub" in model
    assert (call, returned) == ('Calling tool: add with {"a": 3, "b": 2}', "Result: 5.0")
    assert answer == "[stub] The tool add returned: 5.0"


def test_two_servers_and_yes(writer):
    result = run(
        "3+2, then say hello to Ada", "--server", writer, "--server", str(SERVERS / "calculator.py"), "--yes"
    )
    assert result.stdout.endswith("add returned: 5.0; then hello returned: Hello, Ada!\n")


def test_the_turn_limit_exits_non_zero(writer):
    result = run(*HELLO, writer, "--max-turns", "1")
    assert result.exit_code == 1 and "--max-turns" in result.stderr
    assert "--yes" in result.stdout and "Hello, Ada" not in result.stdout


def test_a_wrong_azure_key(monkeypatch):
    with fake_provider(fails(401, "Access denied for made-up-key")) as provider:
        configure(monkeypatch, AZURE_OPENAI_ENDPOINT=provider.url, AZURE_OPENAI_API_KEY="made-up-key")
        result = run(QUESTION)
    (request,) = provider.requests
    assert request.path == "/openai/v1/chat/completions" and len(request.body["tools"]) == 4
    assert (
        result.exit_code == 1 and "Access denied" in result.stderr and "AZURE_OPENAI_API_KEY" in result.stderr
    )
    assert "made-up-key" not in result.output


def test_env_reaches_the_command_and_header_the_url(writer, home, monkeypatch):
    source = Path(writer).read_text("utf-8")
    Path(writer).write_text(source.replace("{arguments['name']}", "{len(os.environ['PIN'])}"), "utf-8")
    monkeypatch.setenv("PIN", "made-up-pin")
    result = run(*HELLO, writer, "--env", "PIN", "--yes")
    assert result.stdout.endswith("Hello, 11!\n") and "made-up-pin" not in result.output
    with fake_provider((401, {})) as server:
        result = run(QUESTION, "--server", f"{server.url}/mcp", "--header", "X-API-Key: made-up-key")
    assert server.requests[0].headers["X-API-Key"] == "made-up-key"
    assert "HTTP 401" in result.stderr and "made-up-key" not in result.output


def test_a_secret_goes_to_one_server_or_to_none():
    with fake_provider((401, {})) as server:
        urls = ["--server", f"{server.url}/a", "--server", f"{server.url}/b"]
        assert "would reach 2 servers" in run(QUESTION, *urls, "--header", "A: b").stderr
        assert "there is none" in run(QUESTION, *urls, "--env", "A=b").stderr
    assert not server.requests
    assert "would reach 2" in run(QUESTION, "--server", "a.py", "--server", "b.py", "--env", "A=b").stderr


FIELDS = {
    "guests": {"type": "integer", "minimum": 1},
    "room": {"type": "string", "enum": ["1", "2"]},
    "sure": {"type": "boolean"},
    "meal": {"type": "string", "default": "soup"},
    "extras": {"type": "array", "items": {"type": "string", "enum": ["tea", "cake"]}},
}


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("typed", "action", "content"),
    [
        (
            "y\n\nabc\n0\n2.5\n4\n3\n2\nN\n\n\n",
            "accept",
            {"guests": 4, "room": "2", "sure": False, "meal": "soup"},
        ),
        ("y\n1\n\n\n7\ntea, cake\n", "accept", {"guests": 1, "meal": "7", "extras": ["tea", "cake"]}),
        ("\n", "decline", None),
        ("y\n4\n", "cancel", None),
    ],
)
async def test_a_form_at_the_prompt(monkeypatch, capsys, typed, action, content):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    schema = {"type": "object", "properties": FIELDS, "required": ["guests"]}
    context = SimpleNamespace(session=SimpleNamespace(server_info=SimpleNamespace(name="inn")))
    params = ElicitRequestFormParams(message="Book?\x1b[2K", requested_schema=schema)
    result = await answer_in_terminal(context, params)
    assert (result.action, result.content) == (action, content)
    assert "inn asks: Book?\\x1b[2K" in capsys.readouterr().err


ASKER = """
from typing import Annotated
from mcp.server import MCPServer
from mcp.server.mcpserver import Elicit, Resolve
from pydantic import BaseModel
mcp = MCPServer("asker")
class Age(BaseModel):
    years: int
def how_old():
    return Elicit("How old?", Age)
@mcp.tool()
def hello(name: str, age: Annotated[Age, Resolve(how_old)]) -> str:
    return f"Hello, {name} of {age.years}!"
mcp.run()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("dialogue", "ending"),
    [
        ([("Run it?", "y"), ("Answer it?", CTRL_C)], "Aborted!"),
        ([("Run it?", "y"), ("Answer it?", "y"), ("years", "36")], "Ada of 36!"),
    ],
)
def test_a_terminal_takes_no_yes_typed_ahead_and_one_ctrl_c_ends_a_prompt(home, dialogue, ending):
    (home / "asker.py").write_text(ASKER)
    command = [sys.executable, "-m", "course_helpers", "ask", *HELLO, "asker.py"]
    shown, code = converse(command, dialogue, "y\ny\n1\n")
    assert shown.strip().endswith(ending) and "Traceback" not in shown, shown
    assert code == (ending == "Aborted!")


def test_a_secret_is_not_sent_over_plain_http_and_a_client_id_needs_a_sign_in(monkeypatch):
    monkeypatch.setattr(web, "is_loopback", lambda host: False)  # so our own server counts as remote
    configure(monkeypatch, NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")
    with fake_provider((401, {})) as server:
        remote = [QUESTION, "--server", f"{server.url}/mcp"]
        header = ["--header", "Authorization: Bearer made-up-token"]
        assert "--allow-http" in run(*remote, *header).stderr
        assert "--allow-http" in run(*remote, "--sign-in").stderr
        assert "--sign-in" in run(*remote, "--client-id", "mine").stderr
        assert not server.requests
        run(*remote, *header, "--allow-http")
    assert server.requests[0].headers["Authorization"] == "Bearer made-up-token"
