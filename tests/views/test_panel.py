"""The kernel's half of the widgets, with the test playing the page."""

import asyncio
import re
from types import SimpleNamespace

import pytest
from mcp.types import ElicitRequestFormParams, ElicitResult

from course_helpers import chat, connect, disconnect, inspector, serve
from course_helpers.files.course import SERVERS
from course_helpers.llm import approval, loop
from course_helpers.views import forms, kernel, panel
from course_helpers.views.panel import Panel

pytestmark = pytest.mark.anyio

SERVER = SimpleNamespace(session=SimpleNamespace(server_info=None))
QUESTION = ElicitRequestFormParams(message="Sure?", requested_schema={"type": "object", "properties": {}})


@pytest.fixture
def page(monkeypatch):
    """Holds the displayed `panels`, and answers each ping with `shown`, or not at all if that is None."""
    page = SimpleNamespace(panels=[], shown=True, sent=[])

    def present(box, static):
        page.panels.append(box)
        return SimpleNamespace(update=lambda view: None)

    def send(box, message):
        page.sent.append(message)
        if message["event"] == "ping" and page.shown is not None:
            box._receive({"event": "pong", "shown": page.shown})

    monkeypatch.setattr(Panel, "present", present)
    monkeypatch.setattr(Panel, "send", send)
    monkeypatch.setattr(panel, "PING_SECONDS", 0.001)
    monkeypatch.setattr(kernel.Cell, "is_watched", True)
    monkeypatch.setattr(kernel, "_cells", [kernel.Cell()])
    return page


async def showing(page, pattern):
    async with asyncio.timeout(60):
        while not (page.panels and (found := re.search(pattern, "".join(page.panels[-1].parts.values())))):
            await asyncio.sleep(0.005)
    return found


async def press(page, label, *typed):
    number = (await showing(page, rf'value="(\d+)"[^>]*>{label}<'))[1]
    page.panels[-1]._receive(message := {"event": "press", "button": number, "typed": list(typed)})
    return message


@pytest.mark.parametrize("shown", [False, None], ids=["output cleared", "tab closed"])
async def test_a_lost_question_is_cancelled_and_so_is_the_next_of_that_run(page, shown):
    page.shown = shown
    answer = await forms.form_callback(ElicitResult(action="accept"))(SERVER, QUESTION)
    assert answer.action == "cancel"
    assert await forms.approve("pay", {}) is False
    assert len(page.panels) == 1


async def test_a_question_on_the_page_waits_and_a_press_answers_only_its_own(page):
    box = Panel("question", "problem")
    page.panels.append(box)
    first = asyncio.create_task(forms.approve("pay", {"amount": 1}, box=box))
    second = asyncio.create_task(forms.approve("pay", {"amount": 1000}, box=box))
    while len(page.sent) < 2 * panel.PATIENCE_SILENT:
        assert not first.done()
        await asyncio.sleep(0.005)
    allow = await press(page, "Allow")
    assert await first is True
    await showing(page, "1000")
    box._receive(allow)
    await press(page, "Decline")
    assert await second is False


async def test_a_servers_question_appears_in_the_box_that_called_and_stop_drops_the_queue(page):
    kernel.current_cell().is_running = False
    kitchen = await connect(SERVERS / "kitchen.py", elicitation_callback=forms.form_callback(None))
    await inspector(kitchen)
    await press(page, "Send", (await showing(page, r'value="(\d+)">tool: order_cake'))[1], "Ada")
    await press(page, "Accept", '"lemon"', "3")
    await showing(page, "lemon cake, 3 candles")
    assert len(page.panels) == 1

    chat(kitchen)
    await press(page, "Ask", "Bake 100 trays")
    await press(page, "Allow")
    await showing(page, "Waiting for the tool")
    await press(page, "Ask", "Bake 2 trays")
    await showing(page, "Next: Bake 2 trays")
    await press(page, "Stop")
    await showing(page, "Stopped.*Not sent: Bake 2 trays")
    assert {"event": "retype", "text": "Bake 100 trays"} in page.sent
    assert "Waiting" not in str(page.panels[-1].parts) and not page.panels[-1].busy
    await disconnect(kitchen)


async def test_an_inspector_names_the_cells_to_run_after_serve_ran_again(page):
    from servers.calculator import mcp

    client = await connect((await serve("again", mcp.streamable_http_app())).url)
    await inspector(client)
    newer = await serve("again", mcp.streamable_http_app())
    await press(page, "Send", "0", "3", "2")
    await showing(page, r"If serve\(\) ran again.*connect\(\), then this one with inspector\(\)")
    await disconnect(client)
    await newer.stop()


async def test_the_chat_box_passes_its_options_on_shows_the_wait_and_gives_the_true_reason(page, monkeypatch):
    given = {}

    async def ask(text, *, approve, on_step, **options):
        given.update(options)
        on_step(loop.Step("waiting", "Waiting for a slow model…"))
        approval.reason.set(approval.UNTRUSTED)
        on_step(loop.Step("answer", f"Allowed: {await approve('look', {})}"))

    monkeypatch.setattr(loop, "ask", ask)
    chat(model="mine", trust=True)
    await press(page, "Ask", "Look")
    await showing(page, f"Waiting for a slow model….*{approval.UNTRUSTED}")
    await press(page, "Allow")
    await showing(page, "Allowed: True")
    assert given == {"model": "mine", "trust": True, "history": []}
    assert "Waiting" not in str(page.panels[-1].parts)
