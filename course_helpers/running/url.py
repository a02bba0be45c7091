"""A server that is already running at a URL: its transport, and what its HTTP errors mean."""

import logging
import os
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError, SessionNotFoundError

from course_helpers.errors import (
    CourseError,
    HandshakeFailed,
    HttpFailure,
    ProxyFailure,
    ServerFailure,
    ServerStopped,
    ServerTimedOut,
    Unreachable,
)
from course_helpers.running import sign_in_failures, web
from course_helpers.running.crashes import served_log
from course_helpers.running.launch import network_variables
from course_helpers.running.routes import Route
from course_helpers.secrets import Hider
from course_helpers.text import one_line, parse_body
from course_helpers.wire import tapped

# Only a server of revision 2026-07-28 or later sends these error codes, so it is not an SSE server.
MODERN_ERROR_CODES = (-32020, -32021, -32022)
CLIENT_LOGGERS = ("httpx2", "mcp.client.streamable_http", "mcp.client.sse")


@dataclass(frozen=True)
class _Response:
    """What we keep of an HTTP response, because the SDK's errors do not carry it."""

    status: int = 0  # 0 until a response arrives
    content_type: str = ""
    challenge: str = ""  # the WWW-Authenticate header
    location: str = ""  # where a redirect leads
    body: str = ""  # only for status 400

    def challenge_field(self, name: str) -> str:
        return web.challenge_field(self.challenge, name)

    def error_code(self) -> int | None:
        """The code of the JSON-RPC error in the body, if there is one."""
        match parse_body(self.body):
            case {"error": {"code": int(code)}}:
                return code
        return None


class Url(Route):
    """Reached over Streamable HTTP, or else over the older SSE transport."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str] | None = None,
        token: str | None = None,
        auth: Any = None,
        allow_http: bool = False,
    ) -> None:
        if not isinstance(auth, httpx2.Auth | None):
            raise CourseError("auth= takes an httpx2.Auth.\nFor a bearer token, use token=.")
        if not isinstance(token, str | None):
            raise CourseError("token= takes text.\nFor an httpx2.Auth, use auth=.")
        self.url = web.parse_url(url)
        self.identity = str(self.url)
        self.auth = auth
        self.headers = web.checked_headers(headers or {})
        if token:
            self.headers |= web.checked_headers({"Authorization": f"Bearer {token.strip()}"})
        web.require_encryption(self.url, self.headers, signs_in=bool(auth or token), allow_http=allow_http)

        self.hider = Hider(network_variables(os.environ) | self.headers)
        self.hider.add("", str(self.url))
        for name, value in self.url.params.multi_items():
            self.hider.add(name, value)

        self.is_sse = False
        self._response = _Response()  # the latest
        self._before_sse: ServerFailure | None = None  # why Streamable HTTP failed

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        with self._hiding_secrets_from_loggers():
            async with self._http_client() as http:
                if self.is_sse:
                    transport = sse_client(str(self.url), httpx_client_factory=self._http_client)
                else:
                    transport = streamable_http_client(
                        str(self.url), http_client=http, keep_open_on_network_error=True
                    )
                async with tapped(transport, "HTTP server", self.hider) as streams:
                    yield streams

    def output(self) -> str:
        log = served_log(str(self.url))
        if log is None:
            return "A server at a URL keeps its own log. Look for it in the place where the server runs."
        return self.hider.in_log(log.text())

    def may_be_older(self, error: BaseException, mode: str) -> bool:
        """It may hang up on `server/discover`. Or it has only the SSE transport, and refuses a POST."""
        if self.is_sse or isinstance(error, OAuthError):
            return False
        response = self._response
        if response.status in (400, 404, 405) and response.error_code() not in MODERN_ERROR_CODES:
            self._before_sse = self.failure(error, None, 0)
            self.is_sse = True
            return True
        return mode == "auto" and response.status == 0 and web.has_hung_up(error)

    def failure(self, error: BaseException, during: str | None, seconds: float) -> ServerFailure:
        address = web.public_address(self.url)
        status = self._response.status
        if during is None and self.is_sse and self._before_sse is not None and status not in (401, 403):
            self.is_sse = False  # it is no SSE server either, so the first refusal says more
            return self._before_sse

        if isinstance(error, TimeoutError | RequestTimeoutError):
            return ServerTimedOut(
                f"{address} timed out: it did not answer within {seconds:g} s.\n"
                "If it is only slow, increase timeout= or --timeout. Otherwise, look at the server's log."
            )
        if isinstance(error, SessionNotFoundError):
            return ServerStopped(f"{address} has restarted, or has ended this session.\nConnect again.")
        if isinstance(error, OAuthError) and not self._refused_our_token(error):
            return self._http_failure(self.hider.in_log(sign_in_failures.explain(self.url, error)))
        if isinstance(error, httpx2.TransportError | ConnectionClosedError):
            # With no cause, the response's stream ended cleanly but too early.
            if during is not None and (error.__cause__ is None or web.has_hung_up(error)):
                return ProxyFailure(web.proxy_gave_up(self.url, None))
            return Unreachable(web.unreachable(self.url, error))
        if status in (502, 504):
            return ProxyFailure(web.proxy_gave_up(self.url, status))
        if during is None and self._answered_as_mcp() and isinstance(error, MCPError):
            return HandshakeFailed(
                f"{address} refused the client's first request: {self._quote(error.message)}\n"
                "Check the address and the headers, and look at the server's log.",
                code=error.code,
            )
        return self._http_failure(self._words_for_status(error))

    def reword(self, error: Exception) -> None:
        super().reword(error)
        # The SDK says only "requires more scopes". A program may catch this type to sign in again.
        if self._refused_our_token(error) and self._missing_scope():
            error.args = (self._words_for_refusal(),)

    def _refused_our_token(self, error: BaseException) -> bool:
        return isinstance(error, AuthorizationRequiredError) and self._response.status in (401, 403)

    def _http_failure(self, message: str) -> HttpFailure:
        response = self._response
        scope = response.challenge_field("scope")
        return HttpFailure(message, status=response.status, challenge=response.challenge, scope=scope)

    def _missing_scope(self) -> bool:
        response = self._response
        return response.status == 403 and response.challenge_field("error") == "insufficient_scope"

    def _answered_as_mcp(self) -> bool:
        response = self._response
        is_message = response.content_type.startswith(("application/json", "text/event-stream"))
        return response.error_code() is not None or (response.status == 200 and is_message)

    def _words_for_status(self, error: BaseException) -> str:
        address = web.public_address(self.url)
        response = self._response
        status = response.status
        if status in (401, 403):
            return self._words_for_refusal()
        if status == 421:
            return (
                f"{address} does not accept this host name (HTTP 421).\n"
                "Add the host name to the server's allowed_hosts."
            )
        if status == 429:
            return f"{address} limits how often you may ask (HTTP 429).\nWait, and try again."
        if status == 400 and response.body:
            said = self._quote(response.body)
            return f"{address} refused the request (HTTP 400): {said}\nCheck the address and the headers."
        if status >= 500:
            return f"{address} failed (HTTP {status}).\nThe fault is on the server's side. Look at its log."
        if response.location:
            return (
                f"{address} redirects to {self._quote(response.location)} (HTTP {status}), and the client "
                "does not follow that.\nIf you trust the new address, connect to it directly."
            )
        return (
            f"{address} did not answer as an MCP server (HTTP {status}): {self._quote(str(error))}\n"
            "Check the path. It is usually /mcp."
        )

    def _words_for_refusal(self) -> str:
        address = web.public_address(self.url)
        response = self._response
        if self._missing_scope():
            scope = self._quote(response.challenge_field("scope"))
            needed = f"the scope {scope}" if scope else "a scope that the server did not name"
            return (
                f"{address} accepts your token, but this request needs {needed} (HTTP 403).\n"
                "Get a token with that scope, or sign in again and allow it."
            )
        if self.auth is not None or "authorization" in map(str.lower, self.headers):
            reason = self._quote(response.challenge_field("error_description"))
            said = f" It says: {reason}" if reason else ""
            return (
                f"{address} refused the token (HTTP {response.status}).{said}\n"
                "Check the value of token=, auth= or --header. The server's log should say why it refused. "
                "Often the token has expired, or its issuer or audience is wrong."
            )
        return (
            f"{address} refused the request (HTTP {response.status}).\n"
            'Send the secret that it wants: token= or headers= in Python, or --header "Name: value".\n'
            "If it uses OAuth, pass auth= or --sign-in."
        )

    def _quote(self, text: str) -> str:
        """The server's own words, made safe to show."""
        return one_line(self.hider.in_log(text[:100_000]), 300)

    def _http_client(self, *_: Any, **__: Any) -> httpx2.AsyncClient:
        return web.http_client(
            self.url,
            headers=self.headers,
            auth=self.auth,
            timeout=httpx2.Timeout(30, read=None),  # the MCP client has its own time limit for answers
            event_hooks={"response": [self._keep_response]},
        )

    async def _keep_response(self, response: httpx2.Response) -> None:
        request = response.request
        if self.auth is not None:  # only now do we see the token that it chose
            self.hider.add("Authorization", request.headers.get("Authorization", ""))
        # A sign-in sends requests of its own, and Streamable HTTP sends a GET that a server may refuse.
        is_message = request.method == "POST" and "text/event-stream" in request.headers.get("Accept", "")
        if not is_message and not self.is_sse:
            return
        body = b""
        if response.status_code == 400:
            body = await response.aread()
        self._response = _Response(
            status=response.status_code,
            content_type=response.headers.get("Content-Type", "").lower(),
            challenge=response.headers.get("WWW-Authenticate", ""),
            location=response.headers.get("Location", "").partition("?")[0],
            body=body.decode(errors="replace"),
        )

    @contextmanager
    def _hiding_secrets_from_loggers(self) -> Iterator[None]:
        """httpx2 logs each URL with its query, and the SDK logs where a redirect leads."""

        def hide_secrets(record: logging.LogRecord) -> bool:
            record.msg = self.hider.in_log(record.getMessage())
            record.args = None
            record.exc_info = None  # we report the failure ourselves, and its text may hold the URL
            return True

        for name in CLIENT_LOGGERS:
            logging.getLogger(name).addFilter(hide_secrets)
        try:
            yield
        finally:
            for name in CLIENT_LOGGERS:
                logging.getLogger(name).removeFilter(hide_secrets)
