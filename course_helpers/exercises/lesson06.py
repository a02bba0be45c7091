"""Checks, hints and solutions for 06_streamable_http."""

import inspect
import time
from collections.abc import Callable
from typing import Any

import httpx2
from mcp import Client
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import auth_context_var
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from pydantic import AnyHttpUrl

from course_helpers.exercises.grading import Exercise, NotYet, expect, kind_of, near_miss
from course_helpers.exercises.probes import result_of, text_of, tool_named, written
from course_helpers.exercises.solutions import read_solution
from course_helpers.running.serving import serve

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
FIXED = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2026-07-28",
}
REQUESTS: list[tuple[str, dict[str, Any], str]] = [
    ("tools/call", {"name": "divide", "arguments": {"a": 1, "b": 2}}, "Mcp-Name is the name in the params."),
    ("prompts/get", {"name": "word_problem", "arguments": {"topic": "cats"}}, "A prompt has a name too."),
    ("resources/read", {"uri": "calculator://about"}, "A resource has a uri in place of a name."),
    ("tools/list", {}, "With no name and no uri, leave Mcp-Name out."),
    ("resources/list", {}, "With no name and no uri, leave Mcp-Name out."),
]


def _body(method: str, params: dict[str, Any]) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": dict(META)}}


async def check_headers(headers_for: Callable[[dict[str, Any]], Any], url: str) -> None:
    earlier = None
    for method, params, name_rule in REQUESTS:
        made = written(await result_of(method, headers_for, _body(method, params)), "headers_for")
        if kind_of(made) != "a dict":
            raise NotYet(f"Return a dict of headers. This is {kind_of(made)}.", method, "a dict", repr(made))
        if made is earlier:
            raise NotYet(
                "Each call changes and returns the same dict, which spoils earlier results. Make a new one."
            )
        earlier, sent = made, {str(header).lower(): value for header, value in made.items()}
        name = params.get("name") or params.get("uri")
        if not name and "mcp-name" in sent:
            raise NotYet(name_rule, method, "no Mcp-Name", repr(sent["mcp-name"]))
        needed = FIXED | {"Mcp-Method": method} | ({"Mcp-Name": name} if name else {})
        rules = {"Mcp-Method": "Take the method from the body.", "Mcp-Name": name_rule}
        others = [it for it in made if str(it).lower() not in map(str.lower, needed)]
        for header, value in needed.items():
            rule = rules.get(header, "It is the same in every request.")
            if header.lower() not in sent:
                raise NotYet(
                    f"The header {header} is missing. {near_miss(header, others) or rule}",
                    method,
                    repr(needed),
                    repr(made),
                )
            if not all(part in str(sent[header.lower()]) for part in value.split(", ")):
                expect(method, {header: sent[header.lower()]}, {header: value}, rule)
        if others:
            raise NotYet(f"{others[0]} is not one of the five headers.", method, repr(needed), repr(made))
        try:
            async with httpx2.AsyncClient(trust_env=False) as http:
                response = await http.post(url, json=_body(method, params), headers=made)
        except httpx2.ConnectError:
            raise NotYet("The calculator is not running. Run the cell that serves it again.") from None
        if response.status_code != 200:
            raise NotYet(
                "The server refused these headers.", method, "200", f"{response.status_code} {response.text}"
            )


async def _add_item(
    replica: MCPServer, basket_id: str, item: str, person: str = "ada", app: str = "shop-app"
) -> Any:
    """What the basket holds after this person's call, or the text of the error that refused it."""
    token = AccessToken(token=f"{person}-{item}", client_id=app, subject=person, scopes=[])
    before = auth_context_var.set(AuthenticatedUser(token))  # what the SDK does once a token is verified
    try:
        async with Client(replica) as client:
            await tool_named(client, "add_item")
            result = await client.call_tool("add_item", {"basket_id": basket_id, "item": item})
    finally:
        auth_context_var.reset(before)
    return text_of(result) if result.is_error else text_of(result).split()


async def check_basket(make_replica: Callable[[dict[Any, Any]], MCPServer]) -> None:
    async def replica(database: dict[Any, Any]) -> MCPServer:
        made: MCPServer = written(
            await result_of("make_replica(database)", make_replica, database), "make_replica"
        )
        return made

    database: dict[Any, Any] = {}
    first, second = await replica(database), await replica(database)
    expect("Ada adds tea", await _add_item(first, "b1", "tea"), ["tea"], "Return all that is in the basket.")
    stored = bool(database)
    cause = (
        "The tea is gone. Each call must add to the basket that database holds, "
        "under the same key every time."
        if stored
        else (
            "Nothing was stored in database. Keep the baskets in that very dict, "
            "and not in a copy or a new one."
        )
    )
    both = await _add_item(second, "b1", "jam")
    expect("Ada adds tea on one replica, and jam on the other", both, ["tea", "jam"], "", {cause: ["jam"]})
    if not database:
        raise NotYet("database is still empty. A global is shared only inside one process: use the database.")
    expect(
        "then oil, on the first",
        await _add_item(first, "b1", "oil"),
        ["tea", "jam", "oil"],
        "Both replicas must read and write database on each call.",
    )
    expect(
        "Ada's second basket",
        await _add_item(first, "b2", "egg"),
        ["egg"],
        "Keep each basket under its own id.",
    )
    late = await _add_item(await replica(database), "b2", "egg")
    wrong = {
        "A replica that starts later must not wipe the database, and an item may be there twice.": ["egg"]
    }
    expect("another egg, on a new replica", late, ["egg", "egg"], "", wrong)
    if isinstance(seen := await _add_item(second, "b1", "gum", "bob"), list) and seen != ["gum"]:
        by_app = "tea" not in await _add_item(second, "b1", "gum", "bob", "another-app")
        mistake = (
            "client_id is the app, which many people share. The person is get_access_token().subject."
            if by_app
            else "Bob knew the id of Ada's basket, and that let him use it. Keep each basket under "
            "get_access_token().subject as well as its id."
        )
        raise NotYet(mistake, "Bob adds gum to the basket b1", "['gum'], or a tool error", repr(seen))
    after = await _add_item(first, "b1", "nut")
    expect(
        "Ada adds a nut, after Bob's call",
        after,
        ["tea", "jam", "oil", "nut"],
        "Bob must not change her basket.",
    )


async def check_tokens(verifier_class: Callable[[dict[str, Any]], Any]) -> None:
    now, here = int(time.time()), "https://sums.example/mcp"
    row = {"user": "gil", "app": "editor", "scopes": ["calculate"], "resource": here, "expires": now + 600}
    table = {
        "good": row,
        "expired": row | {"expires": now - 600},
        "reader": row | {"user": "cy", "scopes": ["read"]},
        "foreign": row | {"resource": "https://mail.example/mcp"},
    }
    verifier, said = verifier_class(table), {}
    if not inspect.iscoroutinefunction(verifier.verify_token):
        raise NotYet("The SDK awaits verify_token, so it must be an async def.")
    for token in [*table, "unknown"]:  # here an exception is the learner's to see, and not an HTTP 500
        said[token] = await result_of(tried := f"the token {token!r}", verifier.verify_token, token)
        if not isinstance(said[token], AccessToken | None):
            raise NotYet(
                "Return an AccessToken or None. The SDK chooses the status.", tried, "", repr(said[token])
            )
    if said["good"] is None:
        reversed_test = (
            "It accepts the expired token and refuses the good one: the comparison is the wrong way round."
        )
        other = f"It returns None for a good token, whose row is {row}."
        lessons = verifier_class({"good": row | {"resource": "https://calculator.example/mcp"}})
        if await result_of("the token 'good'", lessons.verify_token, "good"):
            other = "It accepts only the lesson's address. Pass on the row's resource: the SDK compares it."
        raise NotYet(
            reversed_test if said["expired"] else other, "the token 'good'", "an AccessToken", "None"
        )
    for field, key, rule in [
        ("subject", "user", "The person goes in subject, and client_id names the app that they use."),
        ("client_id", "app", "client_id names the app, which is in the token's row."),
        (
            "resource",
            "resource",
            "Pass on the row's resource, so that the SDK can refuse another server's token.",
        ),
        ("scopes", "scopes", "Report the token's own scopes, and let the SDK compare them."),
    ]:
        for token in ("good", "reader"):
            if said[token]:
                expect(
                    f"the token {token!r}",
                    {field: getattr(said[token], field)},
                    {field: table[token][key]},
                    rule,
                )
    auth = AuthSettings(
        issuer_url=AnyHttpUrl("https://login.example"),
        resource_server_url=AnyHttpUrl(here),
        required_scopes=["calculate"],
        validate_token_resource=True,
    )
    server = MCPServer("check", token_verifier=verifier, auth=auth, log_level="WARNING")
    running = await serve("the check's server", server.streamable_http_app())
    try:
        async with httpx2.AsyncClient(trust_env=False, headers=FIXED | {"Mcp-Method": "tools/list"}) as http:
            for token, status, rule in [
                ("good", 200, "expires_at is in seconds, as the row's expires is."),
                ("unknown", 401, "Return None for a token that is not in the table."),
                ("expired", 401, "Compare expires with the time, or pass it on as expires_at."),
                (
                    "reader",
                    403,
                    "A token that lacks the scope is still a token. Return it: the SDK compares scopes.",
                ),
                ("foreign", 401, "This token is for another server. Pass on its own resource."),
            ]:
                bearer = {"Authorization": f"Bearer {token}"}
                response = await http.post(running.url, json=_body("tools/list", {}), headers=bearer)
                if response.status_code != status:
                    raise NotYet(
                        rule, f"the token {token!r}", f"HTTP {status}", f"HTTP {response.status_code}"
                    )
    finally:
        await running.stop()


EXERCISES = [
    Exercise(
        name="06.headers",
        title="headers from the body",
        check=check_headers,
        hints=(
            'Three headers never change. Mcp-Method is body["method"].',
            'params.get("name") or params.get("uri") may be None. Then leave the header out.',
        ),
        solution=read_solution("06_headers.py"),
        causes={
            r"KeyError: '(name|uri)'": (
                "Not every request has a name, or a uri. Look for each in the params with .get."
            )
        },
    ),
    Exercise(
        name="06.basket",
        title="a tool that forgets",
        check=check_basket,
        hints=(
            "Each call of make_replica makes a new baskets dict. Every replica is given the same database.",
            "A key can be a pair: (get_access_token().subject, basket_id).",
        ),
        solution=read_solution("06_basket.py"),
        causes={
            r"'NoneType' object has no attribute 'subject'": (
                "There is a caller only during a call. Ask inside the tool."
            ),
            r"name 'get_access_token'": "Run the cell above that imports get_access_token.",
            r"^KeyError": "A basket is not in the database until its first item. Use setdefault.",
        },
    ),
    Exercise(
        name="06.tokens",
        title="tokens that expire",
        check=check_tokens,
        hints=(
            "Start from OneToken. Look the token up with self.table.get(token); its user is the subject.",
            "The SDK checks the scopes, the resource and expires_at for you, "
            "if you set them on the AccessToken.",
        ),
        solution=read_solution("06_tokens.py"),
        causes={
            r"KeyError: 'unknown'|'NoneType' object": "Return None for a token that is not in the table."
        },
    ),
]
