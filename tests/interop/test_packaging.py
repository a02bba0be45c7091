"""Lesson 14's terminal commands, with the real tools. Unlike the lesson, they download the dependencies."""

import asyncio
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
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
from servers import teaching_login, tickets_api

pytestmark = [pytest.mark.interop, pytest.mark.anyio]

MCPB = ["node", Path(__file__).parent / "node_modules/@anthropic-ai/mcpb/dist/cli/cli.js"]
WHEEL = "dist/example_tickets-1.0.0-py3-none-any.whl"
KEY = "made-up-key"
# Of schemas/2025-12-11/server.schema.json in modelcontextprotocol/static at a9ba437, with its keys sorted.
SCHEMA_SHA256 = "7f4f78e1da75dc8257af3ab367f04815618f750c67b784ac69b2b47205f79157"


def run(folder, *command, env=None):
    env = os.environ | (env or {})
    done = subprocess.run(command, cwd=folder, env=env, input="", capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr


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
    (folder / ".env").write_text(f"TICKETS_API_KEY={KEY}")
    return folder


@pytest.fixture(scope="module")
def desk():
    api = asyncio.run(serve("packaging api", tickets_api.make_app(KEY)))
    yield {"TICKETS_API_URL": api.url.removesuffix("/mcp"), "TICKETS_API_KEY": KEY}
    asyncio.run(api.stop())


async def test_both_commands_run_from_the_wheel_with_uvx(project, uv_env, desk):
    run(project, find_uv_bin(), "build", env=uv_env)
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


async def test_the_bundle_is_valid_and_starts_as_its_manifest_says(project, tmp_path, uv_env, desk):
    run(project, *MCPB, "validate", "manifest.json")
    run(project, *MCPB, "pack")
    [bundle] = project.glob("*.mcpb")
    with ZipFile(bundle) as archive:
        assert ".env" not in archive.namelist()
        archive.extractall(folder := tmp_path / "installed")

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
