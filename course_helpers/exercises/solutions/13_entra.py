from mcp.server.auth.provider import AccessToken

from earlier_cells import check, jwt


def from_entra(token, key, issuer, app_id):
    try:
        claims = jwt.decode(
            token,
            key,
            algorithms=["RS256"],
            issuer=issuer,
            audience=app_id,
            options={"require": ["exp", "oid", "azp", "scp"]},
        )
    except jwt.PyJWTError:
        return None
    return AccessToken(
        token=token,
        subject=claims["oid"],
        client_id=claims["azp"],
        scopes=claims["scp"].split(),
    )


await check("13.entra", from_entra)
