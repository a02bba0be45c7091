"""What lesson 18 says about the frameworks, where no cell shows it."""

import inspect
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from mcp.server import MCPServer

from course_helpers import choose_model, record, recorded_app, serve
from course_helpers.files.course import SERVERS
from tests.frameworks.lesson import code_under

pytestmark = pytest.mark.frameworks


@pytest.fixture
def frameworks(monkeypatch):
    """They are imported here, because the other suites collect this file without the extra."""
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    import agents.mcp
    import pydantic_ai.mcp
    import pydantic_ai.models.openai
    import pydantic_ai.providers.openai

    agents.set_tracing_disabled(True)
    return pydantic_ai, agents


@pytest.mark.anyio
async def test_the_filters_and_the_cache_of_tools(frameworks):
    pydantic_ai, agents = frameworks
    server = MCPServer("store", log_level="WARNING")
    server.add_tool(lambda: "read", name="read")
    server.add_tool(lambda: "erased", name="erase")
    running = await serve("store", recorded_app(server))
    model = choose_model("stub")
    names = ["read"]

    provider = pydantic_ai.providers.openai.OpenAIProvider(openai_client=model.client)
    llm = pydantic_ai.models.openai.OpenAIChatModel(model.name, provider=provider)
    toolset = pydantic_ai.mcp.MCPToolset(running.url, init_timeout=30)
    with record() as first:
        filtered = toolset.filtered(lambda context, tool: tool.name in names)
        await pydantic_ai.Agent(llm, toolsets=[filtered]).run("read")

    llm = agents.OpenAIChatCompletionsModel(model.name, model.client)
    options = {"tool_filter": {"allowed_tool_names": names}, "cache_tools_list": True}
    with record() as second:
        async with agents.mcp.MCPServerStreamableHttp({"url": running.url}, **options) as connection:
            await agents.Runner.run(agents.Agent(name="a", model=llm, mcp_servers=[connection]), "read")
    await running.stop()

    for wire in (first, second):
        requests = [message.body for message in wire.messages if message.sent]
        offered = [tool["function"]["name"] for body in requests for tool in body.get("tools", [])]
        assert offered == ["read", "read"]
        assert [body.get("method") for body in requests].count("tools/list") == 1


def test_the_limits_and_the_missing_option(frameworks):
    pydantic_ai, agents = frameworks
    assert pydantic_ai.UsageLimits().request_limit == 50
    assert inspect.signature(agents.Runner.run).parameters["max_turns"].default == 10
    options = inspect.signature(agents.mcp.MCPServerStreamableHttp).parameters
    assert [name for name in options if "elicit" in name] == []


def test_the_program_for_a_project_of_your_own_pays_only_after_a_yes(tmp_path):
    shutil.copytree(SERVERS / "shop_policies", tmp_path / "shop_policies")
    for file in SERVERS.glob("shop*.py"):
        shutil.copy(file, tmp_path)
    subprocess.run([sys.executable, "shop_data.py", "shop.db"], cwd=tmp_path, check=True)
    program = code_under("The program", "The rest of the program")
    (tmp_path / "assistant.py").write_text(program, encoding="utf-8")
    model = choose_model("stub")
    env = {**os.environ, "AGENT_URL": str(model.client.base_url), "AGENT_MODEL": model.name}
    question = 'refund with order_id=7, amount_cents=100, request_key="R-1"'

    for typed, refunds in [("n\n", 0), ("y\n", 1)]:
        command = [sys.executable, "assistant.py", question]
        said = subprocess.check_output(command, input=typed, cwd=tmp_path, env=env, text=True)
        assert "Refund $1.00 for order 7" in said
        with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
            assert db.execute("SELECT count(*) FROM refunds").fetchone() == (refunds,)
