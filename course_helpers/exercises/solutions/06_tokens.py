from earlier_cells import AccessToken, check


class TableVerifier:
    def __init__(self, table):
        self.table = table

    async def verify_token(self, token):
        row = self.table.get(token)
        if row is None:
            return None
        return AccessToken(
            token=token,
            subject=row["user"],
            client_id=row["app"],
            scopes=row["scopes"],
            resource=row["resource"],
            expires_at=row["expires"],
        )


await check("06.tokens", TableVerifier)
