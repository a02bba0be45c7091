"""`--sign-in`, and the words for each way in which it fails."""

import asyncio
import json
import threading
import webbrowser
from types import SimpleNamespace

import httpx2
import pytest
from click.testing import CliRunner
from mcp.client.oauth import OAuthError
from starlette.responses import HTMLResponse, JSONResponse, Response

from course_helpers.cli import main
from course_helpers.errors import CourseError
from course_helpers.files.course import SERVERS
from course_helpers.running import sign_in_steps
from course_helpers.running.sign_in import signed_in
from course_helpers.running.sign_in_failures import explain
from servers import teaching_login, tickets_api
from tests.sign_in_site import (
    API_KEY,
    press,
    running_login,
    served,
    server_module,
    signed_token,
)

server = server_module("tickets_sign_in")


class Login(teaching_login.Login):
    """A test can change its metadata, or give its own answer for a path."""

    changes = {}
    answers = {}

    async def metadata(self, request):
        usual = await super().metadata(request)
        return JSONResponse(json.loads(usual.body) | self.changes)

    def app(self):
        usual = super().app()

        async def app(scope, receive, send):
            await self.answers.get(scope.get("path"), usual)(scope, receive, send)

        return app


@pytest.fixture(scope="module")
def site():
    with (
        running_login(Login) as login,
        served(lambda url: tickets_api.make_app(API_KEY)) as help_desk,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("TICKETS_API_URL", help_desk)
        patch.setenv("TICKETS_API_KEY", API_KEY)
        patch.setenv("REQUESTS_PER_MINUTE", "1000")
        keys = f"{login.issuer}/keys"
        with served(lambda url: server.make_app(server.build(f"{url}/mcp", login.issuer, keys))) as url:
            yield SimpleNamespace(login=login, url=f"{url}/mcp", help_desk=help_desk)


@pytest.fixture
def browser(monkeypatch):
    """Ben gives `browser.answers` in turn. `browser.pages` holds one page for each time that it opened."""
    browser = SimpleNamespace(answers=["allow"], pages=[])

    def open_link(link):
        asyncio.run(press("ben", browser.pages, link, browser.answers.pop(0)))

    monkeypatch.setattr(webbrowser, "open", open_link)
    return browser


def command(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert "eyJ" not in result.output  # how every JWT begins
    return result


def failure_of(url, client_id=None):
    with pytest.raises(CourseError) as raised:
        asyncio.run(signed_in(url, client_id))
    return str(raised.value)


def test_check_signs_in_once_and_not_through_the_proxy(site, browser, monkeypatch):
    monkeypatch.setenv("http_proxy", site.login.issuer)  # which is no proxy
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    result = command("check", site.url, "--sign-in", "--call", "read_ticket", "ticket_id=1002")
    assert result.exit_code == 0, result.output
    assert len(browser.pages) == 1


@pytest.mark.parametrize(("answer", "words"), [("allow", '"title":"Lamp"'), ("deny", "sign-in was denied")])
def test_ask_signs_in_and_asks_again_to_write(site, browser, answer, words):
    browser.answers.append(answer)
    result = command("ask", 'create_ticket with title="Lamp"', "--server", site.url, "--sign-in", "--yes")
    assert words in result.output


@pytest.mark.parametrize("start", [("check",), ("ask", "hello", "--server")])
def test_a_command_says_why_it_could_not_sign_in(site, browser, start):
    browser.answers = ["deny"]
    for target, words in [
        (site.url, "sign-in was denied"),
        (f"{site.help_desk}/mcp", "leave out --sign-in"),
        (str(SERVERS / "calculator.py"), "--sign-in is for a server"),
    ]:
        result = command(start[0], "--sign-in", *start[1:], target)
        assert result.exit_code == 1 and words in result.stderr


def test_a_pre_registered_client_needs_no_dynamic_registration(site, browser, monkeypatch):
    monkeypatch.setattr(site.login, "changes", {"registration_endpoint": None})
    assert "--client-id" in failure_of(site.url)
    tokens = asyncio.run(asyncio.run(signed_in(site.url, " my-app ")).get_tokens())
    assert tokens.client.client_id == "my-app"


def oauth_error(code, status=400):
    return JSONResponse({"error": code, "error_description": "In its own words."}, status)


PAGE = "<title>Oops</title><style>p {}</style><p>In its <b>own</b> words.</p><script>run()</script>"


@pytest.mark.parametrize(
    ("path", "answer", "words"),
    [
        ("/register", oauth_error("access_denied", 403), "does not allow dynamic registration"),
        ("/register", oauth_error("invalid_client_metadata"), "a scope that the provider does not know"),
        ("/register", oauth_error("server_error", 503), "not available now"),
        ("/register", oauth_error("something_new"), "could not be finished"),
        ("/authorize", oauth_error("invalid_redirect_uri"), "does not allow the client's redirect URI"),
        ("/authorize", oauth_error("invalid_client", 401), "does not know this client"),
        ("/authorize", HTMLResponse(PAGE, 400), "refused to show its sign-in page"),
    ],
)
def test_a_refusal_before_the_page_opens_no_browser(site, browser, monkeypatch, path, answer, words):
    monkeypatch.setattr(site.login, "answers", {path: answer})
    message = failure_of(site.url)
    assert words in message and "In its own words.\n" in message
    assert "Oops" not in message and not browser.pages


@pytest.mark.parametrize(
    ("code", "words"), [("invalid_target", "resource indicators"), ("invalid_scope", "refused the scopes")]
)
def test_a_refusal_that_the_browser_brings_back(site, browser, monkeypatch, code, words):
    def refuse(query):
        raise teaching_login.Refusal(code, "In its own words.\x1b[2J")

    monkeypatch.setattr(teaching_login, "check_consent_request", refuse)
    message = failure_of(site.url)
    assert words in message and f"{code}: In its own words." in message and "\x1b" not in message


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"code_challenge_methods_supported": []}, "does not offer PKCE"),
        ({"issuer": "https://login.example"}, "do not agree on the provider's address"),
    ],
)
def test_a_fault_in_the_providers_metadata(site, monkeypatch, changes, words):
    monkeypatch.setattr(site.login, "changes", changes)
    assert words in failure_of(site.url)


@pytest.mark.parametrize(("name", "value"), [("SSL_CERT_FILE", "missing.pem"), ("HTTPS_PROXY", "ftp://x")])
def test_a_setting_of_this_machine_that_cannot_be_used(site, monkeypatch, name, value):
    monkeypatch.delenv(name.lower(), raising=False)
    monkeypatch.setenv(name, value)
    assert name in failure_of(site.url)


def test_another_spelling_of_the_url(site):
    assert "Spell the URL" in failure_of(site.url.replace("127.0.0.1", "127.1"))


@pytest.mark.parametrize("is_opaque", [True, False])
def test_a_token_that_the_server_refuses_is_described_after_one_sign_in(
    site, browser, monkeypatch, is_opaque
):
    token = "made-up-opaque-token" if is_opaque else signed_token(site.login, "account")
    tokens = JSONResponse({"access_token": token, "token_type": "Bearer"})
    monkeypatch.setattr(site.login, "answers", {"/token": tokens})
    message = failure_of(site.url)
    assert ("token is opaque" in message) == is_opaque
    assert ("(aud): account" in message) != is_opaque
    assert token not in message and len(browser.pages) == 1


def test_a_scope_that_was_asked_for_and_not_given_is_named(site, browser, monkeypatch):
    tokens = {"access_token": signed_token(site.login, site.url, scope="email"), "token_type": "Bearer"}
    monkeypatch.setattr(site.login, "answers", {"/token": JSONResponse(tokens)})
    assert "The server wants: tickets:read" in failure_of(site.url)


def test_an_outage_of_the_token_endpoint(site, browser, monkeypatch):
    monkeypatch.setattr(site.login, "answers", {"/token": Response("", 502)})
    assert "not available now" in failure_of(site.url)


def test_the_wait_for_the_browser_ends(site, monkeypatch):
    opened = threading.Event()
    monkeypatch.setattr(webbrowser, "open", lambda link: opened.set())
    monkeypatch.setattr(sign_in_steps, "BROWSER_SECONDS", 0.2)
    assert "did not come back" in failure_of(site.url)
    assert opened.wait(60)


def test_a_provider_that_cannot_be_reached_is_named():
    error = OAuthError()
    error.__cause__ = httpx2.ConnectError("refused", request=httpx2.Request("GET", "https://login.example/x"))
    assert "https://login.example/x" in explain(httpx2.URL("https://tickets.example/mcp"), error)
