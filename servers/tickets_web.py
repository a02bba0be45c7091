"""The ticket server as a web service that can run as many replicas, built in lesson 14.

It reads the variables of tickets_sign_in.py, and needs two more. Give every replica the same values.

    PUBLIC_URL     the address that clients are given, such as https://tickets.example.com/mcp
    SEALING_KEYS   one or more secrets, with commas between them
"""

import argparse
import os
import socket
import sys
from typing import Annotated

import httpx2
import tickets  # type: ignore[import-not-found]
import tickets_sign_in  # type: ignore[import-not-found]
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Elicit, Resolve
from mcp.server.request_state import RequestStateSecurity
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import ToolAnnotations
from opentelemetry import trace
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route

tracer = trace.get_tracer("tickets")


class Choice(BaseModel):
    status: tickets.Status


def ask_which() -> Elicit[Choice]:
    return Elicit("Which of your tickets?", Choice)


async def browse_tickets(
    ctx: tickets.ApiContext, choice: Annotated[Choice, Resolve(ask_which)]
) -> tickets.Page:
    """Let the user choose which of their tickets to see."""
    with tracer.start_as_current_span("search the help desk"):
        return await tickets.search_tickets(ctx, status=choice.status)


def build(url: str, issuer: str, keys_url: str, sealing_keys: list[str]) -> MCPServer:
    sealing = RequestStateSecurity(keys=sealing_keys)
    mcp: MCPServer = tickets_sign_in.build(url, issuer, keys_url, request_state_security=sealing)
    mcp.add_tool(browse_tickets, annotations=ToolAnnotations(read_only_hint=True))
    return mcp


async def health(request: Request) -> Response:
    return PlainTextResponse("ok")


def make_site(mcp: MCPServer, url: str) -> Starlette:
    public = httpx2.URL(url)
    host = public.netloc.decode()  # the name, and the port if the URL has one
    own_origin = f"{public.scheme}://{host}"
    names = TransportSecuritySettings(
        allowed_hosts=[host],
        allowed_origins=[own_origin, *tickets_sign_in.allowed_origins()],
    )
    app = tickets_sign_in.make_app(
        mcp,
        streamable_http_path=public.path,
        transport_security=names,
    )
    return Starlette(
        routes=[Route("/health", health), Mount("/", app)],
        lifespan=lambda site: mcp.session_manager.run(),
    )


def sealing_keys() -> list[str]:
    text = os.environ.get("SEALING_KEYS", "")
    keys = [key.strip() for key in text.split(",")]
    if any(len(key) < 32 for key in keys):
        raise ValueError(
            "Set SEALING_KEYS to secrets of 32 characters or more, with commas between them.\n"
            'To make a secret, run: python -c "import secrets; print(secrets.token_hex(32))"'
        )
    return keys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--host", default="127.0.0.1", help="where to listen; 0.0.0.0 in a container")
    parser.add_argument("--port", type=int, default=0, help="the default is any free port")
    options = parser.parse_args()
    try:
        tickets.read_settings()
        url = tickets_sign_in.url_setting("PUBLIC_URL")
        issuer = tickets_sign_in.url_setting("LOGIN_ISSUER")
        keys_url = tickets_sign_in.url_setting("LOGIN_KEYS_URL")
        mcp = build(url, issuer, keys_url, sealing_keys())
        site = make_site(mcp, url)
        listener = socket.create_server((options.host, options.port))
    except (ValueError, OverflowError, OSError, httpx2.InvalidURL) as error:
        sys.exit(str(error))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each call waits 40 ms
    port = listener.getsockname()[1]
    path = httpx2.URL(url).path
    print(f"http://{options.host}:{port}{path}", flush=True)
    uvicorn.Server(uvicorn.Config(site, log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
