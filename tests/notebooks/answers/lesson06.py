from tests.notebooks.answers import PASSED

ANSWERS = {
    "06.headers": [
        ("    return made", '    return made | {"Mcp-Id": "1"}', "not one of the five"),
        ('"Accept"', '"Acept"', "You have 'Acept'"),
        ('body["method"]', '"tools/call"', "the method in the body"),
        ('elif "uri" in body["params"]', "elif False", "it is that uri"),
        ("    return made", '    return {"Mcp-Name": None} | made', "leave out Mcp-Name"),
        ('elif "uri" in body["params"]', 'elif "list" not in body["method"]', "do not have this key"),
        ('"Mcp-Method"', '"mcp-method"', PASSED),
    ],
    "06.basket": [
        ("get_access_token()", "get_access_token", "not called"),
        ("    shop = ", "    database.clear()\n    shop = ", "must not empty"),
        ("    shop = ", "    database = dict(database)\n    shop = ", "Nothing was stored"),
        ("if key not in database", "if True", "The tea is gone"),
        (", basket_id)", ",)", "its own id"),
        ("(get_access_token().subject, basket_id)", "basket_id", "Bob knew the id"),
        (".subject", ".client_id", "client_id is the app"),
        (", basket_id)", ", get_access_token().client_id, basket_id)", "in every app"),
    ],
    "06.tokens": [
        ("if row is None", 'if row is None or row["resource"] != ISSUED_FOR', "only the lesson's address"),
        ('expires_at=row["expires"],', "", "has expired"),
        ("if row is None", 'if row is None or row["expires"] > time.time()', "Reverse the comparison"),
        ('row["scopes"]', '["calculate"]', "the row's scopes"),
        ('row["app"]', '"ada"', "the row's app"),
        ('subject=row["user"],', "", "the row's user"),
        ('row["resource"]', '"https://sums.example/mcp"', "the row's resource"),
        ("self.table.get(token)", "self.table[token]", "KeyError"),
        ("if row is None", 'if row is None or row["expires"] < time.time()', PASSED),
    ],
}
