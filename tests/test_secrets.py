"""Both mistakes: ordinary data must pass unchanged, and a credential must never pass. Keys are made up."""

import base64
import html
import json
import random
import string
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from course_helpers.secrets import (
    HIDDEN,
    NOTE_FOR_MODEL,
    Hider,
    holds_hidden,
    is_secret,
    looks_like_key,
    replace_secrets,
    replace_secrets_in_command,
)

DATABASE = "postgresql://postgres:postgres@localhost/shop"
PLAIN = {
    "READ_ONLY": "true",
    "USER": "reporting",
    "JIRA_PROJECT_KEY": "PLATFORM",
    "MAX_TOKENS": "100000",
    "GIT_AUTHOR_NAME": "Ada Lovelace",
    "PROJECT_ID": "3f2b8c1e-7a4d-4e9b-9c55-0d1e2f3a4b5c",
    "WORKSPACE": "3f2b8c1e-7a4d-4e9b-9c55-0d1e2f3a4b5d",
    "GIT_COMMIT": "9fceb02d0ae598e95dc970b74767f19372d61af8",
    "TOKEN_FILE": "/run/secrets/token",
    "TOKEN_URL": "https://login.example/oauth2/token",
    "TOKEN_EXPIRY": "3600s",
    "USE_TOKEN": "false",
    "AUTH": "basic",
    "AUTH_PROVIDER": "azure-ad-b2c",
    "SSH_PRIVATE_KEY": "~/.ssh/id_ed25519",
    "GOOGLE_APPLICATION_CREDENTIALS": "service-account.json",
    "MODEL": "mixtral-8x7b-instruct",
    "OTHER_MODEL": "Qwen3-Coder-30B-A3B-Instruct-Q4_K_M",
    "KEYBOARD_LAYOUT": "de-ch",
    "BYPASS_CACHE": "always",
    "DATABASE_URL": "postgresql://reporting@localhost:5432/shop?sslmode=require",
    "SITE": "http://localhost:8000/@ada/notes?read_only=true&sort_key=name",
    "API_KEY": "${env:API_KEY}",
    "Authorization": "Bearer ${TOKEN}",
    "X-Tenant": "acme",
}
PREFIXES = ["sk-proj-", "sk-ant-api03-", "sk-", "ghp_", "github_pat_", "hf_", "AIza", "xoxb-1", "glpat-"]


def marked(label, secret):
    return f"<{secret}>"


@pytest.mark.parametrize("name", PLAIN)
def test_a_plain_setting_is_not_a_secret(name):
    assert not is_secret(name, PLAIN[name])


@pytest.mark.parametrize(
    "name, expected",
    [
        ("GITHUB_PAT", "<abc>"),
        ("PGPASSWORD", "<postgres>"),
        ("DB_CREDS", "<ada:hunter2>"),
        ("db.password", "<123456>"),
        ("MY_KEY", "<s3cret-token>"),
        ("API_KEY_PROD", "<made-up-key-1>"),
        ("clientSecret", "<two words>"),
        ("X-Auth", "<letmein>"),
        ("Authorization", "Bearer <abc>"),
        ("Authorization", "Basic <YWRhOnB3>"),
        ("Cookie", "<a=b; c=d>"),
        ("DATABASE_URL", "postgresql://postgres:<postgres>@localhost/shop"),
        ("DATABASE_URL", "postgresql://ada:<12/a@b>@db:5432/shop"),
        ("REDIS_URL", "redis://:<pw>@cache"),
        ("HTTPS_PROXY", "ada:<pw>@proxy.example:8080"),
        ("CONNECTION", "Server=db;Password=<pw>;Database=shop"),
        ("", "https://mcp.example/mcp?read_only=true&key=<abc%2Bdef123456>&page=2"),
        ("", "https://mcp.example/mcp?key=<letters>"),
        ("", "https://mcp.example/<Made-Up-Token-0123456789>/mcp"),
        ("ANYTHING", "<wJalr7tnFEMI/K7MDENG/bPx3fiCY9zAbQ1eKxY2>"),
        ("ANYTHING", "<0f9e8d7c6b5a43210f9e8d7c6b5a4321>"),
    ],
)
def test_only_the_secret_part_of_a_setting_is_replaced(name, expected):
    value = expected.replace("<", "").replace(">", "")
    assert replace_secrets(name, value, marked) == expected


@pytest.mark.parametrize(
    "expected",
    [
        ["-e", "GITHUB_PAT=<ghp_abc>", "-e", "READ_ONLY=true", "-e", "GITHUB_TOKEN"],
        ["--pass", "<hunter>", "--password=<a b;c>", "--env=A_TOKEN=<x>"],
        ["--config", '{"apiKey":"<sk-abc>","limit":5,"auth":{"user":"ada","password":"<a \\" b>"}}'],
        ["--header", "Cookie: <a=b; c=d>", "--header", "Authorization: Bearer <abc>"],
        ["<aB3dE5gH7jK9mN1pQ3sT5v>"],
        ["-u", "ada:<hunter>", "--user=ada@example.com:<a:b>", "--proxy-user", "ada:<123456>"],
        ["-p", "a-package", "server", "-u", "ada", "-p", "<hunter>"],
        ["--username=ada", "-h", "db", "-p", "<123456>"],
        ["run", "--user", "1000:1000", "-p", "127.0.0.1:80:80/tcp", "-p", "8080", "image:latest"],
        ["-u", "localhost:8080/mcp", "-u", "https://mcp.example:8443", "-u", "ada:${ADAS_PASSWORD}"],
        ["run", "-u", "node", "-p", "8000-8010:8000-8010", "-p", "127.0.0.1::80"],
        ["-u", "-m", "server", "-p", "my-project"],
        ["--toolset", "docs", "--sort-key", "name", "--no-auth", "serve", "--use-token", "-v"],
        ["-y", "@scope/server-github@2026.10.1", "image@sha256:" + "ab12" * 16],
    ],
)
def test_only_the_secrets_in_a_command_are_replaced(expected):
    words = [word.replace("<", "").replace(">", "") for word in expected]
    assert replace_secrets_in_command(["npx", *words], marked) == ["npx", *expected]


def test_a_common_password_is_hidden_in_its_url_and_nowhere_else():
    hider = Hider({"DATABASE_URL": DATABASE})
    compose = "image: postgres:17\nenvironment:\n  POSTGRES_PASSWORD: postgres\nports: [5432]"
    assert hider.for_model(compose) == compose
    assert hider.for_model(DATABASE) == f"postgresql://postgres:{HIDDEN}@localhost/shop\n{NOTE_FOR_MODEL}"


@pytest.mark.parametrize(
    "text",
    [
        "Set the URL to postgres://user:password@host/db, and the key to sk-proj-xxxxxxxxxxxxxxxxxxxx.",
        '{"next_page_token": "aB3dE5gH7jK9mN1pQ3sT5v", "key": "PLATFORM-12"}',
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8: add the task-management-dashboard-service",
    ],
)
def test_a_result_that_only_resembles_a_secret_is_unchanged(text):
    assert Hider({"DATABASE_URL": DATABASE}).for_model(text) == text


@pytest.mark.parametrize(
    "line",
    [
        "    token = read_tokn(path)",
        "    client = Client(api_key=os.environ['TICKETS_API_KEY'], token=tokn)",
        "    print('key:', settings['key'], input(\"Password: \"))",
        "KeyError: 'TICKETS_API_KEY'",
        "OAuth2AuthorizationError: Invalid token: expired",
        "request 0f9e8d7c6b5a43210f9e8d7c6b5a4321 failed",
    ],
)
def test_a_log_keeps_the_learners_code_and_ordinary_errors(line):
    assert Hider().in_log(line) == line


@pytest.mark.parametrize(
    "line",
    [
        "AZURE_OPENAI_API_KEY=<0f9e8d7c6b5a43210f9e8d7c6b5a4321>",
        '    PASSWORD = "<hunter>"',
        "headers: {'Authorization': 'Bearer <made-up>'}",
        "token <eyJhbGciOiJub25lIn0.eyJzdWIiOiJhZGEifQ.c2ln> has expired",
        "cannot reach mysql://ada:<pw>@db/shop",
    ],
)
def test_a_log_hides_a_secret_that_nobody_passed(line):
    before, _, rest = line.partition("<")
    secret, _, after = rest.partition(">")
    assert Hider().in_log(before + secret + after) == before + HIDDEN + after


def test_a_login_is_hidden_as_http_sends_it():
    header = base64.b64encode(b"ada:pw").decode()
    assert header not in Hider({"HTTPS_PROXY": "http://ada:pw@proxy"}).in_log(f"sent {header}")
    assert "open-sesame" not in Hider({"Authorization": "Basic YWRhOm9wZW4tc2VzYW1l"}).in_log("open-sesame")


def test_the_name_of_a_model_does_not_look_like_a_key():
    assert not any(looks_like_key(PLAIN[name]) for name in ("MODEL", "OTHER_MODEL"))
    assert looks_like_key("0f9e8d7c6b5a43210f9e8d7c6b5a4321")


def test_our_mark_is_found_anywhere_in_the_arguments():
    assert holds_hidden({"edits": [{"text": f"url: a:{HIDDEN}@b"}]})
    assert holds_hidden({HIDDEN: 1})
    assert holds_hidden({"url": "a:%5Bhidden%5D@b"})
    assert not holds_hidden({"text": "a hidden file", "flags": ["hidden"], "count": 1})


def random_text(seed, alphabet=string.ascii_letters + string.digits, length=36):
    return "".join(random.Random(seed).choices(alphabet, k=length))


ORDINARY = st.one_of(
    st.sampled_from([*PLAIN.values(), "postgres", "lm-studio", "password", "token"]),
    st.integers().map(str),
    st.uuids().map(str),
    st.text(string.ascii_letters + "é ", max_size=12),
)


@given(st.lists(ORDINARY), st.sampled_from([" ", "\n", ", ", " - "]))
def test_an_ordinary_result_passes_unchanged(parts, separator):
    hider = Hider({**PLAIN, "DATABASE_URL": DATABASE, "LLM_API_KEY": "lm-studio", "DB_PASSWORD": "100000"})
    text = separator.join(parts)
    assert hider.for_model(text) == text


@given(st.sampled_from(["NAME", "REGION", "--toolset", "X-Tenant", "DEFAULT_PROJECT", ""]), ORDINARY)
def test_an_ordinary_setting_passes_unchanged(name, value):
    if value != PLAIN["GIT_COMMIT"]:  # without its name, nobody can tell it from a key
        assert replace_secrets(name, value, marked) == value


ENCODINGS = [
    str,
    repr,
    json.dumps,
    html.escape,
    quote,
    quote_plus,
    lambda secret: quote(quote(secret, safe=""), safe=""),
    lambda secret: json.dumps(secret).replace("/", "\\/"),
    lambda secret: repr(secret.encode()),
    lambda secret: base64.b64encode(secret.encode()).decode(),
]
WAYS_TO_PASS = [
    lambda secret: Hider({"SERVICE_TOKEN": secret}),
    lambda secret: Hider({"Authorization": f"Bearer {secret}"}),
    lambda secret: Hider({"HTTPS_PROXY": f"http://ada:{quote(secret, safe='')}@proxy.example:8080"}),
    lambda secret: Hider({"": f"https://mcp.example/mcp?key={quote(secret, safe='')}"}),
    lambda secret: Hider(command=["server", "--pass", secret]),
    lambda secret: Hider(command=["server", "-u", "ada", "-p", secret]),
    lambda secret: Hider(command=["docker", "run", "-e", f"DB_PASSWORD={secret}"]),
]


@given(
    st.integers(),
    st.text("+/=@&'\"\\<é !", max_size=4),
    st.sampled_from(WAYS_TO_PASS),
    st.sampled_from(ENCODINGS),
    ORDINARY,
)
def test_a_passed_credential_is_hidden_in_every_encoding(seed, odd_characters, passed, encode, around):
    start = random_text(seed, length=7)
    secret = f"{start}{odd_characters}4{random_text(seed + 1, length=5)}"
    hider = passed(secret)
    text = f"{around} {encode(secret)} {around}"
    for shown in (hider.in_log(text), hider.for_model(text)):
        assert HIDDEN in shown
        assert start not in shown
        assert encode(secret) not in shown


@given(
    st.sampled_from(PREFIXES),
    st.integers(),
    st.sampled_from(["{}", "NAME={}", '{{"note": "a\\n{}"}}', "https://mcp.example/mcp?x={}", "use {}."]),
)
def test_an_issued_key_is_hidden_everywhere_without_being_passed(prefix, seed, template):
    body = random_text(seed)
    text = template.format(prefix + body)
    assert body not in Hider().in_log(text)
    assert body not in Hider().for_model(text)
    assert body not in replace_secrets("NOTE", text, lambda label, secret: "${X}")


@given(st.integers(), st.sampled_from([string.ascii_letters + string.digits, "0123456789abcdef"]))
def test_a_bare_random_token_never_reaches_a_config_file(seed, alphabet):
    token = random_text(seed, alphabet)
    assert replace_secrets_in_command(["server", token], marked) == ["server", f"<{token}>"]


@given(st.text("ab1:/@=?&\"'\\ %{}key", max_size=40))
def test_replacing_each_secret_with_itself_gives_the_same_text(value):
    assert replace_secrets("PROXY", value, lambda label, secret: secret) == value
    Hider({"PROXY": value, "TOKEN": value}).in_log(value)
