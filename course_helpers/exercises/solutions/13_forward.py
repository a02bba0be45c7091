from earlier_cells import check


def calendar_headers(incoming, caller, key):
    if caller is None or not caller.subject:
        raise PermissionError("Nobody is signed in.")
    headers = {"x-api-key": key, "x-user": caller.subject}
    if "accept-language" in incoming:
        headers["accept-language"] = incoming["accept-language"]
    return headers


await check("13.forward", calendar_headers)
