"""What `connect` says about each kind of HTTP failure, and that it shows and sends no secret by mistake."""

import logging
from contextlib import asynccontextmanager

import pytest
from mcp.client.oauth import BearerAuth
from mcp.server import MCPServer
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response

from course_helpers import connect, disconnect, serve
from course_helpers.errors import HandshakeFailed, HttpFailure, ProxyFailure, UnencryptedSecret
from course_helpers.stdio import route_to

pytestmark = pytest.mark.anyio

NEEDS_SCOPE = {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="tickets:write"'}


@asynccontextmanager
async def behind_a_gate(answer, app=None):
    """A server, with `answer(scope)` in front of it. That gives a response, or None to let a request pass."""
    app = app or MCPServer("gated", log_level="ERROR").streamable_http_app()

    async def gate(scope, receive, send):
        response = answer(scope) if scope["type"] == "http" else None
        await (response or app)(scope, receive, send)

    running = await serve("gated", gate)
    try:
        yield running.url
    finally:
        await running.stop()


def for_calls(response):
    return lambda scope: response if (b"mcp-method", b"tools/call") in scope["headers"] else None


async def cut_stream(scope, receive, send):
    headers = [(b"content-type", b"text/event-stream")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": b": working\n\n", "more_body": True})


@pytest.mark.parametrize(
    "response",
    [
        Response(status_code=502),
        Response(status_code=504),
        cut_stream,
        Response(media_type="text/event-stream"),
    ],
)
async def test_a_proxy_that_gives_up_is_not_blamed_on_the_server(response):
    async with behind_a_gate(for_calls(response)) as url:
        client = await connect(url)
        with pytest.raises(ProxyFailure, match="proxy's time limit"):
            await client.call_tool("slow", {})
        assert (await client.list_tools()).tools == []
        await disconnect(client)


@pytest.mark.parametrize("secret", [{"token": "made-up"}, {"auth": BearerAuth("made-up")}])
async def test_a_missing_scope_is_named_at_the_start_and_in_a_call(secret):
    refusal = JSONResponse({"error": "insufficient_scope"}, 403, NEEDS_SCOPE)
    async with behind_a_gate(lambda scope: refusal) as url:
        with pytest.raises(HttpFailure, match="the scope tickets:write") as failure:
            await connect(url, **secret)
    assert (failure.value.status, failure.value.scope) == (403, "tickets:write")

    async with behind_a_gate(for_calls(refusal)) as url:
        client = await connect(url, **secret)
        with pytest.raises(Exception, match="tickets:write"):
            await client.call_tool("close", {})
        await disconnect(client)


async def test_a_wrong_bearer_token_is_not_called_a_failed_sign_in():
    challenge = {"WWW-Authenticate": 'Bearer error="invalid_token", error_description="It has expired"'}
    async with behind_a_gate(lambda scope: Response(status_code=401, headers=challenge)) as url:
        with pytest.raises(HttpFailure, match="refused the token.*It has expired"):
            await connect(url, auth=BearerAuth("made-up"))


async def test_an_sse_server_that_answers_400_gets_the_second_try():
    def refuse_posts(scope):
        if (scope["method"], scope["path"]) == ("POST", "/sse"):
            return PlainTextResponse("sessionId is required", 400)

    async with behind_a_gate(refuse_posts, MCPServer("old", log_level="ERROR").sse_app()) as url:
        client = await connect(url.replace("/mcp", "/sse"))
        assert client.server_info.name == "old"
        await disconnect(client)


async def test_a_refused_handshake_keeps_its_code_after_the_second_try():
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": "No tenant"}}
    async with behind_a_gate(lambda scope: JSONResponse(error, 400)) as url:
        with pytest.raises(HandshakeFailed, match="No tenant") as failure:
            await connect(url)
    assert failure.value.code == -32600


@pytest.mark.parametrize(
    "response",
    [
        RedirectResponse("https://127.0.0.1:1/mcp?key=abc%2Bdef123456"),
        RedirectResponse("https://127.0.0.1:1/abc%2bdef123456/mcp"),
        PlainTextResponse("Bad request: abc%2Bdef123456, that is abc+def123456 or abc def123456", 400),
    ],
)
async def test_a_key_in_the_query_is_in_no_error_and_no_log(response, caplog):
    caplog.set_level(logging.INFO)  # as MCPServer() leaves it in a notebook
    async with behind_a_gate(lambda scope: response) as url:
        with pytest.raises(HttpFailure) as failure:
            await connect(f"{url}?key=abc%2Bdef123456")
    assert failure.value.status == response.status_code
    assert "HTTP Request" in caplog.text
    assert "def123456" not in f"{failure.value} {caplog.text}"


@pytest.mark.parametrize(
    "ending, secret",
    [
        ("", {"token": "made-up"}),
        ("", {"headers": {"X-API-Key": "made-up"}}),
        ("", {"headers": {"Cookie": "session=made-up"}}),
        ("", {"auth": BearerAuth("made-up")}),
        ("?key=made-up", {}),
    ],
)
def test_a_secret_crosses_the_network_unencrypted_only_if_that_is_allowed(ending, secret):
    # route_to only decides how a server would be reached. It sends nothing.
    with pytest.raises(UnencryptedSecret, match="allow_http=True") as refusal:
        route_to(f"http://mcp.example/mcp{ending}", **secret)
    assert "made-up" not in str(refusal.value)
    route_to(f"http://mcp.example/mcp{ending}", allow_http=True, **secret)
    for safe in ("https://mcp.example", "http://localhost:1", "http://[::1]:1"):
        route_to(f"{safe}/mcp{ending}", **secret)


def test_plain_http_is_allowed_without_a_secret():
    route = route_to("http://mcp.example/mcp?read_only=true", headers={"X-Tenant": "acme"})
    assert route.headers == {"X-Tenant": "acme"}
