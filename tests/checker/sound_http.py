"""Streamable HTTP for sound_server.py, keeping every rule. flawed.py runs the two as one module."""

import base64
import json
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

from tests.checker.sound_server import META, VERSIONS, handle, refuse, stateless

SECRET = "made-up-secret"
METADATA = "/.well-known/oauth-protected-resource/mcp"
sessions, requests = set(), []


def damage(message, reply):
    return reply


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def respond(self, status, reply=None, headers=None):
        body = json.dumps(reply).encode() if reply else b""
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def challenge(self):
        return {"WWW-Authenticate": f'Bearer resource_metadata="http://{self.headers["Host"]}{METADATA}"'}

    def do_GET(self):
        if self.path == METADATA:
            requests.append((self.path, self.headers, b""))
            resource = f"http://{self.headers['Host']}/mcp"
            metadata = {"resource": resource, "authorization_servers": ["https://login.example"]}
            return self.respond(200, metadata)
        self.respond(405)

    def do_DELETE(self):
        sessions.discard(self.headers["Mcp-Session-Id"])
        self.respond(200)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        requests.append((self.path, self.headers, body))
        if self.headers["Origin"] not in (None, f"http://127.0.0.1:{self.server.server_port}"):
            return self.respond(403)
        if self.headers["Authorization"] != f"Bearer {SECRET}":
            return self.respond(401, headers=self.challenge())
        try:
            message = dict(json.loads(body))
        except (ValueError, TypeError):
            return self.respond(400, {"jsonrpc": "2.0", **refuse(-32700)})
        if "id" not in message or "method" not in message:
            return self.respond(202)
        params = message.get("params", {})
        is_stateless = META + "protocolVersion" in params.get("_meta", {})
        status, reply, headers = (self.stateless if is_stateless else self.handshake)(
            message["method"], params
        )
        self.respond(
            status, reply and damage(message, {"jsonrpc": "2.0", "id": message["id"], **reply}), headers
        )

    def handshake(self, method, params):
        if method == "initialize":
            sessions.add(session := uuid.uuid4().hex)
            return 200, handle(method, params), {"Mcp-Session-Id": session}
        if self.headers["Mcp-Session-Id"] not in sessions:
            return 404, None, {}
        if self.headers["MCP-Protocol-Version"] not in VERSIONS:
            return 400, None, {}
        return 200, handle(method, params), {}

    def stateless(self, method, params):
        name = self.headers.get("Mcp-Name", "").strip() or None
        if name and name.startswith("=?base64?"):
            name = base64.b64decode(name[9:-2]).decode()
        if (
            self.headers["MCP-Protocol-Version"] != params["_meta"][META + "protocolVersion"]
            or self.headers["Mcp-Method"] != method
            or name != params.get("name", params.get("uri"))
        ):
            return 400, refuse(-32020), {}
        reply = stateless(method, params)
        return {None: 200, -32601: 404}.get(reply.get("error", {}).get("code"), 400), reply, {}
