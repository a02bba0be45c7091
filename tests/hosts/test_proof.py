"""`install` with real servers: what it starts is what it writes."""

import sys

import pytest
from click.testing import CliRunner
from mcp.server import MCPServer
from starlette.responses import Response

from course_helpers import serve
from course_helpers.cli import main
from course_helpers.errors import CourseError
from course_helpers.files.course import SERVERS
from course_helpers.hosts import HOSTS, config_path, install, uninstall
from tests.hosts.configs import SMALL, TOKEN, edit_entry, load, posix, prepare, snapshot, stored


@pytest.mark.anyio
async def test_a_scratch_install_from_a_running_loop_stays_in_its_folder(home, tmp_path):
    log = SERVERS / "hello_raw.log"
    before = log.exists() and log.read_bytes()
    assert install("vscode", home=tmp_path, project=tmp_path).changed
    assert [path.name for path in tmp_path.iterdir()] == [".vscode"]
    assert snapshot(home) == {} and (log.exists() and log.read_bytes()) == before


@pytest.mark.parametrize(
    "need, error",
    [("open('data.txt')", "FileNotFoundError"), ("import os; os.environ['MY_KEY']", "KeyError")],
)
def test_a_server_that_works_only_in_this_terminal_is_not_installed(need, error, home, monkeypatch):
    monkeypatch.setenv("MY_KEY", "1")
    (home / "data.txt").touch()
    (home / "srv.py").write_text(need + "\n" + SMALL.read_text("utf-8"))
    with pytest.raises(CourseError, match=error):
        install("claude-code", "srv.py")
    assert not config_path("claude-code").exists()


@pytest.mark.parametrize(
    "words, code, text",
    [
        (["install", "VSCode", "--dry-run"], 0, 'Would add "hello_raw"'),
        (["install", "vscode", "--dry-run", "--", "python", "-B", str(SMALL)], 0, 'Would add "small_server"'),
        (["uninstall", "vscode", "gone"], 0, 'There is no "gone"'),
        (["install", "emacs"], 1, "Choose from: lmstudio"),
        (["install", "vscode", "--name", "../up"], 1, "cannot be the name"),
        (["install", "vscode", "--project", "nowhere"], 1, "no folder nowhere"),
        (["install", "vscode", "missing.py"], 1, "no file missing.py"),
        (["install", "vscode", "--dry-run", "--env", f"KEY={TOKEN}"], 0, "${env:HELLO_RAW_KEY}"),
        (["install", "vscode", "--header", f"Key: {TOKEN}"], 1, "a URL takes --header"),
        (["install", "vscode", "http://127.0.0.1/mcp", "--env", f"K={TOKEN}"], 1, "A command takes --env"),
        (["install", "vscode", f"http://ada:{TOKEN}@127.0.0.1/mcp"], 1, "password in a URL"),
        (["install", "claude-desktop", f"http://127.0.0.1/mcp?key={TOKEN}"], 1, "Add custom connector"),
        (
            ["install", "claude-desktop", "http://127.0.0.1/mcp", "--header", f"Key: {TOKEN}"],
            1,
            "Key: [hidden]",
        ),
    ],
)
def test_the_command_line(words, code, text, home):
    result = CliRunner().invoke(main, words)
    assert (result.exit_code, snapshot(home)) == (code, {})
    assert text in result.output and TOKEN not in result.output


def test_a_failed_start_hides_the_secrets(home):
    (home / "srv.py").write_text("import os, sys; sys.exit(f'refused {os.environ[\"KEY\"]} {sys.argv[2]}')")
    with pytest.raises(CourseError, match=r"refused \[hidden\] \[hidden\]"):
        install("vscode", ["srv.py", "--api-key", "another-secret"], env={"KEY": TOKEN})


@posix
def test_npx_takes_its_path_and_proxy_along(home, monkeypatch):
    for name, text in [
        ("npm/npx", "#!/usr/bin/env node"),
        ("nvm/node", f'#!/bin/sh\nexec "{sys.executable}" "{SMALL}"'),
    ]:
        (home / name).parent.mkdir()
        (home / name).write_text(text + "\n")
        (home / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{home / 'npm'}:{home / 'nvm'}")
    monkeypatch.setenv("HTTPS_PROXY", f"http://ada:{TOKEN}@proxy.invalid")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", "/office.pem")
    env = load(install("claude-code", "npx pkg@latest").config)["mcpServers"]["pkg"]["env"]
    assert env["PATH"].startswith(f"{home / 'nvm'}:")
    assert (env["HTTPS_PROXY"], env["NODE_EXTRA_CA_CERTS"]) == ("${PKG_HTTPS_PROXY}", "/office.pem")


def test_a_server_of_the_stateless_era_alone_is_installed_with_a_note(home):
    (home / "new.py").write_text(
        "import json, sys\n"
        "for line in sys.stdin:\n"
        "    request = json.loads(line)\n"
        "    reply = {'error': {'code': -32601, 'message': 'No such method'}}\n"
        "    if request['method'] == 'server/discover':\n"
        "        result = {'supportedVersions': ['2026-07-28'], 'capabilities': {}}\n"
        "        result |= {'resultType': 'complete', 'ttlMs': 0, 'cacheScope': 'public'}\n"
        "        reply = {'result': result}\n"
        "    print(json.dumps({'jsonrpc': '2.0', 'id': request['id'], **reply}), flush=True)\n"
    )
    assert "refuses the handshake" in str(install("vscode", "new.py"))


@pytest.fixture
async def url():
    """A server that wants TOKEN in a header or the query. Asked with ?oauth, it offers a sign-in."""
    app = MCPServer("remote", log_level="ERROR").streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] != "http" or TOKEN in str(scope):
            return await app(scope, receive, send)
        challenge = 'Bearer resource_metadata="/meta"' if scope["query_string"] == b"oauth" else "Bearer"
        await Response(status_code=401, headers={"WWW-Authenticate": challenge})(scope, receive, send)

    running = await serve("remote", guarded)
    yield running.url
    await running.stop()


@pytest.mark.anyio
@pytest.mark.parametrize(
    "host, kind, token",
    [
        ("claude-code", {"type": "http"}, "${DESK_TOKEN}"),
        ("vscode", {"type": "http"}, "${env:DESK_TOKEN}"),
        ("opencode", {"type": "remote"}, "{env:DESK_TOKEN}"),
        ("cursor", {}, TOKEN),
        ("lmstudio", {}, TOKEN),
    ],
)
async def test_a_url_is_written_in_the_hosts_own_form(host, kind, token, url):
    path, key = prepare(host), HOSTS[host].servers_key
    outcome = install(host, url, name="desk", headers={"Authorization": f"Bearer {TOKEN}"})
    headers = {"Authorization": f"Bearer {token}", "X-Installed-By": "mcp-course"}
    assert load(path)[key]["desk"] == kind | {"url": url, "headers": headers}
    assert TOKEN not in repr(outcome) and "Deeplink" not in str(outcome)
    assert uninstall(host, "desk").changed and "desk" not in path.read_text("utf-8")


@pytest.mark.anyio
async def test_a_url_that_wants_a_secret(url):
    with pytest.raises(CourseError, match="(?s)Nothing was installed.*401.*--header"):
        install("claude-code", url)
    assert "sign in" in str(install("claude-code", f"{url}?oauth", dry_run=True))
    install("claude-code", url, name="desk", headers={"X-API-Key": TOKEN})
    moved = load(install("claude-code", f"{url}?key={TOKEN}", name="desk").config)["mcpServers"]["desk"]
    assert moved["url"] == url + "?key=${DESK_KEY}" and "X-API-Key" not in moved["headers"]


@pytest.mark.anyio
async def test_the_old_transport_is_named():
    running = await serve("old", MCPServer("old", log_level="ERROR").sse_app(sse_path="/mcp"))
    try:
        assert install("claude-code", running.url).entry["type"] == "sse"
    finally:
        await running.stop()


def test_the_server_gets_the_settings_of_the_entry_and_those_that_were_kept(home, monkeypatch):
    seen = home / "seen.json"
    report = f"import json, os, sys; json.dump([sys.argv, dict(os.environ)], open({str(seen)!r}, 'w'))"
    (home / "srv.py").write_text(f"{report}\n{SMALL.read_text()}")
    install("claude-code", "srv.py")
    edit_entry("claude-code", "srv", env={"REGION": "eu", "OTHER_TOKEN": "${MINE}"})
    monkeypatch.setenv("MINE", "from-the-terminal")

    receipt = install(
        "claude-code", ["srv.py", "--sort-key", "name"], env={"MY_KEY": TOKEN, "READ_ONLY": "true"}
    )
    arguments, variables = load(seen)
    assert arguments == receipt.entry["args"] and receipt.entry == stored("claude-code", "srv")
    expected = receipt.entry["env"] | {"MY_KEY": TOKEN, "OTHER_TOKEN": "from-the-terminal"}
    assert {name: variables[name] for name in receipt.entry["env"]} == expected
    assert expected["REGION"] == "eu"


@pytest.mark.anyio
async def test_plain_parts_of_a_url_and_plain_headers_stay_as_typed(url):
    address = f"{url}?read_only=true&api_key={TOKEN}"
    entry = install("claude-code", address, name="desk", headers={"X-Team": "blue"}).entry
    assert entry["url"] == url + "?read_only=true&api_key=${DESK_API_KEY}"
    assert entry["headers"]["X-Team"] == "blue"
