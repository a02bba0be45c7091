"""Rules for refusing a wrong message."""

from mcp.types import ErrorData

from course_helpers.checker.report import Outcome, Problem, Stage, each
from course_helpers.checker.rules.outcomes import NO_TOOLS, is_not_refused
from course_helpers.checker.rules.shapes import complaints
from course_helpers.checker.transcript import BAD_LINES, Exchange, Transcript

stage = Stage("Errors")

STANDARD_CODES = {"unknown method": -32601, "unknown tool": -32602}


@stage.rule(
    "An error has an integer code and a message",
    why="A client drops an error that it cannot parse. Then it waits for a reply that never comes.",
    fix='Send "error": {"code": -32601, "message": "..."}, with the code as a number.',
)
def error_shape(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        return "; ".join(map(str, complaints(ErrorData, exchange.error, "error")))

    refused = [exchange for exchange in seen.exchanges if exchange.reply.get("error") is not None]
    return each(refused, problem, "the server sent no error")


@stage.rule(
    "An unknown method gets an error, and the server carries on",
    why="Hosts try methods that you may not have, such as resources/list and server/discover.",
    fix="After the methods that you know, add a last case that answers error -32601. Then keep reading.",
)
def unknown_method(seen: Transcript) -> Outcome:
    return each(seen.all("unknown method"), is_not_refused)


@stage.rule(
    "An unknown tool is refused, and the server carries on",
    why="A model sometimes invents a tool's name. It needs to be told that the tool does not exist.",
    fix="Check the name in tools/call, and answer error -32602 when you have no such tool.",
)
def unknown_tool(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        if exchange.result_field("isError") is True:  # a tool error is a refusal too
            return exchange.stop is not None
        return is_not_refused(exchange)

    return each(seen.all("unknown tool"), problem, NO_TOOLS)


@stage.rule(
    "Errors use the standard codes",
    why="The code tells a client whether a feature is missing, a request was wrong, or a tool failed.",
    fix="Answer an unknown method with error -32601, and an unknown tool with error -32602.",
    required=False,
)
def error_codes(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        expected = STANDARD_CODES[exchange.name]
        return False if exchange.error.get("code") == expected else f"expected {expected}"

    replied = [exchange for exchange in seen.all(*STANDARD_CODES) if exchange.replies]
    return each(replied, problem)


@stage.rule(
    "A message that is not JSON gets error -32700",
    why="Without an error, the sender cannot tell a typing mistake from a server that hangs.",
    fix="Catch the parser's exception, and answer error -32700 with no id.",
    required=False,
)
def parse_error(seen: Transcript) -> Outcome:
    return each(seen.all("bad JSON"), lambda exchange: exchange.error.get("code") != -32700)


@stage.rule(
    "A bad message does not stop the server",
    why="Clients must not send such messages. But if one of them stops the server, all its tools are gone.",
    fix="Decode and parse each message inside a try. Check that it is an object. Then read the next message.",
    required=False,
)
def survives(seen: Transcript) -> Outcome:
    return each(seen.all(*BAD_LINES), lambda exchange: exchange.stop is not None)
