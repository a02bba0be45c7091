"""Lesson 13 with oidc-provider. The commands, the cells and the expected words come from the lesson."""

import asyncio
import json
import shlex
import webbrowser

import httpx2
import pytest
from click.testing import CliRunner
from mcp import Client
from mcp.client.oauth import BrowserAuth

from course_helpers import serve
from course_helpers.cli import main
from course_helpers.files.course import SERVERS
from servers import tickets_api
from tests.interop.deployment import HERE, Person, running_provider
from tests.sign_in_site import API_KEY, lesson_cell, run_cell, served, server_module, table_in

pytestmark = [pytest.mark.interop, pytest.mark.anyio]


@pytest.fixture
def env():
    with served(lambda url: tickets_api.make_app(API_KEY)) as help_desk:
        yield {"TICKETS_API_URL": help_desk, "TICKETS_API_KEY": API_KEY}


async def test_each_step_gives_the_message_in_the_lessons_table(tmp_path, env, monkeypatch, capsys):
    install, start = lesson_cell("npm install").split("```")[1].splitlines()[1:]
    pinned = json.loads((HERE / "package.json").read_text("utf-8"))["dependencies"]["oidc-provider"]
    assert install == f"npm install oidc-provider@{pinned}"  # which make test-interop has installed
    monkeypatch.setattr(webbrowser, "open", Person("ada").open)

    with running_provider(tmp_path, start.split()) as provider:
        cell = lesson_cell('provider_url = ""').replace('= ""', f'= "{provider.url}"')
        names = await run_cell(cell, serve=serve, env=env, SOURCE=SERVERS / "tickets_sign_in.py")
        try:
            program, *arguments = shlex.split(capsys.readouterr().out)
            assert program == "mcp-course"
            rows = table_in(lesson_cell("Meet the failures"))
            for step, _, words, _ in rows:
                assert provider.step == int(step)
                result = await asyncio.to_thread(CliRunner().invoke, main, arguments)
                assert [row[2] for row in rows if row[2] in result.output] == [words], result.output
                provider.press_enter()
            result = await asyncio.to_thread(CliRunner().invoke, main, [*arguments, "--client-id", "my-app"])
            assert (provider.step, result.exit_code) == (5, 0) and words in result.output
        finally:
            await names["second"].stop()


async def test_the_lessons_introspection_accepts_the_providers_opaque_tokens(tmp_path, env, monkeypatch):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    server = server_module("tickets_sign_in")
    names = await run_cell(lesson_cell("class IntrospectionVerifier"), httpx2=httpx2)

    with running_provider(tmp_path, ["node", "oidc_provider.mjs", "4"]) as provider:
        details = {"grant_types": ["client_credentials"], "response_types": []}
        details["token_endpoint_auth_method"] = "client_secret_post"
        ours = httpx2.post(f"{provider.url}/reg", json=details, trust_env=False).json()

        def verifier_for(url):
            endpoint = f"{provider.url}/token/introspection"
            return names["IntrospectionVerifier"](endpoint, ours["client_id"], ours["client_secret"], url)

        def make_app(root):
            url = f"{root}/mcp"
            keys_url = f"{provider.url}/jwks"
            return server.make_app(
                server.build(url, provider.url, keys_url, token_verifier=verifier_for(url))
            )

        with served(make_app) as root:
            url = f"{root}/mcp"
            auth = BrowserAuth("test", open_url=Person("ada").visit)
            async with Client(url, auth=auth) as client:
                ticket = await client.call_tool("read_ticket", {"ticket_id": 1001})
        assert ticket.structured_content["requester"] == "ada"

        tokens = await auth.for_server(url).get_tokens()
        assert "." not in tokens.access_token  # so it is not a JWT
        assert await verifier_for("https://wiki.example/mcp").verify_token(tokens.access_token) is None
        assert await verifier_for(url).verify_token(tokens.refresh_token) is None
