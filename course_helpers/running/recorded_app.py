"""Recording messages at the server's end, for a client that does not come from `connect`."""

from mcp.server import MCPServer
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from course_helpers.text import parse_body
from course_helpers.wire import note


def recorded_app(server: MCPServer) -> ASGIApp:
    """A web app for `serve`. While it runs, `record()` sees the messages of any client that uses it.

    Each reply is one JSON body and not a stream, so the server cannot send progress or handshake-era
    questions. `connect` records its own messages, so it needs only `server.streamable_http_app()`.
    """
    app = server.streamable_http_app(json_response=True)

    async def recording_app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            await app(scope, receive, send)
            return
        request = _Body(server.name, is_from_client=True)
        response = _Body(server.name, is_from_client=False)

        async def receive_and_record() -> Message:
            message = await receive()
            if message["type"] == "http.request":
                request.add(message)
            return message

        async def record_and_send(message: Message) -> None:
            if message["type"] == "http.response.body":
                response.add(message)
            await send(message)

        await app(scope, receive_and_record, record_and_send)

    return recording_app


class _Body:
    """An HTTP body, which may arrive in several pieces. It is recorded when the last piece has arrived."""

    def __init__(self, server_name: str, is_from_client: bool) -> None:
        self.server_name = server_name
        self.is_from_client = is_from_client
        self.data = bytearray()

    def add(self, piece: Message) -> None:
        self.data += piece.get("body", b"")
        if self.data and not piece.get("more_body"):
            text = self.data.decode(errors="replace")
            note(self.server_name, self.is_from_client, parse_body(text))
