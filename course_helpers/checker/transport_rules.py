"""The rules for how messages travel. A server that refuses every request can keep those of Framing."""

import json
import re
from dataclasses import replace

from pydantic_core import from_json

from course_helpers.checker.http import media_type
from course_helpers.checker.report import Outcome, Stage, each
from course_helpers.checker.transcript import Exchange, Transcript
from course_helpers.running.web import is_loopback

framing, http = Stage("Framing"), Stage("HTTP", lambda seen: seen.host)


def _unless_noted(seen: Transcript) -> Outcome | None:
    """For the rules that `pipes` notes as a fault when they are broken."""
    return None if seen.host else each(seen.answered(), lambda it: False)


def wants_secret(it: Exchange) -> str:
    advice = 'it wants a secret: use --sign-in, or send it with --header "Name: value" or headers='
    return advice if it.status in (401, 403) else ""


def _wrong_id(exchange: Exchange) -> bool:
    return json.dumps(exchange.reply.get("id")) != json.dumps(exchange.id)


@framing.rule(
    "The server starts and answers",
    why="A host gives up on a server that stops, or says nothing, when it gets its first request.",
    fix="Start from the cause that is shown. If the server is only slow, raise --patience.",
)
def answers(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> str | bool:
        if it.status in (404, 405):
            return "check the path, which is usually /mcp. The old SSE transport, at /sse, cannot be checked"
        if 300 <= it.status < 400:
            return (
                f"it redirects to {it.headers.get('location')}. If you trust that address, check it instead"
            )
        return wants_secret(it) or it.status >= 400 or not it.replies

    return each(seen.succeeded("initialize", "discover")[:1] or seen.exchanges[:1], problem)


@framing.rule(
    "Each reply is flushed",
    why="Output to a pipe waits in a buffer. The client waits for the reply, and the server for the client.",
    fix="Flush after every message, as in print(line, flush=True). For a slow start, raise --patience.",
)
def flush(seen: Transcript) -> Outcome | None:
    return _unless_noted(seen)


@framing.rule(
    "Each message is one line",
    why="A client parses each line by itself, once it sees the newline.",
    fix="Serialise without indentation, and end each message with one newline.",
)
def one_line(seen: Transcript) -> Outcome | None:
    return _unless_noted(seen)


@framing.rule(
    "Nothing but messages goes to stdout",
    why="A client reads every line of stdout as JSON-RPC, and a strict one disconnects at anything else.",
    fix="Send banners and logs to stderr, as in print(text, file=sys.stderr). Send no headers.",
)
def clean_stdout(seen: Transcript) -> Outcome | None:
    return _unless_noted(seen)


@framing.rule(
    "Text is UTF-8, in and out",
    why="Messages are always UTF-8, but text streams follow the locale, which on Windows is often not.",
    fix="Decode and encode as UTF-8. On stdio in Python, read sys.stdin.buffer and write sys.stdout.buffer.",
)
def utf_8(seen: Transcript) -> Outcome:
    if any(map(_wrong_id, seen.all("string id"))):
        return Outcome("skipped", note="it is tried with a string id, and those do not come back")
    return each(seen.all("accented id"), _wrong_id)


@framing.rule(
    "A reply is JSON that holds jsonrpc, and a result or an error",
    why="A client drops a message that it cannot tell to be a success or a failure.",
    fix='Send "jsonrpc": "2.0", the id, and either a "result" object or an "error" object.',
)
def envelope(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> str | bool:
        try:
            for text in it.texts:  # Python's own parser lets NaN and half a surrogate pair through
                from_json(text, allow_inf_nan=False)
        except ValueError as error:
            return f"not valid JSON: {error}"
        if it.reply.get("jsonrpc") != "2.0":
            return '"jsonrpc" is not "2.0"'
        outcomes = [it.reply[key] for key in ("result", "error") if it.reply.get(key) is not None]
        return "method" in it.reply or len(outcomes) != 1 or not isinstance(outcomes[0], dict)

    return each(seen.answered(), problem)


@framing.rule(
    "A reply carries its request's id, string or integer",
    why='The id is all that ties a reply to its request, and 7 is not "7".',
    fix="Copy the request's id into the reply as it is, in errors too.",
)
def id_echo(seen: Transcript) -> Outcome:
    others = [it for it in seen.answered() if it.name not in ("accented id", "zero id")]
    return each(seen.all("string id") + others, _wrong_id)


@framing.rule(
    "The id 0 is an id",
    why="The TypeScript SDK, which many hosts use, numbers its requests from 0.",
    fix='Test whether "id" is in the message, not whether its value is true.',
)
def id_zero(seen: Transcript) -> Outcome:
    return each(seen.all("zero id"), _wrong_id)


@framing.rule(
    "A request gets exactly one reply",
    why="The first reply settles the request. A second has an id that the client no longer knows.",
    fix="Write replies in one place, and return after each.",
)
def one_reply(seen: Transcript) -> Outcome:
    return each(seen.answered(), lambda it: len(it.replies) > 1 and "more than one reply")


@framing.rule(
    "The server exits at the end of its input",
    why="Closing stdin is how a host says goodbye. A server that stays has to be killed, or is left behind.",
    fix="Leave the loop when a read returns nothing, and stop any threads or timers.",
    required=False,
)
def shutdown(seen: Transcript) -> Outcome | None:
    ends = [] if seen.exited is None else [Exchange("shutdown", b"the end of input")]
    return None if seen.host else each(ends, lambda it: not seen.exited and "it kept running")


@http.rule(
    "Each kind of request gets its status code",
    why="Clients and gateways act on the status before they read the body, and choose an era by it.",
    fix="Answer a result with 200, a notification with 202 and no body, and the rest as shown.",
)
def http_status(seen: Transcript) -> Outcome:
    either_era = {"initialized": [202], "GET": [200, 405], "unsupported version": [400]}
    stateless_era = either_era | {"unknown method": [404], "no capabilities": [400]}

    def problem(it: Exchange) -> str | bool:
        expected = (stateless_era if it.stateless else either_era).get(it.name)
        if it.result is not None and not expected:
            expected = [200]
        elif it.name == "notification" and not 400 <= it.status < 500:
            expected = [202]
        if expected and it.status not in expected:
            return f"expected HTTP {' or '.join(map(str, expected))}"
        return it.status == 202 and bool(it.texts) and "expected no body"

    return each(seen.exchanges if seen.answered() else [], problem)


@http.rule(
    "A reply is labelled as JSON or as an event stream",
    why="A client picks its parser by the Content-Type, and refuses any other.",
    fix="Send Content-Type: application/json or text/event-stream. For a GET, only the second will do.",
)
def content_type(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> str | bool:
        allowed = ["text/event-stream"] if it.verb == "GET" else ["text/event-stream", "application/json"]
        return media_type(it) not in allowed and f"Content-Type is {media_type(it) or 'missing'}"

    return each(seen.answered() + [it for it in seen.all("GET") if it.status == 200], problem)


@http.rule(
    "A wrong MCP-Protocol-Version header gets status 400",
    why="The header tells the server, and any gateway before it, which revision's rules the request follows.",
    fix="Answer 400 to a version that you do not have, with error -32020 if it differs from that in _meta.",
)
def version_header(seen: Transcript) -> Outcome:
    exchanges = seen.all("unknown version header", "other version header")
    return each(exchanges, lambda it: it.status != 400 or (it.stateless and it.error.get("code") != -32020))


@http.rule(
    "Mcp-Method and Mcp-Name must match the body",
    why="A gateway allows a request by its headers. If the body may differ, any call can slip past it.",
    fix="Decode a =?base64?...?= value. If a header is missing or differs, answer 400 with error -32020.",
)
def mcp_headers(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> bool:
        is_refused = it.status == 400 and it.error.get("code") == -32020
        return is_refused != (it.name == "wrong header")

    return each(seen.all("wrong header", "encoded name"), problem, "they belong to the stateless era")


@http.rule(
    "A session has a plain id, and status 404 once it has ended",
    why="A client sends the id back in a header, and 404 is its only sign to start a new session.",
    fix="Make ids of visible ASCII. Answer DELETE with 200 or 405, and a session that is gone with 404.",
)
def session(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> str | bool:
        if it.name == "initialize":
            return not re.fullmatch("[!-~]+", it.headers["mcp-session-id"]) and "the id is not visible ASCII"
        if it.name == "DELETE":
            return not (200 <= it.status < 300 or it.status == 405)
        return it.status != 404 and "expected HTTP 404 after the session's DELETE"

    opened = [it for it in seen.succeeded("initialize") if "mcp-session-id" in it.headers]
    return each(opened + seen.all("DELETE", "ended session"), problem, "the server opened no session")


@http.rule(
    "A request from another site's page is refused",
    why="Any web page that the user opens can make their browser call a server on their machine or network.",
    fix="If there is an Origin header and it is not one that you trust, answer 403.",
)
def origin(seen: Transcript) -> Outcome:
    outcome = each(seen.all("foreign origin"), lambda it: not 400 <= it.status < 500)
    may_trust_all = outcome.status == "fail" and not is_loopback(seen.host)  # as a public service may
    return replace(outcome, status="advice") if may_trust_all else outcome


@http.rule(
    "A request without the secret gets a 401 that says where to sign in",
    why="A host starts signing in when it gets a 401, at the address that the challenge gives.",
    fix='Answer 401 with the header WWW-Authenticate: Bearer resource_metadata="https://...".',
)
def challenge(seen: Transcript) -> Outcome:
    def lacks(pattern: str, it: Exchange) -> str | bool:
        found = it.headers.get("www-authenticate", "")
        is_there = it.status == 401 and re.search(pattern, found, re.IGNORECASE)
        return not is_there and f"WWW-Authenticate is {found or 'missing'}"

    refused = [it for it in seen.all("no secret") if it.status >= 300]
    refused += [it for it in seen.all("initialize", "tools/list") if it.status == 401]
    required = each(refused, lambda it: lacks(r"\S", it), "the server asked for no secret")
    if required.status == "skipped" or (required.status == "fail" and seen.uses_bearer):
        return required
    # The rest is advice: OAuth is optional, and its metadata may be at a well-known address instead.
    outcome = each(refused, lambda it: lacks(r'bearer .*resource_metadata="?https?://', it))
    return replace(outcome, status="advice") if outcome.status == "fail" else outcome
