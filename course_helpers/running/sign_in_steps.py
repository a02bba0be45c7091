"""The SDK's sign-in, with two checks that find a failure early: before the browser opens, and after it."""

from collections.abc import Sequence
from html.parser import HTMLParser

import httpx2
from mcp.client.oauth import (
    Challenge,
    Discovery,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    PendingAuthorization,
    RegisteredClient,
    ServerSettings,
    StepContext,
    Tokens,
    UserAuth,
    authorize_in_browser,
)

from course_helpers.running.sign_in_failures import explained, scope_not_granted, token_refused
from course_helpers.running.web import http_client
from course_helpers.text import parse_body

BROWSER_SECONDS = 300
REQUEST_SECONDS = 10


def browser_user(server: httpx2.URL, settings: ServerSettings) -> UserAuth:
    app = OAuthApp(
        "mcp-course",
        store=InMemoryOAuthStore(),
        authorization_handler=_ask_in_browser,
        server_settings={str(server): settings},
        steps=_CheckedSteps(),
        http_client_factory=_http_client,
    )
    return app.auth(str(server), user_id="local")


def _http_client() -> httpx2.AsyncClient:
    """The SDK chooses each request's address, so the client must be ready for any provider."""
    not_through_a_proxy = {f"all://{host}": None for host in ("127.0.0.1", "localhost", "[::1]")}
    return http_client("https://any-provider.example", mounts=not_through_a_proxy, timeout=REQUEST_SECONDS)


async def _ask_in_browser(user: UserAuth, challenge: Challenge | None) -> None:
    """Runs for the first sign-in, and again when a call needs another scope."""
    server = httpx2.URL(user.server_url)
    try:
        await authorize_in_browser(user, challenge, timeout=BROWSER_SECONDS)
        tokens = await user.get_tokens()
        if tokens:
            await _try_token(server, tokens)
    except OAuthError as error:
        raise explained(server, error) from None


async def _try_token(server: httpx2.URL, tokens: Tokens) -> None:
    """If the server refuses the new token, say so now. The SDK would first open the browser once more."""
    token = tokens.access_token
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    ping = {"jsonrpc": "2.0", "id": 0, "method": "ping"}
    address = server.copy_with(userinfo=b"")  # a password in the URL would replace the token
    try:
        async with _http_client() as http, http.stream("POST", address, headers=headers, json=ping) as reply:
            challenge = Challenge.from_response(reply, str(server))
    except httpx2.TransportError:
        return  # the real request comes next, and it will report this
    if challenge is None:
        return
    if not challenge.insufficient_scope:
        raise token_refused(server, token, challenge.params.get("error_description", ""))
    if challenge.scopes and set(challenge.scopes).issubset(tokens.requested_scopes):
        raise scope_not_granted(server, challenge.scopes)  # asking for them again would not help


class _CheckedSteps(OAuthSteps):
    async def start_authorization(
        self,
        ctx: StepContext,
        discovery: Discovery,
        client: RegisteredClient,
        scopes: Sequence[str],
        /,
        **params: str | None,
    ) -> PendingAuthorization:
        pending = await super().start_authorization(ctx, discovery, client, scopes, **params)
        await _try_page(pending.url)
        return pending


async def _try_page(url: str) -> None:
    """For a wrong client id or redirect URI, a provider shows an error and never sends the browser back.

    So look at the sign-in page first. Otherwise we would wait for an answer that cannot come.
    """
    try:
        async with _http_client() as http:
            page = await http.get(url, headers={"Accept": "application/json, text/html;q=0.9"})
    except httpx2.RequestError:
        return  # the browser may be able to reach a page that we cannot
    status = f"The sign-in page answered HTTP {page.status_code}"
    answer = parse_body(page.content)
    if page.status_code in (400, 401) and isinstance(answer, dict) and "error" in answer:
        code = str(answer["error"])
        description = str(answer.get("error_description", ""))
        raise OAuthError(f"{status}: {code}", reason="page_refused", error_code=code, description=description)
    if page.status_code == 400:  # another status may only mean that the page wants a real browser
        raise OAuthError(status, reason="page_refused", description=_PageText.of(page.text))


class _PageText(HTMLParser):
    """The words that a person would see on a web page."""

    def __init__(self) -> None:
        super().__init__()
        self.words: list[str] = []
        self.is_visible = True

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.is_visible = tag not in ("script", "style", "title")

    def handle_data(self, data: str) -> None:
        if self.is_visible:
            self.words += data.split()

    @classmethod
    def of(cls, page: str) -> str:
        parser = cls()
        parser.feed(page)
        parser.close()
        return " ".join(parser.words)
