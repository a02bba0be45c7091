"""Lesson 13's settings for Entra ID and Keycloak, on imitations that behave as their guides describe."""

import json
import time
from functools import partial
from types import SimpleNamespace

import jwt
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth, ServerSettings
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from servers import teaching_login, tickets_api
from tests import sign_in_site
from tests.sign_in_site import API_KEY, lesson_cell, run_cell, served, server_module, table_in

pytestmark = pytest.mark.anyio

server = server_module("tickets_sign_in")


class Imitation(teaching_login.Login):
    """Its issuer has a path, its metadata is only at the last of the three addresses, and it has no
    dynamic registration."""

    def __init__(self, root):
        super().__init__(root + self.path)
        self.root = root

    async def metadata(self, request):
        usual = json.loads((await super().metadata(request)).body)
        return JSONResponse(usual | {"registration_endpoint": None})

    def app(self):
        routes = [
            Route(f"{self.path}/.well-known/openid-configuration", self.metadata),
            Route(self.keys_path, self.keys),
            Route(f"{self.path}/authorize", self.authorize, methods=["GET", "POST"]),
            Route(f"{self.path}/token", self.token, methods=["POST"]),
        ]
        return Starlette(routes=routes)

    def issue(self, subject, client_id, resource, scope):
        claims = self.claims(subject, resource, scope)
        claims |= {"azp": client_id, "iat": int(time.time()) + 2, "exp": int(time.time()) + 600}
        token = jwt.encode(claims, self.key, "RS256", {"kid": self.key_id})
        return {"access_token": token, "token_type": "Bearer", "scope": scope}


class Entra(Imitation):
    path = "/TENANT/oauth21/2026-08"
    keys_path = "/TENANT/discovery/v2.0/keys"
    scope_form = "{url}/{name}"

    def claims(self, subject, resource, scope):
        names = scope.replace(f"{resource}/", "")
        return {"iss": f"{self.root}/TENANT/v2.0", "aud": "APP_ID", "sub": "x", "oid": subject, "scp": names}


class Keycloak(Imitation):
    path = "/realms/REALM"
    keys_path = "/realms/REALM/protocol/openid-connect/certs"
    scope_form = "{name}"

    def claims(self, subject, resource, scope):
        return {"iss": self.issuer, "aud": [resource, "account"], "sub": subject, "scope": f"email {scope}"}


@pytest.mark.parametrize("provider", [Entra, Keycloak])
async def test_the_table_and_the_pre_registered_client_work_as_written(provider, monkeypatch, capsys):
    def make_server(root):
        url = f"{root}/mcp"
        scopes = {provider.scope_form.format(url=url, name=name): name for name in teaching_login.SCOPES}
        monkeypatch.setattr(teaching_login, "SCOPES", scopes)
        for whose, name, value in table_in(lesson_cell("LOGIN_SCOPE_PREFIX")):
            value = value.replace("YOUR_URL", url)
            value = value.replace("https://login.microsoftonline.com", login).replace("https://HOST", login)
            if whose == provider.__name__:
                monkeypatch.setenv(name, value)
        issuer = server.url_setting("LOGIN_ISSUER")
        return server.make_app(server.build(url, issuer, server.url_setting("LOGIN_KEYS_URL")))

    with (
        served(lambda root: provider(root).app()) as login,
        served(lambda root: tickets_api.make_app(API_KEY)) as help_desk,
    ):
        monkeypatch.setenv("TICKETS_API_URL", help_desk)
        monkeypatch.setenv("TICKETS_API_KEY", API_KEY)
        with served(make_server) as root:
            pages = []
            names = await run_cell(
                lesson_cell("RegisteredClient("),
                ServerSettings=ServerSettings,
                Client=Client,
                BrowserAuth=BrowserAuth,
                partial=partial,
                press_allow=lambda person, link: sign_in_site.press(person, pages, link),
                login=SimpleNamespace(url=login + provider.path),
                tickets=SimpleNamespace(url=f"{root}/mcp"),
            )
            async with Client(f"{root}/mcp", auth=names["auth"]) as client:
                closed = await client.call_tool("set_status", {"ticket_id": 1001, "status": "closed"})
    assert "As my-app: Printer" in capsys.readouterr().out
    assert closed.structured_content["status"] == "closed"
    assert ["tickets:write" in page.text for page in pages] == [False, True]
