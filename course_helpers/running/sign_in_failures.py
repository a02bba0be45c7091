"""Why a sign-in failed, and what to do. Each cause is found from the fields of the SDK's `OAuthError`."""

from collections.abc import Sequence

import httpx2
import jwt
from mcp.client.oauth import OAuthError, OAuthUnavailableError, PreRegistrationRequiredError

from course_helpers.errors import CourseError
from course_helpers.running.web import public_address, unreachable
from course_helpers.secrets import HIDDEN, Hider
from course_helpers.text import one_line

REDIRECT_URI = "http://127.0.0.1/callback"
REGISTER_A_CLIENT = f"Register a client there, with the redirect URI {REDIRECT_URI} on any port."
ADD_THE_SCOPES = "Add the MCP server's scopes to the provider, and allow the client to ask for them."

# The standard OAuth error codes, which a provider sends in the field `error`: (what happened, what to do)
BY_ERROR_CODE = {
    "access_denied": (
        "The sign-in was denied, by you or by the provider.",
        "Try again, and allow the app. If you were not asked, ask your administrator for access.",
    ),
    "invalid_scope": ("The provider refused the scopes that the MCP server asks for.", ADD_THE_SCOPES),
    "invalid_client_metadata": (
        "The provider refused to register this client with the details that were sent.",
        f"The usual cause is a scope that the provider does not know. {ADD_THE_SCOPES}",
    ),
    "invalid_target": (
        "The provider does not issue tokens for this MCP server.",
        "At the provider, turn on resource indicators, and add the server's URL as a resource.",
    ),
    "invalid_redirect_uri": (
        "The provider does not allow the client's redirect URI.",
        f"At the provider, allow {REDIRECT_URI} on any port for a client, and give that client's id.",
    ),
    "invalid_client": (
        "The provider does not know this client, or it wants a client secret that was not sent.",
        "Check the client id. For --client-id, register a public client, which has no secret.",
    ),
    "unauthorized_client": (
        "The provider does not let this client sign in in this way.",
        "At the provider, check the client id and the grant types that the client may use.",
    ),
    "invalid_grant": (
        "The provider did not accept the code or the refresh token. It may have expired.",
        "Sign in again.",
    ),
    "insufficient_scope": (
        "The token does not have a scope that the MCP server requires.",
        ADD_THE_SCOPES,
    ),
}

# Causes that are found on our side, in the field `reason`.
BY_REASON = {
    "expired": (
        "The browser did not come back with an answer in time.",
        "Try again, with a browser on this machine. If the provider's page showed an error, fix that error.\n"
        f"For --client-id, the client's redirect URI must be {REDIRECT_URI} on any port.",
    ),
    "page_refused": (
        "The provider refused to show its sign-in page. The usual cause is the client id or redirect URI.",
        f"Check the client id. The client's redirect URI must be {REDIRECT_URI} on any port.",
    ),
    "metadata_not_found": (
        "The metadata that says where to sign in was not found.",
        "Check the URL. If the server is behind a proxy, the proxy must also forward /.well-known/.\n"
        "If the server has no OAuth, leave out --sign-in, and send any secret with --header.",
    ),
    "resource_mismatch": (
        "The MCP server's metadata gives another URL for the server.",
        "Spell the URL as the server names itself, or correct the server's public URL.",
    ),
    "issuer_mismatch": (
        "The MCP server and the provider do not agree on the provider's address.",
        "Make the MCP server name the provider exactly as the `issuer` in the provider's metadata does.",
    ),
    "pkce_not_advertised": (
        "The provider's metadata does not offer PKCE, which MCP requires.",
        "Turn on PKCE with S256 at the provider, or make the MCP server name an address that offers it.",
    ),
    "insecure_server_url": (
        "Other people could read a token that is sent over plain http:// to another machine.",
        "Use the server's https:// address.",
    ),
    "new_token_rejected": (
        "The provider gave a token, and the MCP server refused that token.",
        "Read the server's log. Check the issuer and the audience that it expects, and that it gets a JWT.",
    ),
}


class SignInFailed(CourseError, OAuthError):
    """It is an `OAuthError` too, so that a failure during a call ends that call, and not the connection."""


def explained(url: httpx2.URL, error: OAuthError) -> SignInFailed:
    """The same error, with words that name its cause."""
    return SignInFailed(explain(url, error), reason=error.reason, error_code=error.error_code)


def explain(url: httpx2.URL, error: OAuthError) -> str:
    """What happened, in the provider's own words where it gave any, and then what to do."""
    if isinstance(error, SignInFailed):
        return str(error)
    behind = _error_behind(error)
    if isinstance(behind, CourseError):  # such as a proxy setting that cannot be used
        return str(behind)
    if isinstance(behind, httpx2.TransportError):
        return unreachable(behind.request.url, behind)
    happened, advice = _cause_of(error)
    return "\n".join([f"Signing in to {public_address(url)} failed. {happened}", _details_of(error), advice])


def _error_behind(error: OAuthError) -> BaseException | None:
    cause = error.__cause__
    while isinstance(cause, OAuthError):
        cause = cause.__cause__
    return cause


def _cause_of(error: OAuthError) -> tuple[str, str]:
    if isinstance(error, PreRegistrationRequiredError):
        return (
            f"The provider at {_quoted(error.issuer)} does not allow dynamic registration.",
            f"{REGISTER_A_CLIENT}\nThen give its id with --client-id, or in Python with server_settings=.",
        )
    if isinstance(error, OAuthUnavailableError) or error.reason in ("server_unavailable", "timeout"):
        return ("The MCP server or its provider is not available now.", "Wait a moment, and try again.")
    if error.error_code in BY_ERROR_CODE:
        return BY_ERROR_CODE[error.error_code]
    if error.reason in BY_REASON:
        return BY_REASON[error.reason]
    return ("The sign-in could not be finished.", "Show these details to the person who runs the provider.")


def _details_of(error: OAuthError) -> str:
    if error.description:
        words = error.description
        if error.error_code:
            words = f"{error.error_code}: {words}"
        return f"  The provider said: {_quoted(words)}"
    return f"  Details: {_quoted(error)}"


def _quoted(words: object) -> str:
    """Someone else's words, made safe to show."""
    return one_line(Hider().in_log(str(words)), 300)


def scope_not_granted(url: httpx2.URL, scopes: Sequence[str]) -> SignInFailed:
    """The client asked for these scopes, and the MCP server does not find them in the new token."""
    return SignInFailed(
        f"You signed in, but {public_address(url)} says that the token lacks a scope (HTTP 403).\n"
        f"  The server wants: {_quoted(' '.join(scopes))}\n"
        "Check that the provider gives you these scopes, and that the server reads the right claim.",
        reason="scope_not_granted",
        error_code="insufficient_scope",
    )


def token_refused(url: httpx2.URL, token: str, server_said: str) -> SignInFailed:
    """The sign-in itself worked, and then the MCP server answered 401 to the new token."""
    lines = [f"You signed in, but {public_address(url)} refused the token (HTTP 401)."]
    if server_said:
        lines.append(f"  The server said: {_quoted(server_said.replace(token, HIDDEN))}")
    try:
        claims = jwt.decode(token, options={"verify_signature": False})  # only to describe the token
    except jwt.PyJWTError:
        lines.append("The token is opaque: it is not a JWT, so the server cannot check it with a public key.")
        lines.append("Make the provider issue JWT access tokens, or make the server use token introspection.")
        lines.append("If the server already uses introspection, read its log.")
        return SignInFailed("\n".join(lines), reason="opaque_token")
    lines.append(f"  The token's issuer (iss): {_quoted(claims.get('iss'))}")
    lines.append(f"  The token's audience (aud): {_quoted(claims.get('aud'))}")
    lines.append("Make the server expect this issuer and audience. If it already does, read its log.")
    return SignInFailed("\n".join(lines), reason="token_rejected")
