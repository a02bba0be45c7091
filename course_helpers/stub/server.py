"""The stub's HTTP server. A process has one, on a free loopback port."""

import functools
import json
import secrets
import threading
from collections.abc import Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from course_helpers.stub import chat, responses
from course_helpers.stub.refusals import Refusal, require
from course_helpers.stub.script import Replier
from course_helpers.text import parse_body

_repliers: dict[str, Replier] = {}  # by the first part of their URL's path


@functools.cache
def base_url_for(replier: Replier) -> str:
    """The address at which the stub answers with the moves of `replier`."""
    path = f"/{secrets.token_hex(8)}"  # on a shared machine, other users can reach the port
    _repliers[path] = replier
    return f"http://127.0.0.1:{_start()}{path}/v1/"


@functools.cache
def _start() -> int:
    # Daemon threads end with the kernel, and keep answering while a cell blocks the event loop.
    server = ThreadingTCPServer(("127.0.0.1", 0), _Handler)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, name="stub LLM", daemon=True).start()
    return server.server_address[1]


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # the client has left, for example because its cell was stopped
            super().handle()

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = parse_body(data.decode(errors="replace"))
        path, _, endpoint = self.path.partition("/v1/")
        endpoint = endpoint.lstrip("/")  # some clients add a slash to a base URL that ends with one
        if path not in _repliers or endpoint not in ("chat/completions", "responses"):
            self.do_GET()
            return
        try:
            require(isinstance(body, dict), "The body must be a JSON object.")
            if endpoint == "responses":
                self._answer_responses(body, _repliers[path])
            else:
                self._answer_chat(body, _repliers[path])
        except Refusal as refusal:
            self._send_error(400, str(refusal))
        except Exception as error:  # otherwise the learner would see only "connection closed"
            self._send_error(500, f"The stub failed with {type(error).__name__}: {error}")

    def do_GET(self) -> None:
        self._send_error(404, "The stub serves only chat.completions.create and responses.create.")

    def _answer_chat(self, request: dict[str, Any], replier: Replier) -> None:
        completion = chat.complete(request, replier)
        if not request.get("stream"):
            self._send_json(200, completion)
            return
        events = [f"data: {json.dumps(chunk)}" for chunk in chat.as_chunks(completion, request)]
        self._send_events([*events, "data: [DONE]"])

    def _answer_responses(self, request: dict[str, Any], replier: Replier) -> None:
        response = responses.respond(request, replier)
        if not request.get("stream"):
            self._send_json(200, response)
            return
        events = responses.as_events(response)
        self._send_events([f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events])

    def _send_error(self, status: int, message: str) -> None:
        self._send_json(status, {"error": {"message": message, "type": "invalid_request_error"}})

    def _send_json(self, status: int, body: dict[str, Any]) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _send_events(self, events: Iterable[str]) -> None:
        """Send server-sent events. An empty line ends each event. The stream ends when we hang up."""
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"{event}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Print nothing. The default would print every request under the cell."""
