"""A server at a URL, seen as raw HTTP. The checker follows no redirect, and no link to another origin."""

import asyncio
import time
from contextlib import aclosing
from typing import Any

import httpx2
from mcp.client.oauth import OAuthError
from mcp.shared.inbound import encode_header_value, mcp_param_headers, x_mcp_header_map

from course_helpers.checker.transcript import (
    MAX_BYTES,
    MAX_MESSAGES,
    META,
    MOMENT,
    STATELESS_VERSION,
    Exchange,
    Stop,
    Transcript,
    is_message,
)
from course_helpers.errors import HttpFailure, Unreachable
from course_helpers.running.crashes import served_log
from course_helpers.running.url import Url
from course_helpers.running.web import challenge_field, http_client, public_address, unreachable
from course_helpers.text import parse_body

ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
SHORTEST_PROXY_LIMIT = 1.0  # a response that is cut sooner than this many seconds met no time limit


class HttpLink:
    def __init__(self, server: Url, seen: Transcript) -> None:
        self.server = server
        self.seen = seen
        self.client = http_client(server.url, auth=server.auth)
        self.is_open = False
        self.agreed: dict[str, Any] = {}  # the headers that the handshake settled
        seen.url = str(server.url.copy_with(userinfo=b"", query=None))
        seen.uses_bearer = not server.headers or "authorization" in map(str.lower, server.headers)

    def open(self) -> None:
        self.is_open = True
        self.agreed = {}

    async def ask(self, exchange: Exchange, fence: Exchange | None, seconds: float, quick: bool) -> None:
        log = served_log(str(self.server.url))  # there is a log only if serve() started this server
        position = log.position if log else 0
        await self._send_within_rate_limit(exchange, seconds)
        if log:
            exchange.crash = log.crash(since=position)

        # A reply shows that the server is alive, so only a message with no id needs the fence.
        if fence and exchange.id is None and not exchange.stop:
            await self._send(fence, seconds)
            if fence.stop:
                exchange.end_with(fence.stop, fence.why_stopped)

    async def read_metadata(self, address: str, seconds: float) -> Exchange | None:
        """Fetch the sign-in metadata, with no secret. None if `address` is not on the server's origin."""
        try:
            url = httpx2.URL(address)
        except (httpx2.InvalidURL, UnicodeError):
            return None
        if url.netloc != self.server.url.netloc:
            return None
        url = url.copy_with(scheme=self.server.url.scheme)  # behind a proxy, a server may not know of TLS

        exchange = Exchange("metadata", verb="GET")
        try:
            async with self.client.stream("GET", url, auth=None, timeout=seconds) as response:
                exchange.status = response.status_code
                async with asyncio.timeout(seconds):
                    body = await _read_body(response, exchange)
            exchange.texts.append(body.decode("utf-8", "replace"))
        except (TimeoutError, httpx2.RequestError):
            exchange.status = 0
        return exchange

    async def close(self) -> None:
        if self.is_open and "Mcp-Session-Id" in self.agreed:
            await self._send(Exchange("goodbye", verb="DELETE"), 2)
        self.is_open = False

    async def release(self) -> None:
        await self.client.aclose()

    async def _send_within_rate_limit(self, exchange: Exchange, seconds: float) -> None:
        """A server that answers 429 has not run the request, so it is safe to send the request again."""
        await self._send(exchange, seconds)
        wait = exchange.headers.get("retry-after", "")
        if exchange.status == 429 and wait.isdecimal() and int(wait) <= seconds:
            await asyncio.sleep(int(wait))
            exchange.replies.clear()
            exchange.texts.clear()
            await self._send(exchange, seconds)
        if exchange.status == 429:
            raise HttpFailure(
                "The server has a rate limit, and the checker has reached it (HTTP 429).\n"
                "Raise the server's limit for this check, or wait and try again.",
                status=429,
            )

    async def _send(self, exchange: Exchange, seconds: float) -> None:
        url = self.server.url
        started = time.monotonic()
        try:
            await self._request(exchange, seconds)
        except OAuthError as error:
            words = f"signing in failed: {error}. Check the secret that you gave, and the server's log"
            exchange.end_with(Stop.SIGN_IN, words)
        except (TimeoutError, httpx2.ReadTimeout):
            if not exchange.replies:
                exchange.end_with_hang(seconds)
        except httpx2.RequestError as error:
            if not self.seen.exchanges and not exchange.status:
                raise Unreachable(unreachable(url, error)) from None
            exchange.end_with(Stop.BROKEN, f"the connection to {public_address(url)} broke: {error!r}")
        _note_a_proxy_that_gave_up(exchange, time.monotonic() - started)

        version = exchange.result_field("protocolVersion")
        if exchange.request.get("method") == "initialize" and version:
            self.agreed["MCP-Protocol-Version"] = encode_header_value(str(version))

    async def _request(self, exchange: Exchange, seconds: float) -> None:
        auth = None if exchange.name == "no secret" else self.server.auth
        request = self.client.build_request(
            exchange.verb,
            self.server.url,
            content=exchange.line,
            headers=self._headers(exchange),
            timeout=seconds,
        )
        async with aclosing(await self.client.send(request, auth=auth, stream=True)) as response:
            self.seen.hider.add("Authorization", response.request.headers.get("Authorization", ""))
            exchange.status = response.status_code
            exchange.headers = response.headers
            if exchange.status == 401:
                challenge = response.headers.get("WWW-Authenticate", "")
                address = challenge_field(challenge, "resource_metadata")
                exchange.metadata_address = address if address.startswith(("http://", "https://")) else ""
            session = response.headers.get("Mcp-Session-Id")
            if session and exchange.request.get("method") == "initialize":
                self.agreed["Mcp-Session-Id"] = session.encode(response.headers.encoding)

            if exchange.verb != "POST":  # the stream of a GET never ends
                return
            if exchange.media_type == "text/event-stream":
                await self._read_events(response, exchange, seconds)
            else:
                await self._read_one_message(response, exchange, seconds)

    async def _read_events(self, response: httpx2.Response, exchange: Exchange, seconds: float) -> None:
        size = 0
        count = 0
        async with asyncio.timeout(seconds) as limit:
            async for event in httpx2.EventSource(response, MAX_BYTES):
                size += len(event.data)
                count += 1
                if size > MAX_BYTES or count > MAX_MESSAGES:
                    exchange.end_with_flood()
                    return
                if event.event == "message" and event.data:
                    await self._take(event.data, exchange, seconds)
                if exchange.replies:  # the server should now end the stream, but it does not have to
                    limit.reschedule(asyncio.get_running_loop().time() + MOMENT)

    async def _read_one_message(self, response: httpx2.Response, exchange: Exchange, seconds: float) -> None:
        async with asyncio.timeout(seconds):
            body = await _read_body(response, exchange)
        text = body.decode("utf-8", "replace")
        if text.encode() != body and response.is_success:
            self.seen.fault("utf-8", exchange, "bytes that are not UTF-8")
        if text:
            await self._take(text, exchange, seconds)

    async def _take(self, text: str, exchange: Exchange, seconds: float) -> None:
        message = parse_body(text)
        is_refused_notification = exchange.request and exchange.id is None and exchange.status >= 400
        if not is_message(message) or is_refused_notification:
            exchange.texts.append(text)
            return
        answer = exchange.receive(text, message)
        if answer:
            await self._send(Exchange("answer", answer), seconds)

    def _headers(self, exchange: Exchange) -> httpx2.Headers:
        """What a correct client sends, with the changes that this question makes on purpose."""
        headers = httpx2.Headers(ACCEPT | self.server.headers | self.agreed)
        if exchange.stateless:
            params = exchange.request.get("params", {})
            meta = params.get("_meta", {})
            headers["MCP-Protocol-Version"] = meta.get(META + "protocolVersion", STATELESS_VERSION)
            headers["Mcp-Method"] = exchange.request.get("method", "server/discover")
            name = params.get("name", params.get("uri"))
            if name:
                headers["Mcp-Name"] = encode_header_value(str(name))
            if exchange.name == "call":
                marked = x_mcp_header_map(self.seen.tool_to_call(stateless=True).get("inputSchema"))
                headers.update(mcp_param_headers(marked, params["arguments"]))
        for header, value in exchange.changes.items():
            headers.pop(header, None)
            if value is not None:
                headers[header] = value
        return headers


async def _read_body(response: httpx2.Response, exchange: Exchange) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_BYTES:
            exchange.end_with_flood()
            return b""
    return bytes(body)


def _note_a_proxy_that_gave_up(exchange: Exchange, waited: float) -> None:
    """A proxy answers 502 or 504. If the response has already begun, the proxy can only cut it."""
    if exchange.replies:
        return
    is_cut = exchange.status == 200 and exchange.id is not None and exchange.stop in (None, Stop.BROKEN)
    if exchange.status == 502:
        exchange.end_with(Stop.PROXY, "a proxy could not reach the server behind it")
    elif exchange.status == 504:
        exchange.end_with(Stop.PROXY, f"a proxy's time limit ended the request after {waited:.0f} s")
    elif is_cut and not exchange.texts and waited >= SHORTEST_PROXY_LIMIT:
        words = f"the response was cut after {waited:.0f} s. The usual cause is a proxy's time limit"
        exchange.end_with(Stop.PROXY, words)
