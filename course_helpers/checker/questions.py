"""What the checker asks, and in which order. The rules find each exchange by the name given here."""

import time
from base64 import b64encode
from contextlib import suppress
from typing import Any

from course_helpers.checker.http import HttpLink
from course_helpers.checker.prober import GaveUp, Prober, meta
from course_helpers.checker.schemas import mismatch
from course_helpers.checker.transcript import (
    BAD_LINES,
    STATELESS_VERSION,
    UNKNOWN_VERSION,
    Exchange,
    Json,
    Untyped,
    as_object,
    encode,
    objects,
)
from course_helpers.running.pages import has_started_again
from course_helpers.text import parse_body

IDS: dict[str, str | int] = {"string id": "seven", "zero id": 0, "accented id": "café ☕"}
ABSENT = "mcp_course_no_such_name"
MAX_PAGES = 100
MAX_FETCHED = 5  # resources that are read, and prompts that are fetched


async def ask_everything(prober: Prober) -> None:
    with suppress(GaveUp):
        await _both_eras(prober)
    if isinstance(prober.link, HttpLink):
        addresses = [
            refusal.metadata_address for refusal in prober.seen.refusals() if refusal.metadata_address
        ]
        if addresses:
            prober.seen.metadata = await prober.link.read_metadata(addresses[0], prober.patience)


async def _both_eras(prober: Prober) -> None:
    """A connection keeps the era and the version that it opened with, so this opens up to three."""
    seen = prober.seen
    started = time.monotonic()
    hello = await prober.open(prober.initialize())
    prober.start_patience = prober.patience + 2 * (time.monotonic() - started)  # now that we have timed one
    has_wrong_id = hello.status < 400 and str(hello.reply.get("id")) != str(hello.id)
    if hello.stop or has_wrong_id:
        return  # without replies that come in time and have their ids, we cannot learn anything else
    if hello.result is None:
        await _after_refused_handshake(prober, hello)
        return

    await _handshake_era(prober)
    handshake_opening = prober.opening
    handshake_fence = prober.fence

    ignores_unknown = any(not asked.replies and not asked.stop for asked in seen.all("unknown method"))
    discover = await prober.open(prober.discover(), may_be_ignored=ignores_unknown)
    if discover.result is not None:
        await _stateless_era(prober)

    unknown = prober.initialize("unknown version", UNKNOWN_VERSION)
    if discover.error and not discover.stop:  # a client of both eras falls back on the same connection
        await prober.link.ask(unknown, None, prober.patience, quick=False)
        seen.exchanges.append(unknown)
    else:
        await prober.open(unknown)

    if seen.tool_to_call(stateless=False) and not seen.all("call"):
        await prober.link.close()
        prober.opening = handshake_opening
        prober.fence = handshake_fence
        await _call(prober)


async def _after_refused_handshake(prober: Prober, hello: Exchange) -> None:
    discover = await prober.open(prober.discover())
    if discover.result is not None:
        await _stateless_era(prober)
    elif hello.status < 400:  # an unfinished server, which can still keep many rules
        await prober.open(prober.initialize("initialize again"))
        await _handshake_era(prober)


async def _handshake_era(prober: Prober) -> None:
    await _finish_handshake(prober)
    ping = await prober.ask(prober.request("ping", "ping"), quick=True)
    if ping.reply.get("id") == ping.id and not ping.stop:
        prober.fence = "ping"
    await _either_era(prober)

    # A tool that may change something runs only once, in the era that the official client would choose.
    annotations = as_object(prober.seen.tool_to_call(stateless=False).get("annotations"))
    if annotations.get("readOnlyHint") is True:
        await _call(prober)
    if isinstance(prober.link, HttpLink):
        await _sessions(prober, prober.link)


async def _finish_handshake(prober: Prober) -> None:
    """No fence is known to work yet. If a fence stops the server, the notification is not to blame."""
    seen = prober.seen
    start = len(seen.exchanges)
    fences = ["tools/list", "ping"] if seen.declares("tools", stateless=False) else ["ping"]
    for fence in fences:
        prober.fence = fence
        initialized = await prober.ask(Exchange("initialized", encode(method="notifications/initialized")))
        if not initialized.stop:
            seen.exchanges[start:] = [initialized]
            prober.opening.append(initialized)
            return


async def _sessions(prober: Prober, link: HttpLink) -> None:
    await _with_headers(prober, "unknown version header", {"MCP-Protocol-Version": UNKNOWN_VERSION})
    if not getattr(link.server.auth, "requires_response_body", False):  # such an auth would read for ever
        await prober.ask(Exchange("GET", verb="GET"))
    if "mcp-session-id" in prober.opening[0].headers:
        delete = await prober.ask(Exchange("DELETE", verb="DELETE"))
        if 200 <= delete.status < 300:
            await prober.ask(prober.request("ended session", prober.fence))


async def _stateless_era(prober: Prober) -> None:
    prober.fence = "server/discover"
    has_tools = prober.seen.declares("tools", stateless=True)
    method = "tools/list" if has_tools else "server/discover"
    # These come first: on stdio, the TypeScript SDK checks the version only until it has served a request.
    await prober.ask(prober.request("unsupported version", method, meta(version=UNKNOWN_VERSION)))
    await prober.ask(prober.request("no capabilities", method, meta(without="clientCapabilities")))
    await _either_era(prober)
    await _call(prober)
    await prober.ask(prober.request("no client info", "server/discover", meta(without="clientInfo")))
    if not prober.seen.is_http:
        return

    version_header: dict[str, str | None] = {"MCP-Protocol-Version": STATELESS_VERSION}
    await _with_headers(prober, "other version header", version_header, meta(version=UNKNOWN_VERSION))
    await _with_headers(prober, "wrong header", {"Mcp-Method": None})
    await _with_headers(prober, "wrong header", {"Mcp-Method": "prompts/list"})
    if has_tools:
        call = {"name": ABSENT, "arguments": {}}
        encoded = f"=?base64?{b64encode(ABSENT.encode()).decode()}?="
        await _with_headers(prober, "wrong header", {"Mcp-Name": None}, call)
        await _with_headers(prober, "wrong header", {"Mcp-Name": ABSENT * 2}, call)
        await _with_headers(prober, "encoded name", {"Mcp-Name": encoded}, call)


async def _either_era(prober: Prober) -> None:
    seen = prober.seen
    for name, id in IDS.items():
        await prober.ask(prober.request(name, prober.fence, id=id), quick=True)
    await prober.ask(prober.request("unknown method", "no/such_method"), quick=True)
    # A notification names no version, and a server may choose its era by the first message after discovery.
    # So the notification must not come sooner.
    notification = encode(method="notifications/no_such_event")
    await prober.ask(Exchange("notification", notification, prober.stateless))

    if await _list(prober, "tools/list"):
        await prober.ask(prober.request("unknown tool", "tools/call", {"name": ABSENT, "arguments": {}}))
    if seen.declares("resources", prober.stateless):
        await _resources(prober)
    if seen.declares("prompts", prober.stateless):
        await _prompts(prober)
    if not seen.all(*BAD_LINES):
        for name, line in BAD_LINES.items():
            await prober.ask(Exchange(name, line, prober.stateless))

    if isinstance(prober.link, HttpLink):
        server = prober.link.server
        await _with_headers(prober, "foreign origin", {"Origin": "https://elsewhere.example"})
        if server.headers or server.auth:
            await _with_headers(prober, "no secret", dict.fromkeys(server.headers or ["Authorization"]))


async def _resources(prober: Prober) -> None:
    uris = [str(resource.get("uri")) for resource in await _list(prober, "resources/list")]
    await _list(prober, "resources/templates/list")
    readable = [uri for uri in uris if not uri.startswith("http")]  # a client fetches a web address itself
    for uri in readable[:MAX_FETCHED]:
        await prober.ask(prober.request("read", "resources/read", {"uri": uri}))
    await prober.ask(prober.request("unknown resource", "resources/read", {"uri": f"test://{ABSENT}"}))


async def _prompts(prober: Prober) -> None:
    prompts = await _list(prober, "prompts/list")
    for prompt in prompts[:MAX_FETCHED]:
        required = [argument for argument in objects(prompt.get("arguments")) if argument.get("required")]
        made_up = {str(argument.get("name")): "1" for argument in required}
        params = {"name": prompt.get("name"), "arguments": made_up}
        await prober.ask(prober.request("get", "prompts/get", params))
    await prober.ask(prober.request("unknown prompt", "prompts/get", {"name": ABSENT}))


async def _list(prober: Prober, method: str) -> list[Json]:
    seen = prober.seen
    kind = method.partition("/")[0]
    cursor = None
    used_cursors = set()
    for _ in range(MAX_PAGES):
        earlier_items = seen.listed(kind, prober.stateless)
        request = prober.request(method, method, None if cursor is None else {"cursor": cursor})
        page = await prober.ask(request, quick=not seen.declares(kind, prober.stateless))
        if has_started_again(cursor, page.items(kind), earlier_items):
            seen.exchanges.pop()
            break
        cursor = page.result_field("nextCursor")
        if not isinstance(cursor, str):
            break
        if cursor in used_cursors:
            seen.fault(f"{kind}-list", page, "this nextCursor came before, so the list never ends")
            break
        used_cursors.add(cursor)
    if kind == "tools" and len(used_cursors) == MAX_PAGES:
        seen.fault("tools-list", page, f"the list had not ended after {MAX_PAGES} pages")
    return seen.listed(kind, prober.stateless)


async def _call(prober: Prober) -> None:
    tool = prober.seen.tool_to_call(prober.stateless)
    if not prober.seen.call or not tool:
        return
    _, given = prober.seen.call
    schemas = as_object(as_object(tool.get("inputSchema")).get("properties"))
    arguments = {name: _typed(value, schemas.get(name, {})) for name, value in given.items()}
    await prober.ask(prober.request("call", "tools/call", {"name": tool["name"], "arguments": arguments}))


def _typed(value: Any, schema: Json) -> Any:
    """A word from the command line is read as JSON, unless only the text fits the tool's schema."""
    if not isinstance(value, Untyped):
        return value
    parsed = parse_body(value)
    if parsed != value and mismatch(parsed, schema, "") and not mismatch(value, schema, ""):
        return value
    return parsed


async def _with_headers(
    prober: Prober, name: str, changes: dict[str, str | None], params: Json | None = None
) -> None:
    method = "tools/call" if "Mcp-Name" in changes else prober.fence
    exchange = prober.request(name, method, params)
    exchange.changes = changes
    await prober.ask(exchange)
