"""`--sign-in`: OAuth in the user's browser."""

import httpx2

from course_helpers.errors import CourseError
from course_helpers.running.web import parse_url, public_address, unreachable
from course_helpers.text import one_line


async def signed_in(server: str) -> httpx2.Auth:
    """OAuth in the user's browser, before any request's time runs. The tokens stay in memory."""
    from mcp.client.oauth import BrowserAuth, OAuthError

    url = parse_url(server)
    direct = {f"all://{host}": None for host in ("127.0.0.1", "localhost", "[::1]")}  # not through a proxy
    auth = BrowserAuth("mcp-course", http_client_factory=lambda: httpx2.AsyncClient(mounts=direct))
    user = auth.for_server(str(url))
    try:
        await user.authorize()
    except OAuthError as error:
        if isinstance(cause := error.__cause__, httpx2.TransportError):
            raise CourseError(unreachable(cause.request.url, cause)) from None
        raise CourseError(
            f"Signing in to {public_address(url)} failed: {one_line(str(error), 300)}.\n"
            "Spell the URL as the server names itself, and try again.\n"
            "If it has no OAuth, leave out --sign-in, and send any secret with --header."
        ) from None
    return user
