"""The teaching authorization server."""

import time
from dataclasses import replace

import httpx2
import jwt
import pytest

from tests.sign_in_site import running_login
from tests.support import NO_CERTIFICATES

pytestmark = pytest.mark.anyio

BACK = "http://127.0.0.1/callback"
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"  # the example in RFC 7636
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"


@pytest.fixture(scope="module")
def login():
    with running_login() as login:
        yield login


@pytest.fixture
async def http(login):
    async with httpx2.AsyncClient(base_url=login.issuer, trust_env=False, verify=NO_CERTIFICATES) as http:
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


async def test_the_consent_page_keeps_names_as_text_and_cannot_be_framed(http, query):
    page = await http.get("/authorize", params=query)
    assert "Allow &lt;b&gt;App&lt;/b&gt;?" in page.text and "For teaching only" in page.text
    assert page.headers["X-Frame-Options"] == "DENY"
    assert (await http.get("/keys", headers={"Host": "other.example"})).status_code == 400


@pytest.mark.parametrize("uris", [[], ["http://app.example/"], ["javascript:1"], [f"{BACK}#x"], "text"])
async def test_only_a_safe_redirect_uri_is_registered(http, uris):
    assert (await http.post("/register", json={"redirect_uris": uris})).status_code == 400


@pytest.mark.parametrize(
    "change",
    [
        {"redirect_uri": f"{BACK}/other"},
        {"redirect_uri": "http://localhost/callback"},
        {"redirect_uri": ""},
        {"client_id": "unknown"},
    ],
)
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
async def test_a_refusal_carries_state_and_issuer_but_no_code(login, http, query, change, answer, error):
    got = await answer_to(http, query | change, answer)
    assert (got["error"], got["state"], got["iss"]) == (error, "a b&c", login.issuer)
    assert "code" not in got


@pytest.mark.parametrize("field", ["code", "code_verifier", "client_id", "redirect_uri", "resource"])
async def test_a_code_is_bound_to_its_request(http, query, field):
    reply = await http.post("/token", data=await form_for(http, query) | {field: "other"})
    assert reply.status_code == 400 and "access_token" not in reply.text


async def test_a_code_expires(login, http, query):
    form = await form_for(http, query)
    login.codes[form["code"]] = replace(login.codes[form["code"]], expires=time.time() - 1)
    assert (await http.post("/token", data=form)).json()["error"] == "invalid_grant"


async def test_a_code_and_a_refresh_token_work_once(http, query):
    form = await form_for(http, query)
    for _ in range(2):
        tokens = (await http.post("/token", data=form)).json()
        claims = jwt.decode(tokens["access_token"], options={"verify_signature": False})
        assert (claims["sub"], claims["aud"], claims["scope"]) == ("ada", query["resource"], "tickets:read")
        assert (await http.post("/token", data=form)).json()["error"] == "invalid_grant"
        form |= {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}


@pytest.mark.parametrize("client_id", [None, "my-app"])
async def test_a_loopback_redirect_may_use_any_port(http, query, client_id):
    query |= {"redirect_uri": "http://127.0.0.1:49152/callback", "client_id": client_id or query["client_id"]}
    assert "access_token" in (await http.post("/token", data=await form_for(http, query))).json()


async def test_an_https_redirect_must_keep_its_port(http, query):
    app = await http.post("/register", json={"redirect_uris": ["https://app.example/back"]})
    query |= {"client_id": app.json()["client_id"], "redirect_uri": "https://app.example:8443/back"}
    assert (await http.get("/authorize", params=query)).json()["error"] == "invalid_redirect_uri"


async def test_only_a_program_with_its_secret_gets_a_token_or_looks_one_up(http):
    program = (await http.post("/register", json={"grant_types": ["client_credentials"]})).json()
    form = {"client_id": program["client_id"], "client_secret": program["client_secret"]}
    form |= {"grant_type": "client_credentials", "scope": "tickets:read", "resource": "https://a.example"}
    tokens = (await http.post("/token", data=form)).json()
    assert "refresh_token" not in tokens

    form["token"] = tokens["access_token"]
    about = (await http.post("/introspect", data=form)).json()
    assert (about["active"], about["sub"], about["aud"]) == (True, program["client_id"], "https://a.example")
    assert (await http.post("/introspect", data=form | {"token": "x"})).json() == {"active": False}
    for path in ("/token", "/introspect"):
        for change in ({"client_secret": "é"}, {"client_id": "my-app", "client_secret": ""}):
            assert (await http.post(path, data=form | change)).status_code == 401
