"""Reaching an address over HTTP: the client that every feature uses, and a server at a URL for `connect`."""

import ipaddress
import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2

from course_helpers.errors import CourseError
from course_helpers.running.launch import require_text
from course_helpers.text import TOKEN, hide, keys_among, one_line, secrets_in
from course_helpers.wire import tapped


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def parse_url(text: str) -> httpx2.URL:
    try:
        if (url := httpx2.URL(text.strip())).host:
            return url
    except httpx2.InvalidURL:
        pass
    raise CourseError("That is not a URL.\nIt should look like http://HOST:PORT/mcp.")


def public_address(url: httpx2.URL) -> str:
    """`url` without the parts that may hold a secret."""
    return re.sub(rf"(?<=[^/]/){TOKEN}", "[hidden]", str(url.copy_with(userinfo=b"", query=None)))


def http_client(url: str | httpx2.URL, **options: Any) -> httpx2.AsyncClient:
    """A client for `url`. It honours your certificates, and your proxy unless `url` is on this machine."""
    url = httpx2.URL(url)
    try:
        # Loading the certificates takes a moment. Plain HTTP needs none, unless a sign-in leads elsewhere.
        is_plain = url.scheme == "http" and not options.get("auth")
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else httpx2.create_ssl_context()
        return httpx2.AsyncClient(verify=verify, trust_env=not is_loopback(url.host), **options)
    except OSError as error:
        raise CourseError(f"The certificates cannot be read: {error}\nCheck SSL_CERT_FILE.") from None
    except (ValueError, httpx2.InvalidURL):  # its text may hold the proxy's password
        raise CourseError(
            "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY names a proxy that cannot be used.\n"
            "Start its value with http://, https:// or socks5://, or remove it."
        ) from None


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The library's own error for a bad header would quote its value."""
    require_text(headers)
    for name, value in headers.items():
        is_name = re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII)
        if not is_name or not re.fullmatch(r"[ -~]*", value.strip()):
            raise CourseError("A header holds a character that HTTP does not allow.\nPaste it on one line.")
    return {name: value.strip() for name, value in headers.items()}


def _causes(error: BaseException) -> list[BaseException]:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    return causes


def _has_hung_up(error: BaseException) -> bool:
    """The other end took the request and closed the connection, and TLS was not the reason."""
    causes = _causes(error)
    is_cut = any(isinstance(cause, httpx2.RemoteProtocolError | httpx2.ReadError) for cause in causes)
    return is_cut and not any(isinstance(cause, ssl.SSLError) for cause in causes)


def unreachable(url: httpx2.URL, error: BaseException) -> str:
    """Words for a request that got no HTTP reply at all."""
    causes = _causes(error)
    address, reason = public_address(url), one_line(str(causes[-1]), 200)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        return (
            f"The certificate of {address} is not trusted: {reason}\n"
            "If it comes from a private authority, set SSL_CERT_FILE to that authority's .pem file."
        )
    if any(isinstance(cause, ssl.SSLError) for cause in causes):
        return f"{address} does not speak HTTPS: {reason}\nCheck the port, and whether it should be http://."
    if _has_hung_up(error):
        return f"{address} hung up without an answer.\nLook at its log, and at any proxy on the way."
    if is_loopback(url.host):
        return f"Nothing answers at {address}.\nStart the server, or check the address."
    return f"Nothing answers at {address}: {reason}\nCheck the address, your network and HTTPS_PROXY."


class Url:
    """A server that is already running, reached over Streamable HTTP. It is the twin of `stdio.Pipes`."""

    def __init__(
        self, url: str, headers: Mapping[str, str] | None = None, token: str | None = None, auth: Any = None
    ) -> None:
        if not isinstance(auth, httpx2.Auth | None):
            raise CourseError("auth= takes an httpx2.Auth.\nFor a bearer token, use token=.")
        bearer = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self.url, self.auth = parse_url(url), auth
        self.headers = checked_headers({**(headers or {}), **bearer})
        self.secrets = secrets_in(*self.headers.values(), *self.url.params.values(), self.url.password)
        self.keys = keys_among({**self.headers, **self.url.params, "password": self.url.password})
        self.key, self.is_sse = str(self.url), False
        self.status, self.refusal = 0, ""  # of the latest response

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client

        async with self._client() as http:
            if self.is_sse:
                transport = sse_client(self.key, httpx_client_factory=self._client)
            else:
                transport = streamable_http_client(
                    self.key, http_client=http, keep_open_on_network_error=True
                )
            async with tapped(transport, "HTTP server", self.keys) as streams:
                yield streams

    def _client(self, *_: Any, **__: Any) -> httpx2.AsyncClient:
        return http_client(
            self.url,
            headers=self.headers,
            auth=self.auth,
            timeout=httpx2.Timeout(30, read=None),  # the client has its own timeout for answers
            event_hooks={"response": [self._note_status]},
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        self.status = response.status_code
        self.refusal = (await response.aread()).decode(errors="replace") if self.status == 400 else ""

    def output(self) -> str:
        return "A server behind a URL keeps its own log: look where it runs."

    def may_be_older(self, error: BaseException, mode: str) -> bool:
        """It may hang up on `server/discover`. With only the SSE transport of 2024, it takes no POST."""
        if self.is_sse or self.status not in (404, 405):
            return mode == "auto" and not self.status and _has_hung_up(error)
        self.is_sse = True
        return True

    def failure(self, error: BaseException, during: str | None, seconds: float) -> str:
        from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

        address = public_address(self.url)
        if isinstance(error, TimeoutError | RequestTimeoutError):
            return f"{address} timed out: no answer within {seconds:g} s.\nLook at the server's log."
        if self.status in (401, 403) and self.auth:
            return (
                f"{address} refused the token (HTTP {self.status}).\n"
                "Its log should say why: often the token's issuer, audience or scope."
            )
        if self.status in (401, 403):
            return (
                f"{address} refused the request (HTTP {self.status}).\n"
                'Send the secret that it wants: token= or headers= in Python, or --header "Name: value".\n'
                "If it uses OAuth, pass auth= or --sign-in."
            )
        if isinstance(error, httpx2.TransportError | ConnectionClosedError) and not self.is_sse:
            return unreachable(self.url, error)
        if self.status == 421:
            return (
                f"{address} does not accept this host name (HTTP 421).\nAdd it to the server's allowed_hosts."
            )
        if self.status == 429:
            return f"{address} limits how often it is asked (HTTP 429).\nWait, and try again."
        if self.refusal and not self.is_sse:
            said = one_line(hide(self.refusal, self.secrets), 300)
            return f"{address} refused the request (HTTP 400): {said}\nCheck the address and the headers."
        if self.status >= 500:
            return f"{address} failed (HTTP {self.status}).\nThe fault is on its side: look at its log."
        reason = "" if self.is_sse else f": {one_line(hide(str(error), self.secrets), 300)}"
        return (
            f"{address} did not answer as an MCP server (HTTP {self.status}){reason}\n"
            "Check the path. It is usually /mcp."
        )
