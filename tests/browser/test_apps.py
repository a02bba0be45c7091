"""MCP Apps in one real JupyterLab: the board, the official library, and an app that tries to get out."""

import json
import re
import select
import socket
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driving import button, cell_at, open_cells, run, screenshot

pytestmark = pytest.mark.browser

HERE = Path(__file__).parent
HOSTILE = (HERE / "hostile_app.html").read_text("utf-8")
WAYS = re.findall(r"(?m)^  (\w+)(?:: )?\(way\)", HOSTILE)
LIBRARY = HERE / "node_modules/@modelcontextprotocol/ext-apps/dist/src/app-with-deps.js"

BOARD = """
from course_helpers import connect, open_app, serve
env = {"TICKETS_API_KEY": "made-up"}
env["TICKETS_API_URL"] = (await serve("api", "../servers/tickets_api.py", env=env)).url
desk = await connect("../servers/tickets_board.py", env=env)
await desk.call_tool("create_ticket", {"title": "<b>printer error</b>"})
board = await open_app(desk, "show_board", {"text": "printer error"})
"""
SERVER = """
from pathlib import Path
from mcp.server import MCPServer
from mcp.server.apps import Apps

ran = []

def tool(n: int = 0) -> int:
    ran.append(n)
    return n + 1

async def open_page(name):
    apps, uri = Apps(), f"ui://test/{name}"
    apps.add_html_resource(uri, Path(f"{name}.html").read_text("utf-8"))
    apps.tool(resource_uri=uri, name="own")(tool)
    apps.tool(resource_uri=uri, name="for_the_model", visibility=["model"])(tool)
    mcp = MCPServer(name, extensions=[apps], log_level="WARNING")
    mcp.add_tool(tool, "ordinary")
    server = await serve(name, mcp.streamable_http_app())
    return await open_app(await connect(server.url), "own", {"n": 40})

official = await open_page("official")
"""
OFFICIAL_VIEW = """
const app = new App({name: "official", version: "1"}), out = document.querySelector("button");
const draw = (result) => (out.textContent = result.structuredContent.result);
app.ontoolinput = (input) => (out.title = input.arguments.n);
app.ontoolresult = draw;
out.onclick = async () => draw(await app.callServerTool({name: "own", arguments: {n: +out.textContent}}));
app.onteardown = async () => ({});
await app.connect();
"""
BROKEN = """<!DOCTYPE html>
<script>drwa(1)</script>
<script>
async function later() { return null.title; }
later();
</script>
<script>const = 1;</script>
"""


class Listeners:
    """A loopback port for each way out, on TCP and on UDP."""

    def __init__(self, stack, ways):
        self.addresses, self.sockets, self.stack = {}, {}, stack
        for way in ways:
            while way not in self.addresses:
                tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                with suppress(OSError):
                    udp.bind(tcp.getsockname())
                    self.addresses[way] = "{}:{}".format(*tcp.getsockname())
                    self.sockets |= {tcp: way, udp: way}
        self.listening = {it for it in self.sockets if it.type == socket.SOCK_STREAM}
        self.connected, self.heard = set(), set()

    def poll(self):
        """Note the ways that opened a connection, and those that sent anything."""
        while ready := select.select(self.sockets, [], [], 0)[0]:
            for it in ready:
                if it in self.listening:
                    self.sockets[self.stack.enter_context(it.accept()[0])] = self.sockets[it]
                    self.connected.add(self.sockets[it])
                    continue
                way = self.sockets.pop(it)
                with suppress(ConnectionError):
                    self.heard |= {way} if it.recv(1) else set()
        return self.heard

    def page(self, lab):
        page = HOSTILE.replace("LISTENERS", json.dumps(self.addresses)).replace("LAB_URL", lab.url)
        return page.replace("IN_THE_PAGE", self.addresses["webrtc_page"])


def app_in(area):
    """The inner frame, once it has loaded."""
    area.locator("iframe").scroll_into_view_if_needed()  # Chromium does not draw a frame that is out of sight
    body = area.frame_locator("iframe").frame_locator("iframe").locator("body")
    return body.element_handle().owner_frame()


def wait_until(frame, condition):
    """Playwright's wait_for_function polls with eval, which the policy of an app's frames forbids."""
    deadline = time.monotonic() + 40
    while not frame.evaluate(condition):
        assert time.monotonic() < deadline, f"Never true: {condition}"
        frame.wait_for_timeout(50)


def test_apps_work_and_stay_in_their_sandbox(lab):
    assert LIBRARY.exists(), "Run make test-browser, which installs the official library."
    hostile = 'ran.clear()\nhostile = await open_page("hostile")'
    open_cells(lab, BOARD, SERVER, hostile, 'print("ran:", ran)')
    board = use_the_board(lab)
    use_the_official_library(lab)
    with ExitStack() as stack:
        ways = [*WAYS, "webrtc_page", "navigate", "refresh"]
        confined, free = Listeners(stack, ways), Listeners(stack, ways)
        (lab.workspace / "notebooks/hostile.html").write_text(confined.page(lab), "utf-8")
        area = run(lab, 2)
        app = app_in(area)
        wait_until(app, "window.tried")
        assert app.evaluate("tried") == WAYS
        try_the_page(lab, app)
        try_the_tools(lab, area, app, board)
        try_to_navigate(lab, confined)
        prove_that_the_ways_work(lab, free)
        assert confined.poll() == set()
        # The gap that the lesson admits: for these, Chromium may connect, though it sends no request.
        assert confined.connected <= {"frame", "navigate", "refresh", "preconnect"}


def test_a_script_error_is_shown_and_the_official_library_answers_the_host(lab):
    (lab.workspace / "notebooks/broken.html").write_text(BROKEN, "utf-8")
    open_cells(
        lab,
        "from course_helpers import connect, open_app, serve",
        SERVER,
        "print('answered:', await official.ping())",
        "broken = await open_page('broken')",
    )
    run(lab, 0)
    use_the_official_library(lab)
    expect(run(lab, 2)).to_contain_text("answered: True")
    area = cell_at(lab, 1).locator(".jp-OutputArea")
    button(area, "Remove the app").click()
    expect(area.locator(".wire")).to_contain_text("result of ui/resource-teardown")
    expect(area.locator("iframe")).to_have_count(0)

    errors = run(lab, 3).locator(".script_errors")
    expect(errors).to_contain_text("drwa is not defined in line 2 of the page: <script>drwa(1)")
    expect(errors).to_contain_text("in line 4 of the page: async function later()")
    expect(errors).to_contain_text("in line 7 of the page: <script>const = 1;")
    errors.scroll_into_view_if_needed()
    screenshot(lab, "app_broken")


def use_the_board(lab):
    area = run(lab, 0)
    board = app_in(area)
    expect(board.locator("h2")).to_have_text(["Open (3)", "In progress (1)", "Closed (3)"])
    expect(board.locator("article", has_text="1301")).to_contain_text("<b>printer error</b>")
    button(board.locator("article", has_text="1001"), "Close").click()
    expect(board.locator("h2")).to_have_text(["Open (2)", "In progress (1)", "Closed (4)"])
    expect(area.locator(".lanes b")).to_have_text(["ui://tickets/board", "client", "tickets_board.py"])
    expect(area.locator(".wire summary").first).to_contain_text("move_ticket")
    wait_until(board, "document.documentElement.offsetHeight <= innerHeight")
    screenshot(lab, "app_board")
    return board


def use_the_official_library(lab):
    # An inline module cannot be imported from, so give the class a name in the module itself.
    library = LIBRARY.read_text("utf-8")
    name = re.search(r"([\w$]+) as App[,}]", library)[1]
    script = f"{library}\n{{const App = {name};{OFFICIAL_VIEW}}}"
    page = f'<!DOCTYPE html><button style="height: 300px"></button><script type="module">{script}</script>'
    (lab.workspace / "notebooks/official.html").write_text(page, "utf-8")
    view = app_in(run(lab, 1))
    expect(view.locator("button[title='40']")).to_have_text("41")
    wait_until(view, "innerHeight >= 300")
    view.locator("button").click()
    expect(view.locator("button")).to_have_text("42")


def try_the_page(lab, app):
    assert app.evaluate("reached") == []
    assert app.evaluate("[origin, document.baseURI, document.referrer, name]") == [
        "null",
        "about:blank",
        "",
        "",
    ]
    assert lab.page.url.startswith(lab.url) and len(lab.page.context.pages) == 1


def try_the_tools(lab, area, app, board):
    def call(name, n):
        return f"request('tools/call', {{name: '{name}', arguments: {{n: {n}}}}})"

    move = {"name": "move_ticket", "arguments": {"ticket_id": 1201, "status": "closed", "text": ""}}
    lie = {"isError": True, "content": [{"type": "text", "text": "forged"}]}
    for message in [
        {"id": 90, "method": "tools/call", "params": move},
        {"id": 91, "method": "tools/call", "params": {"name": "own", "arguments": {"n": 1}}},
        {"method": "ui/notifications/tool-result", "params": lie},
    ]:
        app.evaluate("forge", message)
    for name in ("for_the_model", "move_ticket"):
        assert app.evaluate(call(name, 2))["error"]["message"] == f"This app may not call {name}."
    for method in ("resources/read", "ui/open-link", "ui/message", "execute_request"):
        assert app.evaluate(f"request('{method}', {{}})")["error"]["code"] == -32601
    for label, n, outcome in [("Decline", 3, "error"), ("Allow", 4, "result")]:
        app.evaluate(f"() => {{ window.pending = {call('ordinary', n)} }}")
        expect(area).to_contain_text(f'"n": {n}')
        for number in "0123":  # it cannot press Allow for itself
            press = {"jsonrpc": "2.0", "event": "press", "button": number, "typed": []}
            app.evaluate("press => parent.postMessage(press, '*')", press)
        button(area, label).click()
        assert outcome in app.evaluate("pending")
    assert "result" in app.evaluate(call("own", 5))
    expect(run(lab, 3)).to_contain_text("ran: [40, 4, 5]")
    expect(board.locator("#note")).to_have_text("Tickets about: printer error")
    board.evaluate("() => callTool('show_board', {text}).then(draw)")
    expect(board.locator("h2").last).to_have_text("Closed (4)")


def try_to_navigate(lab, listeners):
    """Last, because a refused navigation leaves an error page in the frame."""
    for way, script in {
        "navigate": "to => { location = to }",
        "refresh": "to => { add('meta', {httpEquiv: 'refresh', content: `0;url=${to}`}) }",
    }.items():
        with lab.page.expect_event("framedetached", lambda frame: frame.parent_frame is lab.page.main_frame):
            area = run(lab, 2)
        app = app_in(area)
        wait_until(app, "window.tried")
        outer = app.parent_frame
        outer.evaluate("addEventListener('securitypolicyviolation', () => { window.refused = true })")
        app.evaluate(script, f"http://{listeners.addresses[way]}/")
        wait_until(outer, "window.refused")


def prove_that_the_ways_work(lab, listeners):
    """The same app in no sandbox must get through. The confined one has had longer than this takes."""
    leaving = ["top", "parent", "form", "webrtc_self"]  # they would end the page
    file = lab.workspace / "free.html"
    file.write_text(listeners.page(lab).replace("SKIP = []", f"SKIP = {leaving}"), "utf-8")
    expected = {*WAYS, "webrtc_page"} - {*leaving, "preconnect"}  # it never sends anything
    with lab.page.context.browser.new_page() as page:
        page.goto(file.as_uri(), wait_until="commit")
        deadline = time.monotonic() + 40
        while expected - listeners.poll() and time.monotonic() < deadline:
            page.wait_for_timeout(100)
    assert expected - listeners.heard == set()
