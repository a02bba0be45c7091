"""Rules for the handshake era's opening, and for what strict hosts of that era refuse."""

from typing import Any

from mcp.types import INTERNAL_ERROR
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

from course_helpers.checker.report import Outcome, Problem, Stage, each
from course_helpers.checker.rules.outcomes import NO_HANDSHAKE
from course_helpers.checker.rules.shapes import misshapen
from course_helpers.checker.transcript import HOST_VERSION, Exchange, Transcript

stage = Stage("Handshake")

# These fields hold the server's own JSON, in which null is a value like any other.
FREE_FORM = {
    "inputSchema",
    "outputSchema",
    "structuredContent",
    "_meta",
    "data",
    "experimental",
    "extensions",
}


def _version_is_among(seen: Transcript, name: str, allowed: list[str]) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        if exchange.error:  # an error is also an honest answer to a version that the server does not have
            return False
        return exchange.result_field("protocolVersion") not in allowed

    exchanges = seen.all(name) if seen.succeeded("initialize") else []
    return each(exchanges, problem, NO_HANDSHAKE)


@stage.rule(
    "initialize says who the server is and what it offers",
    why="A host sends initialize first. It drops a server whose answer lacks a field.",
    fix="Return protocolVersion, capabilities, and serverInfo with a name and a version.",
)
def initialize(seen: Transcript) -> Outcome:
    # A server that crashes on initialize meant to speak this era, which most hosts use.
    for exchange in seen.all("initialize"):
        if exchange.error and (exchange.crash or exchange.error.get("code") == INTERNAL_ERROR):
            return Outcome("fail", exchange)
    if seen.succeeded("discover") and not seen.succeeded("initialize"):
        return Outcome("skipped", note="the server speaks only the stateless era")
    replied = [exchange for exchange in seen.all("initialize") if exchange.replies and exchange.status < 300]
    return each(replied + seen.succeeded("unknown version"), misshapen)


@stage.rule(
    "The version is one that the client can know",
    why=f"LM Studio asks for {HOST_VERSION}, and it disconnects when the server offers a newer version.",
    fix="If you support the client's protocolVersion, answer with that same version.",
)
def version(seen: Transcript) -> Outcome:
    known = [revision for revision in HANDSHAKE_PROTOCOL_VERSIONS if revision <= HOST_VERSION]
    return _version_is_among(seen, "initialize", known)


@stage.rule(
    "The client's version is mirrored",
    why="A client may disconnect when the server answers with a version that the client did not ask for.",
    fix=f"Support {HOST_VERSION}, and answer with that version when a client asks for it.",
    required=False,
)
def mirror(seen: Transcript) -> Outcome:
    return _version_is_among(seen, "initialize", [HOST_VERSION])


@stage.rule(
    "The reply to an unknown version names a real version",
    why="When you answer with a version, you promise to follow it. You cannot follow an unknown version.",
    fix="Keep a list of the versions that you support. For any other version, offer your newest version.",
)
def unknown_version(seen: Transcript) -> Outcome:
    return _version_is_among(seen, "unknown version", list(HANDSHAKE_PROTOCOL_VERSIONS))


@stage.rule(
    "A notification gets no reply, and the server carries on",
    why="A notification has no id. So a reply to it matches no request, and clients report an error.",
    fix='If a message has no "id", send nothing and read the next message. Do this for unknown methods too.',
)
def notifications(seen: Transcript) -> Outcome:
    exchanges = seen.all("initialized", "notification")
    return each(exchanges, lambda exchange: bool(exchange.replies or exchange.stop))


@stage.rule(
    "ping gets an empty result",
    why="A host may send ping to see whether the server is alive. It may restart a server that is silent.",
    fix='Answer the method ping with "result": {}.',
)
def ping(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        extra_fields = (exchange.result or {}).keys() - {"_meta", "resultType"}
        if extra_fields:
            return True
        return misshapen(exchange)

    return each(seen.all("ping"), problem, NO_HANDSHAKE)


@stage.rule(
    "Absent fields are left out, not null",
    why='LM Studio and other strict clients refuse a reply with "error": null, or with another null field.',
    fix="Build each reply from only the fields that have a value.",
)
def no_nulls(seen: Transcript) -> Outcome:
    return each(seen.answered(), _first_null)


def _first_null(exchange: Exchange) -> Problem:
    may_be_null = ["id", "error.data"]
    if exchange.stateless:
        may_be_null.append("result.structuredContent")

    to_visit: list[tuple[str, Any]] = list(exchange.reply.items())
    while to_visit:
        path, value = to_visit.pop()
        if value is None and path not in may_be_null:
            return f"{path} is null"
        if path.split(".")[-1] in FREE_FORM:
            continue
        if isinstance(value, dict):
            to_visit += [(f"{path}.{key}", item) for key, item in value.items()]
        elif isinstance(value, list):
            to_visit += [(f"{path}.{index}", item) for index, item in enumerate(value)]
    return False
