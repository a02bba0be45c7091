"""The help desk that lesson 10's checks use. It answers as servers/tickets_api.py does, with other data."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from httpx2 import AsyncClient, MockTransport, Request, Response
from mcp import Client
from mcp.server import MCPServer
from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp.shared.subscriptions import ResourceUpdated
from mcp.types import CallToolResult

from course_helpers.exercises.grading import NotYet
from course_helpers.exercises.probes import describe, expect_arguments, text_of
from course_helpers.text import parse_body

STATUS_OF_LETTER = {"o": "open", "w": "in_progress", "c": "closed"}
STATUSES = tuple(STATUS_OF_LETTER.values())
PEOPLE = {"kim": {"name": "Kim", "team": "Stores"}, "oluwaseun": {"name": "Olu", "team": "Catering"}}
PAGE = 4  # the tickets that one page looks at. It holds only those that match, so it can be empty.
MAX_REQUESTS = 100
WAIT = "17"  # the seconds in a Retry-After header


class Desk:
    """Each letter of `queue` is a ticket: see STATUS_OF_LETTER. A capital letter has high priority."""

    def __init__(self, queue: str = "ooo", *, busy: str = "") -> None:
        self.tickets: dict[int, dict[str, Any]] = {}
        for id, letter in enumerate(queue, start=51):
            self.tickets[id] = {
                "id": id,
                "title": f"Lamp {id} flickers",
                "description": "It started today.",
                "status": STATUS_OF_LETTER[letter.lower()],
                "priority": "high" if letter.isupper() else "normal",
                "requester": "kim",
                "has_screenshot": False,
                "internal_note": "Staff only.",
            }
        self.busy = busy  # the method that gets the status 429
        self.requests: list[str] = []
        self.queries: list[dict[str, str]] = []  # of the requests for a page
        self.has_sent_last_page = False
        self.comments: dict[int, list[Any]] = {id: [] for id in self.tickets}
        self.announced: list[tuple[str, list[Any]]] = []  # a URI, and the statuses at that moment

    def answer(self, request: Request) -> Response:
        target = request.url.raw_path.decode()
        self.requests.append(f"{request.method} {target}")
        if request.method == self.busy or len(self.requests) > MAX_REQUESTS:
            return Response(429, headers={"Retry-After": WAIT}, text="too many requests")
        path = target.partition("?")[0]
        match request.method, path.split("/")[1:]:
            case "GET", ["people", login] if login in PEOPLE:
                return Response(200, json={"login": login, **PEOPLE[login], "phone": "0", "door_code": "0"})
            case "GET", ["tickets"]:
                return self._page(dict(request.url.params))
            case method, ["tickets", id, *rest] if id.isdecimal() and int(id) in self.tickets:
                return self._ticket(method, int(id), rest, parse_body(request.content.decode()))
        return Response(404, text="not found")

    def _page(self, query: dict[str, str]) -> Response:
        self.queries.append(query)
        tickets = list(self.tickets.values())
        cursors = ["", *(f"c{place**3:x}z" for place in range(1, len(tickets)))]  # nobody can guess them
        cursor = query.get("cursor", "")
        limit = query.get("limit", "20")
        status = query.get("status", "")
        if cursor not in cursors:
            return Response(400, text="cursor: send a next_cursor, unchanged")
        if not limit.isdecimal() or not 1 <= int(limit) <= 100:
            return Response(400, text="limit: it must be from 1 to 100")
        if status not in ("", *STATUSES):
            return Response(400, text=f"status: it must be one of {', '.join(STATUSES)}")

        start = cursors.index(cursor)
        end = start + min(int(limit), PAGE)
        found = [ticket for ticket in tickets if status in ("", ticket["status"])]
        page = [ticket for ticket in tickets[start:end] if ticket in found]
        next_cursor = cursors[end] if end < len(tickets) else None
        if next_cursor is None:
            self.has_sent_last_page = True
        return Response(200, json={"total": len(found), "tickets": page, "next_cursor": next_cursor})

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
                raise NotYet(
                    "Give ctx the type hint ApiContext. Without that hint, the SDK does not fill it in."
                )
            expect_arguments(tool, **dict.fromkeys(arguments, ""))
            return await client.call_tool(name, arguments)

    async def result(self, function: Callable[..., Any], name: str, /, **arguments: Any) -> CallToolResult:
        """The result of a call that has to succeed."""
        result = await self.run(function, name, **arguments)
        tried = describe(name, arguments)
        if len(self.requests) > MAX_REQUESTS:
            message = "The tool asks for the same pages again and again."
            rule = "Send each next_cursor back as cursor, and stop when next_cursor is None."
            raise self.not_yet(f"{message} {rule}", tried)
        if result.is_error:
            raise self.not_yet(
                "The tool failed, but its arguments were good.", tried, "a result", text_of(result)
            )
        if not self.requests:
            message = (
                "The check's help desk got no request. Send your requests with await call_api(ctx, ...)."
            )
            raise NotYet(message, tried)
        return result

    def not_yet(self, message: str, tried: str, expected: Any = "", actual: Any = "") -> NotYet:
        """A verdict that also lists the requests that the learner's tool sent."""
        feedback = NotYet(message, tried, expected, actual)
        lines = self.requests[:6]
        if len(self.requests) > len(lines):
            lines.append(f"and {len(self.requests) - len(lines)} more")
        feedback.rows["Your requests"] = "\n".join(lines) if lines else "none"
        return feedback
