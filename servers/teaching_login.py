"""An OAuth authorization server FOR TEACHING ONLY, used in lesson 13. Never deploy it.

It asks for no password, so anyone can sign in as anyone. It issues tokens for any server, and it forgets
everything when it stops. Run `python teaching_login.py [PORT]`. It prints its URL, which is its issuer.

    GET  /.well-known/oauth-authorization-server    lists the other addresses
    POST /register      gives an app a client id, and gives a program a secret too
    GET  /authorize     shows the consent page, whose form is posted to the same URL
    POST /token         gives an access token for a code, a refresh token or a program's secret
    POST /introspect    tells a program whether a token is valid, and what it allows
    GET  /keys          gives the public key that checks the signatures

One client is pre-registered. Its id is my-app, and its redirect URI is http://127.0.0.1/callback.
"""

import base64
import hashlib
import html
import os
import secrets
import socket
import sys
import time
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

import httpx2
import jwt
import uvicorn
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

PEOPLE = ["ada", "ben", "chloe", "dev", "emi", "farid"]
SCOPES = {"tickets:read": "Read your tickets", "tickets:write": "Create and change your tickets"}
CODE_SECONDS = 60
TOKEN_SECONDS = 10 * 60
REFRESH_SECONDS = 8 * 60 * 60
PAGE = """<!doctype html>
<html lang="en"><meta name="viewport" content="width=device-width"><title>Teaching sign-in</title>
<body style="font: 18px/1.5 sans-serif; max-width: 34em; margin: 2em auto; padding: 0 1em">
<p style="background: #ffe9a8; padding: .5em">For teaching only: nobody is asked for a password.</p>
<h1>Allow {app}?</h1>
<p>This app wants to do these things at {resource}:</p>
<ul>{scopes}</ul>
<p>Your answer goes to {host}.</p>
<form method="post"><label>Sign in as <select name="person">{people}</select></label>
<button name="answer" value="allow">Allow</button> <button name="answer" value="deny">Deny</button></form>
"""


class App(BaseModel):
    """What a client says about itself when it registers."""

    client_name: str = "an app with no name"
    redirect_uris: list[str] = []
    grant_types: list[str] = ["authorization_code", "refresh_token"]


@dataclass(frozen=True)
class Grant:
    """What a person allowed. A code or a refresh token stands for one grant, and works once."""

    person: str
    client_id: str
    resource: str
    scope: str
    redirect_uri: str
    code_challenge: str
    expires: float


class Refusal(Exception):
    """An OAuth error: a standard code, and a sentence for a person to read."""

    def __init__(self, error: str, description: str, status: int = 400) -> None:
        self.fields = {"error": error, "error_description": description}
        self.status = status


async def send_refusal(request: Request, refusal: Any) -> Response:
    return JSONResponse(refusal.fields, refusal.status)


async def read_form(request: Request) -> dict[str, str]:
    form = await request.form()
    return {name: str(value) for name, value in form.items()}


def challenge_of(verifier: str) -> str:
    digest = hashlib.sha256(verifier.encode()).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def comparable(redirect_uri: str) -> str | None:
    """The form in which two redirect URIs are compared. It is None if the URI is not safe for a code."""
    try:
        url = httpx2.URL(redirect_uri)
    except httpx2.InvalidURL:
        return None
    if "#" in redirect_uri or "\\" in redirect_uri or url.userinfo:
        return None
    if url.scheme == "https":
        return redirect_uri
    if url.scheme == "http" and url.host in ("127.0.0.1", "localhost", "::1"):
        return str(url.copy_with(port=None))  # an app on this machine may use any port (RFC 8252)
    return None


def check_scope_and_resource(scope: str, resource: str) -> None:
    if not resource:
        raise Refusal("invalid_target", "Send a resource: the URL of the server that the token is for.")
    asked = set(scope.split())
    if not asked or not asked.issubset(SCOPES):
        raise Refusal("invalid_scope", f"The scopes are: {', '.join(SCOPES)}.")


def check_consent_request(query: QueryParams) -> None:
    if query.get("response_type") != "code":
        raise Refusal("unsupported_response_type", "The response_type must be code.")
    if query.get("code_challenge_method") != "S256" or not query.get("code_challenge"):
        raise Refusal("invalid_request", "PKCE with S256 is required.")
    check_scope_and_resource(query.get("scope", ""), query.get("resource", ""))


def consent_page(app: App, query: QueryParams) -> Response:
    scopes = [f"<li>{SCOPES[name]}</li>" for name in query["scope"].split()]
    people = [f"<option>{person}</option>" for person in PEOPLE]
    page = PAGE.format(
        app=html.escape(app.client_name),
        resource=html.escape(query["resource"]),
        scopes="\n".join(scopes),
        host=html.escape(httpx2.URL(query["redirect_uri"]).host),
        people=" ".join(people),
    )
    return HTMLResponse(page, headers={"X-Frame-Options": "DENY"})


def take_grant(grants: dict[str, Grant], name: str, form: dict[str, str]) -> Grant:
    """Remove the grant that the form's code or refresh token stands for, and return it."""
    grant = grants.pop(form.get(name, ""), None)
    if grant is None or grant.expires < time.time():
        raise Refusal("invalid_grant", f"This {name} is unknown, already used or expired.")
    if grant.client_id != form.get("client_id"):
        raise Refusal("invalid_grant", f"This {name} belongs to another app.")
    if form.get("resource", grant.resource) != grant.resource:
        raise Refusal("invalid_target", "The person allowed another resource.")
    return grant


class Login:
    def __init__(self, issuer: str) -> None:
        self.issuer = issuer
        self.key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        self.key_id = secrets.token_hex(8)
        self.apps = {"my-app": App(client_name="My app", redirect_uris=["http://127.0.0.1/callback"])}
        self.program_secrets: dict[str, str] = {}
        self.codes: dict[str, Grant] = {}
        self.refresh_tokens: dict[str, Grant] = {}

    async def metadata(self, request: Request) -> Response:
        return JSONResponse(
            {
                "issuer": self.issuer,
                "registration_endpoint": f"{self.issuer}/register",
                "authorization_endpoint": f"{self.issuer}/authorize",
                "token_endpoint": f"{self.issuer}/token",
                "introspection_endpoint": f"{self.issuer}/introspect",
                "jwks_uri": f"{self.issuer}/keys",
                "response_types_supported": ["code"],
                "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
                "token_endpoint_auth_methods_supported": ["none", "client_secret_post"],
                "code_challenge_methods_supported": ["S256"],
                "authorization_response_iss_parameter_supported": True,
            }
        )

    async def keys(self, request: Request) -> Response:
        public_key = RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        public_key["kid"] = self.key_id
        public_key["alg"] = "RS256"
        return JSONResponse({"keys": [public_key]})

    async def register(self, request: Request) -> Response:
        try:
            app = App.model_validate_json(await request.body())
        except ValidationError:
            raise Refusal("invalid_client_metadata", "Send JSON with a list of redirect_uris.") from None
        is_program = "client_credentials" in app.grant_types
        if not is_program and not app.redirect_uris:
            raise Refusal("invalid_redirect_uri", "List at least one address in redirect_uris.")
        if any(comparable(uri) is None for uri in app.redirect_uris):
            raise Refusal("invalid_redirect_uri", "A redirect URI must use https, or be on this machine.")

        client_id = f"app-{len(self.apps)}"  # a client id is not a secret
        self.apps[client_id] = app
        answer = {"client_id": client_id, **app.model_dump(), "token_endpoint_auth_method": "none"}
        if is_program:
            self.program_secrets[client_id] = secrets.token_urlsafe()
            answer["client_secret"] = self.program_secrets[client_id]
            answer["token_endpoint_auth_method"] = "client_secret_post"
        return JSONResponse(answer, 201)

    async def authorize(self, request: Request) -> Response:
        query = request.query_params
        # These two errors are shown in the browser, because there is no safe address to send them to.
        app = self.apps.get(query.get("client_id", ""))
        if app is None:
            raise Refusal("invalid_client", "No app has this client_id. Register the app again.")
        registered = [comparable(uri) for uri in app.redirect_uris]
        if comparable(query.get("redirect_uri", "")) not in registered:
            raise Refusal("invalid_redirect_uri", "This app did not register this redirect_uri.")

        try:
            check_consent_request(query)
        except Refusal as refusal:
            return self.send_browser_back(query, refusal.fields)
        if request.method != "POST":
            return consent_page(app, query)
        form = await read_form(request)
        if form.get("answer") != "allow":
            return self.send_browser_back(query, {"error": "access_denied"})
        if form.get("person") not in PEOPLE:
            raise Refusal("invalid_request", f"The people are: {', '.join(PEOPLE)}.")

        code = secrets.token_urlsafe()
        self.codes[code] = Grant(
            person=form["person"],
            client_id=query["client_id"],
            resource=query["resource"],
            scope=query["scope"],
            redirect_uri=query["redirect_uri"],
            code_challenge=query["code_challenge"],
            expires=time.time() + CODE_SECONDS,
        )
        return self.send_browser_back(query, {"code": code})

    def send_browser_back(self, query: QueryParams, answer: dict[str, str]) -> Response:
        fields = dict(answer)
        if "state" in query:
            fields["state"] = query["state"]
        fields["iss"] = self.issuer
        separator = "?"
        if "?" in query["redirect_uri"]:
            separator = "&"
        return RedirectResponse(query["redirect_uri"] + separator + urlencode(fields), 303)

    async def token(self, request: Request) -> Response:
        form = await read_form(request)
        match form.get("grant_type"):
            case "authorization_code":
                answer = self.tokens_for_code(form)
            case "refresh_token":
                grant = take_grant(self.refresh_tokens, "refresh_token", form)
                answer = self.tokens_for_grant(grant)
            case "client_credentials":
                answer = self.token_for_program(form)
            case _:
                raise Refusal("unsupported_grant_type", "Use one of the metadata's grant_types_supported.")
        return JSONResponse(answer, headers={"Cache-Control": "no-store"})

    def tokens_for_code(self, form: dict[str, str]) -> dict[str, Any]:
        grant = take_grant(self.codes, "code", form)
        if challenge_of(form.get("code_verifier", "")) != grant.code_challenge:
            raise Refusal("invalid_grant", "The code_verifier does not fit the code_challenge.")
        if form.get("redirect_uri", grant.redirect_uri) != grant.redirect_uri:
            raise Refusal("invalid_grant", "The code was sent to another redirect_uri.")
        return self.tokens_for_grant(grant)

    def tokens_for_grant(self, grant: Grant) -> dict[str, Any]:
        refresh_token = secrets.token_urlsafe()
        self.refresh_tokens[refresh_token] = replace(grant, expires=time.time() + REFRESH_SECONDS)
        answer = self.issue(grant.person, grant.client_id, grant.resource, grant.scope)
        answer["refresh_token"] = refresh_token
        return answer

    def token_for_program(self, form: dict[str, str]) -> dict[str, Any]:
        self.check_secret(form)
        check_scope_and_resource(form.get("scope", ""), form.get("resource", ""))
        program = form["client_id"]  # there is no person, so the program itself is the subject
        return self.issue(program, program, form["resource"], form["scope"])

    def check_secret(self, form: dict[str, str]) -> None:
        secret = self.program_secrets.get(form.get("client_id", ""))
        sent = form.get("client_secret", "")
        if secret is None or not secrets.compare_digest(secret.encode(), sent.encode()):
            raise Refusal("invalid_client", "The client_id or the client_secret is wrong.", 401)

    def issue(self, subject: str, client_id: str, resource: str, scope: str) -> dict[str, Any]:
        claims = {
            "iss": self.issuer,
            "aud": resource,
            "sub": subject,
            "client_id": client_id,
            "scope": scope,
            "exp": int(time.time()) + TOKEN_SECONDS,
        }
        return {
            "access_token": jwt.encode(claims, self.key, "RS256", {"kid": self.key_id}),
            "token_type": "Bearer",
            "expires_in": TOKEN_SECONDS,
            "scope": scope,
        }

    async def introspect(self, request: Request) -> Response:
        form = await read_form(request)
        self.check_secret(form)
        try:
            # The server that asks must check the audience itself.
            token = form.get("token", "")
            claims = jwt.decode(token, self.key.public_key(), ["RS256"], options={"verify_aud": False})
        except jwt.PyJWTError:
            return JSONResponse({"active": False})
        return JSONResponse({"active": True, **claims})

    def app(self) -> Starlette:
        return Starlette(
            routes=[
                Route("/.well-known/oauth-authorization-server", self.metadata),
                Route("/register", self.register, methods=["POST"]),
                Route("/authorize", self.authorize, methods=["GET", "POST"]),
                Route("/token", self.token, methods=["POST"]),
                Route("/introspect", self.introspect, methods=["POST"]),
                Route("/keys", self.keys),
            ],
            middleware=[Middleware(TrustedHostMiddleware, ["127.0.0.1"])],  # against DNS rebinding
            exception_handlers={Refusal: send_refusal},
        )


def main() -> None:
    port = int(os.environ.get("PORT", "0"))  # port 0 asks the system for a free port
    if len(sys.argv) > 1:
        port = int(sys.argv[1])
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each call waits 40 ms
    login = Login(f"http://127.0.0.1:{listener.getsockname()[1]}")
    print(login.issuer, flush=True)
    uvicorn.Server(uvicorn.Config(login.app(), log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
