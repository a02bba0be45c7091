"""`--sign-in`: OAuth in the user's browser."""

import httpx2

from course_helpers.errors import CourseError
from course_helpers.running.web import parse_url, public_address, unreachable
from course_helpers.text import one_line


async def signed_in(url: str, client_id: str | None = None) -> httpx2.Auth:
    """OAuth in the user's browser, before any request's time runs. The tokens stay in memory.

    `client_id` names a pre-registered client, whose redirect URI is http://127.0.0.1/callback on any port.
    """
    from mcp.client.oauth import BrowserAuth, OAuthError, RegisteredClient, ServerSettings

    server = parse_url(url)
    direct = {f"all://{host}": None for host in ("127.0.0.1", "localhost", "[::1]")}  # not through a proxy
    settings: dict[str, ServerSettings] = {}
    auth = BrowserAuth(
        "mcp-course", server_settings=settings, http_client_factory=lambda: httpx2.AsyncClient(mounts=direct)
    )
    user = auth.for_server(str(server))
    try:
        if client_id:
            discovery = await user.discover()
            client = RegisteredClient(issuer=discovery.authorization_server.issuer, client_id=client_id)
            settings[str(server)] = ServerSettings(
                client=client, redirect_uri="http://127.0.0.1:0/callback", allow_fixed_redirect_uri=True
            )
        await user.authorize()
    except OAuthError as error:
        if isinstance(cause := error.__cause__, httpx2.TransportError):
            raise CourseError(unreachable(cause.request.url, cause)) from None
        raise CourseError(
            f"Signing in to {public_address(server)} failed: {one_line(str(error), 300)}.\n"
            "If it has no OAuth, leave out --sign-in, and send any secret with --header."
        ) from None
    return user
