"""Each rule of the shipped nginx config, with plain web apps in place of the replicas."""

import asyncio
import socket
import ssl
import threading

import httpx2
import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.routing import Route

from tests.interop.deployment import Nginx
from tests.sign_in_site import served

pytestmark = pytest.mark.interop


@pytest.fixture
def nginx(tmp_path):
    nginx = Nginx(tmp_path)
    with nginx.listener:
        yield nginx


@pytest.fixture
def http(nginx):
    verify = ssl.create_default_context(cafile=nginx.certificate)
    with httpx2.Client(verify=verify, trust_env=False, timeout=30) as http:
        yield http


def replica(handler):
    return served(lambda url: Starlette(routes=[Route("/mcp", handler, methods=["POST"])]))


def test_a_replica_that_takes_no_connection_is_skipped_and_host_is_passed_on(nginx, http):
    async def echo_host(request):
        return PlainTextResponse(request.headers["Host"])

    with socket.socket() as closed, replica(echo_host) as working:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        with nginx.running(f"http://127.0.0.1:{closed.getsockname()[1]}", working):
            assert [http.post(nginx.url, json={}).text for _ in range(2)] == [nginx.address] * 2


def test_the_first_part_of_a_response_arrives_before_the_rest_is_written(nginx, http):
    has_arrived = threading.Event()

    async def parts():
        yield "first\n"
        arrived_in_time = await asyncio.to_thread(has_arrived.wait, 20)
        yield f"{arrived_in_time}\n"

    async def stream(request):
        return StreamingResponse(parts())

    with replica(stream) as url, nginx.running(url, url), http.stream("POST", nginx.url) as response:
        lines = response.iter_lines()
        assert next(lines) == "first"
        has_arrived.set()
        assert next(lines) == "True"


def test_a_request_that_a_dying_replica_took_goes_nowhere_else(nginx, http):
    calls = []

    async def count(request):
        calls.append(request)
        return PlainTextResponse("done")

    def take_one_and_die(listener):
        connection, _ = listener.accept()
        with connection:
            connection.recv(65536)

    with socket.create_server(("127.0.0.1", 0)) as dying, replica(count) as second:
        threading.Thread(target=take_one_and_die, args=[dying], daemon=True).start()
        with nginx.running(f"http://127.0.0.1:{dying.getsockname()[1]}", second):
            assert http.post(nginx.url, json={}).status_code == 502
            assert calls == []
            assert http.post(nginx.url, json={}).text == "done"
