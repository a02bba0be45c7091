"""The board under a host that the test plays, and lesson 15's pages in real JupyterLab."""

import json

import pytest
from playwright.sync_api import expect

from course_helpers.exercises.catalog import find
from course_helpers.files.course import SERVERS
from scripts.lab_browser import PANEL, open_page
from tests.browser.driving import button, cell_at, index_of, run, screenshot
from tests.support import eventually

pytestmark = pytest.mark.browser

HOST_PAGE = """
<script>
  const heard = [];
  addEventListener("message", ({data}) => heard.push(data));
</script>
<iframe sandbox="allow-scripts" width="900" height="400"></iframe>
"""
EMPTY_COLUMN = {"total": 0, "tickets": []}
OPEN_COLUMN = {"total": 1, "tickets": [{"id": 7, "title": "No sound", "status": "open"}]}
COLUMNS = {"open": OPEN_COLUMN, "in_progress": EMPTY_COLUMN, "closed": EMPTY_COLUMN}
RESULT = {"content": [], "structuredContent": {"text": "sound", "columns": COLUMNS}}


class Host:
    """Opens the board, and exchanges single messages with it."""

    def __init__(self, page):
        self.page = page
        page.goto("about:blank")
        page.set_content(HOST_PAGE)
        html = (SERVERS / "tickets_board.html").read_text(encoding="utf-8")
        page.locator("iframe").evaluate("(frame, html) => { frame.srcdoc = html }", html)
        self.board = page.frame_locator("iframe")
        self.note = self.board.locator("#note")
        self.hello = self.wait_for("method", "ui/initialize")

    def send(self, **message):
        self.page.evaluate("message => frames[0].postMessage(message, '*')", {"jsonrpc": "2.0", **message})

    def notify(self, name, params):
        self.send(method=f"ui/notifications/{name}", params=params)

    def wait_for(self, key, value):
        script = "([key, value]) => heard.find((message) => message[key] === value)"
        return self.page.wait_for_function(script, arg=[key, value]).json_value()

    def request(self, id, method):
        self.page.evaluate("heard.length = 0")
        self.send(id=id, method=method, params={})
        return self.wait_for("id", id)

    def finish_handshake(self):
        self.send(id=self.hello["id"], result={"protocolVersion": "2026-01-26", "hostContext": {}})
        self.wait_for("method", "ui/notifications/initialized")


@pytest.fixture(scope="class")
def page():
    with open_page() as page:
        yield page


class TestMessagesFromTheHost:
    @pytest.fixture
    def host(self, page):
        host = Host(page)
        host.finish_handshake()
        return host

    @pytest.mark.parametrize("method", ["ping", "ui/resource-teardown"])
    @pytest.mark.parametrize("id", [0, 1, "a"])
    def test_a_request_is_answered(self, host, id, method):
        assert host.request(id, method) == {"jsonrpc": "2.0", "id": id, "result": {}}

    @pytest.mark.parametrize("method", ["tools/list", "tools/call", "ui/something-new"])
    def test_an_unknown_request_is_refused(self, host, method):
        assert host.request(5, method)["error"]["code"] == -32601

    def test_other_notifications_get_no_reply_and_do_no_harm(self, host):
        errors = []
        host.page.on("pageerror", lambda error: errors.append(error))
        host.notify("tool-input-partial", {"arguments": {"text": "so"}})
        host.notify("something-new", None)
        host.notify("host-context-changed", {"theme": "dark"})
        host.send(id=99, result={})
        host.notify("tool-result", RESULT)
        expect(host.board.locator("article")).to_contain_text("7 No sound")
        expect(host.board.locator("html")).to_have_css("color-scheme", "dark")
        assert host.page.evaluate("heard.filter((message) => !message.method)") == []
        assert errors == []

    @pytest.mark.parametrize(
        ("name", "params", "shown"),
        [
            ("tool-cancelled", {"reason": "<b>Too slow</b>"}, "The call was cancelled. <b>Too slow</b>"),
            ("tool-cancelled", None, "The call was cancelled."),
            ("tool-result", {"isError": True, "content": [{"type": "text", "text": "Down"}]}, "Down"),
            ("tool-result", {"isError": True, "content": []}, "The call failed."),
        ],
    )
    def test_a_failed_call_is_shown_and_refresh_still_works(self, host, name, params, shown):
        host.notify("tool-input", {"arguments": {"text": "sound"}})
        host.notify(name, params)
        expect(host.note).to_contain_text(shown)

        button(host.board, "Refresh").click()
        call = host.wait_for("method", "tools/call")
        assert call["params"] == {"name": "show_board", "arguments": {"text": "sound"}}
        host.send(id=call["id"], result=RESULT)
        expect(host.note).to_have_text("Tickets about: sound")

    def test_a_double_click_calls_once_and_a_failed_call_is_not_repeated(self, host):
        host.notify("tool-result", RESULT)
        button(host.board, "Close").dblclick()
        call = host.wait_for("method", "tools/call")
        host.send(id=call["id"], error={"code": -32603, "message": "No answer"})
        expect(host.note).to_have_text("No answer")
        assert host.page.evaluate("heard.filter((message) => message.method === 'tools/call')") == [call]

    def test_a_refused_handshake_is_shown(self, page):
        host = Host(page)
        host.send(id=host.hello["id"], error={"code": -32602, "message": "Unknown version"})
        expect(host.note).to_contain_text("Unknown version")


def output_of(lab, code):
    index = index_of(lab, code)
    cell = cell_at(lab, index)

    def is_drawn():
        """JupyterLab draws only the cells near the active one, and a frame that grows moves the others."""
        lab.page.evaluate(f"{PANEL}.content.activeCellIndex = {index}")
        lab.page.evaluate(f"void {PANEL}.content.scrollToItem({index}, 'end')")
        return cell.locator("iframe").is_visible()

    eventually(is_drawn)
    return cell.locator(".jp-OutputArea")


def page_under(lab, code):
    frame = output_of(lab, code).locator("iframe")
    frame.scroll_into_view_if_needed()  # Chromium does not draw a frame that is out of sight
    return frame.content_frame.frame_locator("iframe")


def source_of(lab, code):
    return lab.cells()[index_of(lab, code)]["source"]


def edit_and_run(lab, code, source):
    index = index_of(lab, code)
    output_of(lab, code)
    script = f"{PANEL}.model.cells.get({index}).sharedModel.setSource({json.dumps(source)})"
    lab.page.evaluate(script)
    return run(lab, index)


def run_to_the_last_cell(lab):
    """Run All, until the last cell has its number. The kernel runs the cells in order.

    Run All itself may never end here: the cell with CURIOUS_PAGE sometimes keeps its [*] after it has
    finished. We do not know the cause. docs/troubleshooting.md tells the learner about it.
    """
    last = index_of(lab, "edited_board =")
    lab.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    lab.page.wait_for_function(f"{PANEL}.model.cells.get({last}).executionCount")
    lab.wait_idle()
    lab.require_no_error()


def test_the_pages_of_the_lesson(lab):
    lab.open("notebooks/15_apps.ipynb")
    run_to_the_last_cell(lab)

    # The later previews have not stopped the server behind the first card.
    card = page_under(lab, "CARD_BODY =")
    expect(card.locator("p")).to_contain_text("1008 is open")
    button(card, "Close").click()
    expect(card.locator("p")).to_contain_text("1008 is closed")
    screenshot(lab, "lesson_15_card")

    edit_and_run(lab, "CARD_BODY =", source_of(lab, "CARD_BODY =").replace(">Close<", ">Finish<"))
    expect(
        button(output_of(lab, "CARD_BODY =").frame_locator("iframe").frame_locator("iframe"), "Finish")
    ).to_be_attached()

    expect(edit_and_run(lab, "MY_BODY =", find("15.page").solution)).to_contain_text("Passed")
    mine = page_under(lab, "MY_BODY =")
    expect(mine.locator("#note")).to_have_text("Status: open")
    button(mine, "Start work").click()
    expect(mine.locator("#note")).to_have_text("Status: in_progress")
    expect(mine.locator("#description")).not_to_be_empty()
    screenshot(lab, "lesson_15_my_page")

    expect(page_under(lab, "careless =").locator("img")).to_be_attached()
    expect(output_of(lab, "careless =").locator(".wire")).to_contain_text('close_ticket {"ticket_id": 1005}')
    expect(page_under(lab, "CURIOUS_PAGE =").locator("pre")).to_contain_text("Use the network: refused")
    expect(page_under(lab, "CURIOUS_PAGE =").locator("pre")).not_to_contain_text("WORKED")

    expect(page_under(lab, "second_board =").locator("article")).to_contain_text("1063")
    area = output_of(lab, "second_board =")
    button(area, "Remove the app").click()
    expect(area).to_contain_text("result of ui/resource-teardown")

    file = lab.workspace / "servers/tickets_board.html"
    file.write_text(file.read_text("utf-8").replace(">Refresh<", ">Again<"), "utf-8")
    area = edit_and_run(lab, "edited_board =", source_of(lab, "edited_board ="))
    expect(button(area.frame_locator("iframe").frame_locator("iframe"), "Again")).to_be_attached()
