"""`--sign-in`: OAuth in the user's browser."""

import httpx2

from course_helpers.running.web import parse_url


async def signed_in(url: str, client_id: str | None = None) -> httpx2.Auth:
    """Sign in to the server at `url`, before any request's time runs. The tokens stay in memory.

    `client_id` names a pre-registered client, whose redirect URI is http://127.0.0.1/callback on any port.
    """
    # These imports load the SDK, which a command needs only when it signs in.
    from mcp.client.oauth import OAuthError, RegisteredClient, ServerSettings

    from course_helpers.running.sign_in_failures import explained
    from course_helpers.running.sign_in_steps import browser_user

    server = parse_url(url)
    user = browser_user(server, ServerSettings())
    try:
        if client_id:
            # A client id is not a secret, so it may go to whichever provider the server names.
            discovery = await user.discover()
            issuer = discovery.authorization_server.issuer
            settings = ServerSettings(
                client=RegisteredClient(issuer=issuer, client_id=client_id.strip()),
                redirect_uri="http://127.0.0.1:0/callback",  # the SDK binds a free port, and keeps it
                allow_fixed_redirect_uri=True,
            )
            user = browser_user(server, settings)
        await user.authorize()
    except OAuthError as error:
        raise explained(server, error) from None
    return user
