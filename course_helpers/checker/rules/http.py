"""Rules for Streamable HTTP, for the proxy in front of a server, and for the first step of signing in."""

import re
from dataclasses import replace
from typing import Any

import httpx2
from mcp.shared.auth_utils import check_resource_allowed

from course_helpers.checker.report import Outcome, Problem, Stage, each
from course_helpers.checker.transcript import Exchange, Stop, Transcript
from course_helpers.running.web import is_loopback
from course_helpers.text import parse_body

stage = Stage("HTTP", applies=lambda seen: seen.is_http)

STATUSES = {"initialized": [202], "GET": [200, 405], "unsupported version": [400]}
STATELESS_STATUSES = STATUSES | {"unknown method": [404], "no capabilities": [400]}
NO_SECRET = "the server asked for no secret"


@stage.rule(
    "No proxy ends a request early",
    why="A reverse proxy or gateway ends a request when it cannot reach the server, or at its time limit.",
    fix="Check the proxy's address for the server, and raise its time limit: proxy_read_timeout in nginx.",
)
def gateway(seen: Transcript) -> Outcome:
    return each(seen.exchanges, lambda exchange: exchange.stop is Stop.PROXY)


@stage.rule(
    "Each kind of request gets its status code",
    why="Clients and gateways act on the status code before they read the body.",
    fix="Answer a result with 200, and a notification with 202 and no body. For other cases, see above.",
)
def http_status(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        expected = _expected_statuses(exchange)
        if expected and exchange.status not in expected:
            return f"expected HTTP {' or '.join(map(str, expected))}"
        if exchange.status == 202 and exchange.texts:
            return "expected no body"
        return False

    return each(seen.exchanges if seen.answered() else [], problem)


def _expected_statuses(exchange: Exchange) -> list[int]:
    """Empty if any status code will do."""
    by_name = STATELESS_STATUSES if exchange.stateless else STATUSES
    if exchange.name in by_name:
        return by_name[exchange.name]
    if exchange.result is not None:
        return [200]
    if exchange.name == "notification" and not 400 <= exchange.status < 500:
        return [202]
    return []


@stage.rule(
    "A reply is labelled as JSON or as an event stream",
    why="A client chooses its parser by the Content-Type header, and refuses any other type.",
    fix="Send Content-Type: application/json or text/event-stream. For a GET, send text/event-stream.",
)
def content_type(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        if exchange.media_type == "text/event-stream":
            return False
        if exchange.media_type == "application/json" and exchange.verb != "GET":
            return False
        return f"Content-Type is {exchange.media_type or 'missing'}"

    streams = [exchange for exchange in seen.all("GET") if exchange.status == 200]
    return each(seen.answered() + streams, problem)


@stage.rule(
    "A wrong MCP-Protocol-Version header gets status 400",
    why="This header tells the server, and any gateway in front of it, which revision the request follows.",
    fix="Answer 400 to a version that you do not support. If it differs from _meta, add error -32020.",
)
def version_header(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        if exchange.status != 400:
            return True
        return exchange.stateless and exchange.error.get("code") != -32020

    return each(seen.all("unknown version header", "other version header"), problem)


@stage.rule(
    "Mcp-Method and Mcp-Name must match the body",
    why="A gateway allows a request by its headers. If the body can differ, any call can pass the gateway.",
    fix="Decode a =?base64?...?= value. If a header is missing or differs, answer 400 with error -32020.",
)
def mcp_headers(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        is_refused = exchange.status == 400 and exchange.error.get("code") == -32020
        must_be_refused = exchange.name == "wrong header"
        return is_refused != must_be_refused

    exchanges = seen.all("wrong header", "encoded name")
    return each(exchanges, problem, "these headers belong to the stateless era")


@stage.rule(
    "A session has a plain id, and status 404 once it has ended",
    why="A client sends the id back in a header. Only the status 404 tells it to start a new session.",
    fix="Make ids of visible ASCII. Answer DELETE with 200 or 405, and a session that is gone with 404.",
)
def session(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        if exchange.name == "DELETE":
            return not (200 <= exchange.status < 300 or exchange.status == 405)
        if exchange.name == "ended session" and exchange.status != 404:
            return "expected HTTP 404 after the session's DELETE"
        if exchange.name == "initialize" and not re.fullmatch("[!-~]+", exchange.headers["mcp-session-id"]):
            return "the id is not visible ASCII"
        return False

    opened = [exchange for exchange in seen.succeeded("initialize") if "mcp-session-id" in exchange.headers]
    return each(opened + seen.all("DELETE", "ended session"), problem, "the server opened no session")


@stage.rule(
    "A request from another site's page is refused",
    why="Any web page that the user opens can make their browser call a server on their machine or network.",
    fix="If a request has an Origin header, and you do not trust that origin, answer 403.",
)
def origin(seen: Transcript) -> Outcome:
    def wrong_status(exchange: Exchange) -> Problem:
        return "the request was refused, but the status must be 403" if exchange.status != 403 else False

    exchanges = seen.all("foreign origin")
    accepted = each(exchanges, lambda exchange: not 400 <= exchange.status < 500)
    if accepted.status != "fail":
        return _as_advice(each(exchanges, wrong_status))
    if _is_on_this_machine(seen.url):
        return accepted
    return _as_advice(accepted)  # a public service may trust every site


@stage.rule(
    "A request without the secret gets a 401 that says where to sign in",
    why="A host starts to sign in when it gets a 401. It starts at the address in WWW-Authenticate.",
    fix='Answer 401 with the header WWW-Authenticate: Bearer resource_metadata="https://...".',
)
def challenge(seen: Transcript) -> Outcome:
    def lacks_challenge(exchange: Exchange) -> Problem:
        header = exchange.headers.get("www-authenticate", "").strip()
        if exchange.status == 401 and header:
            return False
        return f"WWW-Authenticate is {header or 'missing'}"

    def lacks_address(exchange: Exchange) -> Problem:
        if exchange.metadata_address:
            return False
        return f"WWW-Authenticate is {exchange.headers.get('www-authenticate') or 'missing'}"

    outcome = each(seen.refusals(), lacks_challenge, NO_SECRET)
    if outcome.status == "fail" and seen.uses_bearer:
        return outcome
    # The rest is advice, because OAuth is optional, and its metadata may be at a well-known address instead.
    return _as_advice(each(seen.refusals(), lacks_address, NO_SECRET))


@stage.rule(
    "The sign-in metadata is at the address that the 401 gives",
    why="A host reads this document to find the authorization server. Without it, nobody can sign in.",
    fix="Make any proxy forward /.well-known/ too, and give the server its public URL, as clients type it.",
)
def metadata(seen: Transcript) -> Outcome:
    advertising = [exchange for exchange in seen.refusals() if exchange.metadata_address]
    if not advertising:
        return Outcome("skipped", note="no 401 gave such an address")
    refusal = advertising[0]
    address = refusal.metadata_address

    if _is_on_this_machine(address) and not _is_on_this_machine(seen.url):
        return Outcome("fail", refusal, f"{address} is a local address, which clients cannot reach")
    if seen.metadata is None:
        return Outcome("skipped", refusal, f"{address} is on another origin, so the checker did not read it")
    fault = _fault_in_metadata(seen.metadata, seen.url)
    if fault:
        return Outcome("fail", seen.metadata, f"{address} {fault}")
    return Outcome("pass", seen.metadata)


def _fault_in_metadata(exchange: Exchange, server_url: str) -> str:
    if exchange.status != 200:
        return f"answers with HTTP {exchange.status}" if exchange.status else "does not answer"
    document = parse_body("".join(exchange.texts))
    if not isinstance(document, dict):
        return "is not a JSON object"

    issuers = document.get("authorization_servers")
    if not isinstance(issuers, list) or not issuers or not all(_host_of(issuer) for issuer in issuers):
        return "lists no authorization_servers, or lists one that is not a URL"
    if all(_is_on_this_machine(issuer) for issuer in issuers) and not _is_on_this_machine(server_url):
        return f"sends clients to the local address {issuers[0]}, which they cannot reach"

    resource = document.get("resource")
    if not _host_of(resource) or not check_resource_allowed(server_url, str(httpx2.URL(str(resource)))):
        return f"is for the resource {resource}, but clients use {server_url}"
    return ""


def _host_of(url: Any) -> str:
    """Empty if `url` is not a URL."""
    try:
        return httpx2.URL(url).host
    except (httpx2.InvalidURL, TypeError, UnicodeError):
        return ""


def _is_on_this_machine(url: str) -> bool:
    host = _host_of(url)
    return is_loopback(host) or host in ("0.0.0.0", "::")


def _as_advice(outcome: Outcome) -> Outcome:
    return replace(outcome, status="advice") if outcome.status == "fail" else outcome
