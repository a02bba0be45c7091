"""Checks, hints and solutions for 10_wrap_an_api."""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from httpx2 import AsyncClient, MockTransport, Request, Response
from mcp import Client
from mcp.server import MCPServer
from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp.shared.subscriptions import ResourceUpdated
from mcp.types import CallToolResult

from course_helpers.exercises.grading import Exercise, NotYet, expect
from course_helpers.exercises.probes import describe, expect_arguments, text_of
from course_helpers.exercises.solutions import read_solution
from course_helpers.text import parse_body

STATUSES = ("open", "in_progress", "closed")
PEOPLE = {"kim": {"name": "Kim", "team": "Stores"}, "olu": {"name": "Olu", "team": "Catering"}}
PAGE = 4  # tickets that the check's help desk looks at for one page
MAX_REQUESTS = 100
WAIT = "17"
# Each letter is a ticket: open, closed or waiting in progress. A capital has high priority.
QUEUE = "OoOC" + "cCwc" + "oOoO" + "OoW"
MISCOUNTS = {  # what each mistake makes of that queue
    "That is every ticket. Count only those that are open and of high priority.": 15,
    "That is every open ticket. The API ignores a priority, so test it in your code.": 9,
    "That is every ticket of high priority, whatever its status.": 8,
    "That includes a ticket that is in progress.": 6,
    "That leaves out the last page. Count a page before you test its next_cursor.": 4,
    "That counts only the last page. Add each page to the total.": 1,
}


class Desk:
    """The check's own help desk. It answers as servers/tickets_api.py does, and notes what happens."""

    def __init__(self, queue: str = "ooo", *, busy: str = "") -> None:
        self.tickets: dict[int, dict[str, Any]] = {
            id: {
                "id": id,
                "title": f"Lamp {id} flickers",
                "description": "It started today.",
                "status": {"o": "open", "w": "in_progress", "c": "closed"}[letter.lower()],
                "priority": "high" if letter.isupper() else "normal",
                "requester": "kim",
                "has_screenshot": False,
                "internal_note": "Staff only.",
            }
            for id, letter in enumerate(queue, start=51)
        }
        self.busy = busy  # the method that it answers with 429
        self.requests: list[str] = []
        self.comments: dict[int, list[Any]] = {id: [] for id in self.tickets}
        self.announced: list[tuple[str, list[Any]]] = []  # a URI, and the statuses at that moment

    def answer(self, request: Request) -> Response:
        target = request.url.raw_path.decode()
        self.requests.append(f"{request.method} {target}")
        if request.method == self.busy or len(self.requests) > MAX_REQUESTS:
            return Response(429, headers={"Retry-After": WAIT}, text="too many requests")
        match request.method, target.partition("?")[0].split("/")[1:]:
            case "GET", ["people", login] if login in PEOPLE:
                return Response(200, json={"login": login, **PEOPLE[login], "phone": "0", "door_code": "0"})
            case "GET", ["tickets"]:
                return self._page(dict(request.url.params))
            case method, ["tickets", id, *rest] if id.isdecimal() and int(id) in self.tickets:
                return self._ticket(method, int(id), rest, parse_body(request.content.decode()))
        return Response(404, text="not found")

    def _page(self, query: dict[str, str]) -> Response:
        cursors = {f"c{start**3:x}z": start for start in range(1, len(self.tickets))}
        limit, status = query.get("limit", "20"), query.get("status", "")
        start = cursors.get(query["cursor"]) if query.get("cursor") else 0
        if start is None:
            return Response(400, text="cursor: send a next_cursor, unchanged")
        if not limit.isdecimal() or not 1 <= int(limit) <= 100:
            return Response(400, text="limit: it goes from 1 to 100")
        if status not in ("", *STATUSES):
            return Response(400, text=f"status: it is one of {', '.join(STATUSES)}")
        found = [ticket for ticket in self.tickets.values() if status in ("", ticket["status"])]
        end = start + min(int(limit), PAGE)
        page = [ticket for ticket in list(self.tickets.values())[start:end] if ticket in found]
        cursor = next((cursor for cursor in cursors if cursors[cursor] == end), None)
        return Response(200, json={"total": len(found), "tickets": page, "next_cursor": cursor})

    def _ticket(self, method: str, id: int, rest: list[str], body: Any) -> Response:
        match method, rest, body:
            case "GET", [], _:
                return Response(200, json=self.tickets[id])
            case "PATCH", [], {"status": status} if status in STATUSES:
                self.tickets[id]["status"] = status
                return Response(200, json=self.tickets[id])
            case "PATCH", [], _:
                return Response(400, text=f"status: send it with json=, as one of {', '.join(STATUSES)}")
            case "GET", ["comments"], _:
                return Response(200, json=self.comments[id])
            case "POST", ["comments"], {"text": str(text)}:
                self.comments[id].append({"author": "support", "text": text})
                return Response(201, json=self.comments[id][-1])
            case "POST", ["comments"], _:
                return Response(400, text='text: send it with json={"text": ...}')
        return Response(405 if rest in ([], ["comments"]) else 404)

    def statuses(self) -> list[Any]:
        return [ticket["status"] for ticket in self.tickets.values()]

    def _hear(self, event: object) -> None:
        if isinstance(event, ResourceUpdated):
            self.announced.append((event.uri, self.statuses()))

    async def run(self, function: Callable[..., Any], name: str, /, **arguments: Any) -> CallToolResult:
        """Make the learner's function a tool in front of this help desk, and call it."""

        @asynccontextmanager
        async def lifespan(server: MCPServer) -> AsyncIterator[AsyncClient]:
            async with AsyncClient(base_url="http://127.0.0.1", transport=MockTransport(self.answer)) as http:
                yield http

        bus = InMemorySubscriptionBus()
        bus.subscribe(self._hear)
        server = MCPServer("check", lifespan=lifespan, subscriptions=bus, log_level=None)
        server.add_tool(function, name)
        async with Client(server) as client:
            [tool] = (await client.list_tools()).tools
            if "ctx" in tool.input_schema.get("properties", {}):
                raise NotYet("The SDK fills in ctx only if it has the type hint ApiContext.")
            expect_arguments(tool, **dict.fromkeys(arguments, ""))
            return await client.call_tool(name, arguments)

    async def result(self, function: Callable[..., Any], name: str, /, **arguments: Any) -> CallToolResult:
        """The result of a call that has to succeed."""
        result, tried = await self.run(function, name, **arguments), describe(name, arguments)
        if len(self.requests) > MAX_REQUESTS:
            message = "The tool asks for the same pages again and again."
            rule = "Send each next_cursor back as cursor, and stop when it is None."
            raise NotYet(f"{message} {rule}", tried, actual=listed(self.requests[-3:]))
        if result.is_error:
            last = f"Its last request was {self.requests[-1]}." if self.requests else "It sent no request."
            raise NotYet(f"The tool failed on good arguments. {last}", tried, "a result", text_of(result))
        if not self.requests:
            message = "The check's help desk got no request. Reach it with await call_api(ctx, ...)."
            raise NotYet(message, tried)
        return result


def listed(items: Sequence[str]) -> str:
    return ", ".join(items) or "none"


def expect_explained(result: CallToolResult, tried: str, words: str) -> None:
    """The call gave a tool error, whose own text matches `words`."""
    if not result.is_error:
        message = "The API failed, but the tool reports success. Let call_api's error through."
        raise NotYet(message, tried, "a tool error", text_of(result))
    if not re.search(f"(?s): .*{words}", text_of(result)):
        message = "The error does not tell the model what to do next. Let call_api's error through."
        raise NotYet(message, tried, "call_api's explanation", text_of(result))


async def check_person(get_person: Callable[..., Any]) -> None:
    for login, person in PEOPLE.items():
        result = await Desk().result(get_person, "get_person", login=login)
        found, tried = result.structured_content, f"get_person(login={login!r})"
        if found is None or list(found) == ["result"]:
            message = (
                "The tool has no output schema with those fields. Its return hint must be a Pydantic model."
            )
            raise NotYet(message, tried, "a name and a team, as structured content", text_of(result))
        expect(tried, found, person, "The result has just the person's name and team.")
    for desk, login, tried, words in [
        (Desk(), "nobody", "a login that gives 404", r"\w"),
        (Desk(busy="GET"), "kim", f"a 429 that says to wait {WAIT} seconds", WAIT),
    ]:
        expect_explained(await desk.run(get_person, "get_person", login=login), tried, words)
    for login in ("../tickets/51", "kim/../../tickets/51"):
        desk = Desk("")  # with no ticket to trip over, which would hide the cause behind a crash
        result = await desk.run(get_person, "get_person", login=login)
        tried = f"get_person(login={login!r})"
        if strayed := [sent for sent in desk.requests if not re.fullmatch("GET /people/[^/]*", sent)]:
            rule = "Every character must be a letter: test that with isalpha(), or a pattern from ^ to $."
            raise NotYet(f"This login reached another endpoint. {rule}", tried, "a refusal", strayed[0])
        if not (result.is_error and re.search(r": .*\w", text_of(result))):
            message = "The model is not told what is wrong with this login. Raise a ToolError that says so."
            raise NotYet(message, tried, "a tool error that says why", text_of(result))


async def check_pages(count_urgent: Callable[..., Any]) -> None:
    for queue in (QUEUE, "oWc", "Ooc" * 3):
        desk = Desk(queue)
        count = parse_body(text_of(await desk.result(count_urgent, "count_urgent")) or "null")
        pages = sum("/tickets/" not in request for request in desk.requests)
        if count is None:
            wrong: dict[str, Any] = {"The tool returns nothing.": None}
        elif pages * PAGE < len(queue):
            stop = "the first page" if pages == 1 else f"{pages} pages"
            rule = "Go on until next_cursor is None, even past an empty page."
            wrong = {f"The tool stopped after {stop}. {rule}": count}
        else:
            wrong = MISCOUNTS if queue == QUEUE else {}
        tried = f"count_urgent() on {len(queue)} tickets"
        expect(tried, count, queue.count("O"), "It counts the open tickets of high priority.", wrong)


async def check_resolve(resolve_ticket: Callable[..., Any]) -> None:
    for id, answer in [(52, "Change the bulb."), (53, "Use the other socket.")]:
        desk, arguments = Desk(), {"ticket_id": id, "answer": answer}
        result = await desk.result(resolve_ticket, "resolve_ticket", **arguments)
        tried, uri = describe("resolve_ticket", arguments), f"tickets://ticket/{id}"
        if not any(request.startswith("POST") for request in desk.requests):
            message = "No comment was sent. That takes a POST, through call_api, with await in front."
            raise NotYet(message, tried, f"POST /tickets/{id}/comments", listed(desk.requests))
        if (comments := [comment["text"] for comment in desk.comments[id]]) != [answer]:
            raise NotYet("The ticket must gain one comment, the answer.", tried, answer, listed(comments))
        if (status := desk.tickets[id]["status"]) != "closed":
            raise NotYet("The help desk's ticket is not closed. That takes a PATCH.", tried, "closed", status)
        if uri not in (uris := [announced for announced, _ in desk.announced]):
            message = "The change was not announced to this ticket's URI."
            rule = "" if uris else " Await ctx.notify_resource_updated."
            raise NotYet(message + rule, tried, uri, listed(uris))
        if (uri, desk.statuses()) not in desk.announced:
            raise NotYet("The announcement came before the change, so a client would read the old ticket.")
        if result.structured_content is None:
            raise NotYet("The result has no structured content. Keep the return hint Summary.", tried)
        summary = {"id": id, "title": desk.tickets[id]["title"], "status": "closed"}
        expect(tried, result.structured_content, summary, "Return the closed ticket as a Summary.")
    desk, tried = Desk(busy="POST"), f"a comment that gets 429, and must wait {WAIT} seconds"
    result = await desk.run(
        resolve_ticket, "resolve_ticket", ticket_id=51, answer="Wait for the electrician."
    )
    if (status := desk.tickets[51]["status"]) != "open":
        message = "The ticket was closed with no answer on it. Close it only once the comment has succeeded."
        raise NotYet(message, tried, "open", status)
    expect_explained(result, tried, WAIT)


CAUSES = {
    r"'Response' object|mapping, not Response": "call_api returns a Response. Its .json() is the data.",
    r"name '(set_status|read_ticket)' is not": "That function is only in the file. Use call_api here.",
    r"request\(\) got an unexpected keyword": "call_api takes a query as params={...}, a body as json={...}.",
    r"(?s)JSONDecodeError.*await get\(": "get reaches the lesson's help desk, not the check's. Use call_api.",
    r"HTTPStatusError": "A failed request crashes the tool. Use call_api, which explains it.",
    r"\n(raise (Value|Runtime)Error|assert )": "The SDK hides the text of any exception but ToolError.",
}

EXERCISES = [
    Exercise(
        name="10.person",
        title="who is asking?",
        check=check_person,
        hints=(
            "Write a model like Summary, with two fields. Make it the return hint, and fill it in.",
            "ticket_id was safe in a URL because it is an int. A str needs a rule of its own.",
            'Annotated[str, Field(pattern="^[a-z]+$")] makes the SDK refuse any other login.',
        ),
        solution=read_solution("10_person.py"),
        causes=CAUSES,
    ),
    Exercise(
        name="10.pages",
        title="count across pages",
        check=check_pages,
        hints=(
            'Get one page with call_api(ctx, "GET", "/tickets", params=query). Its JSON has the priority.',
            'Put that in a loop. After each page, set query["cursor"] to its next_cursor.',
            "Count a page first. Then stop if its next_cursor is None, and for no other reason.",
        ),
        solution=read_solution("10_pages.py"),
        causes={
            **CAUSES,
            r"'Summary' object": "A Summary has no priority. Read the API's JSON, without Page.",
        },
    ),
    Exercise(
        name="10.resolve",
        title="one tool for a whole task",
        check=check_resolve,
        hints=(
            "set_status, above, does all but the comment. Start from its body.",
            "Send the comment first. If it fails, call_api raises, and the lines after it never run.",
        ),
        solution=read_solution("10_resolve.py"),
        causes=CAUSES,
    ),
]
