"""The ticket server behind a sign-in, with the teaching login as its provider."""

import asyncio
import re
import sys
import time
from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from mcp import Client, MCPError
from mcp.client.oauth import BearerAuth, BrowserAuth
from starlette.responses import JSONResponse, Response

from course_helpers.files.course import SERVERS
from servers import teaching_login, tickets_api
from tests.sign_in_site import (
    API_KEY,
    press,
    running_login,
    served,
    server_module,
    signed_token,
)

pytestmark = pytest.mark.anyio

server = server_module("tickets_sign_in")
URL = "http://127.0.0.1:8000/mcp"  # for an app that is called in this process, with no socket
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
WRITE = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "set_status"}}


class Login(teaching_login.Login):
    keys_answer = None

    async def keys(self, request):
        return self.keys_answer or await super().keys(request)


@pytest.fixture(scope="module")
def login():
    with running_login(Login) as login:
        yield login


@pytest.fixture(scope="module")
def help_desk():
    with served(lambda url: tickets_api.make_app(API_KEY)) as url:
        yield url


@pytest.fixture(autouse=True)
def settings(monkeypatch, help_desk):
    monkeypatch.setenv("TICKETS_API_URL", help_desk)
    monkeypatch.setenv("TICKETS_API_KEY", API_KEY)


def make_app(login, url):
    return server.make_app(server.build(url, login.issuer, f"{login.issuer}/keys"))


@pytest.fixture
def url(login):
    with served(lambda url: make_app(login, f"{url}/mcp")) as url:
        yield f"{url}/mcp"


@asynccontextmanager
async def in_process(login):
    """Gives `post(token)`, which sends a ping or another body to a new server."""
    app = make_app(login, URL)
    http = httpx2.AsyncClient(transport=httpx2.ASGITransport(app))

    async def post(token, **body):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        return await http.post(URL, headers=headers, **(body or {"json": PING}))

    async with app.router.lifespan_context(app), http:
        yield post


async def test_only_a_good_token_gets_in_and_none_is_logged(login, caplog):
    token = partial(signed_token, login, URL)
    bad = {
        "forged": token(rsa.generate_private_key(65537, 2048)),
        "unsigned": jwt.encode({"sub": "ada"}, "", "none", {"kid": login.key_id}),
        "another algorithm": jwt.encode({"sub": "ada"}, login.key, "PS256", {"kid": login.key_id}),
        "unknown key": jwt.encode({"sub": "ada"}, login.key, "RS256", {"kid": "other"}),
        "issuer": token(iss="https://login.example"),
        "audience": token(aud="https://wiki.example/mcp"),
        "audience with a slash": token(aud=f"{URL}/"),
        "expired": token(exp=time.time() - 5),
        "not yet valid": token(nbf=time.time() + 600),
        "empty sub": token(sub=""),
        "no JWT": "made-up-key",
        **{f"no {claim}": token(**{claim: None}) for claim in ("iss", "aud", "exp", "sub")},
    }
    async with in_process(login) as post:
        statuses = {name: (await post(it)).status_code for name, it in bad.items()}
    assert statuses == dict.fromkeys(bad, 401)
    assert "InvalidAudienceError" in caplog.text
    assert not any(it in caplog.text for it in bad.values())


async def test_tokens_are_taken_as_real_providers_write_them(login):
    token = partial(signed_token, login, URL)
    good = {
        "a clock that is ahead": token(iat=time.time() + 2, nbf=time.time() + 30),
        "scope as a list": token(scope=["openid", "tickets:read"]),
        "scp as text": token(scope=None, scp="openid tickets:read"),
        "scp as a list": token(scope=None, scp=["tickets:read"]),
        "several audiences": token(aud=["other", URL]),
        "a number as the client": token(client_id=7),
    }
    async with in_process(login) as post:
        statuses = {name: (await post(it)).status_code for name, it in good.items()}
    assert statuses == dict.fromkeys(good, 200)


@pytest.mark.parametrize("scope", [None, 7, {"tickets:read": False}, "tickets:reader"])
async def test_a_token_without_the_scope_gets_403_and_a_line_in_the_log(login, caplog, scope):
    async with in_process(login) as post:
        assert (await post(signed_token(login, URL, scope=scope))).status_code == 403
    assert "lacks the scope tickets:read" in caplog.text


async def test_a_provider_may_sign_with_an_elliptic_curve(login, monkeypatch):
    key = ec.generate_private_key(ec.SECP256R1())
    public = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True)
    monkeypatch.setattr(login, "keys_answer", JSONResponse({"keys": [public | {"kid": "e"}]}))
    claims = jwt.decode(signed_token(login, URL), options={"verify_signature": False})
    async with in_process(login) as post:
        assert (await post(jwt.encode(claims, key, "ES256", {"kid": "e"}))).status_code == 200


@pytest.mark.parametrize(
    ("body", "status"), [("", 503), ("", 404), ("<html>", 200), ("[]", 200), ('{"keys": []}', 200)]
)
async def test_an_outage_of_the_keys_is_a_503_until_it_ends(login, monkeypatch, body, status):
    monkeypatch.setattr(login, "keys_answer", Response(body, status))
    async with in_process(login) as post:
        reply = await post(signed_token(login, URL))
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "10")
        assert "WWW-Authenticate" not in reply.headers
        assert (await post("no JWT")).status_code == 401
        login.keys_answer = None
        assert (await post(signed_token(login, URL))).status_code == 200


async def test_one_busy_user_is_limited_alone_and_only_for_a_minute(login, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 1000)
    monkeypatch.setattr(server, "time", clock)
    monkeypatch.setenv("REQUESTS_PER_MINUTE", "3")
    async with in_process(login) as post:
        replies = [await post(signed_token(login, URL, client_id=f"app-{n}")) for n in range(4)]
        assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
        assert replies[-1].headers["Retry-After"] == "60"
        assert (await post(signed_token(login, URL, sub="ben"))).status_code == 200
        clock.monotonic = lambda: 1060
        assert (await post(signed_token(login, URL))).status_code == 200


async def test_another_provider_is_a_change_of_settings(login, monkeypatch):
    monkeypatch.setenv("LOGIN_AUDIENCE", "an-app-id")
    monkeypatch.setenv("LOGIN_SUBJECT_CLAIM", "oid")
    monkeypatch.setenv("LOGIN_SCOPE_PREFIX", f"{URL}/")
    monkeypatch.setenv("LOGIN_SCOPE_CLAIMS", "scp, roles")
    token = partial(signed_token, login, "an-app-id", oid="id-1", scope=None)
    async with in_process(login) as post:
        assert (await post(token(scp="tickets:read"))).status_code == 200
        assert (await post(token(scp=f"{URL}/tickets:read"))).status_code == 200
        assert (await post(token(roles=["tickets:read"]))).status_code == 200
        assert (await post(token(scp="tickets:read", oid=None))).status_code == 401
        assert (await post(token(scp="tickets:read", aud=URL))).status_code == 401
        # A person's roles do not widen what they allowed the app.
        refused = await post(token(scp="tickets:read", roles=["tickets:write"]), json=WRITE)
    assert f'scope="{URL}/tickets:read {URL}/tickets:write"' in refused.headers["WWW-Authenticate"]


async def test_a_bad_body_gets_the_sdks_answer(login):
    async with in_process(login) as post:
        for body, status in [(b"{", 400), (b"[]", 400), (b"\xff", 400), (b" " * 5_000_000, 413)]:
            assert (await post(signed_token(login, URL), content=body)).status_code == status


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_people_see_their_own_tickets_and_step_up_to_write(login, url, mode):
    pages = []
    auth = BrowserAuth("test", open_url=partial(press, "ada", pages))
    bens = BearerAuth(signed_token(login, url, sub="ben", scope="tickets:read tickets:write"))
    async with Client(url, auth=auth, mode=mode) as ada, Client(url, auth=bens, mode=mode) as ben:
        reads = [client.call_tool("read_ticket", {"ticket_id": 1001}) for client in (ada, ben, ada, ben)]
        assert [result.is_error for result in await asyncio.gather(*reads)] == [False, True, False, True]
        assert (await ben.call_tool("set_status", {"ticket_id": 1001, "status": "closed"})).is_error
        with pytest.raises(MCPError, match="Not found"):
            await ben.read_resource("tickets://ticket/1001")
        export = (await ben.read_resource("tickets://export/open")).contents[0].text
        assert export and '"id":1001' not in export
        assert ["Create and change" in page.text for page in pages] == [False]

        await auth.for_server(url).refresh()
        made = (await ada.call_tool("create_ticket", {"title": "New"})).structured_content
        assert ["Create and change" in page.text for page in pages] == [False, True]
        read = await ada.call_tool("read_ticket", {"ticket_id": made["id"]})
        assert read.structured_content["requester"] == "ada"


async def test_every_tool_that_writes_is_challenged_and_nobody_can_listen(login):
    async with Client(server.build(URL, login.issuer, f"{login.issuer}/keys")) as client:
        tools = (await client.list_tools()).tools
        assert not client.server_capabilities.resources.subscribe
    async with in_process(login) as post:
        for tool in tools:
            reply = await post(signed_token(login, URL), json=WRITE | {"params": {"name": tool.name}})
            assert reply.status_code == (200 if tool.annotations.read_only_hint else 403)


async def test_the_hook_refuses_by_itself_and_keeps_the_api_key(monkeypatch):
    async def sent(method, caller):
        monkeypatch.setattr(server, "get_access_token", lambda: caller)
        request = httpx2.Request(method, "http://127.0.0.1/", headers={"Authorization": "Bearer key"})
        await server.act_for_caller(request)
        return request.headers["Authorization"], request.headers["On-Behalf-Of"]

    reader = SimpleNamespace(token="hers", subject="ada", scopes=[server.READ])
    assert await sent("GET", reader) == ("Bearer key", "ada")
    for method, caller, words in [("DELETE", reader, "needs the scope"), ("GET", None, "Nobody")]:
        with pytest.raises(server.tickets.ApiError, match=words):
            await sent(method, caller)


def test_it_will_not_fetch_keys_over_plain_http(monkeypatch):
    monkeypatch.setenv("LOGIN_ISSUER", "https://login.example")
    monkeypatch.setenv("LOGIN_KEYS_URL", "http://login.example/keys")
    monkeypatch.setattr(sys, "argv", ["tickets_sign_in.py"])
    with pytest.raises(SystemExit, match="Set LOGIN_KEYS_URL"):
        server.main()


def test_the_lesson_stores_no_token_code_or_key():
    text = (SERVERS.parent / "notebooks" / "13_sign_in.ipynb").read_text("utf-8")
    random_words = [word for word in re.findall(r"[\w-]{32,}", text) if re.search(r"\d", word)]
    assert "[hidden]" in text and random_words == []
