"""Which server an entry is for, and which of its words are paths."""

import os
import shutil
import sys

import pytest

from course_helpers.errors import CourseError
from course_helpers.hosts import HOSTS, commands, entries, install, names, uninstall
from course_helpers.hosts.entries import Entry
from tests.hosts.configs import SMALL, TOKEN, load, prepare

pytestmark = pytest.mark.usefixtures("proved")


@pytest.mark.parametrize("server", ["~/my sérver.py", "my sérver.py", 'python "my sérver.py"'])
def test_paths_become_absolute(server, home):
    script = shutil.copy(SMALL, home / "my sérver.py")
    outcome = install("claude-code", server)
    assert [outcome.entry["command"], *outcome.entry["args"]] == [sys.executable, str(script)]
    assert list(load(outcome.config)["mcpServers"]) == ["my-sérver"]
    os.remove(script)
    assert uninstall("claude-code", server).changed


@pytest.mark.parametrize(
    "command, name",
    [
        ("npx -y @scope/server-memory", "server-memory"),
        ("/bin/python3.12 -m weather", "weather"),
        ("uv run srv.py --port 1", "srv"),
        ("node /work/weather/build/index.js", "weather"),
        ("python /work/tickets/src/server.py", "tickets"),
        ("python -m tickets.server", "tickets"),
        ("npx -y @playwright/mcp@latest", "playwright"),
        ("uv --directory weather run server.py", "weather"),
        ("npx.cmd pkg@1.2.3", "pkg"),
        ("uvx --with mcp<2 mcp-server-sqlite==0.6 --db-path a.db", "mcp-server-sqlite"),
        ("docker run -i --rm -e TOKEN ghcr.io/github/github-mcp-server:1.2", "github-mcp-server"),
        ("https://mcp.linear.app/sse?key=abc", "linear"),
        ("https://tickets.corp.example.com/mcp", "tickets"),
        ("http://127.0.0.1:8000/mcp", "localhost-8000"),
        ("npx --pass hunter2 weather", "weather"),
        ("mcp-server-time --local-timezone UTC", "mcp-server-time"),
    ],
)
def test_default_names(command, name, home):
    (home / "weather").mkdir()
    assert names.default_name(Entry(command.split())) == name


@pytest.mark.parametrize(
    "entry, given, is_another",
    [
        ({"url": "https://x.test/notes/mcp"}, "https://x.test/tickets/mcp", True),
        (
            {"url": "https://x.test/${X_SECRET}/mcp?k=${K}"},
            "https://x.test/Zk3n-Q9xW2mP7vB4cL8dR1/mcp/",
            False,
        ),
        ({"command": "npx", "args": ["@ada/files"]}, "npx @ben/files", True),
        ({"command": "npx", "args": ["@ada/files@1"]}, "npx -y @ada/files@2 --all", False),
    ],
)
def test_which_server_an_entry_is_for(entry, given, is_another):
    old = entries.from_json(entry, HOSTS["claude-code"])
    new = Entry(url=given) if old.url else Entry(given.split())
    assert names.is_another_server(old, new) == is_another


def test_another_server_of_the_same_name_gets_neither_the_entry_nor_its_secret(home):
    path = prepare(data=b"{}")
    for folder in ("work", "downloaded"):
        (home / folder).mkdir()
        shutil.copy(SMALL, home / folder / "tools.py")
    install("cursor", "work/tools.py", env={"KEY": TOKEN})
    before = path.read_bytes()
    for command in (install, uninstall):
        with pytest.raises(CourseError, match="(?s)for another server.*--name"):
            command("cursor", "downloaded/tools.py")
    assert path.read_bytes() == before
    assert install("cursor", "python -B work/tools.py").changed and TOKEN in path.read_text("utf-8")
    (home / "work").rename(home / "moved")
    assert "Not kept from the old entry: KEY" in str(install("cursor", "downloaded/tools.py"))
    assert TOKEN not in path.read_text("utf-8")


def test_an_entry_is_removed_by_its_name_however_plain():
    install("vscode", SMALL, name="index")
    assert "index" in str(uninstall("vscode", "other")).splitlines()[-1]
    assert uninstall("vscode", "index").changed


def test_an_entry_with_a_name_of_its_own_is_found_by_its_server():
    install("vscode", [SMALL, "--db", "prod"], name="prod")
    install("vscode", [SMALL, "--db", "test"], name="test")
    assert not uninstall("vscode", SMALL).changed
    assert 'Removed "test"' in str(uninstall("vscode", [SMALL, "--db", "test"]))


@pytest.mark.parametrize(
    "typed, written",
    [
        ("--db=data.db data.db", "--db=HERE/data.db HERE/data.db"),
        (
            "./docs docs/ . --directory docs --docs-dir=docs",
            "HERE/docs HERE/docs HERE --directory HERE/docs --docs-dir=HERE/docs",
        ),
        ("--toolset docs --show=docs docs", None),
        ("-m docs --format json", None),
        ("--sort-key name owner/repo", None),
    ],
)
def test_only_a_word_that_looks_like_a_path_becomes_absolute(typed, written, home):
    (home / "docs").mkdir()
    (home / "data.db").touch()
    (home / "json").touch()
    words = commands.with_absolute_paths([sys.executable, str(SMALL), *typed.split()])[2:]
    portable = [word.replace(str(home), "HERE").replace(os.sep, "/") for word in words]
    assert portable == (written or typed).split()


def test_a_word_that_may_be_a_folder_is_pointed_out(home):
    (home / "docs").mkdir()
    receipt = install("claude-code", [SMALL, "--toolset", "docs"])
    assert receipt.entry["args"][1:] == ["--toolset", "docs"]
    assert "write ./docs" in str(receipt)
