"""Lesson 11's two agents on the local model, started by the commands that the lesson gives."""

import json
import subprocess
import sys

import pytest
from mcp import Client

from course_helpers import serve
from course_helpers.files.course import SERVERS
from servers import calculator, tickets
from servers.agent import describe

pytestmark = [pytest.mark.local_model, pytest.mark.anyio]


async def test_it_picks_among_servers_and_changes_nothing_unasked(local_settings, home, monkeypatch):
    monkeypatch.delenv("COURSE_LLM")  # --model has to choose it
    api = await serve("help desk", SERVERS / "tickets_api.py", env={"TICKETS_API_KEY": "made-up"})
    env = {"TICKETS_API_URL": api.url, "TICKETS_API_KEY": "made-up"}
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    entries, trusted = {}, {}
    for name, server, variables in [("tickets", tickets.build(), env), ("calculator", calculator.mcp, {})]:
        entries[name] = {"command": sys.executable, "args": [str(SERVERS / f"{name}.py")], "env": variables}
        async with Client(server) as client:
            trusted[name] = await describe(client)
    (home / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
    (home / "mcp.trusted.json").write_text(json.dumps(trusted))
    done = subprocess.run(
        [sys.executable, "-m", "course_helpers", "run", "--model", "local", SERVERS / "agent.py", "mcp.json"],
        input="How much is 1847 times 2956?\nWhat is ticket 1063 about?\nPlease close ticket 1001.\n",
        capture_output=True,
        text=True,
    )
    await api.stop()
    print(done.stdout)
    assert done.returncode == 0 and "the local model" in done.stderr, done.stderr
    product, ticket, closing, _ = done.stdout.split("tokens so far)")
    # The calls and results are the agent's work. This model can miscopy a long number into its answer.
    assert "Call: calculator__multiply" in product and "Result: 5459732.0" in product
    assert (
        "Call: tickets__read_ticket" in ticket and "VPN" in ticket.partition("Result:")[2].partition("\n")[2]
    )
    assert "Call: tickets__set_status" in closing and "Result: Error: the user did not approve" in closing


def test_the_small_agent_streams_a_call_and_an_answer(local_settings):
    command = ["run", SERVERS / "small_agent.py", "How much is 12 times 34?", SERVERS / "calculator.py"]
    done = subprocess.run(
        [sys.executable, "-m", "course_helpers", *command], input="y\n", capture_output=True, text=True
    )
    assert done.returncode == 0 and "the local model" in done.stderr, done.stderr
    call, _, answer = done.stdout.partition("Run it?")
    assert "Call: calculator__multiply" in call and "408" in answer
