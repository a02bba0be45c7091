"""`connect` in real kernels, whose stderr has no descriptor, with everything that learners do to it."""

import re
import shutil
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from jupyter_client.manager import start_new_kernel

from course_helpers.files.course import SERVERS
from scripts.runner import COLOUR, KERNEL, Scratch

TROUBLED = Path(__file__).with_name("troubled_server.py")
PATIENCE = 120  # waited out only when something is broken
SET_UP = f"""
from course_helpers import record
from course_helpers.stdio import connect, disconnect, server_log
TROUBLED = {str(TROUBLED)!r}
async def pid(client):
    return (await client.call_tool("pid", {{}})).structured_content["result"]
"""


class Kernel:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def run(self, code, meanwhile=lambda: None):
        """All that the cell shows, as text. `self.failed` says whether that includes an error output."""
        sent, shown, self.failed = self.client.execute(code, stop_on_error=False), [], False
        meanwhile()
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            content = message["content"]
            if message["parent_header"].get("msg_id") != sent:
                continue
            if content.get("execution_state") == "idle":
                return COLOUR.sub("", "".join(shown)).strip()
            self.failed |= "traceback" in content
            shown += [content.get("text", ""), content.get("data", {}).get("text/plain", "")]
            shown.append("\n".join(content.get("traceback", [])))


@contextmanager
def started(folder):
    environment = Scratch.make(folder).environment() | {"OPENAI_API_KEY": "k", "AZURE_OPENAI_API_KEY": "k"}
    manager, client = start_new_kernel(cwd=folder, env=environment, extra_arguments=KERNEL["extra_arguments"])
    try:
        kernel = Kernel(manager, client)
        assert kernel.run(SET_UP) == ""
        yield kernel
    finally:
        client.stop_channels()
        if manager.has_kernel:
            manager.shutdown_kernel(now=True)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with started(tmp_path_factory.mktemp("kernel")) as kernel:
        yield kernel


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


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
    kernel.run(f"for _ in range(50): c = await connect([{sys.executable!r}, {respelled!r}])")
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
    assert kernel.run("async with mcp.Client(launch): pass").endswith("as lesson 02 does, or connect().")


def test_a_huge_result_and_a_flood_are_shortened(kernel):
    kernel.run("from course_helpers import show\nc = await connect(TROUBLED)")
    shown = kernel.run("with record() as wire: result = await c.call_tool('huge', {})\nshow(result, wire)")
    assert shown.count("shortened") >= 2 and len(shown) < 20_000
    assert int(kernel.run("len(str([message.body for message in wire.messages]))")) < 200_000
    shown = kernel.run(
        "async def ignore(*report): pass\n"
        "with record() as wire: await c.call_tool('flood', {}, progress_callback=ignore)\nshow(wire)"
    )
    assert "the last 60 of 10,002 messages" in shown and kernel.run("len(wire.messages)") == "500"


@pytest.mark.parametrize("ending", ["restart", "shutdown", "kill"])
def test_no_server_outlives_its_kernel(tmp_path, ending):
    marker = tmp_path / "blocked"
    with started(tmp_path) as kernel:
        pid = int(kernel.run("c = await connect(TROUBLED)\nawait pid(c)"))
        kernel.run(
            f"import asyncio\nt = asyncio.create_task(c.call_tool('block', {{'marker': {str(marker)!r}}}))"
        )
        eventually(marker.exists)
        if ending == "kill":
            psutil.Process(int(kernel.run("import os; os.getpid()"))).kill()
        else:
            getattr(kernel.manager, f"{ending}_kernel")()
        eventually(lambda: is_gone(pid))
