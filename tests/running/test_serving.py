"""`serve`: one port for one name, and the mistakes in what it is given."""

import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from mcp import Client
from mcp.server import MCPServer

from course_helpers import CourseError, connect, disconnect, serve
from course_helpers.errors import ServerStopped

pytestmark = pytest.mark.anyio

SCRIPT = """\
import os, socket, time
listener = socket.create_server(("127.0.0.1", int(os.environ.get("PORT", "0"))))
print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp")
time.sleep(600)
"""


def app():
    return MCPServer("plain", log_level="ERROR").streamable_http_app()


def script():
    Path("web.py").write_text(SCRIPT)
    return "web.py"


@pytest.mark.parametrize("server", [app, script])
async def test_a_name_keeps_its_port_unless_another_program_takes_it(server):
    first = await serve("kept", server())
    second = await serve("kept", server())
    assert second.url == first.url

    await second.stop()
    with socket.create_server(("127.0.0.1", urlsplit(first.url).port)):
        third = await serve("kept", server())
    await third.stop()
    assert third.url != first.url


async def test_a_session_does_not_outlast_a_restart_and_the_error_says_so():
    running = await serve("restarted", app())
    client = await connect(running.url, mode="legacy")
    running = await serve("restarted", app())
    with pytest.raises(ServerStopped, match="Connect again"):
        await client.list_tools()
    await disconnect(client)
    await running.stop()


async def test_a_wrong_argument_is_named_and_the_earlier_server_keeps_running():
    server = MCPServer("plain", log_level="ERROR")
    running = await serve("x", server.streamable_http_app())
    for wrong, words in [
        (server, r"mcp\.streamable_http_app\(\)"),
        (server.streamable_http_app, "brackets"),
        (None, "NoneType"),
        ("nope.py", "no file nope.py"),
    ]:
        with pytest.raises(CourseError, match=words):
            await serve("x", wrong)
    async with Client(running.url) as client:
        assert client.server_info.name == "plain"
    await running.stop()
