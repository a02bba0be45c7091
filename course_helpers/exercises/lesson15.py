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
from course_helpers.exercises.lesson10 import Desk
from course_helpers.exercises.probes import call, describe, result_of, text_of, tool_named
from course_helpers.exercises.solutions import read_solution
from course_helpers.llm.toolbox import is_visible_to, ui_of
from course_helpers.text import one_line, parse_body

CARD = "ui://tickets/card"
VISIBILITIES: list[tuple[dict[str, Any] | None, list[str], str]] = [
    ({"ui": {"visibility": ["app"]}}, ["app"], "Only those in the list may use the tool."),
    ({"ui": {"visibility": ["model"]}}, ["model"], "Only those in the list may use the tool."),
    ({"ui": {"visibility": ["app", "model"]}}, ["app", "model"], "All who are in the list may use the tool."),
    (
        {"ui": {"resourceUri": "ui://shop/cart"}},
        ["app", "model"],
        "With no visibility, both may use the tool.",
    ),
    ({"shop/aisle": 4}, ["app", "model"], "With no ui, both may use the tool."),
    (None, ["app", "model"], "With no meta, both may use the tool."),
    ({"ui": {"visibility": []}}, [], "An empty list is not a missing one: it lets nobody use the tool."),
]


async def check_text(show_ticket: Callable[..., Any]) -> None:
    desk = Desk("owc")
    for id, ticket in desk.tickets.items():
        result = await desk.result(show_ticket, "show_ticket", ticket_id=id)
        tried, text = describe("show_ticket", {"ticket_id": id}), text_of(result)
        if not isinstance(data := result.structured_content, dict):
            mistake = "The app gets no data." if data is None else f"The app's data is {kind_of(data)}."
            raise NotYet(
                f"{mistake} Set structured_content to the ticket as a dict, with model_dump().", tried
            )
        wanted = {name: ticket[name] for name in ("id", "title", "status")}
        if "internal_note" in data:
            raise NotYet("The API's internal_note reaches the app. read_ticket leaves it out.", tried)
        shown = {name: data[name] for name in wanted} if wanted.keys() <= data.keys() else data
        rule = "structured_content holds the ticket's own fields, at its top level."
        expect(f"structured_content of {tried}", shown, wanted, rule)
        if isinstance(parse_body(text), dict | list) or "'title':" in text or "title='" in text:
            raise NotYet("The text is a dump of the data. Write a line for people.", tried, actual=text)
        # The check's titles hold the id, so look for the id elsewhere.
        line = text.lower()
        rest = line.replace(ticket["title"].lower(), "").replace("in progress", "in_progress")
        for name, value in wanted.items():
            if str(value).lower() not in (line if name == "title" else rest):
                message = f"The text lacks the ticket's {name}. A host without Apps has nothing else to show."
                raise NotYet(message, tried, f"text that holds {value}", text or "no text")


async def check_visible(may_use: Callable[..., Any]) -> None:
    async def ask(who: str, meta: dict[str, Any] | None) -> tuple[str, Any]:
        tool = Tool.model_validate({"name": "pay", "inputSchema": {"type": "object"}, "_meta": meta})
        tried = f"may_use({who!r}, tool), where tool.meta is {meta}"
        return tried, await result_of(tried, may_use, who, tool)

    for meta, allowed, rule in VISIBILITIES:
        for who in ("model", "app"):
            tried, said = await ask(who, meta)
            if said is True and who not in allowed:
                with suppress(Exception):  # this shape is only a probe
                    if (await ask(who, {"visibility": allowed}))[1] is False:
                        rule = 'It looks for visibility at the top of meta. That list is inside meta["ui"].'
            expect(tried, said, who in allowed, rule)


async def check_card(apps: Apps) -> None:
    if not isinstance(apps, Apps):
        raise NotYet(f"The check takes an Apps(), and got a {type(apps).__name__}.")
    desk = Desk()

    @asynccontextmanager
    async def lifespan(server: MCPServer) -> AsyncIterator[AsyncClient]:
        async with AsyncClient(base_url="http://127.0.0.1", transport=MockTransport(desk.answer)) as http:
            yield http

    with trying("making a server with this extension"):
        server = MCPServer("check", lifespan=lifespan, extensions=[apps], log_level=None)
    async with Client(server) as client:
        uris = [str(resource.uri) for resource in (await client.list_resources()).resources]
        if CARD not in uris:
            message = f"There is no resource {CARD}. Add it with add_html_resource."
            raise NotYet(message, "listing the resources", CARD, ", ".join(uris) or "none")
        [page] = (await client.read_resource(CARD)).contents
        if "close_ticket" not in (text := getattr(page, "text", "")):
            message = "The resource is not the card. Give add_html_resource the page in CARD_PAGE."
            raise NotYet(message, f"reading {CARD}", "the card's HTML", one_line(text, 80))
        names = [tool.name for tool in (await client.list_tools()).tools]
        if len(names) < 2 and (missing := [it for it in ("view_ticket", "close_ticket") if it not in names]):
            raise NotYet(f"There is no tool {missing[0]}. Put @card.tool(resource_uri=...) above it.")
        view = await tool_named(client, "view_ticket", ("close_ticket",))
        close = await tool_named(client, "close_ticket", ("view_ticket",))
        for tool in (view, close):
            expect(
                f"resourceUri of {tool.name}", ui_of(tool)["resourceUri"], CARD, "Both belong to the card."
            )
            if set(listed := ui_of(tool).get("visibility", [])) - {"model", "app"}:
                message = 'visibility is a list, which may hold "model" and "app".'
                raise NotYet(message, f"visibility of {tool.name}", actual=str(listed))
        if not is_visible_to("model", view):
            raise NotYet("view_ticket is hidden from the model, so nothing would ever open the card.")
        if not is_visible_to("app", close):
            raise NotYet('The card may not call close_ticket. Its visibility must hold "app".')
        if is_visible_to("model", close):
            raise NotYet("The model is offered close_ticket. Give it a visibility with only the app in it.")
        await call(client, "view_ticket", ticket_id=52)
        await call(client, "close_ticket", ticket_id=52)
    rule = "close_ticket closes the ticket that it is given."
    expect("the statuses after close_ticket(ticket_id=52)", desk.statuses(), ["open", "closed", "open"], rule)


EXERCISES = [
    Exercise(
        name="15.text",
        title="one result, two readers",
        check=check_text,
        hints=(
            "Return a CallToolResult, as show_board does, and make that the return hint.",
            "content is a list with one TextContent. structured_content is ticket.model_dump().",
        ),
        solution=read_solution("15_text.py"),
        causes={
            r"structured_?[cC]ontent\n|Unable to serialize": "structured_content takes ticket.model_dump().",
            r"CallToolResult\ncontent": "content is a list of blocks, such as [TextContent(text=...)].",
        },
    ),
    Exercise(
        name="15.card",
        title="an app of your own",
        check=check_card,
        hints=(
            "tickets_board.py has the same three parts: add_html_resource, and two decorators.",
            'Both tools need @card.tool(resource_uri=...). Give close_ticket visibility=["app"] too.',
        ),
        solution=read_solution("15_card.py"),
        causes={
            r"no such resource": "A tool's resource_uri must be exactly the URI of a page that was added."
        },
    ),
    Exercise(
        name="15.visible",
        title="who may use a tool?",
        check=check_visible,
        hints=(
            "tool.meta may be None. It may have no ui, and that may have no visibility.",
            '(tool.meta or {}).get("ui", {}) is a dict in each case. Give the next .get a default too.',
        ),
        solution=read_solution("15_visible.py"),
        causes={
            r"'NoneType' object": "tool.meta is None for most tools, and so is a .get that finds nothing.",
            r"KeyError: '(ui|visibility)'": "Not every tool has that key. Use .get, with a default.",
            r"no attribute '_meta'": "_meta is its name on the wire. In Python it is tool.meta.",
        },
    ),
]
