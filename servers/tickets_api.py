"""A help desk's REST API, with 300 made-up tickets. It knows nothing of MCP: tickets.py wraps it.

Set TICKETS_API_KEY to a secret of your choice, and run `python tickets_api.py [PORT]`. It prints its URL.
Changes last until it stops.

    GET    /tickets?text=&status=&limit=&cursor=    one page, oldest first
    POST   /tickets                                 {"title": ..., "description": ...}
    GET    /tickets/ID
    PATCH  /tickets/ID                              {"status": "open", "in_progress" or "closed"}
    DELETE /tickets/ID
    GET    /tickets/ID/comments
    POST   /tickets/ID/comments                     {"text": ...}
    GET    /tickets/ID/screenshot                   a PNG
    GET    /people/LOGIN

Every request needs the header `Authorization: Bearer KEY`. A request with the header `On-Behalf-Of: LOGIN`
sees only that person's data. Two ids let you practise failures: a request for ticket 429 is always
rate-limited, and a request for ticket 408 never gets an answer.
"""

import itertools
import math
import os
import secrets
import socket
import struct
import sys
import time
import zlib
from collections.abc import Awaitable, Callable
from typing import Any, Literal

import uvicorn
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

Record = dict[str, Any]
Status = Literal["open", "in_progress", "closed"]

PEOPLE = {
    "ada": {"name": "Ada", "team": "Research", "phone": "555-0100", "door_code": "0703"},
    "ben": {"name": "Ben", "team": "Sales", "phone": "555-0101", "door_code": "1713"},
    "chloe": {"name": "Chloé", "team": "Finance", "phone": "555-0102", "door_code": "2723"},
    "dev": {"name": "Dev", "team": "Design", "phone": "555-0103", "door_code": "3733"},
    "emi": {"name": "Emi", "team": "Legal", "phone": "555-0104", "door_code": "4743"},
    "farid": {"name": "Farid", "team": "Shipping", "phone": "555-0105", "door_code": "5753"},
    "support": {"name": "Help desk", "team": "IT", "phone": "555-0106", "door_code": "6763"},
}
STATUS_CYCLE = ["open", "closed", "in_progress", "closed", "open", "closed", "closed"]
THINGS = ["Printer", "Laptop", "VPN", "Email", "Calendar", "Wi-Fi", "Payroll app", "Scanner", "Wiki", "Phone"]
FAULTS = ["shows an error", "is very slow", "keeps disconnecting", "will not start", "rejects my password"]
PLACES = ["in the office", "at home", "since the update", "every morning", "on the road", "since Monday"]
SCREEN = [
    ".................................",
    "..###.##..##...#..##....###..#...",
    "..#...#.#.#.#.#.#.#.#...#...##...",
    "..##..##..##..#.#.##....###..#...",
    "..#...#.#.#.#.#.#.#.#.....#..#...",
    "..###.#.#.#.#..#..#.#...###.###..",
    ".................................",
]


def png(rows: list[str]) -> bytes:
    """A white picture on red, in which each character of `rows` becomes a square of 8 by 8 pixels."""
    lines = []
    for row in rows:
        pixels = bytes(255 if mark == "#" else 0 for mark in row)  # one byte holds 8 pixels
        lines += [b"\0" + pixels] * 8
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", len(rows[0]) * 8, len(lines), 1, 3, 0, 0, 0),
        b"PLTE" + bytes.fromhex("b3261e ffffff"),
        b"IDAT" + zlib.compress(b"".join(lines), level=0),  # the same bytes from every build of zlib
        b"IEND",
    ]
    data = b"\x89PNG\r\n\x1a\n"
    for chunk in chunks:
        length = struct.pack(">I", len(chunk) - 4)  # the first four bytes are the chunk's name
        checksum = struct.pack(">I", zlib.crc32(chunk))
        data += length + chunk + checksum
    return data


def made_up(number: int) -> Record:
    """The same ticket for the same number, on every machine."""
    thing = THINGS[number % 10]
    fault = FAULTS[number // 10 % 5]
    place = PLACES[number // 50 % 6]
    return {
        "id": 1001 + number,
        "title": f"{thing} {fault} {place}",
        "description": f"{thing} {fault} {place}. Restarting did not help.",
        "status": STATUS_CYCLE[number % 7],
        "priority": "high" if number % 11 == 0 else "normal",
        "requester": list(PEOPLE)[(number + number // 30) % 6],
        "has_screenshot": fault == "shows an error",
        "internal_note": "Staff only: check the warranty before promising a repair.",
        "queue_id": f"q-{number % 4}",
        "sla_policy": "standard-v2",
    }


class Search(BaseModel):
    text: str = ""
    status: Status | Literal[""] = ""
    limit: int = Field(default=20, ge=1, le=100)
    cursor: str = Field(default="", pattern=r"^(after-[0-9]{1,9})?$")

    def matches(self, ticket: Record) -> bool:
        if self.status and ticket["status"] != self.status:
            return False
        title = ticket["title"].casefold()
        return all(word in title for word in self.text.casefold().split())


class NewTicket(BaseModel):
    title: str = Field(min_length=1, max_length=200)
    description: str = Field(default="", max_length=5000)


class Change(BaseModel):
    status: Status


class NewComment(BaseModel):
    text: str = Field(min_length=1, max_length=5000)


class HelpDesk:
    """The data, and one method for each endpoint."""

    def __init__(self) -> None:
        self.tickets: dict[int, Record] = {}
        self.comments: dict[int, list[Record]] = {}
        for number in range(300):
            ticket = made_up(number)
            self.tickets[ticket["id"]] = ticket
            self.comments[ticket["id"]] = [
                {"author": "support", "text": "Thank you. We are looking into it."}
            ]
        self.new_ids = itertools.count(max(self.tickets) + 1)

    def find(self, request: Request) -> Record:
        ticket = self.tickets.get(request.path_params["id"])
        # Both cases get the same answer, so that a caller cannot learn which ids exist.
        if ticket is None or not may_see(request, ticket["requester"]):
            raise HTTPException(404, "no such ticket")
        return ticket

    async def search(self, request: Request) -> Response:
        search = Search.model_validate(dict(request.query_params))
        found = []
        for ticket in self.tickets.values():
            if may_see(request, ticket["requester"]) and search.matches(ticket):
                found.append(ticket)
        last_seen = int(search.cursor.removeprefix("after-")) if search.cursor else 0
        rest = [ticket for ticket in found if ticket["id"] > last_seen]
        page = rest[: search.limit]
        cursor = f"after-{page[-1]['id']}" if len(rest) > len(page) else None
        return JSONResponse({"total": len(found), "tickets": page, "next_cursor": cursor})

    async def create(self, request: Request) -> Response:
        fields = NewTicket.model_validate_json(await request.body()).model_dump()
        id = next(self.new_ids)
        fields |= {"id": id, "requester": caller(request), "priority": "normal", "has_screenshot": False}
        self.tickets[id] = made_up(0) | fields
        self.comments[id] = []
        return JSONResponse(self.tickets[id], 201)

    async def read(self, request: Request) -> Response:
        return JSONResponse(self.find(request))

    async def change(self, request: Request) -> Response:
        change = Change.model_validate_json(await request.body())
        self.find(request)["status"] = change.status
        return await self.read(request)

    async def delete(self, request: Request) -> Response:
        id = self.find(request)["id"]
        del self.tickets[id]
        del self.comments[id]
        return Response(status_code=204)

    async def read_comments(self, request: Request) -> Response:
        return JSONResponse(self.comments[self.find(request)["id"]])

    async def add_comment(self, request: Request) -> Response:
        new = NewComment.model_validate_json(await request.body())
        comment = {"author": caller(request), "text": new.text}
        self.comments[self.find(request)["id"]].append(comment)
        return JSONResponse(comment, 201)

    async def screenshot(self, request: Request) -> Response:
        if not self.find(request)["has_screenshot"]:
            raise HTTPException(404, "no screenshot")
        return Response(png(SCREEN), media_type="image/png")

    async def person(self, request: Request) -> Response:
        login = request.path_params["login"]
        if login not in PEOPLE or not may_see(request, login):
            raise HTTPException(404, "no such person")
        return JSONResponse({"login": login, **PEOPLE[login]})


def caller(request: Request) -> str:
    return request.headers.get("On-Behalf-Of", "support")


def may_see(request: Request, owner: str) -> bool:
    return request.headers.get("On-Behalf-Of") in (None, owner)


class RateLimit:
    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.per_minute = per_minute
        self.clock = clock
        self.used = 0
        self.resets_at = -math.inf

    def count(self) -> None:
        now = self.clock()
        if now >= self.resets_at:
            self.used = 0
            self.resets_at = now + 60
        self.used += 1
        if self.used > self.per_minute:
            raise too_many(math.ceil(self.resets_at - now))


def too_many(seconds: int) -> HTTPException:
    return HTTPException(429, "too many requests", {"Retry-After": str(seconds)})


def make_app(key: str, limit: RateLimit | None = None) -> Starlette:
    desk = HelpDesk()
    if limit is None:
        limit = RateLimit(per_minute=600)

    def route(method: str, path: str, endpoint: Callable[[Request], Awaitable[Response]]) -> Route:
        async def guarded(request: Request) -> Response:
            sent = request.headers.get("Authorization", "")
            if not secrets.compare_digest(sent.encode(), f"Bearer {key}".encode()):
                raise HTTPException(401, "wrong or missing API key", {"WWW-Authenticate": "Bearer"})
            limit.count()
            if request.path_params.get("id") == 429:
                raise too_many(30)
            if request.path_params.get("id") == 408:
                while (await request.receive())["type"] != "http.disconnect":  # until the caller gives up
                    pass
            try:
                return await endpoint(request)
            except ValidationError as invalid:
                error = invalid.errors()[0]
                field = error["loc"][0] if error["loc"] else "body"
                raise HTTPException(400, f"{field}: {error['msg']}") from None

        return Route(path, guarded, methods=[method])

    return Starlette(
        routes=[
            route("GET", "/tickets", desk.search),
            route("POST", "/tickets", desk.create),
            route("GET", "/tickets/{id:int}", desk.read),
            route("PATCH", "/tickets/{id:int}", desk.change),
            route("DELETE", "/tickets/{id:int}", desk.delete),
            route("GET", "/tickets/{id:int}/comments", desk.read_comments),
            route("POST", "/tickets/{id:int}/comments", desk.add_comment),
            route("GET", "/tickets/{id:int}/screenshot", desk.screenshot),
            route("GET", "/people/{login}", desk.person),
        ]
    )


if __name__ == "__main__":
    api_key = os.environ.get("TICKETS_API_KEY", "").strip()
    if not api_key:
        sys.exit("TICKETS_API_KEY is not set. Set it to a secret of your choice, and start again.")
    port = int(os.environ.get("PORT", "0"))  # 0 asks the system for a free port
    if len(sys.argv) > 1:
        port = int(sys.argv[1])
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each call waits 40 ms
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(make_app(api_key), log_level="warning")).run([listener])
