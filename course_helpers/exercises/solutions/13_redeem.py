from earlier_cells import challenge_of, check, time


def may_redeem(grant, form):
    return (
        form.get("client_id") == grant["client_id"]
        and challenge_of(form.get("code_verifier", "")) == grant["code_challenge"]
        and time.time() < grant["expires"]
    )


await check("13.redeem", may_redeem)
