"""The teaching authorization server, and the ticket server that trusts it."""

import asyncio
import os
import re
import subprocess
import sys
import time
import webbrowser
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import httpx2
import jwt
import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives.asymmetric import rsa
from mcp import Client, MCPError
from mcp.client.oauth import AuthorizationFailedError, BearerAuth, BrowserAuth

from course_helpers import serve
from course_helpers.cli import main
from course_helpers.files.course import SERVERS
from servers import teaching_login, tickets_api

pytestmark = pytest.mark.anyio

SCRIPT = SERVERS / "tickets_sign_in.py"
BACK = "http://127.0.0.1/callback"
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"  # the example in RFC 7636
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"


@pytest.fixture(scope="module")
def site():
    login = teaching_login.Login("")
    api = asyncio.run(serve("sign-in api", tickets_api.make_app("made-up-key")))
    running = asyncio.run(serve("sign-in login", login.app()))
    login.issuer = running.url.removesuffix("/mcp")
    env = {"TICKETS_API_URL": api.url.removesuffix("/mcp"), "TICKETS_API_KEY": "made-up-key"}
    env |= {"LOGIN_ISSUER": login.issuer, "LOGIN_KEYS_URL": f"{login.issuer}/keys"}
    tickets = asyncio.run(serve("sign-in tickets", SCRIPT, env=env))
    yield SimpleNamespace(login=login, url=tickets.url, env=env, log=tickets.log)
    for server in (tickets, running, api):
        asyncio.run(server.stop())


@pytest.fixture
async def http(site):
    async with httpx2.AsyncClient(base_url=site.login.issuer, trust_env=False) as http:
        yield http


@pytest.fixture
async def query(http):
    app = await http.post("/register", json={"client_name": "<b>App</b>", "redirect_uris": [BACK]})
    return {
        "response_type": "code",
        "client_id": app.json()["client_id"],
        "redirect_uri": BACK,
        "scope": "tickets:read",
        "resource": "https://a.example/mcp",
        "code_challenge": CHALLENGE,
        "code_challenge_method": "S256",
        "state": "a b&c",
    }


async def answer_to(http, query, answer="allow"):
    reply = await http.post("/authorize", params=query, data={"person": "ada", "answer": answer})
    return dict(httpx2.URL(reply.headers["Location"]).params)


async def form_for(http, query):
    code = (await answer_to(http, query))["code"]
    return {**query, "grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}


async def press(person, pages, link, answer="allow"):
    async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
        pages.append(await browser.get(link))
        await browser.post(pages[-1].url, data={"person": person, "answer": answer})


def token(site, key=None, **changes):
    claims = {"iss": site.login.issuer, "aud": site.url, "sub": "ada", "exp": time.time() + 600}
    claims = {k: v for k, v in (claims | {"scope": "tickets:read"} | changes).items() if v is not None}
    return jwt.encode(claims, key or site.login.key, "RS256", {"kid": site.login.key_id})


async def post(http, site, token, **options):
    options = options or {"json": {"jsonrpc": "2.0", "id": 1, "method": "ping"}}
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    return await http.post(site.url, headers=headers | {"Content-Type": "application/json"}, **options)


async def test_the_consent_page_keeps_names_as_text_and_cannot_be_framed(http, query):
    page = await http.get("/authorize", params=query)
    assert "Allow &lt;b&gt;App&lt;/b&gt;?" in page.text and "For teaching only" in page.text
    assert page.headers["X-Frame-Options"] == "DENY"
    assert (await http.get("/keys", headers={"Host": "other.example"})).status_code == 400


@pytest.mark.parametrize("uris", [[], ["http://app.example/"], ["javascript:1"], [f"{BACK}#x"], "text"])
async def test_only_a_safe_redirect_uri_is_registered(http, uris):
    assert (await http.post("/register", json={"redirect_uris": uris})).status_code == 400


@pytest.mark.parametrize("change", [{"redirect_uri": f"{BACK}/other"}, {"client_id": "unknown"}])
async def test_the_browser_is_sent_only_to_a_registered_address(http, query, change):
    reply = await http.post("/authorize", params=query | change, data={"person": "ada", "answer": "allow"})
    assert reply.status_code == 400 and "Location" not in reply.headers


@pytest.mark.parametrize(
    ("change", "answer", "error"),
    [
        ({}, "deny", "access_denied"),
        ({}, "", "access_denied"),
        ({"code_challenge_method": "plain"}, "allow", "invalid_request"),
        ({"code_challenge": ""}, "allow", "invalid_request"),
        ({"scope": "tickets:read admin"}, "allow", "invalid_scope"),
        ({"resource": ""}, "allow", "invalid_target"),
    ],
)
async def test_a_refusal_carries_state_and_issuer_but_no_code(site, http, query, change, answer, error):
    got = await answer_to(http, query | change, answer)
    assert (got["error"], got["state"], got["iss"]) == (error, "a b&c", site.login.issuer)
    assert "code" not in got


@pytest.mark.parametrize("field", ["code", "code_verifier", "client_id", "redirect_uri", "resource"])
async def test_a_code_is_bound_to_its_request(http, query, field):
    reply = await http.post("/token", data=await form_for(http, query) | {field: "other"})
    assert reply.status_code == 400 and "access_token" not in reply.text


async def test_a_code_expires(site, http, query):
    form = await form_for(http, query)
    site.login.codes[form["code"]] = replace(site.login.codes[form["code"]], expires=time.time() - 1)
    assert (await http.post("/token", data=form)).json()["error"] == "invalid_grant"


async def test_a_code_and_a_refresh_token_work_once(http, query):
    form = await form_for(http, query)
    for _ in range(2):
        tokens = (await http.post("/token", data=form)).json()
        claims = jwt.decode(tokens["access_token"], options={"verify_signature": False})
        assert (claims["sub"], claims["aud"], claims["scope"]) == ("ada", query["resource"], "tickets:read")
        assert (await http.post("/token", data=form)).json()["error"] == "invalid_grant"
        form |= {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}


async def test_only_a_good_token_gets_in_and_none_is_logged(site, http, capsys):
    bad = {
        "forged": token(site, rsa.generate_private_key(65537, 2048)),
        "unsigned": jwt.encode({"sub": "ada"}, "", "none", {"kid": site.login.key_id}),
        "issuer": token(site, iss="https://login.example"),
        "audience": token(site, aud="https://wiki.example/mcp"),
        "expired": token(site, exp=time.time() - 5),
        "no JWT": "made-up-key",
        **{f"no {claim}": token(site, **{claim: None}) for claim in ("iss", "aud", "exp", "sub")},
    }
    statuses = {name: (await post(http, site, it)).status_code for name, it in bad.items()}
    assert statuses == dict.fromkeys(bad, 401)
    assert (await post(http, site, token(site, scope=None))).status_code == 403
    assert (await post(http, site, token(site, aud=["other", site.url]))).status_code == 200
    site.log(100)
    log = capsys.readouterr().out
    assert "InvalidAudienceError" in log and not any(it in log for it in bad.values())


@pytest.mark.parametrize(
    ("body", "status"), [(b"{", 400), (b"[]", 400), (b"\xff", 400), (b" " * 5_000_000, 413)], ids=range(4)
)
async def test_a_bad_body_gets_the_sdks_answer(site, http, body, status):
    assert (await post(http, site, token(site), content=body)).status_code == status


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_people_see_their_own_tickets_and_step_up_to_write(site, mode):
    pages = []
    auth = BrowserAuth("test", open_url=partial(press, "ada", pages))
    bens = BearerAuth(token(site, sub="ben", scope="tickets:read tickets:write"))
    async with Client(site.url, auth=auth, mode=mode) as ada, Client(site.url, auth=bens, mode=mode) as ben:
        reads = [client.call_tool("read_ticket", {"ticket_id": 1001}) for client in (ada, ben, ada, ben)]
        assert [result.is_error for result in await asyncio.gather(*reads)] == [False, True, False, True]
        assert (await ben.call_tool("set_status", {"ticket_id": 1001, "status": "closed"})).is_error
        with pytest.raises(MCPError, match="Not found"):
            await ben.read_resource("tickets://ticket/1001")
        export = (await ben.read_resource("tickets://export/open")).contents[0].text
        assert export and '"id":1001' not in export
        assert ["Create and change" in page.text for page in pages] == [False]

        await auth.for_server(site.url).refresh()
        made = (await ada.call_tool("create_ticket", {"title": "New"})).structured_content
        assert ["Create and change" in page.text for page in pages] == [False, True]
        read = await ada.call_tool("read_ticket", {"ticket_id": made["id"]})
        assert read.structured_content["requester"] == "ada"


async def test_every_tool_that_writes_is_challenged_and_nobody_can_listen(site, http):
    async with Client(site.url, auth=BearerAuth(token(site))) as client:
        tools = (await client.list_tools()).tools
        assert not client.server_capabilities.resources.subscribe
    for tool in tools:
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool.name}}
        status = (await post(http, site, token(site), json=call)).status_code
        assert status == (200 if tool.annotations.read_only_hint else 403)


async def test_the_hook_refuses_by_itself_and_keeps_the_api_key(monkeypatch):
    monkeypatch.syspath_prepend(SERVERS)
    from servers import tickets_sign_in as server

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


async def test_deny_gives_no_token(site):
    user = BrowserAuth("test", open_url=partial(press, "ada", [], answer="deny")).for_server(site.url)
    with pytest.raises(AuthorizationFailedError) as raised:
        await user.authorize()
    assert raised.value.reason == "access_denied" and not await user.get_tokens()


def test_it_will_not_fetch_keys_over_plain_http(site):
    env = os.environ | site.env | {"LOGIN_KEYS_URL": "http://login.example/keys"}
    ran = subprocess.run([sys.executable, SCRIPT], env=env, capture_output=True, text=True, timeout=60)
    assert (ran.returncode, ran.stderr[:35]) == (1, "Set LOGIN_KEYS_URL to an https:// U")


def test_the_lesson_stores_no_token_code_or_key():
    text = (SERVERS.parent / "notebooks" / "13_sign_in.ipynb").read_text("utf-8")
    random_words = [word for word in re.findall(r"[\w-]{32,}", text) if re.search(r"\d", word)]
    assert "[hidden]" in text and random_words == []


@pytest.fixture
def command(monkeypatch):
    """Runs `mcp-course`, with a browser in which Ben gives these answers in turn."""

    def run(*arguments, answers=("allow",)):
        left = list(answers)
        monkeypatch.setattr(webbrowser, "open", lambda link: asyncio.run(press("ben", [], link, left.pop(0))))
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert not left and "eyJ" not in result.output  # how every JWT begins
        return result

    return run


def test_check_signs_in_once_and_not_through_the_proxy(site, command, monkeypatch):
    monkeypatch.setenv("http_proxy", site.login.issuer)  # which is no proxy
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    result = command("check", site.url, "--sign-in", "--call", "read_ticket", "ticket_id=1002")
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(("answer", "words"), [("allow", '"title":"Lamp"'), ("deny", "access_denied")])
def test_ask_signs_in_and_asks_again_to_write(site, command, answer, words):
    arguments = ['create_ticket with title="Lamp"', "--server", site.url, "--sign-in", "--yes"]
    assert words in command("ask", *arguments, answers=["allow", answer]).output


@pytest.mark.parametrize("start", [("check",), ("ask", "hello", "--server")])
def test_a_sign_in_that_cannot_work_says_why(site, command, start):
    for server, answers, words in [
        (site.url, ["deny"], "access_denied"),
        (site.env["TICKETS_API_URL"] + "/mcp", [], "no OAuth metadata"),
        (str(SERVERS / "calculator.py"), [], "--sign-in is for a server"),
    ]:
        result = command(start[0], "--sign-in", *start[1:], server, answers=answers)
        assert result.exit_code == 1 and words in result.stderr


async def test_a_public_url_with_no_path_accepts_the_audience_that_it_asks_for(site, monkeypatch):
    monkeypatch.syspath_prepend(SERVERS)
    from servers import tickets_sign_in as server

    monkeypatch.setattr(server, "Verifier", lambda issuer, keys, url: audiences.append(url) or object())
    audiences = []
    mcp = server.build("https://mcp.example", site.login.issuer, site.env["LOGIN_KEYS_URL"])
    assert audiences == [str(mcp.settings.auth.resource_server_url)] == ["https://mcp.example/"]
