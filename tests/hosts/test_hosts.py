import base64
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from click.testing import CliRunner
from mcp.server import MCPServer
from starlette.responses import Response

from course_helpers import serve
from course_helpers.cli import main
from course_helpers.errors import CourseError
from course_helpers.files.course import SERVERS
from course_helpers.hosts import HOSTS, config_path, entries, install, uninstall

TOKEN = "s3cret-token"
THEIRS = {"theme": "café", "mcpServers": {"other": {"command": "C:\\tools\\new.exe", "env": {"KEY": TOKEN}}}}
TEXT = json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
SMALL = Path(__file__).with_name("small_server.py")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and links")


@pytest.fixture(autouse=True)
def no_real_host(monkeypatch):
    for name in ("LMSTUDIO_HOME", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)


def prepare(host="cursor", data=None):
    path = config_path(host)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(TEXT.encode() if data is None else data)
    return path


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def backup(path):
    return path.parent / ".mcp-course-backups" / f"{path.name}.1.bak"


def load(path):
    return json.loads(path.read_bytes())


@pytest.mark.parametrize("host", HOSTS)
def test_install_twice_then_uninstall(host, home):
    path, key = prepare(host), "servers" if host == "vscode" else "mcpServers"
    before = snapshot(home)
    dry = install(host, dry_run=True)
    assert dry.changed and snapshot(home) == before

    outcome = install(host)
    assert outcome.changed and outcome.config == path
    assert load(path) == THEIRS | {key: THEIRS.get(key, {}) | {"hello_raw": outcome.entry}}
    assert outcome.entry == dry.entry and outcome.entry["command"] == sys.executable
    assert outcome.entry.get("type") == ("stdio" if host == "vscode" else None)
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
    }
    assert real.is_relative_to(tmp_path / "real") == (platform != "darwin")


@pytest.mark.anyio
async def test_a_scratch_install_from_a_running_loop_stays_in_its_folder(home, tmp_path):
    log = SERVERS / "hello_raw.log"
    before = log.exists() and log.read_bytes()
    assert install("vscode", home=tmp_path, project=tmp_path).changed
    assert list(snapshot(tmp_path)) == [tmp_path / ".vscode", tmp_path / ".vscode" / "mcp.json"]
    assert snapshot(home) == {} and (log.exists() and log.read_bytes()) == before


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
    with pytest.raises(CourseError, match="in the way"):
        install("lmstudio")
    assert copy.read_text() == "# mine again"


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
        ("mcp-server-time --local-timezone UTC", "mcp-server-time"),
    ],
)
def test_default_names(command, name, home):
    (home / "weather").mkdir()
    assert entries.default_name(command.split()) == name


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


def test_an_update_keeps_and_hides_what_the_user_added():
    path = prepare()
    install("cursor")
    config = load(path)
    config["mcpServers"]["hello_raw"]["env"]["KEY"] = TOKEN
    path.write_text(json.dumps(config))
    assert not install("cursor").changed
    outcome = install("cursor", SMALL, name="hello_raw")
    assert load(path)["mcpServers"]["hello_raw"]["args"] == [str(SMALL)]
    assert load(path)["mcpServers"]["hello_raw"]["env"]["KEY"] == TOKEN
    assert TOKEN not in repr(outcome)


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
    paste = json.loads(str(refusal.value).split("merge in:")[1])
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


@pytest.mark.parametrize(
    "words, code, text",
    [
        (["install", "VSCode", "--dry-run"], 0, 'Would add "hello_raw"'),
        (["install", "vscode", "--dry-run", "--", "python", "-B", str(SMALL)], 0, 'Would add "small_server"'),
        (["uninstall", "vscode", "gone"], 0, 'There is no "gone"'),
        (["install", "emacs"], 1, "Choose from: lmstudio"),
        (["install", "vscode", "--name", "../up"], 1, "cannot name a server"),
        (["install", "vscode", "--project", "nowhere"], 1, "no folder nowhere"),
        (["install", "vscode", "missing.py"], 1, "no file missing.py"),
        (["install", "vscode", "--dry-run", "--env", f"KEY={TOKEN}"], 0, "${input:hello_raw:KEY}"),
        (["install", "vscode", "--header", f"Key: {TOKEN}"], 1, "a URL takes --header"),
        (["install", "vscode", "http://127.0.0.1/mcp", "--env", f"K={TOKEN}"], 1, "A command takes --env"),
        (["install", "vscode", f"http://ada:{TOKEN}@127.0.0.1/mcp"], 1, "no password in a URL"),
        (["install", "claude-desktop", f"http://127.0.0.1/mcp?k={TOKEN}"], 1, "Add custom connector"),
        (
            ["install", "claude-desktop", "http://127.0.0.1/mcp", "--header", f"K: {TOKEN}"],
            1,
            '"K: [hidden]"',
        ),
    ],
)
def test_the_command_line(words, code, text, home):
    result = CliRunner().invoke(main, words)
    assert (result.exit_code, snapshot(home)) == (code, {})
    assert text in result.output and TOKEN not in result.output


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


def test_another_server_of_the_same_name_gets_neither_the_entry_nor_its_secret(home):
    path = prepare()
    for folder in ("work", "downloaded"):
        (home / folder).mkdir()
        shutil.copy(SMALL, home / folder / "tools.py")
    install("cursor", "work/tools.py", env={"KEY": TOKEN})
    before = path.read_bytes()
    for command in (install, uninstall):
        with pytest.raises(CourseError, match="(?s)for another server.*--name"):
            command("cursor", "downloaded/tools.py")
    assert path.read_bytes() == before
    assert install("cursor", "python -B work/tools.py").changed
    (home / "work").rename(home / "moved")
    assert install("cursor", "moved/tools.py").changed and TOKEN in path.read_text("utf-8")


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
    assert entries.is_another(entry, given.split()) == is_another


def test_a_path_inside_an_option_becomes_absolute(home):
    (home / "data.db").touch(), (home / "all").mkdir()
    words = entries.with_absolute_paths([sys.executable, "--db=data.db", "--show=all"])
    assert words[1:] == [f"--db={home / 'data.db'}", "--show=all"]


def test_an_entry_is_removed_by_its_name_however_plain():
    install("vscode", SMALL, name="index")
    assert "index" in str(uninstall("vscode", "other")).splitlines()[-1]
    assert uninstall("vscode", "index").changed


@pytest.mark.parametrize(
    "host, in_file",
    [
        ("claude-code", "${MY_KEY}"),
        ("cursor", "${env:MY_KEY}"),
        ("vscode", "${input:srv:MY_KEY}"),
        ("lmstudio", TOKEN),
        ("claude-desktop", TOKEN),
    ],
)
def test_a_variable_reaches_the_server_and_is_never_shown(host, in_file, home, tmp_path):
    (home / "srv.py").write_text(f"import os; assert os.environ['MY_KEY'] == {TOKEN!r}\n{SMALL.read_text()}")
    prepare(host)
    outcome = install(host, "srv.py", env={"MY_KEY": TOKEN}, project=tmp_path)
    config = load(outcome.config)
    assert config.get("servers", config.get("mcpServers"))["srv"]["env"]["MY_KEY"] == in_file
    assert TOKEN not in repr(outcome) and "Deeplink" not in str(outcome)
    if in_file == TOKEN:
        assert sys.platform == "win32" or outcome.config.stat().st_mode & 0o077 == 0
    else:
        assert TOKEN not in json.dumps(config) and "MY_KEY" in outcome.lines[-2]
    if host == "vscode":
        assert [(it["id"], it["password"]) for it in config["inputs"]] == [("srv:MY_KEY", True)]


def test_a_failed_start_hides_the_secrets(home):
    (home / "srv.py").write_text("import os, sys; sys.exit(f'refused {os.environ[\"K\"]} {sys.argv[2]}')")
    with pytest.raises(CourseError, match=r"refused \[hidden\] \[hidden\]"):
        install("vscode", ["srv.py", "--api-key", "another-secret"], env={"K": TOKEN})


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_can_stage_no_secret(home):
    subprocess.run(["git", "init", "-q"], check=True)
    (home / ".gitignore").write_text(".mcp.json\n")
    prepare("claude-code"), prepare("cursor", b"{}"), prepare("lmstudio", b"{}")
    assert "Backup" in str(install("claude-code"))
    install("cursor", env={"KEY": TOKEN})
    with pytest.raises(CourseError, match="git would commit"):
        install("lmstudio", env={"KEY": TOKEN})
    subprocess.run(["git", "add", "-A"], check=True)
    staged = subprocess.check_output(["git", "diff", "--cached"], text=True)
    assert "${env:KEY}" in staged and TOKEN not in staged


@pytest.mark.parametrize(
    "given, written",
    [
        ("--api-key abc", "--api-key ${DB_API_KEY}"),
        ("--accessToken=abc", "--accessToken=${DB_ACCESSTOKEN}"),
        ("-e MY_SECRET=abc", "-e MY_SECRET=${DB_MY_SECRET}"),
        ("--clientSecret abc -token def", "--clientSecret ${DB_CLIENTSECRET} -token ${DB_TOKEN}"),
        ("-e PGPASSWORD=abc --db.apiKey=def", "-e PGPASSWORD=${DB_PGPASSWORD} --db.apiKey=${DB_DB_APIKEY}"),
        ("--env=GH_TOKEN=abc", "--env=GH_TOKEN=${DB_GH_TOKEN}"),
        ("--header=Authorization:abc", "--header=Authorization:${DB_AUTHORIZATION}"),
        ("Server=h;Password=abc;", "Server=h;Password=${DB_PASSWORD}"),
        ("https://x.test/mcp?a=1&token=abc", "https://x.test/mcp?a=${DB_A}&token=${DB_TOKEN}"),
        ("postgres://ada:p@ss@db/shop", "postgres://ada:${DB_SECRET}@db/shop"),
        ("https://x.test:8443/mcp?k=abc&v=2", "https://x.test:8443/mcp?k=${DB_K}&v=${DB_V}"),
        ("https://x.test/s/Zk3n-Q9xW2mP7vB4cL8dR1/mcp", "https://x.test/s/${DB_SECRET}/mcp"),
        (f"--login {TOKEN} --as={TOKEN}", "--login ${KEY} --as=${KEY}"),
        ("--header Authorization:${AUTH} --no-token -v valkey:8", None),
        ("git+https://x.test/neo4j/mcp-server-neo4j-cypher@v1", None),
    ],
)
def test_a_secret_among_the_arguments_stays_out_of_a_project_file(given, written):
    command, env = [sys.executable, *given.split()], {"KEY": TOKEN}
    referred, clear = (entries.Secrets("db", form) for form in (entries.REFERENCES["claude-code"], None))
    assert entries.command_entry("claude-code", command, env, referred)["args"] == (written or given).split()
    assert entries.command_entry("lmstudio", command, env, clear)["args"] == given.split()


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
    assert (env["HTTPS_PROXY"], env["NODE_EXTRA_CA_CERTS"]) == ("${HTTPS_PROXY}", "/office.pem")


def test_a_server_of_the_stateless_era_alone_is_installed_with_a_note(home):
    source = (SERVERS / "hello_raw.py").read_text("utf-8")
    (home / "new.py").write_text(source.replace('if method == "initialize":', "if False:"), "utf-8")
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
        ("vscode", {"type": "http"}, "${input:desk:DESK_TOKEN}"),
        ("cursor", {}, TOKEN),
        ("lmstudio", {}, TOKEN),
    ],
)
async def test_a_url_is_written_in_the_hosts_own_form(host, kind, token, url):
    path, key = prepare(host), "servers" if host == "vscode" else "mcpServers"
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
