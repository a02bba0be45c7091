"""A server at a URL, seen as raw HTTP. It follows no redirect and no link to another address."""

import asyncio
from contextlib import aclosing
from typing import Any

import httpx2
from mcp.client.oauth import OAuthError
from mcp.shared.inbound import encode_header_value, mcp_param_headers, x_mcp_header_map

from course_helpers.checker.transcript import (
    FLOODED,
    HUNG,
    MAX_BYTES,
    MAX_MESSAGES,
    META,
    MOMENT,
    STATELESS_VERSION,
    Exchange,
    Transcript,
    is_message,
)
from course_helpers.errors import CourseError
from course_helpers.running.web import Url, http_client, public_address, unreachable
from course_helpers.text import parse_body, secrets_in

ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


class HttpLink:
    def __init__(self, server: Url, seen: Transcript) -> None:
        self.server, self.seen, self.client = server, seen, http_client(server.url, auth=server.auth)
        self.is_open = False
        self.agreed: dict[str, Any] = {}  # the headers that the handshake settled
        seen.host = server.url.host
        seen.uses_bearer = not server.headers or "authorization" in map(str.lower, server.headers)
        seen.secrets |= server.secrets

    def open(self) -> None:
        self.is_open, self.agreed = True, {}

    async def ask(self, exchange: Exchange, fence: Exchange | None, seconds: float, quick: bool) -> None:
        await self._send(exchange, seconds)
        if exchange.status == 429:
            raise CourseError(
                "The server limits how often it is asked (HTTP 429).\nRaise its limit, or wait."
            )
        if fence and exchange.id is None and not exchange.stopped:  # a reply shows that the server is alive
            await self._send(fence, seconds)
            exchange.stopped = fence.stopped

    async def close(self) -> None:
        if self.is_open and "Mcp-Session-Id" in self.agreed:
            await self._send(Exchange("goodbye", verb="DELETE"), 2)
        self.is_open = False

    async def release(self) -> None:
        await self.client.aclose()

    async def _send(self, exchange: Exchange, seconds: float) -> None:
        url, auth = self.server.url, None if exchange.name == "no secret" else self.server.auth
        is_opening = exchange.request.get("method") == "initialize"
        request = self.client.build_request(
            exchange.verb, url, content=exchange.line, headers=self._headers(exchange), timeout=seconds
        )
        try:
            async with aclosing(await self.client.send(request, auth=auth, stream=True)) as response:
                self.seen.secrets |= secrets_in(response.request.headers.get("Authorization", ""))
                exchange.status, exchange.headers = response.status_code, response.headers
                if is_opening and (session := response.headers.get("Mcp-Session-Id")):
                    self.agreed["Mcp-Session-Id"] = session.encode(response.headers.encoding)
                if exchange.verb == "POST":  # the stream of a GET never ends
                    await self._read(response, exchange, seconds)
        except OAuthError as error:
            exchange.stopped = (
                f"signing in failed: {error}. Check the secret that you gave, and the server's log"
            )
        except (TimeoutError, httpx2.ReadTimeout):
            if not exchange.replies:
                exchange.stopped = f"{HUNG} for {seconds:g} s"
        except httpx2.RequestError as error:
            if not self.seen.exchanges and not exchange.status:
                raise CourseError(unreachable(url, error)) from None
            exchange.stopped = f"the connection to {public_address(url)} broke: {error!r}"
        if is_opening and (version := (exchange.result or {}).get("protocolVersion")):
            self.agreed["MCP-Protocol-Version"] = encode_header_value(str(version))

    async def _read(self, response: httpx2.Response, exchange: Exchange, seconds: float) -> None:
        room, count, body = MAX_BYTES, 0, bytearray()
        async with asyncio.timeout(seconds) as limit:
            if media_type(exchange) == "text/event-stream":
                async for event in httpx2.EventSource(response, MAX_BYTES):
                    room, count = room - len(event.data), count + 1
                    if room < 0 or count > MAX_MESSAGES:
                        exchange.stopped = FLOODED
                        return
                    if event.event == "message" and event.data:
                        await self._file(event.data, exchange, seconds)
                    if exchange.replies:  # the server should now end the stream, but need not
                        limit.reschedule(asyncio.get_running_loop().time() + MOMENT)
                return
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    exchange.stopped = FLOODED
                    return
        if (text := body.decode("utf-8", "replace")).encode() != body and response.is_success:
            self.seen.fault("utf-8", exchange, "bytes that are not UTF-8")
        if text:
            await self._file(text, exchange, seconds)

    async def _file(self, text: str, exchange: Exchange, seconds: float) -> None:
        is_refused_notification = exchange.request and exchange.id is None and exchange.status >= 400
        if not is_message(message := parse_body(text)) or is_refused_notification:
            exchange.texts.append(text)
        elif answer := exchange.receive(text, message):
            await self._send(Exchange("answer", answer), seconds)

    def _headers(self, exchange: Exchange) -> httpx2.Headers:
        """What a sound client sends, with the changes that this question makes on purpose."""
        headers = httpx2.Headers(ACCEPT | self.server.headers | self.agreed)
        if exchange.stateless:
            params = exchange.request.get("params", {})
            headers["MCP-Protocol-Version"] = params.get("_meta", {}).get(
                META + "protocolVersion", STATELESS_VERSION
            )
            headers["Mcp-Method"] = exchange.request.get("method", "server/discover")
            if name := params.get("name", params.get("uri")):
                headers["Mcp-Name"] = encode_header_value(str(name))
            if exchange.name == "call":
                marked = x_mcp_header_map(self.seen.tool_to_call(stateless=True).get("inputSchema"))
                headers.update(mcp_param_headers(marked, params["arguments"]))
        for name, value in exchange.changes.items():
            headers.pop(name, None)
            if value is not None:
                headers[name] = value
        return headers


def media_type(exchange: Exchange) -> str:
    return exchange.headers.get("content-type", "").partition(";")[0].strip().lower()
