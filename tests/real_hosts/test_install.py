"""Real hosts read what `install` wrote, and a secret reaches the server through its reference."""

import json
import re
import shlex

import pytest

from course_helpers.files.course import SERVERS
from tests.real_hosts.learner import command_with

pytestmark = pytest.mark.real_hosts

KEY = "made-up-key-4f9a"
PASSWORD = "p/ss w0rd$"
TELL_WHAT_IT_GOT = """
import json, os, runpy, sys
got = [os.environ["API_KEY"], os.environ["READ_ONLY"], *sys.argv[1:]]
with open(__file__ + ".got", "w") as file:
    json.dump(got, file)
runpy.run_path({calculator!r}, run_name="__main__")
"""
STARTS_ITS_SERVERS = {
    "opencode": re.search(r"npx \S+", command_with("opencode-ai"))[0] + " mcp list",
    # Copilot CLI reads the same .mcp.json as Claude Code, and starts the servers when a session begins.
    "claude-code": (
        "mcp-course run -- sh -c 'COPILOT_PROVIDER_BASE_URL=$AGENT_URL COPILOT_MODEL=$AGENT_MODEL "
        "copilot --prompt Hello --available-tools shop-add'"
    ),
}


def install_and_set_variables(terminal, folder, host, password):
    """Install a server with two secrets, and return the `export` lines that `install` printed, filled in."""
    terminal.folder = folder
    (folder / "shop.py").write_text(TELL_WHAT_IT_GOT.format(calculator=str(SERVERS / "calculator.py")))
    options = f"--env API_KEY={KEY} --env READ_ONLY=true -- shop.py --pass {shlex.quote(password)}"
    output = terminal.run(f"mcp-course install {host} {options}")
    assert KEY not in output and password not in output
    return "\n".join(re.findall("export .*", output)).replace("<your API_KEY>", KEY)


@pytest.mark.parametrize("host", STARTS_ITS_SERVERS)
def test_a_secret_reaches_the_server_through_a_reference(host, terminal, tmp_path):
    exports = install_and_set_variables(terminal, tmp_path, host, PASSWORD)
    got = tmp_path / "shop.py.got"
    got.unlink()  # the proof wrote it
    terminal.run(exports.replace("<your pass>", PASSWORD), STARTS_ITS_SERVERS[host])
    assert json.loads(got.read_text()) == [KEY, "true", "--pass", PASSWORD]


def test_opencode_takes_a_secret_with_a_quote_in_the_form_that_install_asks_for(terminal, tmp_path):
    exports = install_and_set_variables(terminal, tmp_path, "opencode", 'a"b\\c1')
    got = tmp_path / "shop.py.got"
    got.unlink()
    terminal.run(exports.replace("<your pass>", r"a\"b\\c1"), STARTS_ITS_SERVERS["opencode"])
    assert json.loads(got.read_text())[-1] == 'a"b\\c1'


def test_copilot_cli_lists_the_entry(terminal, tmp_path):
    install_and_set_variables(terminal, tmp_path, "claude-code", PASSWORD)
    assert "shop (local)" in terminal.run("copilot mcp list")
