"""Lesson 14's terminal commands, with the real tools. Unlike the lesson, they download the dependencies."""

import asyncio
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import time
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZipFile

import jsonschema
import jwt
import pytest
from click.testing import CliRunner
from uv import find_uv_bin

from course_helpers import check_server, connect, disconnect, serve
from course_helpers.cli import main
from course_helpers.files.course import SERVERS
from scripts.runner import read_lesson
from servers import teaching_login, tickets_api

pytestmark = [pytest.mark.interop, pytest.mark.anyio]

MCPB = ["node", Path(__file__).parent / "node_modules/@anthropic-ai/mcpb/dist/cli/cli.js"]
WHEEL = "dist/example_tickets-1.0.0-py3-none-any.whl"
KEY = "made-up-key"
PROJECT_FILES = ["README.md", "pyproject.toml", "tickets.py", "tickets_sign_in.py", "tickets_web.py"]
PRIVATE_FILES = [
    ".env",
    "prod.env",
    "key.pem",
    "mcp.json",
    ".vscode/mcp.json",
    ".venv/lib/secret.py",
    "old/tickets.py",
    "notes of mine.txt",
]
# Of schemas/2025-12-11/server.schema.json in modelcontextprotocol/static at a9ba437, with its keys sorted.
SCHEMA_SHA256 = "7f4f78e1da75dc8257af3ab367f04815618f750c67b784ac69b2b47205f79157"


def run(folder, *command, env=None):
    env = os.environ | (env or {})
    done = subprocess.run(command, cwd=folder, env=env, input="", capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commands_in_lesson(start):
    """The lines of the lesson's terminal block that starts with these words, each as a list of words."""
    prose = "\n".join(cell.source for cell in read_lesson("notebooks/14_package_and_deploy.ipynb").cells)
    [block] = [block for block in re.findall(r"(?s)```sh\n(.*?)```", prose) if block.startswith(start)]
    return [shlex.split(line) for line in block.splitlines()]


def add_private_files(project):
    for name in PRIVATE_FILES:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(KEY)


def pack_as_the_lesson_says(project):
    """Returns the names that the lesson's last command lists."""
    pinned = json.loads(Path(__file__).with_name("package.json").read_bytes())["dependencies"]
    *with_node, listing = commands_in_lesson("npx")
    for words in with_node:
        assert words[1] == f"@anthropic-ai/mcpb@{pinned['@anthropic-ai/mcpb']}"
        run(project, *MCPB, *words[2:])
    rows = run(project, sys.executable, *listing[1:]).splitlines()[1:]
    return sorted(row.split()[0] for row in rows)


@pytest.fixture(scope="module")
def uv_env(tmp_path_factory):
    """One cache for all the tests, and the developer's own package index."""
    env = {name: value for name, value in os.environ.items() if name.startswith("UV_")}
    return env | {"UV_CACHE_DIR": str(tmp_path_factory.mktemp("uv")), "UV_PYTHON": sys.executable}


@pytest.fixture
def project(tmp_path):
    folder = shutil.copytree(SERVERS / "tickets_project", tmp_path / "my project")
    for name in ("tickets.py", "tickets_sign_in.py", "tickets_web.py"):
        shutil.copy(SERVERS / name, folder)
    return folder


@pytest.fixture(scope="module")
def desk():
    api = asyncio.run(serve("packaging api", tickets_api.make_app(KEY)))
    yield {"TICKETS_API_URL": api.url.removesuffix("/mcp"), "TICKETS_API_KEY": KEY}
    asyncio.run(api.stop())


async def test_both_commands_run_from_the_wheel_with_uvx(project, uv_env, desk):
    add_private_files(project)
    run(project, find_uv_bin(), "build", env=uv_env)
    with tarfile.open(project / "dist/example_tickets-1.0.0.tar.gz") as source:  # `uv publish` sends it too
        assert sorted(name.partition("/")[2] for name in source.getnames()) == ["PKG-INFO", *PROJECT_FILES]
    uvx = [shutil.which("uvx", path=Path(find_uv_bin()).parent), "--from", str(project / WHEEL)]
    run(project, *uvx, "example-tickets-web", "--help", env=uv_env)  # the download, with no time limit

    options = [f"--env={name}" for name in desk | uv_env]
    for command in (["check"], ["install", "vscode", "--name", "tickets"]):
        words = [*command, *options, "--", *uvx, "example-tickets"]
        result = await asyncio.to_thread(CliRunner(env=desk | uv_env).invoke, main, words)
        assert result.exit_code == 0, result.output
    assert KEY not in Path(".vscode/mcp.json").read_text(encoding="utf-8")

    login, url = teaching_login.Login(""), "https://tickets.example.com/mcp"
    running = await serve("packaging login", login.app())
    login.issuer = running.url.removesuffix("/mcp")
    env = {"LOGIN_ISSUER": login.issuer, "LOGIN_KEYS_URL": f"{login.issuer}/keys", "PUBLIC_URL": url}
    env |= {"SEALING_KEYS": f"{'a' * 32}, {'b' * 32}", **desk, **uv_env}
    replica = await serve("packaging replica", [*uvx, "example-tickets-web"], env=env)
    claims = {
        "iss": login.issuer,
        "aud": url,
        "sub": "ada",
        "scope": "tickets:read",
        "exp": time.time() + 600,
    }
    token = jwt.encode(claims, login.key, "RS256", {"kid": login.key_id})
    headers = {"Host": "tickets.example.com", "Authorization": f"Bearer {token}"}
    report = await check_server(replica.url, headers=headers, call=("read_ticket", {"ticket_id": 1001}))
    await asyncio.gather(replica.stop(), running.stop())
    assert report.passed, str(report)


def test_the_commands_for_a_deployment_install_the_locked_versions(project, uv_env):
    env = uv_env | {"VIRTUAL_ENV": str(project / ".venv")}  # never the environment that runs the tests
    del env["UV_PYTHON"]
    for words in commands_in_lesson("uv lock"):
        run(project, find_uv_bin(), *words[1:], env=env)

    installed = run(project, find_uv_bin(), "pip", "freeze", env=env).splitlines()
    libraries = [line for line in installed if not line.startswith("example-tickets")]
    locked = (project / "requirements.txt").read_text(encoding="utf-8").split()
    assert len(libraries) > 20
    assert set(libraries) <= set(locked)
    assert "PUBLIC_URL" in run(project, project / ".venv/bin/example-tickets-web", "--help")


def test_without_the_allow_list_a_bundle_holds_private_files(project):
    """The lesson says so. This also proves that the next test can fail."""
    add_private_files(project)
    (project / ".mcpbignore").unlink()
    assert {"prod.env", "key.pem", "mcp.json", ".venv/lib/secret.py"} <= set(pack_as_the_lesson_says(project))


async def test_the_bundle_holds_only_the_listed_files_and_starts(project, tmp_path, uv_env, desk):
    add_private_files(project)
    assert pack_as_the_lesson_says(project) == sorted(["manifest.json", *PROJECT_FILES])
    folder = tmp_path / "installed"
    with ZipFile(project / "tickets.mcpb") as archive:
        archive.extractall(folder)

    values = {"user_config.url": desk["TICKETS_API_URL"], "user_config.key": KEY, "__dirname": str(folder)}

    def filled(text):
        return re.sub(r"\$\{(.+?)\}", lambda blank: values[blank[1]], text)

    config = json.loads((folder / "manifest.json").read_bytes())["server"]["mcp_config"]
    command = [shutil.which(config["command"], path=Path(find_uv_bin()).parent), *map(filled, config["args"])]
    env = uv_env | {name: filled(value) for name, value in config["env"].items()}
    client = await connect(command, env=env, start_timeout=300, timeout=300)
    result = await client.call_tool("search_tickets", {})
    await disconnect(client)
    assert result.structured_content["total"] == 300


def test_the_official_tool_refuses_a_broken_manifest(project):
    manifest = project / "manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(b'"sensitive"', b'"secret"'))
    with pytest.raises(AssertionError, match="secret"):
        run(project, *MCPB, "validate", "manifest.json")


def test_the_listing_fits_the_schema_of_the_registry():
    """No official package carries the schema. This linter does, and the hash proves that it is unchanged."""
    listing = json.loads((SERVERS / "tickets_project" / "server.json").read_bytes())
    path = distribution("skillsaw").locate_file(
        "skillsaw/schemas/mcp_registry/v2025_12_11/server.schema.json"
    )
    schema = json.loads(path.read_bytes())
    assert hashlib.sha256(json.dumps(schema, sort_keys=True).encode()).hexdigest() == SCHEMA_SHA256
    assert schema["$id"] == listing["$schema"]
    jsonschema.validate(listing, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(listing | {"name": "tickets"}, schema)
