"""The help desk's API, and the MCP server in front of it."""

import json
import subprocess
import sys
from contextlib import asynccontextmanager
from functools import partial

import anyio
import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, MCPError
from mcp.types import ResourceTemplateReference

from course_helpers import connect, disconnect, serve
from course_helpers.files.course import SERVERS
from servers import tickets, tickets_api
from tests.support import data_from, error_from

pytestmark = pytest.mark.anyio

KEY = "made-up-key"


def api(app=None, headers=None, transport=None):
    return httpx2.AsyncClient(
        transport=transport or httpx2.ASGITransport(app or tickets_api.make_app(KEY)),
        base_url="http://127.0.0.1",
        headers={"Authorization": f"Bearer {KEY}", **(headers or {})},
    )


def client_of(http, **options):
    @asynccontextmanager
    async def lifespan(server):
        async with http:
            yield http

    return Client(tickets.build(lifespan=lifespan), **options)


@settings(max_examples=15)
@given(st.integers(7, 100), st.sampled_from(["", "open", "in_progress", "closed"]))
async def test_pages_give_every_ticket_once(limit, status):
    ids, query = [], {"limit": limit, "status": status, "cursor": ""}
    async with api() as http:
        while query["cursor"] is not None:
            page = (await http.get("/tickets", params=query)).json()
            ids += [ticket["id"] for ticket in page["tickets"]]
            query["cursor"] = page["next_cursor"]
    everything = map(tickets_api.made_up, range(300))
    assert ids == [ticket["id"] for ticket in everything if status in ("", ticket["status"])]
    assert page["total"] == len(ids) > 40


async def test_every_endpoint_needs_the_key():
    app = tickets_api.make_app(KEY)
    async with api(app, {"Authorization": "Bearer another"}) as http:
        for route in app.routes:
            path = route.path_format.format(id=1001, login="ada")
            assert {(await http.request(method, path)).status_code for method in route.methods} == {401}


async def test_the_rate_limit_says_when_it_ends():
    now = 0
    async with api(tickets_api.make_app(KEY, tickets_api.RateLimit(2, lambda: now))) as http:
        assert [(await http.get("/tickets")).status_code for _ in range(3)] == [200, 200, 429]
        now = 45.5
        assert (await http.get("/tickets")).headers["Retry-After"] == "15"
        now = 60
        assert (await http.get("/tickets")).status_code == 200


@pytest.mark.parametrize(
    ("method", "path", "body", "field"),
    [
        ("GET", "/tickets?limit=101", "", "limit"),
        ("GET", "/tickets?cursor=2", "", "cursor"),
        ("GET", "/tickets?status=done", "", "status"),
        ("POST", "/tickets", "{", "body"),
        ("POST", "/tickets", '{"title": ""}', "title"),
        ("PATCH", "/tickets/1001", '{"status": "done"}', "status"),
        ("POST", "/tickets/1001/comments", "{}", "text"),
    ],
)
async def test_bad_input_names_its_field(method, path, body, field):
    async with api() as http:
        response = await http.request(method, path, content=body)
    assert (response.status_code, response.text.split(":")[0]) == (400, field)


async def test_comments_are_kept_and_a_deleted_id_is_not_used_again():
    async with api() as http:
        await http.post("/tickets/1300/comments", json={"text": "Réglé"})
        assert (await http.get("/tickets/1300/comments")).json()[-1] == {"author": "support", "text": "Réglé"}
        assert (await http.delete("/tickets/1300")).status_code == 204
        assert (await http.get("/tickets/1300")).status_code == 404
        assert (await http.post("/tickets", json={"title": "New"})).json()["id"] == 1301


async def test_on_behalf_of_a_person_only_their_tickets_exist():
    async with client_of(api(headers={"On-Behalf-Of": "ben"})) as client:
        assert (await data_from(client, "search_tickets"))["total"] == 50
        assert (await data_from(client, "read_ticket", ticket_id=1002))["requester"] == "ben"
        missing = await error_from(client, "read_ticket", ticket_id=7)
        assert await error_from(client, "read_ticket", ticket_id=1001) == missing
        assert "Not found" in await error_from(client, "set_status", ticket_id=1001, status="closed")
        assert "Not found" in await error_from(client, "get_screenshot", ticket_id=1001)
        new = await data_from(client, "create_ticket", title="Desk wobbles")
        assert (await data_from(client, "read_ticket", ticket_id=new["id"]))["requester"] == "ben"
    async with api(headers={"On-Behalf-Of": ""}) as http:
        assert (await http.get("/tickets")).json()["total"] == 0
        assert (await http.get("/people/ada")).status_code == 404


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_search_pages_and_reading_keep_internal_fields_back(mode):
    async with client_of(api(), mode=mode) as client:
        query = {"text": "PRINTER", "status": "open"}
        first = await data_from(client, "search_tickets", **query)
        second = await data_from(client, "search_tickets", **query, cursor=first["next_cursor"])
        ticket = await data_from(client, "read_ticket", ticket_id=1001)
        resource = await client.read_resource("tickets://ticket/1001")
    assert len({it["id"] for it in first["tickets"] + second["tickets"]}) == first["total"] == 9
    assert second["next_cursor"] is None
    assert ticket["comments"] and json.loads(resource.contents[0].text) == ticket
    assert "Staff only" not in json.dumps([first, ticket])


async def test_failures_say_what_to_do():
    async with client_of(api()) as client:
        assert "search_tickets" in await error_from(client, "read_ticket", ticket_id=7)
        assert "Wait 30 seconds" in await error_from(client, "read_ticket", ticket_id=429)
        assert "cursor" in await error_from(client, "search_tickets", cursor="2")
        assert "no screenshot" in await error_from(client, "get_screenshot", ticket_id=1011)
        for uri, code, words in [
            ("tickets://ticket/7", -32602, "Not found"),
            ("tickets://ticket/429", -32603, "Wait 30 seconds"),
            ("tickets://export/done", -32602, "open, in_progress, closed"),
        ]:
            with pytest.raises(MCPError, match=words) as raised:
                await client.read_resource(uri)
            assert raised.value.code == code
    async with client_of(api(headers={"Authorization": "Bearer another"})) as client:
        assert "refused this server's key" in await error_from(client, "search_tickets")


@pytest.mark.parametrize(
    ("status", "headers", "words"),
    [
        (500, {}, "HTTP 500"),
        (302, {"Location": "/elsewhere"}, "HTTP 302"),
        (429, {}, "Wait a minute"),
        (429, {"Retry-After": "Fri, 31 Dec 1999 23:59:59 GMT"}, "Wait a minute"),
    ],
)
async def test_the_body_of_a_failure_is_not_passed_on(status, headers, words):
    transport = httpx2.MockTransport(lambda request: httpx2.Response(status, headers=headers, text=KEY))
    async with client_of(api(transport=transport)) as client:
        text = await error_from(client, "search_tickets")
    assert words in text and KEY not in text


@pytest.mark.parametrize("status", [500, 502, 504])
async def test_a_change_that_may_have_been_made_is_sent_once_and_not_advised_again(status):
    requests = []

    def gateway(request):
        requests.append(request)
        return httpx2.Response(status)

    async with client_of(api(transport=httpx2.MockTransport(gateway))) as client:
        assert "may have been made" in await error_from(client, "create_ticket", title="Desk wobbles")
    assert len(requests) == 1


async def test_an_image_a_link_and_completion(monkeypatch):
    async with client_of(api()) as client:
        [image] = (await client.call_tool("get_screenshot", {"ticket_id": 1001})).content
        assert image.mime_type == "image/png" and image.data.startswith("iVBORw0KGgo")
        [link] = (await client.call_tool("export_tickets", {"status": "closed"})).content
        lines = (await client.read_resource(link.uri)).contents[0].text.splitlines()
        assert len(set(lines)) == (await data_from(client, "search_tickets", status="closed"))["total"] > 100
        template = ResourceTemplateReference(uri="tickets://export/{status}")
        completed = await client.complete(template, {"name": "status", "value": "in"})
        assert completed.completion.values == ["in_progress"]
        monkeypatch.setattr(tickets, "MAX_EXPORT_PAGES", 1)
        with pytest.raises(MCPError, match="too many"):
            await client.read_resource(link.uri)


async def test_a_change_is_announced():
    uri = "tickets://ticket/1001"
    async with client_of(api()) as client, client.listen(resource_subscriptions=[uri]) as changes:
        await data_from(client, "set_status", ticket_id=1001, status="closed")
        with anyio.fail_after(30):
            assert (await anext(changes)).uri == uri
        assert json.loads((await client.read_resource(uri)).contents[0].text)["status"] == "closed"


@pytest.mark.parametrize(
    ("url", "key", "words"),
    [
        ("", KEY, "TICKETS_API_URL is not set"),
        ("http://127.0.0.1:1", " ", "TICKETS_API_KEY is not set"),
        ("http://desk.example", KEY, "https://"),
        ("desk.example", KEY, "https://"),
    ],
)
def test_a_wrong_setting_stops_it_at_once(url, key, words, monkeypatch):
    monkeypatch.setenv("TICKETS_API_URL", url)
    monkeypatch.setenv("TICKETS_API_KEY", key)
    with pytest.raises(SystemExit, match=words):
        tickets.main()


def test_the_api_does_not_start_without_a_key(monkeypatch):
    monkeypatch.delenv("TICKETS_API_KEY", raising=False)
    done = subprocess.run([sys.executable, SERVERS / "tickets_api.py"], capture_output=True, timeout=60)
    assert done.returncode == 1 and b"TICKETS_API_KEY is not set" in done.stderr


async def test_both_as_programs_and_a_real_timeout(monkeypatch):
    running = await serve("tickets API", SERVERS / "tickets_api.py", env={"TICKETS_API_KEY": KEY})
    env = {"TICKETS_API_KEY": KEY, "TICKETS_API_URL": running.url}
    try:
        client = await connect(SERVERS / "tickets.py", env=env)
        assert (await data_from(client, "search_tickets"))["total"] == 300
        assert "search_tickets" in client.instructions
        await disconnect(client)
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        async with Client(tickets.build(lifespan=partial(tickets.lifespan, timeout=0.05))) as client:
            assert "Try once more" in await error_from(client, "read_ticket", ticket_id=408)
            assert "may have been made" in await error_from(
                client, "set_status", ticket_id=408, status="open"
            )
    finally:
        await running.stop()
