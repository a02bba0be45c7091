"""Finding a config file, and changing it so that nothing is lost."""

import base64
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from course_helpers.errors import CourseError
from course_helpers.hosts import HOSTS, config_path, entries, install, uninstall
from tests.hosts.configs import (
    SMALL,
    TEXT,
    THEIRS,
    TOKEN,
    backup,
    load,
    posix,
    prepare,
    snapshot,
)

pytestmark = pytest.mark.usefixtures("proved")


@pytest.mark.parametrize("host", HOSTS)
def test_install_twice_then_uninstall(host, home):
    path, key = prepare(host), HOSTS[host].servers_key
    before = snapshot(home)
    dry = install(host, dry_run=True)
    assert dry.changed and snapshot(home) == before

    outcome = install(host)
    assert outcome.changed and outcome.config == path
    assert load(path) == THEIRS | {key: THEIRS.get(key, {}) | {"hello_raw": outcome.entry}}
    assert outcome.entry == dry.entry
    assert entries.from_json(outcome.entry, HOSTS[host]).command[0] == sys.executable
    assert outcome.entry.get("type") == {"vscode": "stdio", "opencode": "local"}.get(host)
    assert backup(path).read_bytes() == TEXT.encode()

    after = snapshot(home)
    assert not install(host).changed
    assert uninstall(host, dry_run=True).changed
    assert snapshot(home) == after

    removal = uninstall(host)
    assert load(path) == {key: {}} | THEIRS
    assert backup(path).read_bytes() == TEXT.encode()
    assert removal.changed and not uninstall(host).changed
    assert TOKEN not in f"{dry} {outcome} {outcome!r} {removal}"


@pytest.mark.parametrize(
    "platform, folder",
    [("linux", ".config"), ("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")],
)
def test_a_given_home_wins_over_the_environment(platform, folder, tmp_path, monkeypatch):
    for name in ("APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "real"))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        paths = {host: config_path(host, tmp_path / "scratch") for host in HOSTS}
        real = config_path("Claude Desktop")
    assert {host: path.relative_to(tmp_path / "scratch").as_posix() for host, path in paths.items()} == {
        "lmstudio": ".lmstudio/mcp.json",
        "claude-desktop": f"{folder}/Claude/claude_desktop_config.json",
        "claude-code": ".mcp.json",
        "cursor": ".cursor/mcp.json",
        "vscode": ".vscode/mcp.json",
        "opencode": "opencode.json",
    }
    assert real.is_relative_to(tmp_path / "real") == (platform != "darwin")


def test_lm_studio_is_found_as_it_finds_itself(home, monkeypatch):
    (home / ".lmstudio").mkdir()
    (home / ".lmstudio" / "mcp.json").touch()
    (home / ".cache" / "lm-studio").mkdir(parents=True)
    assert config_path("lmstudio") == home / ".cache" / "lm-studio" / "mcp.json"
    (home / ".lmstudio-home-pointer").write_bytes(f"{home / 'big dísk'}\r\n".encode())
    assert config_path("lmstudio") == home / "big dísk" / "mcp.json"
    monkeypatch.setenv("LMSTUDIO_HOME", str(home / "chosen"))
    assert config_path("lmstudio") == home / "chosen" / "mcp.json"
    assert config_path("lmstudio", home) == home / "big dísk" / "mcp.json"


def test_a_packaged_claude_desktop_wins_over_a_stale_folder(home, monkeypatch):
    packaged = home / "Local" / "Packages" / "Claude_abc123" / "LocalCache" / "Roaming" / "Claude"
    for folder in (packaged, home / "AppData" / "Roaming" / "Claude"):
        folder.mkdir(parents=True)
    monkeypatch.setenv("LOCALAPPDATA", str(home / "Local"))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        path = config_path("claude-desktop")
    assert path.parent == packaged


def test_lm_studio_gets_a_working_copy_and_a_deeplink(home, tmp_path):
    folder = home / ".cache" / "lm-studio"
    folder.mkdir(parents=True)
    (folder / "mcp.json").write_text("{}")
    outcome = install("LM Studio", name="hi")
    copy = folder / "extensions" / "plugins" / "mcp" / "hi" / "hello_raw.py"
    assert outcome.entry["args"] == [str(copy)] and not (home / ".lmstudio").exists()
    query = parse_qs(urlsplit(str(outcome).split("Deeplink: ")[1].split()[0]).query)
    assert (query["name"], json.loads(base64.b64decode(query["config"][0]))) == (["hi"], outcome.entry)
    ping = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'
    assert (
        json.loads(subprocess.check_output([outcome.entry["command"], copy], input=ping, cwd=tmp_path))["id"]
        == 1
    )

    (copy.parent / "manifest.json").touch()
    uninstall("lmstudio", name="hi")
    assert [path.name for path in copy.parent.iterdir()] == ["manifest.json"]


def test_an_edited_copy_is_never_lost():
    prepare("lmstudio")
    copy = Path(install("lmstudio").entry["args"][0])
    copy.write_text("# mine")
    assert install("lmstudio").changed
    assert backup(copy).read_text() == "# mine"
    copy.write_text("# mine again")
    assert "Kept" in str(uninstall("lmstudio"))
    with pytest.raises(CourseError, match="a different file"):
        install("lmstudio")
    assert copy.read_text() == "# mine again"


@pytest.mark.parametrize(
    "data, cause",
    [
        (TEXT.encode() + b"/* end", "not JSON at line 12"),
        (TEXT.encode() + b"//" + b"-" * 100_000, "over 100,000 characters"),
        (TEXT.encode()[:-3], "not JSON at line"),
        (TEXT.encode("utf-16"), "UTF-8"),
        (TEXT.encode("cp1252"), "UTF-8"),
        (TEXT.replace('"theme"', '"mcpServers"').encode(), '"mcpServers" twice'),
        (TEXT.replace('"other"', '"hello_raw"').encode(), "mcp-course"),
        (b"[]", "JSON object"),
        (b'{"mcpServers": []}', '"mcpServers" is not'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_changed_safely_is_left_alone(data, cause, home):
    prepare("lmstudio", data)
    before = snapshot(home)
    with pytest.raises(CourseError, match=cause) as refusal:
        install("lmstudio")
    with pytest.raises(CourseError, match=cause):
        uninstall("lmstudio")
    assert snapshot(home) == before and TOKEN not in str(refusal.value)
    paste = json.loads(str(refusal.value).split("into the file:")[1])
    assert Path(paste["mcpServers"]["hello_raw"]["args"][0]).is_file()


@pytest.mark.parametrize("host", ["lmstudio", "claude-desktop", "cursor"])
def test_a_missing_host_is_not_made_up(host, home):
    with pytest.raises(CourseError, match='(?s)not seem to be installed.*"command"'):
        install(host)
    assert snapshot(home) == {}


@pytest.mark.parametrize("bom, newline", [("", "\n"), ("\ufeff", "\r\n")])
def test_the_layout_of_the_file_is_kept(bom, newline):
    text = TEXT.replace("\n", newline)
    path = prepare(data=(bom + text).encode())
    install("cursor")
    uninstall("cursor")
    assert path.read_bytes() == (bom + text).encode()


def test_claude_desktop_gets_no_byte_order_mark():
    path = prepare("claude-desktop", TEXT.encode("utf-8-sig"))
    install("claude-desktop")
    assert path.read_bytes().startswith(b"{")


def test_comments_and_trailing_commas_are_kept():
    text = """// Our servers
{
\t"inputs": [],
\t"servers": {
\t\t"docs": {"url": "https://example.com//mcp"}, // a comment
\t\t/* "old": {}, */
\t},
}"""
    path = prepare("vscode", text.encode())
    install("vscode", env={"KEY": TOKEN})
    assert '\t\t/* "old": {}, */\n\t\t"hello_raw": {\n\t\t\t"type": "stdio",' in path.read_text()
    uninstall("vscode")
    assert path.read_text() == text


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf\r\n"])
def test_an_empty_file_is_an_empty_config(data):
    path = prepare(data=data)
    assert {"mcpServers": {"hello_raw": install("cursor").entry}} == load(path)


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_link_stays_a_link_and_permissions_are_kept(mode, home):
    path = prepare()
    real = path.rename(home / "dotfiles.json")
    real.chmod(mode)
    path.symlink_to(real)
    install("cursor")
    assert path.is_symlink() and "hello_raw" in load(real)["mcpServers"]
    assert [file.stat().st_mode & 0o777 for file in (real, backup(path))] == [mode, mode]


def test_a_read_only_file_is_left_alone():
    path = prepare()
    path.chmod(0o444)
    with pytest.raises(CourseError, match="read-only"):
        install("cursor")


def test_a_failed_write_leaves_the_file_whole(monkeypatch):
    path, replace = prepare(), os.replace

    def fail_on_the_config(source, target):
        if Path(target).name == path.name:
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", fail_on_the_config)
    with pytest.raises(CourseError, match="No space left"):
        install("cursor")
    assert path.read_bytes() == backup(path).read_bytes() == TEXT.encode()
    assert set(path.parent.iterdir()) == {path, backup(path).parent}


def test_commands_that_run_at_once_lose_nothing():
    path = prepare("claude-code")
    for number in range(6):
        install("claude-code", SMALL, name=f"old{number}")

    with ThreadPoolExecutor(12) as pool:
        jobs = []
        for number, name in enumerate(["a-b", "a_b", "a.b", "A-B", "A_B", "A.B"]):  # each wants A_B_KEY
            jobs.append(
                pool.submit(install, "claude-code", SMALL, name=name, env={"KEY": f"{TOKEN}{number}"})
            )
            jobs.append(pool.submit(uninstall, "claude-code", f"old{number}"))
    assert all(job.result().changed for job in jobs)

    servers = load(path)["mcpServers"]
    assert servers.pop("other") == THEIRS["mcpServers"]["other"]
    assert len(servers) == len({entry["env"]["KEY"] for entry in servers.values()}) == 6
