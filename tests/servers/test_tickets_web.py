"""The deployed ticket server, and the files that describe its package. Lesson 14 runs the two replicas."""

import ast
import asyncio
import json
import sys
import tomllib
from contextlib import asynccontextmanager
from importlib.metadata import packages_distributions

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from course_helpers import serve
from course_helpers.files.course import SERVERS
from servers import tickets_api
from tests.sign_in_site import running_login, server_module, signed_token

pytestmark = pytest.mark.anyio

PROJECT = SERVERS / "tickets_project"
URL = "https://tickets.example.com/mcp"
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
SETTINGS = {
    "TICKETS_API_URL": "http://127.0.0.1",
    "TICKETS_API_KEY": "made-up-key",
    "PUBLIC_URL": URL,
    "LOGIN_ISSUER": "http://127.0.0.1",
    "LOGIN_KEYS_URL": "http://127.0.0.1/keys",
    "SEALING_KEYS": "k" * 32,
}


@pytest.fixture
def web(monkeypatch):
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, value)
    return server_module("tickets_web")


@pytest.fixture(scope="module")
def login():
    with running_login() as login:
        yield login


def signed_in(login, url=URL):
    return {"Authorization": f"Bearer {signed_token(login, url)}"}


@asynccontextmanager
async def client_of(site):
    async with (
        site.router.lifespan_context(site),
        httpx2.AsyncClient(transport=httpx2.ASGITransport(site)) as http,
    ):
        yield http


def site_of(web, login, url=URL):
    return web.make_site(web.build(url, login.issuer, f"{login.issuer}/keys", ["k" * 32]), url)


@pytest.mark.parametrize(
    "url",
    [URL, "https://tickets.example.com:8443/team/mcp", "https://mcp.example.com", "https://mcp.example.com/"],
)
async def test_the_mount_keeps_sign_in_and_the_host_check(web, login, url):
    site, ada = site_of(web, login, url), signed_in(login, url)
    write = PING | {"method": "tools/call", "params": {"name": "set_status"}}
    async with client_of(site) as http:
        responses = [
            await http.post(url, json=PING, headers=ada),
            await http.post(url, json=PING),
            await http.post(url, json=PING, headers=signed_in(login, "https://wiki.example.com/mcp")),
            await http.post(url, json=write, headers=ada),
            await http.post(url, json=PING, headers=ada | {"Origin": "https://other.example"}),
            await http.post(url, json=PING, headers=ada | {"Host": "127.0.0.1:8000"}),
            await http.get("http://127.0.0.1:8000/health"),
        ]
        metadata = await http.get(responses[1].headers["WWW-Authenticate"].split('"')[1])
    assert [response.status_code for response in responses] == [200, 401, 401, 403, 403, 421, 200]
    assert metadata.json()["resource"] == url


@pytest.mark.parametrize("url", ["https://mcp.example.com", "https://mcp.example.com/"])
async def test_a_public_url_with_no_path_accepts_both_spellings_of_its_audience(web, login, url):
    async with client_of(site_of(web, login, url)) as http:
        for audience in ("https://mcp.example.com", "https://mcp.example.com/"):
            assert (await http.post(url, json=PING, headers=signed_in(login, audience))).status_code == 200


async def test_clients_may_be_sent_to_another_address_than_the_issuer(web, login, monkeypatch):
    monkeypatch.setenv("LOGIN_SERVER_URL", "https://login.example/tenant/oauth21")
    async with client_of(site_of(web, login)) as http:
        metadata = await http.get("https://tickets.example.com/.well-known/oauth-protected-resource/mcp")
        assert metadata.json()["authorization_servers"] == ["https://login.example/tenant/oauth21"]
        assert (await http.post(URL, json=PING, headers=signed_in(login))).status_code == 200


async def test_a_web_page_can_call_only_from_an_allowed_origin(web, login, monkeypatch):
    monkeypatch.setenv("ALLOWED_ORIGINS", " https://App.example.com/ , http://localhost:6274")
    ours, other = {"Origin": "https://app.example.com"}, {"Origin": "https://other.example"}
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, content-type, mcp-protocol-version, mcp-param-x",
    }
    async with client_of(site_of(web, login)) as http:
        allowed = [
            await http.options(URL, headers=ours | asking),
            await http.post(URL, json=PING, headers=ours),
            await http.post(URL, json=PING, headers=ours | signed_in(login)),
        ]
        refused = [
            await http.options(URL, headers=other | asking),
            await http.post(URL, json=PING, headers=other | signed_in(login)),
        ]
        metadata = await http.options(
            "https://tickets.example.com/.well-known/oauth-protected-resource/mcp",
            headers=other | {"Access-Control-Request-Method": "GET"},
        )
    assert [reply.status_code for reply in allowed + refused] == [200, 401, 200, 400, 403]
    assert {reply.headers["Access-Control-Allow-Origin"] for reply in allowed} == {ours["Origin"]}
    assert "WWW-Authenticate" in allowed[1].headers["Access-Control-Expose-Headers"]
    assert not any("Access-Control-Allow-Origin" in reply.headers for reply in refused)
    assert metadata.headers["Access-Control-Allow-Origin"] == "*"


async def test_a_client_of_the_handshake_era_is_refused_only_the_question(web, login, monkeypatch):
    async def choose(context, params):
        return ElicitResult(action="accept", content={"status": "open"})

    api = await serve("web api", tickets_api.make_app("made-up-key"))
    monkeypatch.setenv("TICKETS_API_URL", api.url.removesuffix("/mcp"))
    replica = await serve("web replica", site_of(web, login))
    headers = signed_in(login) | {"Host": "tickets.example.com"}
    async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
        transport = streamable_http_client(replica.url, http_client=http)
        async with Client(transport, mode="legacy", elicitation_callback=choose) as client:
            with pytest.raises(MCPError, match="(?i)elicitation"):
                await client.call_tool("browse_tickets", {})
            assert (await client.call_tool("search_tickets", {})).structured_content["total"] == 50
    await asyncio.gather(replica.stop(), api.stop())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "") for name in SETTINGS),
        ("PUBLIC_URL", "http://tickets.example.com/mcp"),
        ("PUBLIC_URL", "tickets.example.com"),
        ("PUBLIC_URL", "https://"),
        ("LOGIN_SERVER_URL", "http://login.example"),
        ("REQUESTS_PER_MINUTE", "0"),
        ("REQUESTS_PER_MINUTE", "many"),
        ("ALLOWED_ORIGINS", "*"),
        ("ALLOWED_ORIGINS", "https://*.example.com"),
        ("ALLOWED_ORIGINS", "https://app.example.com/page"),
        ("SEALING_KEYS", "k" * 32 + ",short-secret"),
    ],
)
def test_it_does_not_start_with_a_setting_missing_or_unsafe(web, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "argv", ["example-tickets-web"])
    monkeypatch.setattr(web.uvicorn, "Server", lambda config: pytest.fail("It started."))
    with pytest.raises(SystemExit, match=name) as stop:
        web.main()
    assert "short-secret" not in str(stop.value)


def test_the_project_declares_all_that_its_files_import():
    settings = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))
    files, imported = settings["tool"]["hatch"]["build"]["only-include"], set()
    for node in (node for name in files for node in ast.walk(ast.parse((SERVERS / name).read_bytes()))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported.add((getattr(node, "module", None) or node.names[0].name).partition(".")[0])
    declared = {Requirement(line).name for line in settings["project"]["dependencies"]}
    libraries = imported - sys.stdlib_module_names - {name.removesuffix(".py") for name in files}
    homes = packages_distributions()
    assert [it for it in libraries if not declared & set(map(canonicalize_name, homes.get(it, [])))] == []


def test_the_manifest_and_the_listing_describe_this_project():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    manifest, listing = (
        json.loads((PROJECT / name).read_bytes()) for name in ("manifest.json", "server.json")
    )
    [package] = listing["packages"]
    assert {it["version"] for it in (manifest, listing, package)} == {project["version"]}
    assert package["identifier"] == project["name"] in project["scripts"]  # so that `uvx NAME` runs it
    assert f"mcp-name: {listing['name']} " in (PROJECT / "README.md").read_text(encoding="utf-8")
    assert [it["name"] for it in package["environmentVariables"]] == [
        *manifest["server"]["mcp_config"]["env"]
    ]
