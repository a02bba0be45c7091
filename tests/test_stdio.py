"""`connect` in real kernels, whose stderr has no descriptor, with everything that learners do to it."""

import re
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from course_helpers.files.course import SERVERS
from tests.support import PATIENCE, eventually, is_gone, started_kernel

pytestmark = pytest.mark.kernel

TROUBLED = Path(__file__).with_name("troubled_server.py")
SET_UP = f"""
from course_helpers import record
from course_helpers.stdio import connect, disconnect, server_log
TROUBLED = {str(TROUBLED)!r}
async def pid(client):
    return (await client.call_tool("pid", {{}})).structured_content["result"]
"""


@contextmanager
def started(folder):
    with started_kernel(folder, OPENAI_API_KEY="k", AZURE_OPENAI_API_KEY="k") as kernel:
        assert kernel.run(SET_UP) == ""
        yield kernel


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with started(tmp_path_factory.mktemp("kernel")) as kernel:
        yield kernel


def test_connect_call_and_close_in_three_cells(kernel):
    assert kernel.run("import mcp\nc = await connect(TROUBLED)\ntype(c) is mcp.Client") == "True"
    pid = int(kernel.run("await pid(c)"))
    assert kernel.run("server_log(c)") == "asked for my pid"
    assert (
        "API_KEY" not in (names := kernel.run("print(await c.call_tool('variables', {}))"))
        and "PATH" in names
    )
    assert kernel.run("await disconnect(c)\nawait disconnect(c)") == ""
    assert is_gone(pid)
    assert "This client is closed" in kernel.run("await pid(c)")


def test_connecting_again_picks_up_edits_and_leaks_nothing(kernel, tmp_path):
    script = Path(shutil.copy(SERVERS / "hello_raw.py", tmp_path / "café server.py"))
    kernel.run(f"other = await connect(TROUBLED)\nc = await connect({str(script)!r})")
    process = psutil.Process(int(kernel.run("import os; os.getpid()")))

    def held():
        handles = process.num_handles() // 50 if sys.platform == "win32" else process.num_fds()
        return len(process.children(recursive=True)), handles

    before = held()
    script.write_text(script.read_text().replace("Hello,", "Howdy,"))
    respelled = str(tmp_path / "." / ".." / tmp_path.name / script.name)
    kernel.run(f"for _ in range(10): c = await connect([{sys.executable!r}, {respelled!r}])")
    assert "Howdy, Ada" in kernel.run("print(await c.call_tool('hello', {'name': 'Ada'}))")
    assert held() == before
    assert kernel.run("await pid(other)").isdecimal()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows interrupts a kernel in another way")
def test_interrupt_stops_the_cell_and_the_client_lives_on(kernel, tmp_path):
    marker = tmp_path / "started"
    pid = kernel.run("c = await connect(TROUBLED, timeout=600)\nawait pid(c)")

    def interrupt():
        eventually(marker.exists)
        kernel.manager.interrupt_kernel()

    shown = kernel.run(f"await c.call_tool('hang', {{'marker': {str(marker)!r}}})", interrupt)
    assert shown.startswith("Interrupted") and kernel.failed
    assert kernel.run("await pid(c)") == pid


def test_a_hung_tool_times_out_and_a_crash_shows_its_last_words(kernel):
    shown = kernel.run("c = await connect(TROUBLED, timeout=3)\nawait c.call_tool('hang', {})")
    assert "timed out" in shown and "timeout=" in shown and len(shown.splitlines()) <= 20
    shown = kernel.run("await c.call_tool('crash', {})")
    assert "stopped during tools/call crash" in shown and "out of luck" in shown
    assert kernel.failed and len(shown.splitlines()) <= 20


FAULTS = {
    "syntax error": ("def add(a, b)\n    pass", ["SyntaxError", "def add(a, b)"]),
    "missing import": ("import reqests", ["No module named 'reqests'", "%pip install"]),
    "SDK 1.x": ("from mcp.server.fastmcp import FastMCP", ["from mcp.server import MCPServer"]),
    "no run()": ("print('all set')", ["mcp.run()", "all set"]),
    "silent": ("import sys, time\nprint('zzz', file=sys.stderr)\ntime.sleep(600)", ["did not answer", "zzz"]),
    "long output": (
        "import sys\nprint('\\x1b[2Jnoise\\n' * 9999, file=sys.stderr)\n1 / 0",
        ["ZeroDivisionError"],
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_server_that_does_not_start_gets_a_short_explanation(kernel, tmp_path, fault):
    source, expected = FAULTS[fault]
    (script := tmp_path / "mine.py").write_text(source)
    shown = kernel.run(f"await connect({str(script)!r}, start_timeout={3 if fault == 'silent' else 60})")
    assert kernel.failed and len(shown.splitlines()) <= 20 and "\x1b" not in shown
    assert [words for words in expected if words not in shown] == [], shown


@pytest.mark.parametrize(
    "server, expected",
    [
        ("nope.py", "no file nope.py"),
        ("no-such-program --stdio", "no program"),
        ("", "No server"),
        (7, "of type int"),
        ("a 'b", "quote"),
    ],
)
def test_a_server_that_does_not_exist(kernel, server, expected):
    shown = kernel.run(f"await connect({server!r})")
    assert kernel.failed and expected in shown and len(shown.splitlines()) == 2


def test_a_mistake_inside_async_with_shows_as_itself(kernel):
    shown = kernel.run(
        "from mcp import Client\nfrom mcp.server import MCPServer\n"
        "async with Client(MCPServer('x', log_level='WARNING')) as client:\n    misspelled"
    )
    assert kernel.failed and "NameError" in shown and "misspelled" in shown
    assert "ExceptionGroup" not in shown and len(shown.splitlines()) <= 20
    assert re.search(r"----> 1 1 ?/ ?0", kernel.run("1 / 0"))  # other errors are left as they were


def test_a_client_opened_by_hand_is_told_what_to_do(kernel):
    kernel.run(
        "import sys, mcp\nlaunch = mcp.StdioServerParameters(command=sys.executable, args=['-c', '1/0'])"
    )
    shown = kernel.run("async with mcp.Client(mcp.stdio_client(launch, open('log', 'w'))): pass")
    assert "errlog" in shown and len(shown.splitlines()) == 2
    assert kernel.run("async with mcp.Client(launch): pass").endswith("as lesson 02 does, or use connect().")


def test_a_huge_result_and_a_flood_are_shortened(kernel):
    kernel.run("from course_helpers import show\nc = await connect(TROUBLED)")
    shown = kernel.run("with record() as wire: result = await c.call_tool('huge', {})\nshow(result, wire)")
    assert shown.count("shortened") >= 2 and len(shown) < 20_000
    assert int(kernel.run("len(str([message.body for message in wire.messages]))")) < 200_000
    shown = kernel.run(
        "async def ignore(*report): pass\n"
        "with record() as wire: await c.call_tool('flood', {}, progress_callback=ignore)\nshow(wire)"
    )
    assert "the last 60 of 602 messages" in shown and kernel.run("len(wire.messages)") == "500"


def start_a_stuck_server(kernel, marker):
    pid = int(kernel.run("c = await connect(TROUBLED)\nawait pid(c)"))
    call = f"c.call_tool('block', {{'marker': {str(marker)!r}}})"
    kernel.run(f"import asyncio\ntask = asyncio.create_task({call})")
    eventually(marker.exists)
    return pid


def test_a_stuck_server_is_replaced_by_connecting_again(kernel, tmp_path):
    pid = start_a_stuck_server(kernel, tmp_path / "blocked")
    kernel.run("c = await connect(TROUBLED)\nawait asyncio.gather(task, return_exceptions=True)")
    assert not kernel.failed
    assert is_gone(pid)


def test_no_server_outlives_its_kernel(tmp_path):
    with started(tmp_path) as kernel:
        pid = start_a_stuck_server(kernel, tmp_path / "before the restart")
        kernel.manager.restart_kernel()  # this shuts the old kernel down in the ordinary way
        eventually(lambda: is_gone(pid))

        kernel.client.wait_for_ready(timeout=PATIENCE)
        kernel.run(SET_UP)
        pid = start_a_stuck_server(kernel, tmp_path / "before the kill")
        psutil.Process(int(kernel.run("import os; os.getpid()"))).kill()
        eventually(lambda: is_gone(pid))


def test_a_crash_in_a_served_app_shows_in_the_cell_that_called_it(kernel):
    kernel.run(
        "from course_helpers import serve\nfrom mcp.server import MCPServer\n"
        "app = MCPServer('x', log_level='WARNING')\n@app.tool()\ndef add(a: int) -> int:\n    return a + bb\n"
        "running = await serve('x', app.streamable_http_app())\nc = await connect(running.url)"
    )
    shown = kernel.run("result = await c.call_tool('add', {'a': 1})\nawait running.stop()")
    assert "NameError" in shown and "a cell, line 6: return a + bb" in shown


@pytest.mark.skipif(sys.platform == "win32", reason="Windows interrupts a kernel in another way")
@pytest.mark.parametrize("call", ["connect(script)", "serve('stuck', script)"])
def test_the_stop_button_ends_a_server_that_is_stuck_at_its_start(kernel, tmp_path, call):
    marker = tmp_path / "pid"
    script = tmp_path / "stuck.py"
    script.write_text(
        f"import os, time\nprint(os.getpid(), file=open({str(marker)!r}, 'w'), flush=True)\ntime.sleep(600)"
    )

    def interrupt():
        eventually(lambda: marker.exists() and marker.read_text())
        kernel.manager.interrupt_kernel()

    shown = kernel.run(f"from course_helpers import serve\nscript = {str(script)!r}\nawait {call}", interrupt)
    assert shown.startswith("Interrupted")
    eventually(lambda: is_gone(int(marker.read_text())))
