from tests.notebooks.answers import PASSED

RULE = 'Annotated[str, Field(pattern="^[a-z]+$")]'
LOOK_UP = '    response = await call_api(ctx, "GET", f"/people/{login}")\n'
BY_HAND = '    response = await ctx.request_context.lifespan_context.get(f"/people/{login}")\n'
COUNT = "        count += len(urgent)\n"
STOP = '        if page["next_cursor"] is None:\n            return count\n'
POST = '        await call_api(ctx, "POST", f"{path}/comments", json={"text": answer})\n'
COMMENT = f"    if answer not in texts:\n{POST}"
CLOSE = '    response = await call_api(ctx, "PATCH", path, json={"status": "closed"})\n'
ANNOUNCE = '    await ctx.notify_resource_updated(f"tickets://ticket/{ticket_id}")\n'
SIGNATURE = f'{RULE}\n) -> Person:\n    """Look up a person by their login, such as ada."""\n'


def refusing(condition):
    return f'str\n) -> Person:\n    if {condition}:\n        raise ToolError("No.")\n'


ANSWERS = {
    "10.person": [
        (
            SIGNATURE,
            'str\n) -> Person:\n    if not login.isalpha():\n        raise ValueError("No.")\n',
            "any exception but ToolError",
        ),
        (
            SIGNATURE,
            'str\n) -> Person:\n    if not login.isalpha():\n        return Person(name="", team="")\n',
            "is not told",
        ),
        (SIGNATURE, refusing("not login.islower()"), "every character is a letter"),
        (SIGNATURE, refusing('"/" in login'), "login='..'"),
        (SIGNATURE, refusing('"/" in login or "." in login'), "GET /people/kim?team=1"),
        (SIGNATURE, refusing('set(login) & set("/.?")'), "not a real login"),
        ("-> Person", "-> dict", "no output schema"),
        ("    team: str\n", "    team: str\n    phone: str\n", "does not belong: 'phone'"),
        ("    team: str\n", "", "no key 'team'"),
        ("    team: str\n", "    teams: str\n", "Person(**response.json())"),
        ("**response.json()", "**response", ".json() to get the data"),
        ("await call_api", "call_api", "await is missing"),
        ("/people/", "/person/", "GET /person/kim"),
        ("ctx: ApiContext", "ctx", "type hint ApiContext"),
        (LOOK_UP, BY_HAND + "    response.raise_for_status()\n", "Use call_api"),
        (LOOK_UP, '    (await get(f"/people/{login}")).json()\n', "the lesson's help desk"),
        (RULE, "str", "GET /tickets/51"),
        ("^[a-z]+$", "^[a-z]+", "kim/../../tickets/51"),
        (SIGNATURE, refusing("not login.isalpha()"), PASSED),
    ],
    "10.pages": [
        ('page["next_cursor"] is None', "True", "after the first page"),
        ('page["next_cursor"] is None', 'not page["tickets"]', "next_cursor is None"),
        ('query["cursor"]', 'query["next_cursor"]', "again and again"),
        (STOP, "", "again and again"),
        (COUNT + STOP, STOP + COUNT, "leaves out the last page"),
        ("count +=", "count =", "only the last page"),
        ('"status": "open", ', "", "whatever its status"),
        ('ticket["priority"] == "high"', "1", "every open ticket"),
        ('"limit": 100', '"limit": 300', "from 1 to 100"),
        ('ticket["priority"]', "Summary(**ticket).priority", "A Summary has no priority"),
        ('call_api(ctx, "GET", "/tickets", params=query)', 'get("/tickets", **query)', "no request"),
        (
            'query["cursor"] = page["next_cursor"]',
            'query = {"cursor": page["next_cursor"]}',
            "same status again",
        ),
        (
            'query["cursor"] = page["next_cursor"]',
            'query = {"cursor": page["next_cursor"]}',
            "GET /tickets?cursor=",
        ),
        ('page["next_cursor"] is None', 'page["next_cursor"] is None or count > 9', "The tool stopped after"),
        ("params=query", "**query", "as params="),
        ("return count", "break", "returned None"),
        ("return count", "return 5", "The count is wrong"),
        ('"limit": 100', '"limit": 1, "cursor": None', PASSED),
    ],
    "10.resolve": [
        (COMMENT, "", "No comment was sent"),
        (POST, POST * 2, "one comment"),
        ('json={"text"', 'params={"text"', "send it with json="),
        ('"PATCH"', '"PUT"', "PUT /tickets/52"),
        ('"closed"', '"in_progress"', "not closed"),
        (COMMENT + CLOSE, CLOSE + COMMENT, "with no answer on it"),
        (CLOSE, '    response = await set_status(ctx, ticket_id, "closed")\n', "only in the file"),
        (ANNOUNCE, "", "not announced"),
        ('f"tickets://', '"tickets://', "tickets://ticket/{ticket_id}"),
        (CLOSE + ANNOUNCE, ANNOUNCE + CLOSE, "before the change"),
        ("-> Summary", "-> dict", "return hint Summary"),
        ("answer not in texts", "not texts", "No comment was sent"),
        ("answer not in texts", "True", PASSED),
        (
            COMMENT,
            f'    try:\n{POST}    except ApiError:\n        raise ToolError("Failed.")\n',
            "do next",
        ),
        (COMMENT, COMMENT + ANNOUNCE, PASSED),
    ],
}
