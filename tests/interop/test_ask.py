"""The tool loop against servers that other people wrote."""

import json
import sys

import pytest
from click.testing import CliRunner

from course_helpers import Call
from course_helpers.cli import main
from course_helpers.llm.loop import ask
from course_helpers.llm.models import scripted_model
from course_helpers.stdio import connect, disconnect
from tests.interop.packages import node

pytestmark = [pytest.mark.interop, pytest.mark.anyio]


def run(question, *servers, options=()):
    flags = [word for server in servers for word in ("--server", " ".join(f'"{part}"' for part in server))]
    result = CliRunner().invoke(main, ["ask", question, *flags, *options], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_servers_of_both_eras_at_once(api, monkeypatch):
    monkeypatch.setenv("COURSE_LLM_API", api)
    clock = [sys.executable, "-m", "mcp_server_time"]
    printed = run(
        "What is the sum of 3 and 2? Then what is the current time in Asia/Tokyo?", node("everything"), clock
    )
    assert 'Calling tool: get-sum with {"a": 3, "b": 2}' in printed
    answer = printed.partition("[stub]")[2]
    assert "is 5" in answer and "+09:00" in answer


def test_a_file_is_written_only_with_yes(tmp_path):
    note = tmp_path.resolve() / "note.txt"
    question, files = f'Write the file "{note}" with content "café"', node("filesystem", note.parent)
    assert "--yes" in run(question, files) and not note.exists()
    run(question, files, options=["--yes"])
    assert note.read_text("utf-8") == "café"
    assert run(f'Read the text file "{note}"', files).endswith("returned: café\n")


async def test_nested_arguments_images_links_and_bad_arguments(tmp_path):
    ada = {"name": "Ada", "entityType": "person", "observations": ["likes engines"]}
    calls = [Call("create_entities", {"entities": [ada]}), Call("read_graph", ""), Call("get-tiny-image")]
    calls += [Call("get-resource-links", {"count": 1}), Call("get-sum", {"a": "three"})]
    memory = await connect(node("memory"), env={"MEMORY_FILE_PATH": str(tmp_path / "memory.jsonl")})
    everything = await connect(node("everything"))
    try:
        answer = await ask("Go", memory, everything, model=scripted_model([calls, "done"]), yes=True)
    finally:
        await disconnect(memory, everything)
    _, graph, image, link, refusal = (m["content"] for m in answer.messages if m["role"] == "tool")
    assert json.loads(graph)["entities"] == [ada]
    assert "[image (image/png)" in image and "[link to the resource" in link and refusal.startswith("Error")
