"""The kernel's half of the widgets, with the test playing the page."""

import asyncio
import enum
import html
import re
from dataclasses import replace
from types import SimpleNamespace

import pytest
from mcp import Client
from mcp.server import MCPServer
from mcp.types import ElicitRequestFormParams, ElicitResult

from course_helpers import chat, connect, disconnect, inspector, scripted_model, serve
from course_helpers.llm import loop
from course_helpers.running.crashes import report_crashes_in_this_process
from course_helpers.views import panel, questions, typed_answers
from course_helpers.views.kernel import runs
from course_helpers.views.panel import Panel
from servers import kitchen

pytestmark = pytest.mark.anyio

SERVER = SimpleNamespace(session=SimpleNamespace(server_info=None))
QUESTION = ElicitRequestFormParams(message="Sure?", requested_schema={"type": "object", "properties": {}})
CAKE = ElicitRequestFormParams(message="Which?", requested_schema=kitchen.Cake.model_json_schema())
SHOWN, CLEARED = {"event": "pong", "cleared": False}, {"event": "pong", "cleared": True}


@pytest.fixture
def page(monkeypatch):
    """Holds the displayed `panels`, and answers each ping with its `pongs`: one for each browser tab."""
    page = SimpleNamespace(panels=[], pongs=[SHOWN], sent=[])

    def present(box, *views):
        page.panels.append(box)
        return SimpleNamespace(replace_with=lambda view: None)

    def send(box, message):
        page.sent.append(message)
        if message["event"] == "ping":
            for pong in page.pongs:
                box._receive(pong)

    monkeypatch.setattr(Panel, "present", present)
    monkeypatch.setattr(Panel, "send", send)
    monkeypatch.setattr(Panel, "page_draws_widgets", True)
    monkeypatch.setattr(panel, "PING_SECONDS", 0.001)
    monkeypatch.setattr(runs._history, "latest", runs.CellRun(is_watched=True))
    return page


async def showing(page, pattern):
    async with asyncio.timeout(60):
        while True:
            parts = page.panels[-1].parts.values() if page.panels else []
            found = re.search(pattern, html.unescape("".join(parts)), re.DOTALL)
            if found:
                return found
            await asyncio.sleep(0.005)


async def press(page, label, *typed):
    number = (await showing(page, rf'value="(\d+)"[^>]*>{label}<'))[1]
    message = {"event": "press", "button": number, "typed": list(typed)}
    page.panels[-1]._receive(message)
    return message


async def send(page, picked, *typed):
    await press(page, "Send", (await showing(page, rf'value="(\d+)">{picked}'))[1], *typed)


@pytest.mark.parametrize("pongs", [[CLEARED], [SHOWN, CLEARED], []], ids=["cleared", "in one tab", "closed"])
async def test_nobody_answers_a_lost_question_nor_the_next_of_that_run(page, pongs):
    page.pongs = pongs
    assert await questions.approve("pay", {}, why="Pay?") is None
    answer = await questions.form_callback(ElicitResult(action="accept"))(SERVER, QUESTION)
    assert answer.action == "cancel"
    assert len(page.panels) == 1


@pytest.mark.parametrize("cause", ["no anywidget", "old kernel"])
async def test_where_buttons_cannot_work_the_answer_is_typed(page, monkeypatch, capsys, cause):
    page.pongs = []
    monkeypatch.setattr(Panel, "page_draws_widgets", None)
    monkeypatch.setattr(questions, "KERNEL_HEARS_CLICKS", cause != "old kernel")
    too_many = ["accept", "lemon", "200"]
    typed = ["", "y", " ALLOW ", *too_many, "Accept", "pear", "", "Carrot", "x", "", "decline"]
    monkeypatch.setattr("builtins.input", lambda prompt: typed.pop(0))

    assert await questions.approve("pay", {}, why="Pay?") is True
    form = questions.form_callback(None)
    assert (await form(SERVER, CAKE)).content == {"flavour": "carrot", "candles": 0}
    assert (await form(SERVER, CAKE)).action == "decline"
    assert typed == []
    assert "maximum of 120" in capsys.readouterr().out
    assert len(page.panels) == (cause == "no anywidget")  # only the first question waits for the page


async def test_a_typed_question_does_not_wait_for_ever(page, monkeypatch):
    def nobody_types(prompt):
        while True:
            typed_answers.time.sleep(0.01)

    monkeypatch.setattr(questions, "KERNEL_HEARS_CLICKS", False)
    monkeypatch.setattr(typed_answers, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr("builtins.input", nobody_types)
    assert await questions.approve("pay", {}, why="Pay?") is None


async def test_a_question_on_the_page_waits_and_a_press_answers_only_its_own(page):
    box = Panel("question", "problem")
    page.panels.append(box)
    first = asyncio.create_task(questions.approve("pay", {"amount": 1}, why="Pay?", box=box))
    second = asyncio.create_task(questions.approve("pay", {"amount": 1000}, why="Pay?", box=box))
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
    runs.current_run().is_running = False
    async with Client(kitchen.mcp, elicitation_callback=questions.form_callback(None)) as client:
        await inspector(client)
        await send(page, "tool: order_cake", "Ada")
        await press(page, "Accept", '"lemon"', "3")
        await showing(page, "lemon cake, 3 candles")
        assert len(page.panels) == 1

        chat(client)
        await press(page, "Ask", "Bake 100 trays")
        await press(page, "Allow")
        await showing(page, "Waiting for the tool")
        await press(page, "Ask", "Bake 2 trays")
        await showing(page, "Next: Bake 2 trays")
        await press(page, "Stop")
        await showing(page, "Stopped.*Not sent: Bake 2 trays")
    assert {"event": "retype", "text": "Bake 100 trays"} in page.sent
    assert "Waiting" not in str(page.panels[-1].parts) and not page.panels[-1].busy


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


def server_with_typos():
    mcp = MCPServer("typos", log_level="WARNING")

    @mcp.tool(annotations={"readOnlyHint": True})
    def add(a: float, b: float) -> float:
        """Add two numbers."""
        return a + bb  # noqa: F821

    @mcp.tool()
    def paint(colour: Colour, edge: Colour | None = None) -> str:
        return f"painted {colour.name}"

    @mcp.prompt()
    def quiz(topic: str) -> str:
        return f"Quiz me on {topik}"  # noqa: F821

    @mcp.resource("notes://{name}")
    def note(name: str) -> str:
        return nmae  # noqa: F821

    return mcp


async def test_the_inspector_shows_choices_and_the_exception_and_line_of_a_mistake(page):
    report_crashes_in_this_process()
    async with Client(server_with_typos()) as client:
        await inspector(client)
        assert page.panels[-1].parts["controls"].count(">blue") == 2
        await send(page, "tool: paint", '"blue"', "")
        await showing(page, "painted BLUE")

        await send(page, "tool: add", "1", "2")
        await showing(page, r"NameError: name 'bb'.*line \d+: return a \+ bb")
        await send(page, "prompt: quiz", "tables")
        await showing(page, r"NameError: name 'topik'.*line \d+: return f")
        await send(page, "resource: notes", "a")
        await showing(page, r"NameError: name 'nmae'.*line \d+: return nmae")


async def test_a_box_names_the_cells_to_run_when_its_server_or_its_client_has_gone(page):
    server = await serve("gone", server_with_typos().streamable_http_app())
    client = await connect(server.url)
    await inspector(client)
    await server.stop()
    await send(page, "tool: paint", '"red"', "")
    await showing(page, r"When the server runs, run the cell with connect\(\).*inspector\(\)")
    await disconnect(client)
    await send(page, "tool: paint", '"red"', "")
    await showing(page, r"has been closed.*connect\(\).*inspector\(\)")


async def test_the_chat_box_starts_a_new_conversation_for_another_model_and_says_so(page, monkeypatch):
    requests = []

    def second_reply(request):
        requests.append(request)
        return "Second answer"

    second = scripted_model([second_reply])
    second = replace(second, provider=replace(second.provider, model="another"))
    models = [scripted_model(["I cannot match that"]), second]
    monkeypatch.setattr(loop, "choose_model", lambda: models.pop(0))
    chat()
    await press(page, "Ask", "One")
    await showing(page, "I cannot match that")
    await press(page, "Ask", "Two")
    await showing(page, "new conversation.*Second answer")
    assert [message["content"] for message in requests[0]["messages"]] == ["Two"]


async def test_the_chat_box_passes_its_options_on_shows_the_wait_and_gives_the_true_reason(page, monkeypatch):
    given = {}

    async def ask(text, *, ask_user, on_step, **options):
        given.update(options)
        on_step(loop.Step("waiting", "Waiting for a slow model…"))
        on_step(loop.Step("answer", f"Allowed: {await ask_user('look', {}, why='It is remote')}"))

    monkeypatch.setattr(loop, "ask", ask)
    chat(model="mine", trust=True)
    await press(page, "Ask", "Look")
    await showing(page, "Waiting for a slow model….*It is remote")
    await press(page, "Allow")
    await showing(page, "Allowed: True")
    assert given == {"model": "mine", "trust": True, "history": []}
    assert "Waiting" not in str(page.panels[-1].parts)
