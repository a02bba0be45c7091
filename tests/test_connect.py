"""`connect` on the servers that people really have: strict ones, ones with secrets, and broken ones."""

import os
import sys
from pathlib import Path

import pytest
from mcp import Client, types
from mcp.server import Server

from course_helpers import CourseError, connect, disconnect, server_log
from course_helpers.errors import ListTooLong
from course_helpers.files.course import SERVERS
from course_helpers.running.diagnosis import failed_start, last_words
from course_helpers.running.launch import Launch
from course_helpers.running.pages import list_all
from tests.llm.fake_provider import fake_provider

pytestmark = pytest.mark.anyio

RAW = (SERVERS / "hello_raw.py").read_text("utf-8")
SECRET = "made-up-secret-42"


def write(source):
    Path("mine.py").write_text(source, "utf-8")
    return "mine.py"


@pytest.mark.parametrize("warning", ["", "Warning: LOG_LEVEL is not set"])
async def test_a_server_that_exits_on_discover_is_started_again_with_the_handshake(warning):
    strict = RAW.replace("    meta = field(", "    if not session: os._exit(1)\n    meta = field(")
    client = await connect(write(f"import sys; print({warning!r}, file=sys.stderr)\n{strict}"))
    assert client.protocol_version == "2025-11-25"
    assert (await client.call_tool("hello", {"name": "Ada"})).content[0].text == "Hello, Ada!"
    await disconnect(client)


async def test_a_secret_is_held_back_until_it_is_passed_and_is_never_printed(monkeypatch, capsys):
    monkeypatch.setenv("TICKETS_API_KEY", SECRET)
    script = write("import os, sys\nprint('key:', os.environ['TICKETS_API_KEY'], file=sys.stderr)\n" + RAW)
    with pytest.raises(CourseError, match="(?s)KeyError.*unless you pass.*--env TICKETS_API_KEY"):
        await connect(script)
    client = await connect(script, env={"TICKETS_API_KEY": SECRET})
    server_log(client)
    await disconnect(client)
    assert capsys.readouterr().out == "key: [hidden]\n"


HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "x", "version": "1"}}


@pytest.mark.parametrize(
    "reply, words",
    [((401, {}), "HTTP 401"), ((429, "Slow"), "how often"), ((400, {"error": "No tenant"}), "No tenant")],
)
async def test_a_url_that_hangs_up_on_discover_gets_the_handshake_and_a_later_refusal_is_named(reply, words):
    def welcome():
        return {"jsonrpc": "2.0", "id": server.requests[-1].body["id"], "result": HELLO}

    with fake_provider((None, ""), (200, welcome), (202, ""), reply) as server:
        client = await connect(f"{server.url}/Made-Up-Token-0123456789/mcp")
        with pytest.raises(CourseError, match=words) as refusal:
            await client.list_tools()
        await disconnect(client)
    assert "/[hidden]/mcp" in str(refusal.value)


@pytest.mark.parametrize("options", [{"token": SECRET}, {"headers": {"X-Key": SECRET}}])
async def test_a_command_takes_no_header(options):
    with pytest.raises(CourseError, match="at a URL"):
        await connect(write(RAW), **options)


@pytest.mark.parametrize(
    "server, options, words",
    [
        ("python -m theirs", {"env": {"PORT": 8000}}, "PORT is not text"),
        ("http://127.0.0.1:1/mcp", {"headers": {"X-Key": None}}, "X-Key is not text"),
        (f"API_KEY={SECRET} python -m theirs", {}, "Pass API_KEY with --env"),
        (f"python -m theirs --key '{SECRET}", {}, "open quote"),
        ("127.0.0.1:1/mcp", {}, "http://"),
    ],
)
async def test_a_slip_in_naming_a_server_or_its_secret_is_named(server, options, words):
    with pytest.raises(CourseError, match=words) as refusal:
        await connect(server, **options)
    assert SECRET not in str(refusal.value)


async def test_a_lifespan_that_exits_is_quoted():
    script = write(
        "import contextlib, sys\nfrom mcp.server import MCPServer\n@contextlib.asynccontextmanager\n"
        "async def lifespan(server):\n    sys.exit('The database is locked.')\n    yield\n"
        "MCPServer('x', lifespan=lifespan).run()"
    )
    with pytest.raises(CourseError, match="SystemExit: The database is locked") as failure:
        await connect(script, mode="legacy")
    assert "+---" not in str(failure.value)


async def test_a_tool_below_run_is_pointed_out(capsys):
    late = "if False:\n    mcp.run()\n@mcp.tool()\ndef double(n):\n    return 2 * n\n"
    with pytest.raises(CourseError):
        await connect(write(late))
    assert "double below mcp.run()" in capsys.readouterr().err


async def test_a_proxys_password_is_hidden_when_the_server_repeats_it(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://ada:made%2Bup-pw1@127.0.0.1:1")
    script = write("import os, sys\nsys.exit(os.environ['HTTPS_PROXY'] + ' refused ' + 'made+up' + '-pw1')")
    with pytest.raises(CourseError, match="refused") as failure:
        await connect(script, mode="legacy")
    assert "pw1" not in str(failure.value)


OLD = "Traceback\nModuleNotFoundError: No module named 'mcp.server.fastmcp'"


@pytest.mark.parametrize(
    "command, output, advice",
    [
        (["python", "mine.py"], OLD, "from mcp.server import MCPServer"),
        (["uvx", "their-server"], OLD, "uvx --with 'mcp<2'"),
        (
            ["python", "-m", "theirs"],
            "AttributeError: 'Server' object has no attribute 'list_tools'",
            "mcp<2",
        ),
        (
            ["uvx", "theirs"],
            "  from mcp.server.fastmcp import x\nTypeError: no\n[exit code 1]",
            "Fix the cause",
        ),
        (["nu"], "", "its own instructions"),
        (["npx", "theirs"], "Please set SLACK_BOT_TOKEN\n[exit code 1]", "--env SLACK_BOT_TOKEN"),
        (["node", "a.js"], "SyntaxError: Unexpected token\n[exit code 1]", "Fix the cause"),
    ],
)
def test_the_advice_fits_the_program(command, output, advice):
    assert advice in failed_start(Launch(command), output).splitlines()[-1]


def test_nodes_stack_does_not_hide_the_cause():
    output = "throw e\n^\nError: No token\n" + "    at main (a.js:1)\n" * 20 + "\nNode.js v22.1.0\n"
    assert last_words(output) == "Error: No token"


def test_only_harmless_and_network_variables_are_passed(monkeypatch):
    passed = {"HTTPS_PROXY": "http://127.0.0.1:1", "NODE_EXTRA_CA_CERTS": "a.pem", "SSL_CERT_FILE": "a.pem"}
    for name, value in {**passed, "GITHUB_TOKEN": SECRET, "NPM_CONFIG__AUTH": SECRET}.items():
        monkeypatch.setenv(name, value)
    environment = Launch([sys.executable]).environment()
    assert passed.items() <= environment.items() and environment["PATH"] == os.environ["PATH"]
    assert SECRET not in environment.values()


@pytest.mark.parametrize(
    "pages, names",
    [
        ({None: ("a", ""), "": ("b", None)}, "ab"),
        ({None: ("a", "2"), "2": ("b", ""), "": ("a", "2")}, "ab"),  # it means "no more" by ""
        ({None: ("a", "2"), "2": ("bc", "2")}, None),
    ],
)
async def test_pages(pages, names):
    asked = []

    async def list_tools(context, params):
        asked.append(params.cursor if params else None)
        letters, following = pages[asked[-1]]
        tools = [types.Tool(name=name, input_schema={"type": "object"}) for name in letters]
        return types.ListToolsResult(tools=tools, next_cursor=following)

    async with Client(Server("paged", on_list_tools=list_tools), cache=None) as client:
        if names:
            assert "".join(tool.name for tool in await list_all(client.list_tools, "tools")) == names
        else:
            with pytest.raises(ListTooLong, match="more than 6 tools"):
                await list_all(client.list_tools, "tools", limit=6)
            assert len(asked) == 4
