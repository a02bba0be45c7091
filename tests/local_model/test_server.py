"""The local model's process: who may call it, when it ends, and how much it can read."""

import httpx2
import psutil
import pytest
from mcp import Client
from mcp.server import MCPServer

from course_helpers import CourseError, ask, choose_model
from course_helpers.llm import local

pytestmark = pytest.mark.local_model


def test_it_wants_its_key_serves_no_page_and_starts_again_after_a_crash(local_settings):
    model = choose_model()
    assert choose_model().provider == model.provider and model.provider.key not in repr(model)
    (server,) = (p for p in psutil.Process().children(recursive=True) if p.net_connections())
    assert {connection.laddr.ip for connection in server.net_connections()} == {"127.0.0.1"}
    assert model.provider.key not in " ".join(server.cmdline())

    page = {"Origin": "https://a.example"}
    with httpx2.Client(base_url=f"http://{model.provider.host}", trust_env=False, timeout=120) as http:
        for path in ("/v1/chat/completions", "/v1/responses", "/completion"):
            assert http.post(path, json={}).status_code == 401
        assert not http.get("/", headers={"Authorization": f"Bearer {model.provider.key}"}).is_success
        allowed = http.options("/v1/chat/completions", headers=page).headers.get(
            "Access-Control-Allow-Origin"
        )
        assert allowed not in ("*", page["Origin"])

    server.kill()
    local._running[local._own_file(local_settings["COURSE_LLM_MODEL"])].process.popen.wait()
    assert choose_model().provider.key != model.provider.key


def test_half_a_file_of_ones_own_is_named(local_settings, home, monkeypatch):
    with open(local_settings["COURSE_LLM_MODEL"], "rb") as whole:
        (home / "my modèl.gguf").write_bytes(whole.read(100_000))
    monkeypatch.setenv("COURSE_LLM_MODEL", "my modèl.gguf")
    with pytest.raises(CourseError, match="(?s)did not start.*names a whole GGUF file"):
        choose_model()


@pytest.mark.anyio
async def test_a_result_of_900_log_lines_is_cut_to_fit(local_settings):
    server = MCPServer("logs")

    @server.tool()
    def read_log() -> str:
        """Read the service's log."""
        lines = [f"2026-03-01T10:{n % 60:02}:07Z INFO request {n * 7919} took {n} ms" for n in range(899)]
        return "\n".join([*lines, "ERROR the disk is full"])

    async with Client(server) as client:
        answer = await ask("Read the log. In one sentence, what is the error?", client, yes=True)
    (result,) = [message["content"] for message in answer.messages if message["role"] == "tool"]
    assert "shortened" in result and result.endswith("the disk is full") and "disk" in answer.text
