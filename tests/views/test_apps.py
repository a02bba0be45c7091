"""The kernel's half of the host for apps. tests/browser/test_apps.py has the page's half."""

import asyncio
import html
import re
from contextlib import asynccontextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client
from mcp.server import MCPServer
from mcp.server.apps import APP_MIME_TYPE
from mcp.types import Tool, ToolAnnotations

from course_helpers import Call, ask, open_app, record, scripted_model
from course_helpers.errors import CourseError
from course_helpers.llm.toolbox import is_visible_to
from course_helpers.running.crashes import report_crashes_in_this_process
from course_helpers.views import apps, sandbox
from course_helpers.views.diagram import diagram

pytestmark = pytest.mark.anyio

URI = "ui://test/page"
NEVER_ENDS, CRASHES = 1000, 1001
UI = {
    "own": {"resourceUri": URI},
    "app_only": {"resourceUri": URI, "visibility": ["app"]},
    "model_only": {"resourceUri": URI, "visibility": ["model"]},
    "other_app": {"resourceUri": "ui://test/other", "visibility": ["app"]},
    "web": {"resourceUri": "https://example.com"},
}


@pytest.fixture(autouse=True)
def twins(monkeypatch):
    twins = []
    monkeypatch.setattr(apps.App, "present", lambda app, static: twins.append(static))
    monkeypatch.setattr(apps.App, "stand_in", lambda app, view: twins.append(view))
    return twins


@asynccontextmanager
async def client_of(page="<p>Hi</p>", mime_type=APP_MIME_TYPE, **options):
    mcp, ran = MCPServer("test", log_level=None), []

    async def tool(n: int = 0) -> str:
        ran.append(n)
        if n == NEVER_ENDS:
            await asyncio.Event().wait()
        if n == CRASHES:
            return mistyped  # noqa: F821
        return f"<b>{n}</b>"

    for name, ui in UI.items():
        mcp.add_tool(tool, name, meta={"ui": ui})
    mcp.add_tool(tool, "ordinary")
    mcp.add_tool(tool, "reading", annotations=ToolAnnotations(read_only_hint=True))
    mcp.resource(URI, name="page", mime_type=mime_type)(lambda: page)
    async with Client(mcp, **options) as client:
        yield client, ran


def calling(name, n=1):
    return {
        "jsonrpc": "2.0",
        "id": 0,
        "method": "tools/call",
        "params": {"name": name, "arguments": {"n": n}},
    }


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_app_gets_its_call_once_it_is_ready_and_the_twin_holds_the_text(twins, mode):
    async with client_of(mode=mode) as (client, _):
        app = await open_app(client, "own", {"n": 7})
        with record() as wire:
            [welcome] = await app.hear({"id": 0, "method": "ui/initialize"})
            given, result = await app.hear({"method": "ui/notifications/initialized"})
    assert welcome["result"]["hostCapabilities"] == {"serverTools": {}}
    assert given["params"] == {"arguments": {"n": 7}}
    assert result["params"]["structuredContent"] == {"result": "<b>7</b>"}
    assert "&lt;b&gt;7" in twins[1].markup and "iframe" not in twins[0].markup
    assert f"<b>{URI}</b> <b>client</b>" in diagram(wire).markup


@pytest.mark.parametrize("answer", [True, False, None])
async def test_which_calls_go_through(monkeypatch, answer):
    asked = []

    async def approve(name, arguments, **options):
        asked.append(name)
        return answer

    monkeypatch.setattr(apps, "approve", approve)
    names = ["own", "app_only", "reading", "ordinary", "other_app", "model_only", "unknown"]
    async with client_of() as (client, ran):
        app = await open_app(client, "own")
        for n, name in enumerate(names, start=1):
            [reply] = await app.hear(calling(name, n))
            assert ("result" in reply) == (n in ran)
    assert asked == ["ordinary", "other_app"]
    assert ran == ([0, 1, 2, 3, 4, 5] if answer else [0, 1, 2, 3])


async def test_messages_from_the_page_are_answered_in_order_to_the_copy_that_sent_them(monkeypatch):
    sent, done = [], asyncio.Event()
    async with client_of() as (client, ran):
        app = await open_app(client, "own")
        monkeypatch.setattr(app, "send", sent.append)
        app.observe(lambda _: done.set(), "parts")
        for n in (1, 2, 3):
            app._receive({"event": "app", "copy": n, "message": calling("own", n)})
        await asyncio.wait_for(done.wait(), 60)
    assert ran == [0, 1, 2, 3]
    assert [it["copy"] for it in sent if it["event"] == "app"] == [1, 2, 3]


async def test_a_closed_client_is_an_error_for_the_app():
    async with client_of() as (client, _):
        app = await open_app(client, "own")
    assert "error" in (await app.hear(calling("own")))[0]
    assert "connect()" in app.parts["failure"]


async def test_a_crash_is_shown_under_the_app_and_is_not_sent_to_it(twins):
    report_crashes_in_this_process()
    async with client_of() as (client, _):
        app = await open_app(client, "own", {"n": CRASHES})
        assert "return mistyped" in twins[1].text
        await app.hear(calling("own"))
        assert app.parts["failure"] == ""
        [reply] = await app.hear(calling("own", CRASHES))
    assert reply["result"]["isError"] and "mistyped" not in str(reply)
    assert "NameError" in app.parts["failure"] and "return mistyped" in app.parts["failure"]


@pytest.fixture
def page(monkeypatch):
    """A page that makes the handshake, and answers each request. Gives all that the host sent to it."""
    got = []

    def from_page(app, message):
        app._receive({"event": "app", "copy": 1, "message": message})

    def send(app, sent):
        message = sent.get("message", {})
        if "method" in message:
            got.append(message)
            if "id" in message:
                from_page(app, {"id": message["id"], "result": {}})

    def present(app, static):
        from_page(app, {"method": "ui/notifications/initialized"})

    monkeypatch.setattr(apps.App, "send", send)
    monkeypatch.setattr(apps.App, "present", present)
    return got


async def test_the_host_pings_and_says_goodbye_before_it_removes_an_app(page):
    async with client_of() as (client, _):
        app = await open_app(client, "own")
        assert await app.ping() and await app.teardown()
        assert "iframe" not in app.parts["frame"]
        assert not await app.ping()
    methods = [message["method"].removeprefix("ui/notifications/") for message in page]
    assert methods == ["tool-input", "tool-result", "ping", "ui/resource-teardown"]


async def test_an_app_is_told_when_its_call_is_cancelled(page):
    async with client_of() as (client, ran):
        opening = asyncio.create_task(open_app(client, "own", {"n": NEVER_ENDS}))
        while not (ran and page):
            await asyncio.sleep(0.005)
        opening.cancel()
        await asyncio.wait([opening])
    methods = [message["method"] for message in page]
    assert methods == ["ui/notifications/tool-input", "ui/notifications/tool-cancelled"]


@pytest.mark.parametrize("odd", [None, "text", {"line": -5}, {"line": 10**9, "message": ["<b>"]}])
def test_a_script_error_of_any_shape_stays_text(odd):
    assert "<b>" not in sandbox.script_error_view(odd, "<b>").markup


JSON = st.recursive(
    st.sampled_from([None, True, 0, "", "own", "tools/call", "ping"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "arguments"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=5)
@given(st.lists(st.dictionaries(st.sampled_from(["id", "method", "params"]), JSON), min_size=20, max_size=30))
async def test_any_request_gets_one_response_and_nothing_else_gets_any(messages):
    async with client_of() as (client, _):
        app = await open_app(client, "own")
        for message in [*messages, *({**it, "method": "tools/call"} for it in messages)]:
            with record() as wire:
                replies = await app.hear(message)
            diagram(wire)
            is_request = "id" in message and message.get("method")
            assert [reply["id"] for reply in replies] == ([message["id"]] if is_request else [])


@pytest.mark.parametrize("encode", [str, str.encode])
async def test_a_page_stays_inside_both_frames(encode):
    page = "\"></iframe><script>é &amp; '{app}'</script>"
    async with client_of(encode(page)) as (client, _):
        markup = (await open_app(client, "own")).parts["frame"]
    for _ in range(2):
        markup = html.unescape(re.search(r'(?s)sandbox="allow-scripts".*? srcdoc="([^"]*)"', markup)[1])
    assert markup.endswith(f"</script>{page}")


async def test_what_is_no_app_is_refused_before_the_tool_runs():
    async with client_of(mime_type="text/html") as (client, ran):
        for name in ("ordinary", "unknown", "web"):
            with pytest.raises(CourseError, match="Tools with an app: own, app_only"):
                await open_app(client, name)
        with pytest.raises(CourseError, match="MIME type"):
            await open_app(client, "own")
    assert ran == []


async def test_ask_neither_offers_nor_runs_an_app_only_tool():
    offered = []

    def move(request):
        offered.extend(tool["function"]["name"] for tool in request["tools"])
        return Call("app_only")

    async with client_of() as (client, ran):
        await ask("Go", client, model=scripted_model([move, "Done"]), yes=True)
    assert offered == ["own", "model_only", "web", "ordinary", "reading"]
    assert ran == []


@pytest.mark.parametrize(
    ("ui", "is_visible"),
    [(None, True), ("odd", True), ({"visibility": None}, True)]
    + [({"visibility": odd}, False) for odd in ([], "app", "model", 3)],
)
def test_a_visibility_that_makes_no_sense_hides_the_tool(ui, is_visible):
    assert is_visible_to("model", Tool(name="a", input_schema={}, _meta={"ui": ui})) == is_visible
