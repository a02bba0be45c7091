"""Rules for how messages travel. Even a server that refuses every request can keep these rules."""

import json

from pydantic_core import from_json

from course_helpers.checker.report import Outcome, Problem, Stage, each
from course_helpers.checker.rules.outcomes import wants_secret
from course_helpers.checker.transcript import Exchange, Transcript

stage = Stage("Framing")


def _passes_unless_noted(seen: Transcript) -> Outcome | None:
    """For the rules of stdio that are judged while the bytes are read, and noted as a fault there."""
    if seen.is_http:
        return None
    return each(seen.answered(), lambda exchange: False)


def _has_wrong_id(exchange: Exchange) -> bool:
    return json.dumps(exchange.reply.get("id")) != json.dumps(exchange.id)


@stage.rule(
    "The server starts and answers",
    why="A host gives up on a server that stops, or says nothing, when it gets its first request.",
    fix="Start from the cause that is shown. If the server is only slow, raise --patience.",
)
def answers(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        if exchange.status in (400, 404, 405) and not exchange.replies:
            return "check the path, which is usually /mcp. The old SSE transport, at /sse, cannot be checked"
        if 300 <= exchange.status < 400:
            location = exchange.headers.get("location")
            return f"the server redirects to {location}. If you trust that address, check it instead"
        if wants_secret(exchange):
            return wants_secret(exchange)
        return exchange.status >= 400 or not exchange.replies

    openings = seen.succeeded("initialize", "discover") or seen.exchanges
    return each(openings[:1], problem)


@stage.rule(
    "Each reply is flushed",
    why="Output to a pipe waits in a buffer. Then the client and the server wait for each other.",
    fix="Flush after every message, as in print(line, flush=True). For a slow start, raise --patience.",
)
def flush(seen: Transcript) -> Outcome | None:
    return _passes_unless_noted(seen)


@stage.rule(
    "Each message is one line",
    why="A client waits for a newline, and then parses that one line as JSON.",
    fix="Write the JSON without indentation, and end each message with one newline.",
)
def one_line(seen: Transcript) -> Outcome | None:
    return _passes_unless_noted(seen)


@stage.rule(
    "Only messages go to stdout",
    why="A client reads every line of stdout as JSON-RPC. A strict client disconnects at any other line.",
    fix=(
        "Send greetings and logs to stderr, as in print(text, file=sys.stderr). "
        "Print nothing before a message."
    ),
)
def clean_stdout(seen: Transcript) -> Outcome | None:
    return _passes_unless_noted(seen)


@stage.rule(
    "Text is UTF-8, in and out",
    why="Messages are always UTF-8. Text streams use the system's encoding, which often differs on Windows.",
    fix="Decode and encode as UTF-8. On stdio in Python, read sys.stdin.buffer and write sys.stdout.buffer.",
)
def utf_8(seen: Transcript) -> Outcome:
    if any(_has_wrong_id(exchange) for exchange in seen.all("string id")):
        return Outcome("skipped", note="this rule is tried with a string id, and string ids do not come back")
    return each(seen.all("accented id"), _has_wrong_id)


@stage.rule(
    "A reply is JSON that holds jsonrpc, and a result or an error",
    why="A client drops a message if it cannot tell whether the message is a success or a failure.",
    fix='Send "jsonrpc": "2.0", the id, and either a "result" object or an "error" object.',
)
def envelope(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        try:
            for text in exchange.texts:  # Python's own parser accepts NaN and half a surrogate pair
                from_json(text, allow_inf_nan=False)
        except ValueError as error:
            return f"not valid JSON: {error}"
        reply = exchange.reply
        if reply.get("jsonrpc") != "2.0":
            return '"jsonrpc" is not "2.0"'
        outcomes = [reply[key] for key in ("result", "error") if reply.get(key) is not None]
        return "method" in reply or len(outcomes) != 1 or not isinstance(outcomes[0], dict)

    return each(seen.answered(), problem)


@stage.rule(
    "A reply carries its request's id, string or integer",
    why='Only the id connects a reply to its request, and the number 7 is not the string "7".',
    fix="Copy the request's id into the reply without changing it. Do this in errors too.",
)
def id_echo(seen: Transcript) -> Outcome:
    others = [exchange for exchange in seen.answered() if exchange.name not in ("accented id", "zero id")]
    return each(seen.all("string id") + others, _has_wrong_id)


@stage.rule(
    "The id 0 is an id",
    why="The TypeScript SDK, which many hosts use, numbers its requests from 0.",
    fix='Test whether "id" is in the message. Do not test whether its value is true.',
)
def id_zero(seen: Transcript) -> Outcome:
    return each(seen.all("zero id"), _has_wrong_id)


@stage.rule(
    "A request gets exactly one reply",
    why="After the first reply, the client forgets the id. A second reply then matches no request.",
    fix="Write replies in one place, and return after each reply.",
)
def one_reply(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        return "more than one reply" if len(exchange.replies) > 1 else False

    return each(seen.answered(), problem)


@stage.rule(
    "The server exits at the end of its input",
    why="A host closes stdin to stop a server. A server that keeps running must be killed, or it stays.",
    fix="Leave the loop when a read returns nothing, and stop any threads or timers.",
    required=False,
)
def shutdown(seen: Transcript) -> Outcome | None:
    if seen.is_http:
        return None
    if seen.exited is None:
        return Outcome("skipped", note="the check did not get this far")
    end = Exchange("shutdown", b"the end of input")
    if seen.exited:
        return Outcome("pass", end)
    return Outcome("fail", end, "the server kept running")
