from tests.notebooks.answers import PASSED

HASHED = 'challenge_of(form.get("code_verifier", ""))'
DIGEST = 'hashlib.sha256(form.get("code_verifier", "").encode())'
OURS = '{"x-api-key": key, "x-user": caller.subject}'
WITHOUT_TOKEN = '{k: v for k, v in incoming.items() if k != "authorization"}'
REQUIRE = '"require": ["exp", "oid", "azp", "scp"]'

ANSWERS = {
    "13.redeem": [
        ("        and ", "        or ", "join them with and"),
        (HASHED, 'form.get("code_verifier")', "Hash the verifier first"),
        (HASHED, f"{DIGEST}.hexdigest()", "not hex"),
        (HASHED, f"base64.urlsafe_b64encode({DIGEST}.digest()).decode()", "no = at its end"),
        (HASHED, f'base64.b64encode({DIGEST}.digest()).decode().rstrip("=")', "urlsafe_b64encode"),
        ("time.time() <", "time.time() >", "is reversed"),
        ('and time.time() < grant["expires"]', "", "later than expires"),
        ('form.get("client_id") == grant["client_id"]', "True", "only for the app that asked"),
        (f'and {HASHED} == grant["code_challenge"]', "", "must equal the code_challenge"),
        ('form.get("code_verifier", "")', 'form["code_verifier"]', "Read it with form.get"),
        ('form.get("code_verifier", "")', 'form.get("code_verifier")', "Give it a default"),
        ('form.get("client_id") == grant', 'form.get("client_id", "?") in grant', "must be equal"),
        ('== grant["client_id"]', '== "app-7"', "meets all three conditions"),
        ("    return (", '    return "code_verifier" not in form or (', "must not skip PKCE"),
        ("    return (", '    return form.get("code_verifier") and (', PASSED),
    ],
    "13.forward": [
        (OURS, f"incoming | {OURS}", "token reaches the calendar"),
        ('"x-user": caller.subject', '"x-user": caller.token', "token reaches the calendar"),
        ('"x-user": caller.subject', '"x-user": caller.client_id', "client_id is the app"),
        (OURS, f"{OURS} | {WITHOUT_TOKEN}", "they can be anyone"),
        (OURS, f"{WITHOUT_TOKEN} | {OURS}", "cookie reaches the calendar"),
        ('if "accept-language" in incoming', "if True", "Not every caller"),
        ('if "accept-language" in incoming', "if False", "no key 'accept-language'"),
        (OURS, f'{OURS} | {{k: v for k, v in incoming.items() if "accept" in k}}', "accept-encoding reaches"),
        ("caller is None or ", "", "caller may be None"),
        (" or not caller.subject", "", "the call must stop"),
        ("raise Perm", "return Perm", "Raise it"),
        ("PermissionError", "ValueError", "raise PermissionError"),
        ('"x-user"', '"X-User"', PASSED),
    ],
    "13.entra": [
        ("issuer=issuer,", "", "The issuer is not checked"),
        ("audience=app_id,", "", "Tell jwt.decode the audience"),
        (REQUIRE, f'{REQUIRE}, "verify_aud": False', "The audience is not checked"),
        (REQUIRE, f'{REQUIRE}, "verify_exp": False', "The expiry is not checked"),
        (REQUIRE, f'{REQUIRE}, "verify_signature": False', "The signature is not checked"),
        ('"exp", ', "", "must have exp"),
        (', "scp"]', "]", "may lack this claim"),
        ('claims["oid"]', 'claims["sub"]', "The person is in oid"),
        ('claims["scp"].split()', 'claims["scp"]', "Split it"),
        ('claims["scp"].split()', 'claims["scope"].split()', "scp and azp"),
        ("jwt.PyJWTError", "jwt.ExpiredSignatureError", "Catch jwt.PyJWTError"),
        ("token=token,", 'token=token, expires_at=claims["exp"],', PASSED),
    ],
}
