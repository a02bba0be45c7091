"""Checks and hints for 06_streamable_http."""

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
from course_helpers.running.web import http_client

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
FIXED_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2026-07-28",
}
HEADER_RULES = {
    "Mcp-Method": "Mcp-Method is the method in the body.",
    "Mcp-Name": "Mcp-Name is the name in the params. If the params have a uri instead, it is that uri.",
}
REQUESTS: list[tuple[str, dict[str, Any], str | None]] = [  # the method, the params, and Mcp-Name
    ("tools/call", {"name": "divide", "arguments": {"a": 1, "b": 2}}, "divide"),
    ("prompts/get", {"arguments": {"topic": "cats"}, "name": "word_problem"}, "word_problem"),
    ("resources/read", {"uri": "calculator://about"}, "calculator://about"),
    ("tools/list", {}, None),
    ("server/discover", {}, None),
]


def _body(method: str, params: dict[str, Any]) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": dict(META)}}


async def check_headers(headers_for: Callable[[dict[str, Any]], Any], url: str) -> None:
    earlier = None
    for method, params, name in REQUESTS:
        tried = f"a {method} request"
        made = written(await result_of(tried, headers_for, _body(method, params)), "headers_for")
        if kind_of(made) != "a dict":
            raise NotYet(f"Return a dict of headers. This is {kind_of(made)}.", tried, "a dict", repr(made))
        if made is earlier:
            raise NotYet(
                "Every call returns the same dict, so each call changes the results of earlier calls. "
                "Create a new dict inside the function."
            )
        earlier = made

        needed = FIXED_HEADERS | {"Mcp-Method": method}
        if name:
            needed["Mcp-Name"] = name
        _expect_headers(tried, made, needed)
        await _expect_accepted(tried, url, _body(method, params), made)


def _expect_headers(tried: str, made: dict[Any, Any], needed: dict[str, str]) -> None:
    """In HTTP, letter case makes no difference in a header's name, and neither does the order of a list."""
    sent = {str(header).lower(): value for header, value in made.items()}
    needed_names = [header.lower() for header in needed]
    others = [header for header in made if str(header).lower() not in needed_names]

    for header, value in needed.items():
        rule = HEADER_RULES.get(header, "This header is the same in every request.")
        if header.lower() not in sent:
            advice = near_miss(header, others) or rule
            raise NotYet(f"The header {header} is missing. {advice}", tried, f"{header}: {value}")
        actual = sent[header.lower()]
        if not all(part in str(actual) for part in value.split(", ")):
            expect(tried, {header: actual}, {header: value}, rule)

    if "Mcp-Name" not in needed and "mcp-name" in sent:
        mistake = "This request has no name and no uri, so leave out Mcp-Name."
        raise NotYet(mistake, tried, "no Mcp-Name", repr(sent["mcp-name"]))
    if others:
        raise NotYet(f"{others[0]} is not one of the five headers. Remove it.", tried)


async def _expect_accepted(tried: str, url: str, body: dict[str, Any], headers: dict[str, str]) -> None:
    try:
        async with http_client(url) as http:
            response = await http.post(url, json=body, headers=headers)
    except httpx2.ConnectError:
        raise NotYet(
            'The calculator is not running. Run the cell under "The calculator behind a URL" again, '
            "and then run this cell."
        ) from None
    if response.status_code != 200:
        raise NotYet(
            "The server refused these headers.", tried, "200", f"{response.status_code} {response.text}"
        )


async def _add_item(
    replica: MCPServer, basket_id: str, item: str, person: str = "ada", app: str = "shop-app"
) -> list[str] | str:
    """What the basket holds after this person's call, or the text of the error that refused the call."""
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
    database: dict[Any, Any] = {}

    async def new_replica() -> MCPServer:
        made: MCPServer = await result_of("make_replica(database)", make_replica, database)
        written(made, "make_replica")
        return made

    first = await new_replica()
    second = await new_replica()
    basket = await _add_item(first, "b1", "tea")
    expect("Ada adds tea", basket, ["tea"], "The tool returns everything that is in the basket.")
    if not database:
        raise NotYet(
            "Nothing was stored in database. Keep the baskets in that dict itself. "
            "Real replicas cannot share a copy of it, a new dict or a global variable.",
            "Ada adds tea",
        )

    shared = "Every replica reads and writes the same baskets in database."
    basket = await _add_item(second, "b1", "jam")
    lost = {"The tea is gone. Add the item to the basket that database already holds.": ["jam"]}
    expect("Ada adds tea on one replica, and jam on the other replica", basket, ["tea", "jam"], shared, lost)
    basket = await _add_item(first, "b1", "oil")
    expect("Ada then adds oil on the first replica", basket, ["tea", "jam", "oil"], shared)

    basket = await _add_item(first, "b2", "egg")
    mixed = {"Ada's two baskets are mixed. Keep each basket under its own id.": ["tea", "jam", "oil", "egg"]}
    expect("Ada adds an egg to a second basket", basket, ["egg"], wrong=mixed)
    basket = await _add_item(first, "b2", "egg")
    expect("Ada adds another egg", basket, ["egg", "egg"], "A basket can hold the same item twice.")
    basket = await _add_item(await new_replica(), "b2", "ham")
    wiped = {"The eggs are gone. A new replica must not empty the database.": ["ham"]}
    expect("Ada adds ham on a replica that has just started", basket, ["egg", "egg", "ham"], shared, wiped)

    await _expect_private_baskets(first, second)


async def _expect_private_baskets(first: MCPServer, second: MCPServer) -> None:
    tried = "Bob adds gum to the basket b1, which is also the id of Ada's basket"
    basket = await _add_item(second, "b1", "gum", "bob")
    if isinstance(basket, list) and basket != ["gum"]:
        if "tea" in await _add_item(second, "b1", "gum", "bob", "another-app"):
            mistake = (
                "Bob knew the id of Ada's basket, and that let him use her basket. "
                "Make get_access_token().subject a part of each basket's key."
            )
        else:
            mistake = "client_id is the app, which many people use. The person is get_access_token().subject."
        raise NotYet(mistake, tried, "['gum'], or a tool error", repr(basket))

    basket = await _add_item(second, "b3", "fig", "bob")
    expect("Bob adds a fig to a new basket", basket, ["fig"], "Each person can have baskets of their own.")
    basket = await _add_item(first, "b1", "nut", app="phone-app")
    rule = "Ada's basket belongs to Ada in every app, and Bob's calls do not change it."
    expect("Ada adds a nut, from another app", basket, ["tea", "jam", "oil", "nut"], rule)


HERE = "https://sums.example/mcp"
TOKEN_FIELDS = [  # the field of AccessToken, the key of the row, and the rule
    ("subject", "user", "The field subject is the row's user."),
    ("client_id", "app", "The field client_id is the row's app."),
    ("resource", "resource", "The field resource is the row's resource. The SDK compares it."),
    ("scopes", "scopes", "The field scopes is the row's scopes. The SDK compares them."),
]
TOKEN_STATUSES = [
    ("good", 200, "This token is good, and the server must accept it. Its time is in seconds."),
    ("unknown", 401, "For a token that is not in the table, return None."),
    ("expired", 401, "This token has expired. If expires_at is the row's expires, the SDK refuses it."),
    ("reader", 403, "This token is valid but has another scope. Return it, and the SDK will answer 403."),
    ("foreign", 401, "This token was made for another server. Give the SDK the row's resource."),
]


async def check_tokens(verifier_class: Callable[[dict[str, Any]], Any]) -> None:
    now = int(time.time())
    row = {"user": "gil", "app": "editor", "scopes": ["calculate"], "resource": HERE, "expires": now + 600}
    table = {
        "expired": row | {"expires": now - 600},
        "good": row,
        "reader": row | {"user": "cy", "app": "phone", "scopes": ["read"]},
        "foreign": row | {"resource": "https://mail.example/mcp"},
    }
    verifier = verifier_class(table)
    if not inspect.iscoroutinefunction(verifier.verify_token):
        raise NotYet("The SDK awaits verify_token, so write it with async def.")

    # We call it directly first. Inside a server, an exception would show only as HTTP 500.
    returned = {}
    for token in [*table, "unknown"]:
        tried = f"the token {token!r}"
        returned[token] = await result_of(tried, verifier.verify_token, token)
        if not isinstance(returned[token], AccessToken | None):
            mistake = "Return an AccessToken or None. The SDK chooses the status code."
            raise NotYet(mistake, tried, actual=repr(returned[token]))

    if returned["good"] is None:
        lessons_verifier = verifier_class({"good": row | {"resource": "https://calculator.example/mcp"}})
        if returned["expired"]:
            mistake = "It accepts an expired token and refuses a good token. Reverse the comparison of times."
        elif await result_of("the token 'good'", lessons_verifier.verify_token, "good"):
            mistake = "It accepts only the lesson's address. Do not compare resource: the SDK does that."
        else:
            mistake = f"It returns None for a good token. The token's row is {row}."
        raise NotYet(mistake, "the token 'good'", "an AccessToken", "None")

    for token in table:
        if returned[token] is None:
            continue
        for field, key, rule in TOKEN_FIELDS:
            actual = getattr(returned[token], field)
            expect(f"the token {token!r}", {field: actual}, {field: table[token][key]}, rule)
    await _expect_statuses(verifier)


async def _expect_statuses(verifier: Any) -> None:
    auth = AuthSettings(
        issuer_url=AnyHttpUrl("https://login.example"),
        resource_server_url=AnyHttpUrl(HERE),
        required_scopes=["calculate"],
        validate_token_resource=True,
    )
    server = MCPServer("check", token_verifier=verifier, auth=auth, log_level="WARNING")
    running = await serve("the check's server", server.streamable_http_app())
    try:
        async with http_client(running.url) as http:
            for token, status, rule in TOKEN_STATUSES:
                headers = FIXED_HEADERS | {"Mcp-Method": "tools/list", "Authorization": f"Bearer {token}"}
                response = await http.post(running.url, json=_body("tools/list", {}), headers=headers)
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
            'Three of the headers never change, so copy them from above. Mcp-Method is body["method"].',
            'First make a dict of four headers. Then add Mcp-Name if "name" or "uri" is in body["params"].',
        ),
        solution=read_solution("06_headers.py"),
        causes={
            r"KeyError: '(name|uri)'": (
                'Some requests do not have this key. Test for it first, as in: if "name" in params.'
            )
        },
    ),
    Exercise(
        name="06.basket",
        title="a tool that forgets",
        check=check_basket,
        hints=(
            "Each call of make_replica creates a new baskets dict. Delete that dict, and use database.",
            "A key can be a pair. Inside the tool, write key = (get_access_token().subject, basket_id).",
        ),
        solution=read_solution("06_basket.py"),
        causes={
            r"'NoneType' object has no attribute 'subject'": (
                "There is a caller only while a tool runs. Call get_access_token() inside the tool."
            ),
            r"name 'get_access_token'": "Run the cell above that imports get_access_token.",
            r"^KeyError": "This key is not in the dict yet. A new basket must start as an empty list.",
        },
    ),
    Exercise(
        name="06.tokens",
        title="tokens that expire",
        check=check_tokens,
        hints=(
            "Start from OneToken. self.table.get(token) returns the token's row, or None if there is no row.",
            "Copy each value from the row into the AccessToken. The SDK then checks the scopes, the resource "
            "and expires_at for you.",
        ),
        solution=read_solution("06_tokens.py"),
        causes={
            r"KeyError: 'unknown'|'NoneType' object": "For a token that is not in the table, return None."
        },
    ),
]
