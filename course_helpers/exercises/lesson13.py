"""Checks, hints and solutions for 13_sign_in."""

import base64
import hashlib
import time
from collections.abc import Callable
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from mcp.server.auth.provider import AccessToken

from course_helpers.exercises.grading import Exercise, NotYet, expect, kind_of
from course_helpers.exercises.probes import result_of, written
from course_helpers.exercises.solutions import read_solution

VERIFIER = "a-made-up-verifier-of-more-than-43-characters-4"  # its challenge holds both - and _
DIGEST = hashlib.sha256(VERIFIER.encode()).digest()


async def check_redeem(may_redeem: Callable[..., Any]) -> None:
    challenge = base64.urlsafe_b64encode(DIGEST).decode().rstrip("=")
    grant = {"client_id": "app-7", "code_challenge": challenge, "expires": time.time() + 60}
    form = {"client_id": "app-7", "code_verifier": VERIFIER}
    expired = grant | {"expires": time.time() - 5}

    async def verdict(tried: str, grant: dict[str, Any], form: dict[str, str]) -> Any:
        said = await result_of(tried, may_redeem, dict(grant), dict(form))
        return said or False  # `form.get(...) and ...` refuses with None

    tried = "the right app and verifier, in time"
    if (said := await verdict(tried, grant, form)) is False:
        probes = {
            "It accepts only an expired code: the comparison with expires is the wrong way round.": expired,
            **{
                cause: grant | {"code_challenge": spelling}
                for cause, spelling in {
                    "It compares the verifier itself with the challenge. Hash it first.": VERIFIER,
                    "A challenge has no = at its end. Strip it.": f"{challenge}=",
                    "A challenge is in Base64, not hex. Use challenge_of.": DIGEST.hex(),
                    "A challenge uses urlsafe_b64encode.": base64.b64encode(DIGEST).decode().rstrip("="),
                }.items()
            },
        }
        written(await result_of(tried, may_redeem, dict(grant), dict(form)), "may_redeem")
        for cause, other in probes.items():
            if await verdict(tried, other, form):
                raise NotYet(cause, tried, "True", "False")
    expect(tried, said, True, "This request meets all three conditions.")
    stranger = {"client_id": "app-8", "code_verifier": "x" * 43}
    only_one = [(grant, stranger), *((expired, stranger | {key: form[key]}) for key in form)]
    if all([await verdict("a request that meets one condition of three", *it) for it in only_one]):
        mistake = "Any one of the three conditions is enough for it. All must hold: join them with and."
        if not await verdict("a request that meets no condition", expired, stranger):
            raise NotYet(mistake, "another app and another verifier, in time", "False", "True")
    must_fit = "The hash of the code_verifier must equal the code_challenge."
    for tried, stored, sent, rule in [
        ("another verifier", grant, form | {"code_verifier": "x" * 43}, must_fit),
        ("the challenge, sent as the verifier", grant, form | {"code_verifier": challenge}, must_fit),
        ("another app", grant, form | {"client_id": "app-8"}, "A code is only for the app that asked."),
        ("an expired code", expired, form, "Compare expires with time.time()."),
        ("no code_verifier", grant, {"client_id": "app-7"}, "Leaving the verifier out must not skip PKCE."),
        ("no client_id", grant, {"code_verifier": VERIFIER}, "A form with no client_id is not that app's."),
    ]:
        expect(tried, await verdict(tried, stored, sent), False, rule)


async def check_forward(calendar_headers: Callable[..., Any]) -> None:
    async def made(tried: str, incoming: dict[str, str], caller: AccessToken | None, key: str) -> Any:
        headers = await result_of(tried, calendar_headers, dict(incoming), caller, key)
        if kind_of(written(headers, "calendar_headers")) != "a dict":
            raise NotYet(f"Return a dict of headers. This is {kind_of(headers)}.", tried)
        return headers

    for person, key, extra in [
        ("gil", "key-one", {"accept-language": "fr"}),
        ("hana", "key-two", {}),
        ("gil", "key-one", {"x-user": "boss", "x-api-key": "guess"}),
        ("hana", "key-two", {"accept-language": "de", "cookie": "id=7", "x-role": "admin"}),
    ]:
        caller = AccessToken(token="callers-token", subject=person, client_id="editor", scopes=[])
        incoming = {"authorization": f"Bearer {caller.token}", **extra}
        headers = await made(tried := f"{person} sends {incoming}", incoming, caller, key)
        sent = {str(name).lower(): value for name, value in headers.items()}
        needed = {"x-api-key": key, "x-user": person}
        needed |= {name: value for name, value in extra.items() if name == "accept-language"}
        rows = (tried, repr(needed), repr(headers))
        if caller.token in str(headers):
            raise NotYet("The caller's token reaches the calendar. It is for your server only.", *rows)
        if sent.get("x-user") == "editor":
            raise NotYet("client_id is the app. The person is caller.subject.", *rows)
        if {"boss", "guess"} & set(map(str, headers.values())):
            raise NotYet("The caller's own x-user or x-api-key gets through, so they can be anyone.", *rows)
        if copied := [name for name in sent if name in incoming and name not in needed]:
            raise NotYet(f"The caller's {copied[0]} gets through. Copy only what you know is safe.", *rows)
        expect(tried, sent, needed, "Send x-api-key, x-user, and accept-language only if the caller did.")
    nameless = AccessToken(token="callers-token", client_id="editor", scopes=[])
    for tried, nobody in [("caller is None", None), ("a token whose subject is None", nameless)]:
        try:
            headers = await result_of(tried, calendar_headers, {"x-user": "boss"}, nobody, "key-one")
        except PermissionError:
            continue
        cause = "The error was returned. Raise it." if isinstance(headers, Exception) else ""
        raise NotYet(cause or "With no person, the call must stop.", tried, "PermissionError", repr(headers))


async def check_entra(from_entra: Callable[..., Any]) -> None:
    key, forger = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    issuer, app_id = "https://login.example/tenant-1/v2.0", "5f0c2a9e-0000-4000-8000-00000000beef"
    claims = {"iss": issuer, "aud": app_id, "exp": int(time.time()) + 600, "sub": "pairwise-1"}
    claims |= {"oid": "person-1", "azp": "editor", "scp": "tickets.read tickets.write"}

    def signed(**changes: Any) -> str:
        return jwt.encode({k: v for k, v in (claims | changes).items() if v is not None}, key, "RS256")

    async def verdict(tried: str, token: str) -> AccessToken | None:
        said = await result_of(tried, from_entra, token, key.public_key(), issuer, app_id)
        if not isinstance(said, AccessToken | None):
            raise NotYet(f"Return an AccessToken or None. This is {kind_of(said)}.", tried)
        return said

    for changes in ({}, {"oid": "person-2", "azp": "chat", "scp": "tickets.read"}):
        good, tried = claims | changes, f"a good token, with {claims | changes}"
        if not (said := await verdict(tried, token := signed(**changes))):
            if await verdict(tried, signed(**changes, aud=None)):
                raise NotYet("It refuses any token with an aud. Tell jwt.decode the audience: app_id.", tried)
            raise NotYet(
                "It returns None for a good token. Its aud is app_id, and it is signed with RS256.", tried
            )
        for field, right, rule in [
            ("subject", good["oid"], "The person is in oid."),
            ("client_id", good["azp"], "The app is in azp."),
            ("scopes", str(good["scp"]).split(), "scp is one string, with spaces between the scopes."),
        ]:
            expect(tried, {field: getattr(said, field)}, {field: right}, rule)
        if said.token != token:
            raise NotYet("The field token must hold the token that was given.", tried)
    for tried, token, cause in [
        (
            "a token signed with another key",
            jwt.encode(claims, forger, "RS256"),
            "The signature is not checked.",
        ),
        ("a token with no signature", jwt.encode(claims, "", "none"), "The signature is not checked."),
        (
            "a token from another tenant",
            signed(iss="https://login.example/tenant-2/v2.0"),
            "The issuer is not checked.",
        ),
        ("a token for another server", signed(aud="another-app"), "The audience is not checked."),
        ("a token with no aud", signed(aud=None), "The audience is not checked."),
        ("an expired token", signed(exp=int(time.time()) - 3600), "The expiry is not checked."),
        ("a token with no exp", signed(exp=None), "A token must have exp."),
        ("a token with no scp", signed(scp=None), "A token must have scp."),
        ("a token with no oid", signed(oid=None), "A token must have oid."),
        ("a token with no azp", signed(azp=None), "A token must have azp."),
        ("text that is no JWT", "hello", "Only a JWT can be good."),
    ]:
        if await verdict(tried, token):
            raise NotYet(cause, tried, "None", "an AccessToken")


EXERCISES = [
    Exercise(
        name="13.redeem",
        title="the other half of PKCE",
        check=check_redeem,
        hints=(
            "The form holds a verifier, and the grant holds its hash. challenge_of makes that hash.",
            'Join three comparisons with and. form.get("code_verifier", "") copes with a missing field.',
        ),
        solution=read_solution("13_redeem.py"),
        causes={
            r"KeyError: '(code_verifier|client_id)'": "A form may lack a field. Read it with form.get.",
            r"'NoneType' object has no attribute 'encode'": 'For a missing field, give get a default: "".',
            r"name 'challenge_of'": "Run the cell above that defines challenge_of.",
        },
    ),
    Exercise(
        name="13.forward",
        title="stop the passthrough",
        check=check_forward,
        hints=(
            "Do not start from incoming and remove things. Start from a new dict, and add what is needed.",
            "Test caller and caller.subject first. Copy accept-language only if it is in incoming.",
        ),
        solution=read_solution("13_forward.py"),
        causes={
            r"KeyError: 'accept-language'": "Not every caller sends accept-language.",
            r"'NoneType' object has no attribute 'subject'": "caller may be None. Test that first.",
            r"^(ValueError|RuntimeError|Exception|\w*ToolError)": "To refuse, raise PermissionError.",
        },
    ),
    Exercise(
        name="13.entra",
        title="a token from Entra ID",
        check=check_entra,
        hints=(
            "Call jwt.decode as checked_claims does, with app_id as the audience and other required claims.",
            "Catch jwt.PyJWTError and return None. Split scp to get a list.",
        ),
        solution=read_solution("13_entra.py"),
        causes={
            r"KeyError: '(scope|client_id)'": "Entra ID names these claims scp and azp.",
            r"KeyError: '(scp|oid|azp)'": 'A token may lack this claim. List it under "require".',
            r'pass in a value for the "algorithms"': 'jwt.decode needs algorithms=["RS256"].',
            r"InvalidAudienceError": "The audience is app_id. For another, catch the error and return None.",
            r"(Signature|Issuer|Algorithm|RequiredClaim|Decode)Error": (
                "jwt.decode raises for a bad token. Catch jwt.PyJWTError, and return None."
            ),
            r"scopes\s+Input should be a valid list": "scp is one string. Split it into a list.",
        },
    ),
]
