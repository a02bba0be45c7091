"""Rules for the stateless era, which begins with revision 2026-07-28."""

from mcp.types import UnsupportedProtocolVersionErrorData
from mcp.types.methods import SERVER_RESULTS

from course_helpers.checker.report import Outcome, Problem, Stage, each
from course_helpers.checker.rules.outcomes import NO_STATELESS
from course_helpers.checker.rules.shapes import (
    CACHE_FIELDS,
    asks_back,
    complaints,
    complaints_about_result,
    misshapen,
)
from course_helpers.checker.transcript import STATELESS_VERSION, Exchange, Transcript, as_object

stage = Stage("Stateless era")


def _results(seen: Transcript) -> list[Exchange]:
    results = []
    for exchange in seen.answered():
        is_known_method = (exchange.request["method"], STATELESS_VERSION) in SERVER_RESULTS
        if exchange.stateless and is_known_method and exchange.result is not None:
            results.append(exchange)
    return results


@stage.rule(
    "The server speaks both eras",
    why="Most hosts still start with initialize. A client that knows only the stateless era never sends it.",
    fix=f"Serve both initialize and server/discover, and requests whose _meta names {STATELESS_VERSION}.",
    required=False,
)
def both_eras(seen: Transcript) -> Outcome:
    openings = []
    if seen.all("discover") and seen.answered():
        openings = seen.all("discover") + seen.all("initialize")
    return each(openings, lambda opening: opening.result is None)


@stage.rule(
    "server/discover lists the versions and capabilities",
    why="This answer takes the place of the handshake. A client chooses its version from the answer.",
    fix=f'Return "supportedVersions": ["{STATELESS_VERSION}"] and the capabilities.',
)
def discover(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        return misshapen(exchange) or STATELESS_VERSION not in exchange.result_field("supportedVersions")

    return each(seen.succeeded("discover"), problem, NO_STATELESS)


@stage.rule(
    "Every result has a resultType",
    why="It tells the client whether the result is final, or is a question that must be answered first.",
    fix='Add "resultType": "complete" to each result of this era. A question needs valid inputRequests.',
)
def result_type(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        if asks_back(exchange):
            return misshapen(exchange)
        return bool(exchange.result_field("resultType") != "complete")

    return each(_results(seen), problem, NO_STATELESS)


@stage.rule(
    "Lists, resources and discovery say how long they may be cached",
    why="Both fields are required. A client that validates results refuses a list without them.",
    fix='Add "ttlMs": 60000 and "cacheScope": "public" (or "private") to each of these results.',
)
def cache_hints(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        for complaint in complaints_about_result(exchange):
            if complaint.field in CACHE_FIELDS:
                return str(complaint)
        return False

    return each(_results(seen), problem, NO_STATELESS)


@stage.rule(
    "The server sends no request of its own",
    why="In this era a client does not answer requests, so the server would wait for ever.",
    fix='To ask the client something, return a result with "resultType": "input_required".',
)
def no_requests(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        return f"the server sent the request {exchange.asked}" if exchange.asked else False

    exchanges = [exchange for exchange in seen.exchanges if exchange.stateless]
    return each(exchanges if seen.succeeded("discover") else [], problem, NO_STATELESS)


@stage.rule(
    "An unknown version gets error -32022",
    why="There is no handshake, so this error is how a client learns which version to try instead.",
    fix='Check the version each time. Answer -32022 with "data": {"supported": [...], "requested": ...}.',
)
def unsupported_version(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        data = as_object(exchange.error.get("data"))
        if exchange.error.get("code") != -32022 or not data.get("supported"):
            return True
        return "; ".join(map(str, complaints(UnsupportedProtocolVersionErrorData, data, "error.data")))

    return each(seen.all("unsupported version"), problem, NO_STATELESS)


@stage.rule(
    "A request without the client's capabilities gets error -32602",
    why="The server may remember nothing from earlier requests, so each request must bring the capabilities.",
    fix="Answer error -32602 when _meta lacks io.modelcontextprotocol/clientCapabilities.",
)
def required_meta(seen: Transcript) -> Outcome:
    exchanges = seen.all("no capabilities")
    return each(exchanges, lambda exchange: exchange.error.get("code") != -32602, NO_STATELESS)


@stage.rule(
    "A request without the client's name is served",
    why="Most clients send clientInfo, but the field is optional. A user may tell a client to leave it out.",
    fix="Serve a request even if _meta has no io.modelcontextprotocol/clientInfo.",
    required=False,
)
def optional_meta(seen: Transcript) -> Outcome:
    return each(seen.all("no client info"), lambda exchange: exchange.result is None, NO_STATELESS)
