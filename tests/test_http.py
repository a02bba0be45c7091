"""Servers behind a URL: running them, and what `connect` says when it cannot use one."""

import datetime
import ipaddress
import os
import urllib.request
from pathlib import Path

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import Client
from mcp.client.oauth import BearerAuth
from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from starlette.responses import Response

from course_helpers import record
from course_helpers.errors import CourseError, HttpFailure
from course_helpers.running import web
from course_helpers.running.serving import serve
from course_helpers.stdio import connect, disconnect

pytestmark = pytest.mark.anyio


def locked_app():
    class Verifier:
        async def verify_token(self, token):
            return AccessToken(token=token, client_id="ada", scopes=[]) if token == "right" else None

    auth = AuthSettings(issuer_url="https://login.example", resource_server_url=None)
    return MCPServer("locked", token_verifier=Verifier(), auth=auth, log_level="ERROR").streamable_http_app()


async def test_tokens_wrong_paths_and_a_server_that_is_replaced(monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    first = await serve("locked", locked_app())
    for token in (None, "wrong"):
        with pytest.raises(CourseError, match="HTTP 401.*\n.*token="):
            await connect(first.url, token=token)
    with pytest.raises(CourseError, match="usually /mcp") as refusal:
        await connect(first.url + "x?key=secret", token="right")
    assert "secret" not in str(refusal.value)
    client = await connect(f" {first.url} ", token="right\n")
    assert client.server_info.name == "locked"

    second = await serve("locked", locked_app())
    assert (await client.list_tools()).tools == []
    await second.stop()
    with pytest.raises(CourseError, match="Nothing answers"):
        await client.list_prompts()
    await disconnect(client)


async def test_a_script_that_prints_no_url(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    (tmp_path / "web.py").write_text("import uvicron")
    with pytest.raises(CourseError, match="(?s)did not print its URL.*uvicron"):
        await serve("web", tmp_path / "web.py")


async def test_headers_and_auth_are_sent_and_never_shown():
    inner = MCPServer("keyed", log_level="ERROR").streamable_http_app()

    async def app(scope, receive, send):
        is_let_in = scope["type"] != "http" or (b"x-api-key", b"made-up-key") in scope["headers"]
        await (inner if is_let_in else Response(status_code=401))(scope, receive, send)

    keyed, locked = await serve("keyed", app), await serve("locked", locked_app())
    with record() as wire:
        clients = [
            await connect(keyed.url, headers={"X-API-Key": " made-up-key\n"}),
            await connect(locked.url, auth=BearerAuth("right")),
        ]
    assert [client.server_info.name for client in clients] == ["keyed", "locked"]
    assert wire.messages and "made-up" not in str(wire.messages)
    await disconnect(*clients)
    for options, cause in [
        ({"headers": {"X-API-Key": "made-up-other"}}, "HTTP 401"),
        ({"headers": {"X-API-Key": "made-up\nkey"}}, "HTTP does not allow"),
        ({"headers": {"X-API-Key": "made-up-key", "Host": "other.example"}}, "421.*\n.*allowed_hosts"),
        ({"auth": "made-up-key"}, "token="),
        ({"env": {"KEY": "made-up-key"}}, "runs elsewhere"),
    ]:
        with pytest.raises(CourseError, match=cause) as refusal:
            await connect(keyed.url, **options)
        assert "made-up" not in str(refusal.value)
    await keyed.stop()
    await locked.stop()


async def test_a_server_with_only_the_old_sse_transport():
    running = await serve("old", MCPServer("old", log_level="ERROR").sse_app())
    client = await connect(running.url.replace("/mcp", "/sse"))
    assert client.server_info.name == "old" and (await client.list_tools()).tools == []
    await disconnect(client)
    await running.stop()


HTTPS = """
import socket, uvicorn
from starlette.responses import Response
listener = socket.create_server(("127.0.0.1", 0))
print(f"https://127.0.0.1:{listener.getsockname()[1]}/mcp")
app = Response(status_code=404)
uvicorn.Server(uvicorn.Config(app, lifespan="off", ssl_certfile="own.pem")).run([listener])
"""


def write_certificate():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate, pem = (
        builder.add_extension(host, False).sign(key, hashes.SHA256()),
        serialization.Encoding.PEM,
    )
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    Path("own.pem").write_bytes(certificate.public_bytes(pem) + private)


async def test_a_private_certificate_is_named_and_can_be_trusted(monkeypatch):
    write_certificate()
    Path("secure.py").write_text(HTTPS)
    running = await serve("secure", "secure.py")
    try:
        with pytest.raises(CourseError, match="certificate .* not trusted.*\n.*SSL_CERT_FILE"):
            await connect(running.url)
        monkeypatch.setenv("SSL_CERT_FILE", "own.pem")
        with pytest.raises(HttpFailure) as refusal:  # now the request reaches the server
            await connect(running.url)
        assert refusal.value.status == 404
    finally:
        await running.stop()


async def test_a_served_script_may_print_without_end_and_its_log_can_be_read(capsys):
    script = Path("chatty.py")
    script.write_text(HTTPS.replace("https", "http").replace(', ssl_certfile="own.pem"', ""))
    running = await serve("chatty", script)
    async with web.http_client(running.url) as http:
        for number in range(60):  # uvicorn prints each path to stdout
            await http.get(f"{running.url}/{'x' * 2000}/{number}")
    await running.stop()
    running.log(1)
    assert "/59 HTTP" in capsys.readouterr().out


@pytest.fixture
def no_proxies(monkeypatch):
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if "proxy" not in k.lower()})


async def test_a_socks_proxy_does_not_capture_a_lessons_server(no_proxies):
    os.environ["ALL_PROXY"] = "socks5://127.0.0.1:1"
    running = await serve("plain", MCPServer("plain", log_level="ERROR").streamable_http_app())
    async with Client(running.url) as client:
        assert client.server_info.name == "plain"
    await running.stop()
    os.environ.update(all_proxy="socks://me:made-up@127.0.0.1:1")
    with pytest.raises(CourseError, match="ALL_PROXY") as refusal:
        web.http_client("https://llm.example")
    assert "made-up" not in str(refusal.value)


@pytest.mark.parametrize("system", [{}, {"https": "http://proxy.example:8080"}])
async def test_serving_does_not_hide_the_systems_proxy(system, no_proxies, monkeypatch):
    """Windows and macOS look in their settings only when no proxy variable is set."""
    monkeypatch.setattr(
        urllib.request, "getproxies", lambda: urllib.request.getproxies_environment() or {**system}
    )
    await (await serve("plain", MCPServer("plain", log_level="ERROR").streamable_http_app())).stop()
    assert urllib.request.getproxies() == (system and {**system, "no": "127.0.0.1"})


async def test_a_served_scripts_url_may_repeat_one_of_its_variables():
    Path("web.py").write_text("import time\nprint('http://127.0.0.1:1/mcp')\ntime.sleep(600)")
    running = await serve("web", "web.py", env={"HOST": "127.0.0.1"})
    await running.stop()
    assert running.url == "http://127.0.0.1:1/mcp"


async def test_a_sign_in_may_lead_from_plain_http_to_https(monkeypatch):
    class Elsewhere(httpx2.Auth):
        def auth_flow(self, request):
            yield httpx2.Request("GET", f"{secure.url}/sign-in")

    write_certificate()
    monkeypatch.setenv("SSL_CERT_FILE", "own.pem")
    Path("secure.py").write_text(HTTPS)
    secure = await serve("secure", "secure.py")
    try:
        async with web.http_client("http://127.0.0.1:1", auth=Elsewhere(), timeout=60) as http:
            assert (await http.get("http://127.0.0.1:1")).status_code == 404
    finally:
        await secure.stop()
