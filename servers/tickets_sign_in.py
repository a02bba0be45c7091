"""The ticket server behind OAuth, built in lesson 13. `python tickets_sign_in.py [PORT]` prints its URL.

If you copy this file, copy tickets.py with it. The server needs the two variables of tickets.py, and these:

    LOGIN_ISSUER          the `iss` of the tokens that it accepts
    LOGIN_KEYS_URL        the `jwks_uri` of that issuer, where its public keys are

These variables are optional:

    LOGIN_SERVER_URL      the authorization server that clients are sent to (default: the issuer)
    LOGIN_AUDIENCE        the `aud` of the tokens (default: this server's URL)
    LOGIN_SUBJECT_CLAIM   the claim that names the person (default: sub)
    LOGIN_SCOPE_CLAIMS    the claims that may hold the scopes, in order (default: scope,scp)
    LOGIN_SCOPE_PREFIX    text that a client must put before each scope that it asks for
    REQUESTS_PER_MINUTE   the limit for each user (default: 200)
    ALLOWED_ORIGINS       the web pages that may call this server, such as https://app.example.com
"""

import asyncio
import logging
import math
import os
import socket
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
import jwt
import tickets  # type: ignore[import-not-found]
import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.routes import build_resource_metadata_url
from mcp.server.auth.settings import AuthSettings
from mcp.server.transport_security import (
    DEFAULT_MAX_REQUEST_BODY_SIZE,
    RequestBodyLimitMiddleware,
    TransportSecuritySettings,
)
from pydantic import AnyHttpUrl
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

READ = "tickets:read"
WRITE = "tickets:write"
WRITING_TOOLS = ("create_ticket", "set_status")


# Settings


def setting(name: str, default: str = "") -> str:
    value = os.environ.get(name, "").strip()
    if value:
        return value
    return default


def list_setting(name: str, default: str = "") -> list[str]:
    """A setting that holds several values, with commas or spaces between them."""
    return setting(name, default).replace(",", " ").split()


def is_safe_url(text: str) -> bool:
    """Other people on the network can read and change plain http, unless it stays on this machine."""
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        return False
    if url.scheme == "http":
        return url.host in ("127.0.0.1", "localhost", "::1")
    return url.scheme == "https" and url.host != ""


def url_setting(name: str, default: str = "") -> str:
    value = setting(name, default)
    if not is_safe_url(value):
        raise ValueError(f"Set {name} to an https:// URL, or to an http:// URL on this machine.")
    return value


def requests_per_minute() -> int:
    value = setting("REQUESTS_PER_MINUTE", "200")
    if not value.isdecimal() or int(value) == 0:
        raise ValueError("Set REQUESTS_PER_MINUTE to a whole number above 0, such as 200.")
    return int(value)


def allowed_origins() -> list[str]:
    """Each origin is spelled as a browser sends it: in lower case, and with no / at the end."""
    origins = []
    for text in list_setting("ALLOWED_ORIGINS"):
        if not is_safe_url(text) or "*" in text or httpx2.URL(text).path != "/":
            raise ValueError("List each of ALLOWED_ORIGINS in full, with no path: https://app.example.com")
        url = httpx2.URL(text.lower())
        origins.append(f"{url.scheme}://{url.netloc.decode()}")
    return origins


def scope_to_ask_for(scope: str) -> str:
    """Some providers want a longer name in a request, such as https://example.com/mcp/tickets:read."""
    return setting("LOGIN_SCOPE_PREFIX") + scope


# Authentication: who is calling?


def checked_claims(token: str, key: Any, issuer: str, audience: Any) -> dict[str, Any]:
    return jwt.decode(
        token,
        key,
        algorithms=["RS256", "PS256", "ES256", "ES384", "EdDSA"],  # never "none"
        issuer=issuer,
        audience=audience,
        leeway=60,  # seconds, because two machines' clocks never agree exactly
        options={"require": ["exp", "sub"]},  # a token with no exp would never expire
    )


def audiences_for(url: str) -> list[str]:
    """The values of `aud` that mean this server."""
    if setting("LOGIN_AUDIENCE"):
        return list_setting("LOGIN_AUDIENCE")
    if httpx2.URL(url).path == "/":  # clients spell a URL that has no path in two ways
        without_slash = url.removesuffix("/")
        return [without_slash, without_slash + "/"]
    return [url]


def scopes_in(claims: dict[str, Any]) -> list[str]:
    """Providers write the scopes as one string or as a list, and they name the claim differently."""
    prefix = setting("LOGIN_SCOPE_PREFIX")
    for name in list_setting("LOGIN_SCOPE_CLAIMS", "scope,scp"):
        scopes = claims.get(name)
        if isinstance(scopes, str):
            scopes = scopes.split()
        if isinstance(scopes, list):
            return [str(scope).removeprefix(prefix) for scope in scopes]
    return []


def client_in(claims: dict[str, Any]) -> str:
    """The id of the app that got the token. Providers name this claim differently too."""
    for name in ("client_id", "azp", "appid", "cid"):
        if claims.get(name):
            return str(claims[name])
    return ""


def subject_in(claims: dict[str, Any]) -> str:
    """The id of the person who signed in."""
    name = setting("LOGIN_SUBJECT_CLAIM", "sub")
    if not claims.get(name):
        raise jwt.MissingRequiredClaimError(name)
    return str(claims[name])


class PublicKeys(jwt.PyJWKClient):
    """Downloads the issuer's public keys, and keeps them for five minutes."""

    def fetch_data(self) -> Any:
        is_https = httpx2.URL(self.uri).scheme == "https"  # plain http never goes through a proxy
        response = httpx2.get(self.uri, timeout=5, trust_env=is_https)
        return response.raise_for_status().json()

    def get_signing_keys(self, refresh: bool = False) -> list[jwt.PyJWK]:
        try:
            return super().get_signing_keys(refresh)
        except (httpx2.HTTPError, jwt.PyJWTError, ValueError) as error:
            # The token may be good. A 401 would make the person sign in again, and that would not help.
            logging.error("LOGIN_KEYS_URL gave no keys: %r", error)
            message = "This server cannot get the keys that check a token. Try again soon."
            raise HTTPException(503, message, headers={"Retry-After": "10"}) from error


class Verifier:
    def __init__(self, issuer: str, keys_url: str, url: str) -> None:
        self.issuer = issuer
        self.keys = PublicKeys(keys_url)
        self.url = url

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            key = await asyncio.to_thread(self.keys.get_signing_key_from_jwt, token)
            claims = checked_claims(token, key, self.issuer, audiences_for(self.url))
            subject = subject_in(claims)
        except jwt.PyJWTError as error:
            logging.warning("Refused a token: %r", error)  # the reason, never the token
            return None
        return AccessToken(
            token=token,
            subject=subject,
            client_id=client_in(claims),
            scopes=scopes_in(claims),
            expires_at=int(claims["exp"]),
            resource=self.url,  # checked_claims has checked the audience
        )


# Authorization: what may the caller do?


async def act_for_caller(request: httpx2.Request) -> None:
    """Runs before every request to the help desk, so that no tool can forget it."""
    caller = get_access_token()
    if caller is None or not caller.subject:
        raise tickets.ApiError("Nobody is signed in.")
    if request.method != "GET" and WRITE not in caller.scopes:
        raise tickets.ApiError(f"This needs the scope {WRITE}. Tell the user.")
    request.headers["On-Behalf-Of"] = caller.subject


@asynccontextmanager
async def lifespan(server: MCPServer) -> AsyncIterator[httpx2.AsyncClient]:
    async with tickets.lifespan(server) as http:
        http.event_hooks["request"].append(act_for_caller)
        yield http


async def is_write(request: Request) -> bool:
    """Reads the body, because a client of the handshake era sends no Mcp-Name header."""
    try:
        body = await request.json()
        return body["method"] == "tools/call" and body["params"]["name"] in WRITING_TOOLS
    except (ValueError, LookupError, TypeError, RecursionError):
        return False  # the SDK will say what is wrong with this body


async def ask_for_scope(request: Request, call_next: RequestResponseEndpoint) -> Response:
    caller = get_access_token()
    if caller and READ not in caller.scopes:  # the SDK refuses this, and logs nothing
        logging.warning("A token lacks the scope %s. It has: %r", READ, caller.scopes)
    if caller and WRITE not in caller.scopes and await is_write(request):
        metadata = build_resource_metadata_url(AnyHttpUrl(str(caller.resource)))
        fields = [
            'error="insufficient_scope"',
            f'scope="{scope_to_ask_for(READ)} {scope_to_ask_for(WRITE)}"',
            f'resource_metadata="{metadata}"',
        ]
        challenge = "Bearer " + ", ".join(fields)
        return Response(status_code=403, headers={"WWW-Authenticate": challenge})
    return await call_next(request)


class RateLimit:
    """Counts each user's requests, and starts again from zero every minute."""

    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self.counts: Counter[str | None] = Counter()
        self.minute_ends = 0.0

    async def check(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        now = time.monotonic()
        if now >= self.minute_ends:
            self.counts.clear()
            self.minute_ends = now + 60
        caller = get_access_token()
        if caller:
            self.counts[caller.subject] += 1
            if self.counts[caller.subject] > self.per_minute:
                seconds = math.ceil(self.minute_ends - now)
                message = f"You sent too many requests. Wait {seconds} seconds."
                return Response(message, 429, headers={"Retry-After": str(seconds)})
        return await call_next(request)


class AllowOrigins(CORSMiddleware):
    """CORS for everything but the metadata, which the SDK already opens to every web page."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith("/.well-known/"):
            await self.app(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


# The server


def build(url: str, issuer: str, keys_url: str, **options: Any) -> MCPServer:
    """`url` is this server's own address. The options go to MCPServer."""
    auth = AuthSettings(
        issuer_url=url_setting("LOGIN_SERVER_URL", issuer),  # type: ignore[arg-type]
        resource_server_url=url,  # type: ignore[arg-type]
        required_scopes=[READ],
        scopes_supported=[scope_to_ask_for(READ)],  # what a client asks for at first
        validate_token_resource=True,
    )
    verifier = Verifier(issuer, keys_url, str(auth.resource_server_url))
    options.setdefault("token_verifier", verifier)
    mcp: MCPServer = tickets.build(
        auth=auth,
        lifespan=lifespan,
        subscriptions=False,  # or Ben could hear that Ada's ticket has changed
        **options,
    )
    return mcp


def make_app(mcp: MCPServer, **options: Any) -> Starlette:
    """The options go to streamable_http_app."""
    app = mcp.streamable_http_app(stateless_http=True, **options)
    cors = Middleware(
        AllowOrigins,
        allow_origins=allowed_origins(),
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["WWW-Authenticate", "Retry-After"],
    )
    rate_limit = RateLimit(requests_per_minute())
    app.user_middleware = [  # a request passes through these from top to bottom
        cors,
        Middleware(ExceptionMiddleware),  # sends the 503 that PublicKeys raises
        *app.user_middleware,  # the SDK's own, which calls the verifier
        Middleware(BaseHTTPMiddleware, rate_limit.check),
        Middleware(RequestBodyLimitMiddleware, DEFAULT_MAX_REQUEST_BODY_SIZE),
        Middleware(BaseHTTPMiddleware, ask_for_scope),
    ]
    return app


def main() -> None:
    try:
        port = int(setting("PORT", "0"))  # port 0 asks the system for a free port
        if len(sys.argv) > 1:
            port = int(sys.argv[1])
        tickets.read_settings()
        listener = socket.create_server(("127.0.0.1", port))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        mcp = build(url, url_setting("LOGIN_ISSUER"), url_setting("LOGIN_KEYS_URL"))
        names = TransportSecuritySettings(
            allowed_hosts=["127.0.0.1:*", "localhost:*"],
            allowed_origins=["http://127.0.0.1:*", "http://localhost:*", *allowed_origins()],
        )
        app = make_app(mcp, transport_security=names)
    except (ValueError, OverflowError, OSError, httpx2.InvalidURL) as error:
        sys.exit(str(error))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each call waits 40 ms
    print(url, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
