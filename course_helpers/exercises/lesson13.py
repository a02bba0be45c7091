"""Checks and hints for 13_sign_in."""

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

Fields = dict[str, Any]

# 13.entra


class Tenant:
    """One company at an imitation of Entra ID. It signs tokens, and gives them to the learner's function."""

    def __init__(self, from_entra: Callable[..., Any], name: str, app_id: str, claims: Fields) -> None:
        self.from_entra = from_entra
        self.key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        self.issuer = f"https://login.example/{name}/v2.0"
        self.app_id = app_id
        self.claims = {"iss": self.issuer, "aud": app_id, "exp": int(time.time()) + 600, **claims}

    def token(self, **changes: Any) -> str:
        """A claim that is changed to None is left out."""
        changed = self.claims | changes
        claims = {name: value for name, value in changed.items() if value is not None}
        return jwt.encode(claims, self.key, "RS256")

    async def answer_for(self, tried: str, token: str) -> AccessToken | None:
        public_key = self.key.public_key()
        answer = await result_of(tried, self.from_entra, token, public_key, self.issuer, self.app_id)
        if not isinstance(answer, AccessToken | None):
            raise NotYet(f"Return an AccessToken or None. Your function returned {kind_of(answer)}.", tried)
        return answer


async def check_entra(from_entra: Callable[..., Any]) -> None:
    gil = {"sub": "pairwise-1", "oid": "person-1", "azp": "editor", "scp": "tickets.read tickets.write"}
    hana = {"sub": "pairwise-2", "oid": "person-2", "azp": "chat", "scp": "wiki.read"}
    first = Tenant(from_entra, "tenant-1", "5f0c2a9e-0000-4000-8000-00000000beef", gil)
    second = Tenant(from_entra, "tenant-2", "77d1b3c4-0000-4000-8000-00000000cafe", hana)
    await expect_accepted(first)
    await expect_accepted(second)

    forged = jwt.encode(first.claims, second.key, "RS256")
    unsigned = jwt.encode(first.claims, "", "none")
    expired = first.token(exp=int(time.time()) - 3600)
    bad_tokens = [
        ("a token that is signed with another key", forged, "The signature is not checked."),
        ("a token with no signature", unsigned, "A token must have a signature."),
        ("a token from another issuer", first.token(iss=second.issuer), "The issuer is not checked."),
        ("a token for another server", first.token(aud=second.app_id), "The audience is not checked."),
        ("an expired token", expired, "The expiry is not checked."),
        ("text that is not a JWT", "hello", "Only a JWT can be a good token."),
    ]
    for claim in ("iss", "aud", "exp", "scp", "oid", "azp"):
        token = first.token(**{claim: None})
        bad_tokens.append((f"a token with no {claim}", token, f"A token must have {claim}."))
    for tried, token, mistake in bad_tokens:
        if await first.answer_for(tried, token):
            raise NotYet(f"Your function accepts {tried}. {mistake}", tried, "None", "an AccessToken")


async def expect_accepted(tenant: Tenant) -> None:
    tried = f"a good token, with the claims {tenant.claims}"
    token = tenant.token()
    answer = await tenant.answer_for(tried, token)
    if answer is None:
        if await tenant.answer_for(tried, tenant.token(aud=None)):
            mistake = "Your function refuses every token that has aud. Tell jwt.decode the audience: app_id."
        else:
            mistake = "Your function returns None for a good token. Use key, issuer and app_id, with RS256."
        raise NotYet(mistake, tried)
    for field, expected, rule in [
        ("subject", tenant.claims["oid"], "The person is in oid."),
        ("client_id", tenant.claims["azp"], "The app is in azp."),
        ("scopes", tenant.claims["scp"].split(), "scp is one string, with spaces between the scopes."),
    ]:
        expect(tried, {field: getattr(answer, field)}, {field: expected}, rule)
    if answer.token != token:
        raise NotYet("The field token must hold the token that your function was given.", tried)


# 13.forward


async def check_forward(calendar_headers: Callable[..., Any]) -> None:
    for person, key, extra_headers in [
        ("gil", "key-one", {"accept-language": "fr"}),
        ("hana", "key-two", {}),
        ("gil", "key-one", {"x-user": "boss", "x-api-key": "guess"}),
        ("hana", "key-two", {"accept-language": "de", "cookie": "id=7", "x-role": "admin"}),
        ("ivo", "key-three", {"accept-encoding": "br", "forwarded": "for=192.0.2.1"}),
    ]:
        await expect_safe_headers(calendar_headers, person, key, extra_headers)

    nameless = AccessToken(token="callers-token", client_id="editor", scopes=[])
    for tried, nobody in [("caller is None", None), ("a caller whose subject is None", nameless)]:
        try:
            headers = await result_of(tried, calendar_headers, {"x-user": "boss"}, nobody, "key-one")
        except PermissionError:
            continue
        mistake = "If nobody is signed in, the call must stop."
        if isinstance(headers, Exception):
            mistake = "Your function returns the error. Raise it instead."
        raise NotYet(mistake, tried, "PermissionError", repr(headers))


async def expect_safe_headers(
    calendar_headers: Callable[..., Any], person: str, key: str, extra_headers: dict[str, str]
) -> None:
    caller = AccessToken(token="callers-token", subject=person, client_id="editor", scopes=[])
    incoming = {"authorization": f"Bearer {caller.token}", **extra_headers}
    tried = f"{person} sends {incoming}"
    headers = await result_of(tried, calendar_headers, dict(incoming), caller, key)
    if kind_of(written(headers, "calendar_headers")) != "a dict":
        raise NotYet(f"Return a dict of headers. Your function returned {kind_of(headers)}.", tried)

    expected = {"x-api-key": key, "x-user": person}
    if "accept-language" in incoming:
        expected["accept-language"] = incoming["accept-language"]
    sent = {str(name).lower(): value for name, value in headers.items()}
    values = [str(value) for value in headers.values()]
    copied = [name for name in sent if name in incoming and name not in expected]

    if caller.token in str(headers):
        mistake = "The caller's token reaches the calendar. That token is for your server only."
    elif sent.get("x-user") == caller.client_id:
        mistake = "client_id is the app. The person is caller.subject."
    elif "boss" in values or "guess" in values:
        mistake = "The caller's own x-user or x-api-key reaches the calendar, so they can be anyone."
    elif copied:
        mistake = f"The caller's header {copied[0]} reaches the calendar. Copy only accept-language."
    else:
        expect(tried, sent, expected, "Send x-api-key and x-user. Send accept-language if the caller did.")
        return
    raise NotYet(mistake, tried, repr(expected), repr(headers))


# 13.redeem

VERIFIER = "a-made-up-verifier-of-more-than-43-characters-4"  # its challenge holds both - and _
OTHER_VERIFIER = "x" * 43


def digest_of(verifier: str) -> bytes:
    return hashlib.sha256(verifier.encode()).digest()


def grant_and_form(client_id: str, verifier: str, seconds_left: int) -> tuple[Fields, Fields]:
    challenge = base64.urlsafe_b64encode(digest_of(verifier)).decode().rstrip("=")
    grant = {"client_id": client_id, "code_challenge": challenge, "expires": time.time() + seconds_left}
    form = {"client_id": client_id, "code_verifier": verifier}
    return grant, form


async def decision_of(may_redeem: Callable[..., Any], tried: str, grant: Fields, form: Fields) -> Any:
    """An answer such as `form.get(...) and ...` refuses with None, and that counts as False."""
    decision = await result_of(tried, may_redeem, dict(grant), dict(form))
    if not decision:
        return False
    return decision


async def check_redeem(may_redeem: Callable[..., Any]) -> None:
    grant, form = grant_and_form("app-7", VERIFIER, seconds_left=60)
    expired = grant | {"expires": time.time() - 5}
    tried = "the right app and the right verifier, in time"
    if await decision_of(may_redeem, tried, grant, form) is False:
        await explain_refusal(may_redeem, tried, grant, form)
    for good_request in [(grant, form), grant_and_form("notes", OTHER_VERIFIER, seconds_left=20)]:
        decision = await decision_of(may_redeem, tried, *good_request)
        expect(tried, decision, True, "This request meets all three conditions.")
    await expect_all_conditions(may_redeem, grant, expired, form)

    must_fit = "The hash of the code_verifier must equal the code_challenge."
    for tried, stored, sent, rule in [
        ("another verifier", grant, form | {"code_verifier": OTHER_VERIFIER}, must_fit),
        ("the challenge as the verifier", grant, form | {"code_verifier": grant["code_challenge"]}, must_fit),
        ("another app", grant, form | {"client_id": "app-8"}, "A code is only for the app that asked."),
        ("a shorter client id", grant, form | {"client_id": "app"}, "The client ids must be equal."),
        ("an expired code", expired, form, "A code has expired when time.time() is later than expires."),
        ("no code_verifier", grant, {"client_id": "app-7"}, "A missing verifier must not skip PKCE."),
        ("no client_id", grant, {"code_verifier": VERIFIER}, "A form must have the app's client_id."),
    ]:
        expect(tried, await decision_of(may_redeem, tried, stored, sent), False, rule)


async def explain_refusal(may_redeem: Callable[..., Any], tried: str, grant: Fields, form: Fields) -> None:
    """The function refused a good request. A grant that it accepts instead shows what its mistake is."""
    written(await result_of(tried, may_redeem, dict(grant), dict(form)), "may_redeem")
    digest = digest_of(form["code_verifier"])
    for changes, mistake in [
        (
            {"expires": time.time() - 5},
            "Your function accepts only an expired code. Its comparison with expires is reversed.",
        ),
        (
            {"code_challenge": form["code_verifier"]},
            "Your function compares the verifier itself with the challenge. Hash the verifier first.",
        ),
        (
            {"code_challenge": grant["code_challenge"] + "="},
            "A challenge has no = at its end. Remove the = from your hash.",
        ),
        ({"code_challenge": digest.hex()}, "A challenge is written in Base64, not hex. Use challenge_of."),
        (
            {"code_challenge": base64.b64encode(digest).decode().rstrip("=")},
            "A challenge is made with urlsafe_b64encode. Your function uses b64encode.",
        ),
    ]:
        if await decision_of(may_redeem, tried, grant | changes, form):
            raise NotYet(mistake, tried, "True", "False")


async def expect_all_conditions(
    may_redeem: Callable[..., Any], grant: Fields, expired: Fields, form: Fields
) -> None:
    """Names the mistake of writing `or`, if each condition alone is enough for the function."""
    stranger = {"client_id": "app-8", "code_verifier": OTHER_VERIFIER}
    for stored, sent in [
        (grant, stranger),
        (expired, stranger | {"client_id": form["client_id"]}),
        (expired, stranger | {"code_verifier": form["code_verifier"]}),
    ]:
        if not await decision_of(may_redeem, "a request that meets one condition", stored, sent):
            return
    if not await decision_of(may_redeem, "a request that meets no condition", expired, stranger):
        mistake = "One condition is enough for your function. All three must be true, so join them with and."
        raise NotYet(mistake, "another app and another verifier, in time", "False", "True")


EXERCISES = [
    Exercise(
        name="13.entra",
        title="a token from Entra ID",
        check=check_entra,
        hints=(
            "Call jwt.decode as checked_claims does. Use app_id as the audience, and require four claims.",
            "Catch jwt.PyJWTError, and return None. Call split() on scp to get a list.",
        ),
        solution=read_solution("13_entra.py"),
        causes={
            r"KeyError: '(scope|client_id)'": "Entra ID names these claims scp and azp.",
            r"KeyError: '(scp|oid|azp)'": 'A token may lack this claim. List the claim under "require".',
            r'pass in a value for the "algorithms"': 'jwt.decode needs algorithms=["RS256"].',
            r"InvalidAudienceError": (
                "The audience must be app_id. For any other audience, catch the error and return None."
            ),
            r"(Signature|Issuer|Algorithm|RequiredClaim|Decode)Error": (
                "jwt.decode raises an error for a bad token. Catch jwt.PyJWTError, and return None."
            ),
            r"scopes\s+Input should be a valid list": "scp is one string. Split it into a list.",
        },
    ),
    Exercise(
        name="13.forward",
        title="stop the passthrough",
        check=check_forward,
        hints=(
            "Do not start from incoming and remove headers. Start from a new dict, and add what is needed.",
            "First test caller and caller.subject. Then copy accept-language, if it is in incoming.",
        ),
        solution=read_solution("13_forward.py"),
        causes={
            r"KeyError: 'accept-language'": "Not every caller sends accept-language.",
            r"'NoneType' object has no attribute 'subject'": "caller may be None. Test for that first.",
            r"^(ValueError|RuntimeError|Exception|\w*ToolError)": "To refuse a call, raise PermissionError.",
        },
    ),
    Exercise(
        name="13.redeem",
        title="the other half of PKCE",
        check=check_redeem,
        hints=(
            "The form holds a verifier, and the grant holds its hash. challenge_of computes that hash.",
            'Join three comparisons with and. form.get("code_verifier", "") works if the field is missing.',
        ),
        solution=read_solution("13_redeem.py"),
        causes={
            r"KeyError: '(code_verifier|client_id)'": "A form may lack a field. Read it with form.get.",
            r"'NoneType' object has no attribute 'encode'": (
                'form.get returns None for a missing field. Give it a default: form.get("code_verifier", "").'
            ),
            r"name 'challenge_of'": "Run the cell above that defines challenge_of.",
        },
    ),
]
