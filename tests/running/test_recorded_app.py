import json

import httpx2
import pytest
from mcp import Client
from mcp.server import MCPServer

from course_helpers import record, recorded_app, serve

pytestmark = pytest.mark.anyio


@pytest.fixture
async def url():
    server = MCPServer("echo", log_level="WARNING")

    @server.tool()
    def echo(text: str) -> str:
        return text

    running = await serve("echo", recorded_app(server))
    yield running.url
    await running.stop()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_it_records_a_client_that_is_not_ours(url, mode):
    async with Client(url, mode=mode) as client:
        await client.list_tools()
        with record() as wire:
            await client.call_tool("echo", {"text": "Zoë"})
    request, response = wire.messages
    assert (request.peer, request.sent, request.body["params"]["arguments"]) == (
        "echo",
        True,
        {"text": "Zoë"},
    )
    assert (response.sent, response.body["result"]["structuredContent"]) == (False, {"result": "Zoë"})


async def test_a_body_that_arrives_in_pieces_is_one_message(url):
    body = {"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"text": "é" * 5}}

    async def one_byte_at_a_time():
        for byte in json.dumps(body, ensure_ascii=False).encode():
            yield bytes([byte])

    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    async with httpx2.AsyncClient(trust_env=False) as http:
        with record() as wire:
            await http.post(url, content=one_byte_at_a_time(), headers=headers)
    assert [message.body for message in wire.messages if message.sent] == [body]
