"""Checks, hints and solutions for 15_apps."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from httpx2 import AsyncClient, MockTransport
from mcp import Client
from mcp.server import MCPServer
from mcp.server.apps import Apps
from mcp.types import Tool

from course_helpers.exercises.grading import Exercise, NotYet, expect, kind_of, trying
from course_helpers.exercises.help_desk import Desk
from course_helpers.exercises.page_check import check_page
from course_helpers.exercises.probes import call, describe, result_of, text_of, tool_named
from course_helpers.exercises.solutions import read_solution
from course_helpers.llm.toolbox import is_visible_to, ui_of
from course_helpers.text import one_line, parse_body

CARD = "ui://tickets/card"
LISTED_RULE = "If the tool has a visibility list, only those in the list may use the tool."
# A tool's meta, who may use that tool, and the rule that says so.
VISIBILITIES: list[tuple[dict[str, Any] | None, list[str], str]] = [
    ({"ui": {"visibility": ["app"]}}, ["app"], LISTED_RULE),
    ({"ui": {"visibility": ["model"]}}, ["model"], LISTED_RULE),
    ({"ui": {"visibility": ["app", "model"]}}, ["app", "model"], LISTED_RULE),
    ({"ui": {"resourceUri": "ui://shop/cart", "visibility": ["app"]}}, ["app"], LISTED_RULE),
    ({"ui": {"resourceUri": "ui://app"}}, ["app", "model"], "With no visibility, both may use the tool."),
    ({"shop/aisle": 4}, ["app", "model"], "If meta has no ui, both may use the tool."),
    (None, ["app", "model"], "If meta is None, both may use the tool."),
    ({"ui": {"visibility": []}}, [], "An empty list means that nobody may use the tool."),
]


async def check_text(show_ticket: Callable[..., Any]) -> None:
    desk = Desk("owc")
    for id, ticket in desk.tickets.items():
        result = await desk.result(show_ticket, "show_ticket", ticket_id=id)
        tried = describe("show_ticket", {"ticket_id": id})
        wanted = {name: ticket[name] for name in ("id", "title", "status")}
        expect_data(tried, result.structured_content, wanted)
        expect_line(tried, text_of(result), wanted)


def expect_data(tried: str, data: Any, wanted: dict[str, Any]) -> None:
    advice = "Set structured_content to the ticket as a dict, which ticket.model_dump() returns."
    if data is None:
        raise NotYet(f"The app gets no data. {advice}", tried)
    if not isinstance(data, dict):
        raise NotYet(f"The app's data is {kind_of(data)}. {advice}", tried)
    if "internal_note" in data:
        raise NotYet("The app gets the API's internal_note. Use read_ticket, which leaves it out.", tried)

    if wanted.keys() <= data.keys():  # other keys are allowed
        data = {name: data[name] for name in wanted}
    rule = "structured_content must hold the ticket's own fields, at its top level."
    expect(f"structured_content of {tried}", data, wanted, rule)


def expect_line(tried: str, text: str, wanted: dict[str, Any]) -> None:
    is_json = isinstance(parse_body(text), dict | list)
    is_python = "'title':" in text or "title='" in text
    if is_json or is_python:
        raise NotYet("The text is a copy of the raw data. Write one line for people.", tried, actual=text)

    # Our titles contain the id. So we look for the id and the status in the rest of the line.
    line = text.lower()
    rest = line.replace(wanted["title"].lower(), "").replace("in progress", "in_progress")
    for name, value in wanted.items():
        place = line if name == "title" else rest
        if str(value).lower() not in place:
            mistake = f"The text lacks the ticket's {name}. A host without Apps shows only this text."
            raise NotYet(mistake, tried, f"text that holds {value}", text or "no text")


async def check_visible(may_use: Callable[..., Any]) -> None:
    for meta, allowed, rule in VISIBILITIES:
        for who in ("model", "app"):
            tried = f"may_use({who!r}, tool), where tool.meta is {meta}"
            answer = await result_of(tried, may_use, who, tool_with(meta))
            if answer is True and who not in allowed and await reads_the_top_of_meta(may_use):
                mistake = 'may_use looks for visibility at the top of meta. That list is inside meta["ui"].'
                raise NotYet(mistake, tried, "False", "True")
            expect(tried, answer, who in allowed, rule)


def tool_with(meta: dict[str, Any] | None) -> Tool:
    return Tool.model_validate({"name": "pay", "inputSchema": {"type": "object"}, "_meta": meta})


async def reads_the_top_of_meta(may_use: Callable[..., Any]) -> bool:
    """Whether a list in the wrong place changes the answer."""
    with suppress(Exception):  # no real tool has this meta, so an exception here is not a mistake
        if_listed = await result_of("", may_use, "model", tool_with({"visibility": ["model"]}))
        if_not_listed = await result_of("", may_use, "model", tool_with({"visibility": ["app"]}))
        return if_listed is True and if_not_listed is False
    return False


async def check_card(apps: Apps) -> None:
    if not isinstance(apps, Apps):
        raise NotYet(f"Give the check the Apps object, card. It got a {type(apps).__name__}.")
    desk = Desk()

    @asynccontextmanager
    async def lifespan(server: MCPServer) -> AsyncIterator[AsyncClient]:
        async with AsyncClient(base_url="http://127.0.0.1", transport=MockTransport(desk.answer)) as http:
            yield http

    with trying("making a server with this extension"):
        server = MCPServer("check", lifespan=lifespan, extensions=[apps], log_level=None)
    async with Client(server) as client:
        await expect_the_page(client)
        await expect_the_tools(client)
        await call(client, "view_ticket", ticket_id=52)
        await call(client, "close_ticket", ticket_id=52)
    rule = "close_ticket must close only the ticket that it is given."
    expect("the statuses after close_ticket(ticket_id=52)", desk.statuses(), ["open", "closed", "open"], rule)


async def expect_the_page(client: Client) -> None:
    listing = await client.list_resources()
    uris = [str(resource.uri) for resource in listing.resources]
    if CARD not in uris:
        mistake = f"There is no resource {CARD}. Add it with card.add_html_resource(uri, page)."
        raise NotYet(mistake, "listing the resources", CARD, ", ".join(uris) or "none")

    resource = await client.read_resource(CARD)
    page = getattr(resource.contents[0], "text", "")
    if "close_ticket" not in page or "ui/initialize" not in page:
        mistake = "The resource is not the card's whole page. Give add_html_resource the variable CARD_PAGE."
        raise NotYet(mistake, f"reading {CARD}", "the text of CARD_PAGE", one_line(page, 80))


async def expect_the_tools(client: Client) -> None:
    listing = await client.list_tools()
    names = [tool.name for tool in listing.tools]
    for name in ("view_ticket", "close_ticket"):
        if len(names) < 2 and name not in names:  # with two tools, the cause may be a wrong name
            raise NotYet(f"There is no tool {name}. Put @card.tool(resource_uri=...) above its function.")

    view = await tool_named(client, "view_ticket", ("close_ticket",))
    close = await tool_named(client, "close_ticket", ("view_ticket",))
    for tool in (view, close):
        rule = "Both tools must point to the card."
        expect(f"resourceUri of {tool.name}", ui_of(tool)["resourceUri"], CARD, rule)
        listed = ui_of(tool).get("visibility", [])
        if not set(listed) <= {"model", "app"}:
            mistake = 'visibility is a list, which may hold only "model" and "app".'
            raise NotYet(mistake, f"visibility of {tool.name}", actual=str(listed))

    if not is_visible_to("model", view):
        raise NotYet("view_ticket is hidden from the model, so the model can never open the card.")
    if not is_visible_to("app", close):
        raise NotYet('The card may not call close_ticket. The visibility of that tool must hold "app".')
    if is_visible_to("model", close):
        raise NotYet('The model is offered close_ticket. Give that tool a visibility with only "app" in it.')


EXERCISES = [
    Exercise(
        name="15.text",
        title="one result, two readers",
        check=check_text,
        hints=(
            "Return a CallToolResult, as show_board does. Also change the type hint after the ->.",
            "content is a list with one TextContent. structured_content is ticket.model_dump().",
        ),
        solution=read_solution("15_text.py"),
        causes={
            r"structured_?[cC]ontent\n|Unable to serialize": (
                "structured_content must be a dict. Use ticket.model_dump()."
            ),
            r"CallToolResult\ncontent": "content is a list of blocks, such as [TextContent(text=...)].",
        },
    ),
    Exercise(
        name="15.page",
        title="write a page",
        check=check_page,
        hints=(
            "Start from a copy of CARD_BODY, and run the cell. Then change one thing at a time.",
            "Add an element with its own id for each thing that you show, and set its textContent in draw.",
            'The call is: callTool("set_status", {ticket_id: ticket.id, status: "in_progress"})',
        ),
        solution=read_solution("15_page.py"),
    ),
    Exercise(
        name="15.card",
        title="an app of your own",
        check=check_card,
        hints=(
            "Call card.add_html_resource(uri, page) once, and put a decorator above each function.",
            'Both tools need @card.tool(resource_uri=...). Give close_ticket visibility=["app"] too.',
        ),
        solution=read_solution("15_card.py"),
        causes={
            r"no such resource": "A tool's resource_uri must be exactly the URI of a page that you added."
        },
    ),
    Exercise(
        name="15.visible",
        title="who may use a tool?",
        check=check_visible,
        hints=(
            "The list may be missing in three ways: meta is None, meta has no ui, or ui has no visibility.",
            'Handle None first, with an if. Then tool.meta.get("ui", {}) is always a dict.',
        ),
        solution=read_solution("15_visible.py"),
        causes={
            r"'NoneType' object": "tool.meta is None for most tools. A .get with no default may return None.",
            r"KeyError: '(ui|visibility)'": "Not every tool has that key. Use .get, with a default.",
            r"no attribute '_meta'": "_meta is the field's name on the wire. In Python, write tool.meta.",
        },
    ),
]
