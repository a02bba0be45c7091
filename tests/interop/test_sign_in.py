"""Signing in at oidc-provider, through nginx with the shipped config, to two replicas of tickets_web.py."""

import asyncio
import secrets
import sys
import webbrowser
from contextlib import ExitStack
from types import SimpleNamespace

import httpx2
import pytest
from click.testing import CliRunner
from mcp import Client
from mcp.client.oauth import BrowserAuth, ClientCredentialsAuth
from mcp.types import ElicitResult

from course_helpers import serve
from course_helpers.cli import main
from course_helpers.files.course import SERVERS
from servers import tickets_api
from tests.interop.deployment import Nginx, Person, running_provider
from tests.sign_in_site import API_KEY, served

pytestmark = [pytest.mark.interop, pytest.mark.anyio]

SLOW_CALL = 'search_tickets with text="slow-call"'
ONLY_MCP = {"location / {": "location /mcp {"}
SHORT_LIMIT = {"proxy_read_timeout 10m": "proxy_read_timeout 3s"}


class HelpDesk:
    """A search for "slow-call" takes six seconds, and is counted."""

    def __init__(self):
        self.app = tickets_api.make_app(API_KEY)
        self.slow_calls = 0

    async def __call__(self, scope, receive, send):
        if b"slow-call" in scope.get("query_string", b""):
            self.slow_calls += 1
            await asyncio.sleep(6)
        await self.app(scope, receive, send)


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    with ExitStack() as stack:
        command = ["node", "oidc_provider.mjs", "5"]
        provider = stack.enter_context(running_provider(tmp_path_factory.mktemp("provider"), command))
        help_desk = HelpDesk()
        nginx = Nginx(tmp_path_factory.mktemp("nginx"))
        stack.enter_context(nginx.listener)
        env = {
            "TICKETS_API_URL": stack.enter_context(served(lambda url: help_desk)),
            "TICKETS_API_KEY": API_KEY,
            "LOGIN_ISSUER": provider.url,
            "LOGIN_KEYS_URL": f"{provider.url}/jwks",
            "PUBLIC_URL": nginx.url,
            "SEALING_KEYS": secrets.token_hex(32),
        }
        replicas = []
        for name in ("replica A", "replica B"):
            replica = asyncio.run(serve(name, [sys.executable, str(SERVERS / "tickets_web.py")], env=env))
            stack.callback(lambda replica=replica: asyncio.run(replica.stop()))
            replicas.append(replica.url)
        yield SimpleNamespace(provider=provider, help_desk=help_desk, nginx=nginx, replicas=replicas)


@pytest.fixture
def url(parts, monkeypatch, request):
    """The public URL. A test's parameter gives mistakes to make in the config."""
    monkeypatch.setenv("SSL_CERT_FILE", parts.nginx.certificate)
    parts.help_desk.slow_calls = 0
    with parts.nginx.running(*parts.replicas, mistakes=getattr(request, "param", None)):
        yield parts.nginx.url


def command(monkeypatch, person, *arguments):
    monkeypatch.setattr(webbrowser, "open", person.open)
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(("name", "client"), [("ada", []), ("ben", ["--client-id", "my-app"])])
def test_the_commands_sign_in_and_step_up(url, monkeypatch, name, client):
    person = Person(name)
    checked = command(monkeypatch, person, "check", url, "--sign-in", *client, "--call", "search_tickets")
    assert checked.exit_code == 0, checked.output
    assert len(person.consents) == 1

    question = 'create_ticket with title="Lamp"'
    asked = command(monkeypatch, person, "ask", question, "--server", url, "--sign-in", *client, "--yes")
    assert '"title":"Lamp"' in asked.output
    assert ["tickets:write" in page for page in person.consents] == [False, False, True]
    assert all(("my-app" in page) == bool(client) for page in person.consents)


def test_a_refusal_is_named_in_the_providers_words(url, monkeypatch):
    denied = command(monkeypatch, Person("ada", allows=False), "check", url, "--sign-in")
    assert denied.exit_code == 1 and "access_denied: End-User aborted interaction" in denied.stderr
    unknown = command(monkeypatch, Person("ada"), "check", url, "--sign-in", "--client-id", "nobody")
    assert unknown.exit_code == 1 and "client is invalid" in unknown.stderr


def test_a_client_with_another_redirect_uri_is_told_so_and_does_not_wait(url, parts, monkeypatch):
    details = {"redirect_uris": ["http://127.0.0.1/other"], "application_type": "native"}
    details["token_endpoint_auth_method"] = "none"
    client = httpx2.post(f"{parts.provider.url}/reg", json=details, trust_env=False).json()
    result = command(
        monkeypatch, Person("ada"), "check", url, "--sign-in", "--client-id", client["client_id"]
    )
    assert result.exit_code == 1 and "redirect_uri did not match" in result.stderr


async def test_a_refreshed_token_works_and_a_question_crosses_replicas(url):
    async def choose_open(context, params):
        return ElicitResult(action="accept", content={"status": "open"})

    person = Person("chloe")
    auth = BrowserAuth("test", open_url=person.visit)
    async with Client(url, auth=auth, elicitation_callback=choose_open) as client:
        user = auth.for_server(url)
        first = await user.get_tokens()
        await user.set_tokens(first.model_copy(update={"expires_at": 1.0}))
        result = await client.call_tool("browse_tickets", {})  # two requests, so one for each replica
        assert {ticket["status"] for ticket in result.structured_content["tickets"]} == {"open"}
        assert (await user.get_tokens()).access_token != first.access_token
    assert len(person.consents) == 1


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_program_signs_in_with_client_credentials(url, parts, mode):
    details = {"grant_types": ["client_credentials"], "response_types": []}
    program = httpx2.post(f"{parts.provider.url}/reg", json=details, trust_env=False).json()
    auth = ClientCredentialsAuth(
        url,
        issuer=parts.provider.url,
        client_id=program["client_id"],
        client_secret=program["client_secret"],
        scopes=["tickets:read", "tickets:write"],
    )
    async with Client(url, auth=auth, mode=mode) as client:
        await client.call_tool("create_ticket", {"title": "The backup failed"})
        found = await client.call_tool("search_tickets", {})
    assert [ticket["title"] for ticket in found.structured_content["tickets"]] == ["The backup failed"]


def test_a_long_call_is_held_and_runs_once(url, parts, monkeypatch):
    result = command(monkeypatch, Person("dev"), "ask", SLOW_CALL, "--server", url, "--sign-in", "--yes")
    assert '"total":0' in result.output and parts.help_desk.slow_calls == 1


@pytest.mark.parametrize("url", [SHORT_LIMIT], indirect=True)
@pytest.mark.parametrize("name", ["ask", "check"])
def test_a_proxys_time_limit_is_named_and_the_call_still_runs_once(url, parts, monkeypatch, name):
    arguments = {
        "ask": ["ask", SLOW_CALL, "--server", url, "--sign-in", "--yes"],
        "check": ["check", url, "--sign-in", "--call", "search_tickets", "text=slow-call"],
    }
    result = command(monkeypatch, Person("emi"), *arguments[name])
    assert "proxy" in result.output and "time limit" in result.output, result.output
    assert "stopped the server" not in result.output
    if name == "ask":  # check calls the tool once in each era
        assert parts.help_desk.slow_calls == 1


@pytest.mark.parametrize("url", [ONLY_MCP], indirect=True)
def test_a_proxy_that_forwards_only_mcp_is_found_out(url, monkeypatch):
    checked = command(monkeypatch, Person("farid"), "check", url)
    assert checked.exit_code == 1
    assert url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp") in checked.output, checked.output
    signed_in = command(monkeypatch, Person("farid"), "check", url, "--sign-in")
    assert signed_in.exit_code == 1 and "must also forward /.well-known/" in signed_in.stderr
