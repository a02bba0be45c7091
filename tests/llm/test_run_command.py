"""`mcp-course run`, with a script and with any other command."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from course_helpers.cli import main
from tests.llm.fake_provider import configure, fake_provider, says

ASKS_THE_MODEL = """
import json, os, sys, urllib.request
body = {"model": os.environ["AGENT_MODEL"], "messages": [{"role": "user", "content": "Hello"}]}
request = urllib.request.Request(os.environ["AGENT_URL"] + "chat/completions", json.dumps(body).encode())
reply = json.load(urllib.request.urlopen(request))
seen = [sys.argv[1:], os.environ["AGENT_KEY"], reply["choices"][0]["message"]["content"]]
with open("seen.json", "w") as file:
    json.dump(seen, file)
sys.exit(7)
"""


@pytest.fixture(autouse=True)
def keep_signal_handlers(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)


@pytest.mark.parametrize("start", [["my agent.py"], ["--", Path(sys.executable).stem, "my agent.py"]])
def test_the_command_gets_the_model_its_own_options_and_the_exit_status(home, monkeypatch, start):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    (home / "my agent.py").write_text(ASKS_THE_MODEL)
    with fake_provider(says("from the proxy")) as proxy:
        configure(monkeypatch, HTTP_PROXY=proxy.url, http_proxy=proxy.url, NO_PROXY="", no_proxy="")
        result = CliRunner().invoke(main, ["run", "--model", "stub", *start, "--model", "a b"])
    arguments, key, reply = json.loads((home / "seen.json").read_text())
    assert (result.exit_code, arguments, key) == (7, ["--model", "a b"], "none")
    assert reply.startswith("[stub]") and "not a real model" in result.stderr


@pytest.mark.parametrize("word", ["no-such-program", "missing.py"])
def test_a_missing_command_is_named(word):
    result = CliRunner().invoke(main, ["run", "--", word])
    assert result.exit_code == 1 and f"no command or script named '{word}'" in result.stderr
