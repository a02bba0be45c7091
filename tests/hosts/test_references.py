"""A plain setting is written as typed, and a secret becomes a reference that no other entry shares."""

import json
import random
import shlex
import shutil
import subprocess
import sys

import pytest

from course_helpers.errors import CourseError
from course_helpers.files.course import SERVERS
from course_helpers.hosts import HOSTS, config_path, entries, install, references
from tests.hosts.configs import (
    SMALL,
    TOKEN,
    edit_entry,
    load,
    prepare,
    stored,
)

pytestmark = pytest.mark.usefixtures("proved")


GITHUB = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def printed_entry(receipt):
    (entries_by_name,) = json.loads(receipt.lines[1]).values()
    (entry,) = entries_by_name.values()
    return entry


@pytest.mark.parametrize(
    "host, in_file",
    [
        ("claude-code", "${SRV_MY_KEY}"),
        ("cursor", "${env:SRV_MY_KEY}"),
        ("vscode", "${env:SRV_MY_KEY}"),
        ("opencode", "{env:SRV_MY_KEY}"),
        ("lmstudio", TOKEN),
        ("claude-desktop", TOKEN),
    ],
)
def test_each_host_gets_a_secret_in_its_own_way(host, in_file, tmp_path):
    prepare(host)
    receipt = install(host, SMALL, name="srv", env={"MY_KEY": TOKEN, "READ_ONLY": "true"}, project=tmp_path)
    config = load(receipt.config)
    env = config[HOSTS[host].servers_key]["srv"][HOSTS[host].env_key]
    assert (env["MY_KEY"], env["READ_ONLY"]) == (in_file, "true")
    assert "inputs" not in config
    assert TOKEN not in repr(receipt) and "Deeplink" not in str(receipt)
    assert "plain text: READ_ONLY." in str(receipt)
    if in_file == TOKEN:
        assert "not shown here: MY_KEY." in str(receipt)
        assert sys.platform == "win32" or receipt.config.stat().st_mode & 0o077 == 0
    else:
        assert "not written: MY_KEY." in str(receipt) and "'<your MY_KEY>'" in str(receipt)


@pytest.mark.parametrize(
    "typed, written",
    [
        (f"-e GITHUB_PAT={GITHUB}", "-e GITHUB_PAT=${DB_GITHUB_PAT}"),
        ("--pass hunter2", "--pass ${DB_PASS}"),
        ("""--config '{"apiKey":"sk-abc123","n":1}'""", """--config '{"apiKey":"${DB_API_KEY}","n":1}'"""),
        ("--header 'Cookie: a=b1; c=d2'", "--header 'Cookie: ${DB_COOKIE}'"),
        (GITHUB, "${DB_TOKEN}"),
        ("postgres://ada:p/w0rd@db/shop", "postgres://ada:${DB_PASSWORD}@db/shop"),
        ("postgres://ada:p@ss@db/shop", "postgres://ada:${DB_PASSWORD}@db/shop"),
        ("--accessToken=abc", "--accessToken=${DB_ACCESS_TOKEN}"),
        ("--token abc --token def", "--token ${DB_TOKEN} --token ${DB_TOKEN_2}"),
        ("--env=GH_TOKEN=abc", "--env=GH_TOKEN=${DB_GH_TOKEN}"),
        ("--header 'Authorization: Bearer abc'", "--header 'Authorization: Bearer ${DB_TOKEN}'"),
        ("Server=h;Password=abc;", "Server=h;Password=${DB_PASSWORD};"),
        ("https://x.test/mcp?a=1&token=abc", "https://x.test/mcp?a=1&token=${DB_TOKEN}"),
        ("https://x.test/s/Zk3n-Q9xW2mP7vB4cL8dR1/mcp", "https://x.test/s/${DB_SECRET}/mcp"),
        (f"--login {TOKEN} --as={TOKEN}", "--login ${DB_KEY} --as=${DB_KEY}"),
        ("--header Authorization:${AUTH} --no-token -v valkey:8", None),
        ("--sort-key name --max-tokens 100 https://x.test/mcp?read_only=true", None),
        ("git+https://x.test/neo4j/mcp-server-neo4j-cypher@v1", None),
    ],
)
def test_a_secret_among_the_arguments_stays_out_of_a_project_file(typed, written):
    prepare("lmstudio")
    for host, expected in [("claude-code", written or typed), ("lmstudio", typed)]:
        install(host, [SMALL, *shlex.split(typed)], name="db", env={"KEY": TOKEN})
        assert stored(host, "db")["args"][1:] == shlex.split(expected)


def test_two_entries_never_share_a_variable():
    for name in ("prod", "test", "a-b", "a_b"):
        install("claude-code", SMALL, name=name, env={"DATABASE_URL": f"postgres://ada:pw{name}@db/shop"})
    servers = load(config_path("claude-code"))["mcpServers"]
    assert [entry["env"]["DATABASE_URL"] for entry in servers.values()] == [
        "${PROD_DATABASE_URL}",
        "${TEST_DATABASE_URL}",
        "${A_B_DATABASE_URL}",
        "${A_B_DATABASE_URL_2}",
    ]
    again = install("claude-code", SMALL, name="a_b", env={"DATABASE_URL": "postgres://ada:new@db/shop"})
    assert not again.changed


def test_a_variable_that_means_something_else_is_not_used(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "my-personal-token1")
    receipt = install("claude-code", SMALL, name="github", env={"GITHUB_TOKEN": GITHUB}, dry_run=True)
    assert receipt.entry["env"]["GITHUB_TOKEN"] == "${GITHUB_TOKEN_2}"

    receipt = install("claude-code", SMALL, name="github", env={"GITHUB_TOKEN": "my-personal-token1"})
    assert receipt.entry["env"]["GITHUB_TOKEN"] == "${GITHUB_TOKEN}"
    assert "has GITHUB_TOKEN already" in str(receipt)

    prepare("claude-code", b'{"mcpServers": {"theirs": {"args": ["${SHOP_KEY:-none}"]}}}')
    receipt = install("claude-code", SMALL, name="shop", env={"KEY": TOKEN})
    assert receipt.entry["env"]["KEY"] == "${SHOP_KEY_2}"

    prepare("opencode", b'{"provider": {"apiKey": "{env:AGENT_KEY}"}}')
    receipt = install("opencode", SMALL, name="agent", env={"KEY": TOKEN})
    assert receipt.entry["environment"]["KEY"] == "{env:AGENT_KEY_2}"


def test_opencode_needs_a_secret_with_a_quote_in_escaped_form(monkeypatch):
    monkeypatch.setenv("SRV_TOKEN", 'a"b')
    receipt = install("opencode", SMALL, name="srv", env={"TOKEN": 'a"b'})
    assert "write SRV_TOKEN_2 as it would be inside a JSON string" in str(receipt)


def test_a_reference_that_the_user_typed_stays_and_is_proved_with_its_value(proved, monkeypatch):
    monkeypatch.setenv("MINE", "blue")
    receipt = install("vscode", SMALL, env={"TEAM": "${env:MINE}"})
    assert (receipt.entry["env"]["TEAM"], proved[0].env["TEAM"]) == ("${env:MINE}", "blue")


def test_an_update_keeps_proves_and_prints_what_the_user_added(proved):
    prepare("cursor")
    install("cursor", SMALL, name="srv")
    edit_entry(
        "cursor", "srv", env={"KEY": TOKEN, "REGION": "eu"}, timeout=5, auth={"clientSecret": "abc123"}
    )
    assert not install("cursor", SMALL, name="srv").changed

    receipt = install("cursor", [SMALL, "--verbose"], name="srv")
    assert proved[-1].env == {"KEY": TOKEN, "REGION": "eu"}
    in_file = json.dumps(stored("cursor", "srv"))
    with_marks = in_file.replace(TOKEN, "[hidden]").replace("abc123", "[hidden]")
    assert printed_entry(receipt) == json.loads(with_marks)
    assert TOKEN in in_file and "Kept from the old entry: KEY, REGION, timeout, auth." in str(receipt)


@pytest.mark.parametrize("host", ["cursor", "claude-code"])
@pytest.mark.parametrize(
    "first, second",
    [
        ([SMALL], [SERVERS / "calculator.py"]),
        ([SERVERS / "hello_raw.py"], [SMALL]),
        ([SMALL, "https://a.test/mcp"], [SMALL, "https://b.test/mcp"]),
    ],
)
def test_another_server_under_the_same_name_inherits_nothing(host, first, second, proved):
    prepare(host)
    install(host, first, name="srv", env={"KEY": TOKEN})
    receipt = install(host, second, name="srv")
    assert stored(host, "srv") == printed_entry(receipt)
    assert list(stored(host, "srv")["env"]) == ["INSTALLED_BY"] and proved[-1].env == {}
    assert "Not kept from the old entry: KEY." in str(receipt)


@needs_git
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
    assert "${env:HELLO_RAW_KEY}" in staged and TOKEN not in staged


ORDINARY = {
    "READ_ONLY": ["true", "false", "1"],
    "USER": ["reporting", "Ada Lovelace", "zoë"],
    "JIRA_PROJECT_KEY": ["PLATFORM", "OPS2"],
    "MAX_TOKENS": ["100000", "4096"],
    "PROJECT_ID": ["3f2b8c1e-9d4a-4e7b-8a61-0c5d2f9e7b13", "shop-2026"],
    "API_URL": ["https://api.example.com/v2?page=1&read_only=true", "http://localhost:8000"],
    "DATABASE_URL": ["sqlite:///shop.db", "postgres://ada@db:5432/shop"],
    "TOKEN_FILE": ["/etc/shop/token", "C:\\keys\\token.txt"],
    "MODEL": ["mixtral-8x7b-instruct", 'say "hi" // now', ""],
}


def ordinary_settings(dice):
    """Some variables, and the same settings as options."""
    env = {name: dice.choice(ORDINARY[name]) for name in dice.sample(sorted(ORDINARY), 4)}
    words = []
    for name, value in env.items():
        option = "--" + name.lower().replace("_", "-")
        words += dice.choice([[option, value], [f"{option}={value}"], ["-e", f"{name}={value}"]])
    return env, words


def test_ordinary_settings_are_proved_printed_and_written_as_typed(proved):
    dice = random.Random(0)
    for _ in range(60):
        host = dice.choice(sorted(HOSTS))
        prepare(host, b"{}")
        env, words = ordinary_settings(dice)
        receipt = install(host, [SMALL, *words], name="srv", env=env)
        assert printed_entry(receipt) == stored(host, "srv")
        for entry in (proved[-1], entries.from_json(stored(host, "srv"), HOSTS[host])):
            assert (entry.command[2:], entry.env) == (words, env)


def planted(dice):
    """A credential, and the variables and words that carry it."""
    letters = "".join(dice.choices("abcdefghkmnpqrstuvwxyzABCDEFGHKMNPQRSTUVWXYZ23456789", k=30))
    key = dice.choice(["ghp_", "sk-proj-", "xoxb-1", "hf_"]) + letters
    password = letters[:6] + dice.choice("/+!%.") + letters[6:10] + "7"
    secret = dice.choice([key, password])
    return dice.choice(
        [
            (key, {"ANYTHING": key}, []),
            (key, {}, [key]),
            (secret, {"SHOP_TOKEN": secret}, ["--login", secret]),
            (secret, {"DATABASE_URL": f"postgres://ada:{secret}@db/shop"}, []),
            (secret, {}, [f"mysql://ada:{secret}@db/shop"]),
            (secret, {}, [dice.choice(["--pass", "--api-key", "--clientSecret"]), secret]),
            (secret, {}, ["-e", f"GITHUB_PAT={secret}"]),
            (secret, {}, ["--config", json.dumps({"db": {"apiKey": secret}})]),
            (secret, {}, ["--header", f"Cookie: id={secret}"]),
            (secret, {}, [f"https://x.test/mcp?v=2&access_token={secret}"]),
        ]
    )


@needs_git
def test_a_planted_credential_is_in_no_output_and_no_staged_file(proved, tmp_path, monkeypatch):
    dice = random.Random(1)
    prepare("lmstudio"), prepare("claude-desktop"), prepare("cursor")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    secrets = []
    for number in range(60):
        host = dice.choice(sorted(HOSTS))
        env, words = ordinary_settings(dice)
        secret, secret_env, secret_words = planted(dice)
        secrets.append(secret)
        server = [SMALL, *words, *secret_words]
        receipt = install(host, server, name=f"s{number}", env=env | secret_env, project=tmp_path)
        assert secret not in repr(receipt) and secret not in str(receipt)

        # With the right values in its variables, the host starts exactly what was proved.
        row = HOSTS[host]
        config = load(receipt.config)
        entry = entries.from_json(config[row.servers_key][f"s{number}"], row)
        for variable in references.variables_in(entry, row):
            is_whole_variable = variable.endswith("DATABASE_URL")
            monkeypatch.setenv(variable, secret_env["DATABASE_URL"] if is_whole_variable else secret)
            if variable.endswith("COOKIE"):
                monkeypatch.setenv(variable, f"id={secret}")
        assert vars(references.as_the_host_reads(entry, row)) == vars(proved[-1])

    subprocess.run(["git", "add", "-A"], cwd=tmp_path, check=True)
    staged = subprocess.check_output(["git", "diff", "--cached"], cwd=tmp_path, encoding="utf-8")
    assert "mcp-course" in staged
    assert [secret for secret in secrets if secret in staged] == []
