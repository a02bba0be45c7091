"""The rules for what messages say, on either transport. Shapes are judged by the SDK's own types."""

import json
import re
from collections.abc import Callable
from typing import Any, get_args

from mcp.shared.inbound import find_invalid_x_mcp_header
from mcp.types import ErrorData, UnsupportedProtocolVersionErrorData
from mcp.types.methods import INPUT_REQUIRED_METHODS, MONOLITH_RESULTS, SERVER_RESULTS
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import BaseModel, ValidationError

from course_helpers.checker.report import Outcome, Stage, each
from course_helpers.checker.transcript import (
    FLOODED,
    HOST_VERSION,
    STATELESS_VERSION,
    Exchange,
    Json,
    Transcript,
    as_object,
)
from course_helpers.checker.transport_rules import framing, http, wants_secret
from course_helpers.running.diagnosis import last_words

handshake, tools, errors, stateless = map(Stage, ["Handshake", "Tools", "Errors", "Stateless era"])
offers = Stage("Resources and prompts", lambda seen: seen.all("resources/list", "prompts/list"))

BAD_LINES = {"bad JSON": b'{"jsonrpc": "2.0", "method"', "bad UTF-8": b"\xff\xfe\xfd", "not an object": b"42"}
# These hold the server's own JSON, in which a null is a value like any other.
FREE_FORM = {
    "inputSchema",
    "outputSchema",
    "structuredContent",
    "_meta",
    "data",
    "experimental",
    "extensions",
}
NO_TOOLS, NO_RESULT = "no tool was listed", "no tool call gave a result"
NO_HANDSHAKE, NO_STATELESS = "initialize did not succeed", "server/discover did not succeed"


def _complaints(model: type[BaseModel], value: Any, name: str) -> list[str]:
    """Strictly, because other clients do not take "1" for 1 as the Python one does."""
    try:
        model.model_validate_json(json.dumps(value), strict=True, by_name=False)
        return []
    except ValidationError as error:
        found = [it for it in error.errors() if it["type"] != "json_invalid"]  # that is `envelope`'s
    # Content is tried as every kind. What the wrong kinds say of it goes last.
    wrong_kinds = {it["loc"][:-1] for it in found if it["loc"][-1:] == ("type",)}
    found.sort(key=lambda it: (it["loc"][:-1] in wrong_kinds, it["loc"][-1:] != ("type",)))
    paths = [[name, *(str(key) for key in it["loc"] if not str(key)[:1].isupper())] for it in found]
    return [f"{'.'.join(path)}: {it['msg']}" for path, it in zip(paths, found, strict=True)]


def _refusals(it: Exchange) -> list[str]:
    """What the SDK's client holds against a result. It reads each as its revision's type, then as its own."""
    method, version, found = it.request["method"], STATELESS_VERSION if it.stateless else HOST_VERSION, []
    rows: list[Any] = [SERVER_RESULTS[method, version], MONOLITH_RESULTS[method]]
    for model in (model for row in rows for model in get_args(row) or [row]):
        if (model.__name__ == "InputRequiredResult") == _asks_back(it):
            found += _complaints(model, it.result, "result")
    return found


def _misshapen(it: Exchange) -> str | bool:
    """The first refusal that has no rule of its own."""
    own_rule = r"result\.(resultType|ttlMs|cacheScope)" if it.stateless else "$"
    others = (text for text in _refusals(it) if not re.match(rf"{own_rule}|\S+inputSchema(\.type)?:", text))
    return it.result is None or next(others, "")


def _asks_back(it: Exchange) -> bool:
    may_ask = it.stateless and it.request["method"] in INPUT_REQUIRED_METHODS
    return may_ask and (it.result or {}).get("resultType") == "input_required"


def mismatch(value: Any, schema: Any, name: str) -> str:
    """What is wrong with `schema`, or else with `value`, which is called `name`. Empty if nothing is."""
    # Not at the top: beside Jupyter, jsonschema takes over a second to load.
    from jsonschema.exceptions import best_match
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    has_dialect = isinstance(as_object(schema).get("$schema"), str)
    dialect = validator_for(schema, default=Draft202012Validator) if has_dialect else Draft202012Validator
    try:
        if error := best_match(dialect(dialect.META_SCHEMA).iter_errors(schema)):
            return f"the schema{error.json_path[1:]}: {error.message}"
        # With an empty registry, a `$ref` in a server's schema is never fetched.
        error = None if value is ... else best_match(dialect(schema, registry=Registry()).iter_errors(value))
    except (Unresolvable, re.error, RecursionError) as unusable:
        return f"the schema cannot be applied: {unusable}"
    return f"{name}{error.json_path[1:]}: {error.message}" if error else ""


def _failure(it: Exchange) -> str:
    """Why a request that should do work gave no result, with the exception that the server logged."""
    if it.stopped:
        return "if it is only slow, raise --patience" if it.has_hung else "it stopped the server"
    if it.result is not None and it.result.get("isError") is not True:
        return ""
    said = it.error.get("message") or " ".join(str(block.get("text", "")) for block in it.items("content"))
    logged = f", and the server logged {last_words(it.log)}" if it.log.strip() else ""
    return f"it failed{logged}. It said: {said}" if said else f"it failed{logged}"


def _needs_user(it: Exchange) -> bool:
    is_refused = it.error.get("code") in (-32021, -32042) or "back-channel" in str(it.error.get("message"))
    return _asks_back(it) or is_refused or (it.asked not in ("", "ping") and bool(_failure(it)))


def _is_not_refused(it: Exchange) -> bool:
    return not (it.reply.get("error") or it.status in (401, 403)) or bool(it.stopped)


def _version_among(seen: Transcript, name: str, allowed: list[str]) -> Outcome:
    # An error is also an honest answer to a version that the server does not have.
    answers = [it for it in seen.all(name) if seen.succeeded("initialize")]
    return each(
        answers,
        lambda it: not it.error and (it.result or {}).get("protocolVersion") not in allowed,
        NO_HANDSHAKE,
    )


@handshake.rule(
    "initialize says who the server is and what it offers",
    why="A host sends this first, and drops a server whose answer lacks a field.",
    fix="Return protocolVersion, capabilities, and serverInfo with a name and a version.",
)
def initialize(seen: Transcript) -> Outcome:
    if seen.succeeded("discover") and not seen.succeeded("initialize"):
        return Outcome("skipped", note="the server speaks only the stateless era")
    replied = [it for it in seen.all("initialize") if it.replies and it.status < 300]
    return each(replied + seen.succeeded("unknown version"), _misshapen)


@handshake.rule(
    "The version is one that the client can know",
    why=f"LM Studio asks for {HOST_VERSION}, and disconnects when it is offered anything newer.",
    fix="Mirror the client's protocolVersion whenever you support it.",
)
def version(seen: Transcript) -> Outcome:
    return _version_among(seen, "initialize", [v for v in HANDSHAKE_PROTOCOL_VERSIONS if v <= HOST_VERSION])


@handshake.rule(
    "The client's version is mirrored",
    why="A client may disconnect when it is offered any version but the one that it asked for.",
    fix=f"Support {HOST_VERSION}, and answer with it when it is asked for.",
    required=False,
)
def mirror(seen: Transcript) -> Outcome:
    return _version_among(seen, "initialize", [HOST_VERSION])


@handshake.rule(
    "An unknown version is not mirrored",
    why="Mirroring a version promises to follow it. The client will then rely on rules that you never saw.",
    fix="Keep a list of the versions that you support, and offer the newest.",
)
def unknown_version(seen: Transcript) -> Outcome:
    return _version_among(seen, "unknown version", list(HANDSHAKE_PROTOCOL_VERSIONS))


@handshake.rule(
    "A notification gets no reply, and the server carries on",
    why="A notification has no id, so a reply to it matches no request, and clients report it as an error.",
    fix='When a message has no "id", send nothing and read the next, even if you do not know its method.',
)
def notifications(seen: Transcript) -> Outcome:
    return each(seen.all("initialized", "notification"), lambda it: bool(it.replies or it.stopped))


@handshake.rule(
    "ping gets an empty result",
    why="A host may ping to see whether the server is alive, and restart one that does not answer.",
    fix='Answer the method ping with "result": {}.',
)
def ping(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> object:
        return _misshapen(it) or (it.result or {}).keys() - {"_meta", "resultType"}

    return each(seen.all("ping"), problem, NO_HANDSHAKE)


@handshake.rule(
    "Absent fields are left out, not null",
    why='LM Studio, like other strict clients, refuses a reply with "error": null or another null field.',
    fix="Build each reply from only the fields that have a value.",
)
def no_nulls(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> str:
        may_be_null = ["id", "error.data", *(["result.structuredContent"] if it.stateless else [])]
        todo: list[tuple[str, Any]] = list(it.reply.items())
        while todo:
            path, value = todo.pop()
            if value is None and path not in may_be_null:
                return f"{path} is null"
            if isinstance(value, dict | list) and path.rpartition(".")[2] not in FREE_FORM:
                inside = value.items() if isinstance(value, dict) else enumerate(value)
                todo += [(f"{path}.{key}", item) for key, item in inside]
        return ""

    return each(seen.answered(), problem)


def _each_tool(seen: Transcript, problem: Callable[[Json, Exchange], object]) -> Outcome:
    def on_page(page: Exchange) -> str:
        found = ((tool.get("name"), problem(tool, page)) for tool in page.items("tools"))
        return next((f"tool {name!r}: {text}" for name, text in found if text), "")

    return each([page for page in seen.all("tools/list") if page.items("tools")], on_page, NO_TOOLS)


def _results(seen: Transcript) -> list[Exchange]:
    return [it for it in seen.succeeded("call") if not _asks_back(it)]


@tools.rule(
    "tools/list returns the tools",
    why="The list is all that a host, and so the model, knows about your tools.",
    fix='Return {"tools": [...]}, where each tool has a name, a description and an inputSchema.',
)
def tools_list(seen: Transcript) -> Outcome:
    pages = [
        it for it in seen.all("tools/list") if it.result is not None or seen.declares("tools", it.stateless)
    ]
    return each(pages, lambda it: wants_secret(it) or _misshapen(it), "the server declared no tools")


@tools.rule(
    "The tools capability is declared",
    why="A host does not ask for the tools of a server that has not said it has any.",
    fix='Put "tools": {} in the capabilities.',
)
def tools_capability(seen: Transcript) -> Outcome:
    openings = [it for it in seen.succeeded("initialize", "discover") if seen.listed("tools", it.stateless)]
    return each(openings, lambda it: not seen.declares("tools", it.stateless), NO_TOOLS)


@tools.rule(
    "Each inputSchema is a JSON Schema for an object",
    why="Clients refuse the whole list when one tool's schema is missing or is not for an object.",
    fix='Give each tool an inputSchema with "type": "object", even a tool without arguments.',
)
def input_schema(seen: Transcript) -> Outcome:
    def problem(tool: Json, page: Exchange) -> object:
        if as_object(schema := tool.get("inputSchema")).get("type") != "object":
            return 'no inputSchema with "type": "object"'
        return mismatch(..., schema, "") or (page.stateless and find_invalid_x_mcp_header(schema))

    return _each_tool(seen, problem)


@tools.rule(
    "Tools have distinct, plain names, and descriptions",
    why="A model picks a tool by its description and calls it by its name, and providers refuse odd names.",
    fix="Describe each tool, and give it its own name of 1 to 128 letters, digits, dots, _ and -.",
    required=False,
)
def tool_names(seen: Transcript) -> Outcome:
    names = {era: [tool.get("name") for tool in seen.listed("tools", era)] for era in (False, True)}

    def problem(tool: Json, page: Exchange) -> str:
        if names[page.stateless].count(tool.get("name")) > 1:
            return "the name is used twice"
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", str(tool.get("name"))):
            return "the name is not plain"
        return "" if tool.get("description") else "no description"

    return _each_tool(seen, problem)


@tools.rule(
    "The tool that you named runs without an error",
    why="A tool that fails is of no use to a model, however well its failure is framed.",
    fix="Start from the error that is shown. The cause is in the tool, or in the name or arguments you gave.",
)
def tool_call(seen: Transcript) -> Outcome:
    calls, pages = seen.all("call"), seen.all("tools/list")
    if not seen.call:
        return Outcome("skipped", note="no tool was called: name one with --call")
    if pages and not (seen.tool_to_call(False) or seen.tool_to_call(True)):
        names = ", ".join(str(tool.get("name")) for tool in seen.listed("tools", pages[0].stateless))
        return Outcome("fail", pages[0], f"no tool {seen.call[0]!r} to call. It lists: {names or 'none'}")
    outcome = each([it for it in calls if not _needs_user(it)], _failure)
    if calls and outcome.status == "skipped":
        return Outcome("skipped", calls[0], "the tool needs an answer from a user, and the checker has none")
    return outcome


@tools.rule(
    "A tool's output is wrapped in a content array",
    why="A host shows the model what is in content. LM Studio refuses a result without it.",
    fix='Return {"content": [{"type": "text", "text": ...}], "isError": false}.',
)
def tool_result(seen: Transcript) -> Outcome:
    return each(_results(seen), _misshapen, NO_RESULT)


@tools.rule(
    "A tool's result always has isError",
    why="The specification lets it default to false, but LM Studio has been reported to want it.",
    fix='Add "isError": false to every result that is not an error.',
    required=False,
)
def is_error(seen: Transcript) -> Outcome:
    return each(_results(seen), lambda it: "isError" not in (it.result or {}) and "no isError", NO_RESULT)


@tools.rule(
    "structuredContent matches the tool's outputSchema",
    why="Clients check a result against the schema that its tool was listed with, and refuse a mismatch.",
    fix="Return structuredContent that fits the outputSchema, or list the tool without one.",
)
def output_schema(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> str:
        if "structuredContent" not in (result := it.result or {}):
            return "no structuredContent"
        schema = seen.tool_to_call(it.stateless)["outputSchema"]
        return mismatch(result["structuredContent"], schema, "structuredContent")

    listed = _each_tool(seen, lambda tool, _: mismatch(..., as_object(tool.get("outputSchema")), ""))
    if listed.status == "fail":
        return listed
    typed = [it for it in _results(seen) if seen.tool_to_call(it.stateless).get("outputSchema") is not None]
    return each(
        [it for it in typed if not _failure(it)], problem, "no tool with an outputSchema gave a result"
    )


@offers.rule(
    "The resources and their templates can be listed",
    why="A host asks for these lists as soon as the capability is declared.",
    fix='Return {"resources": [...]}, each with a uri and a name. A template has a uriTemplate instead.',
)
def resources_list(seen: Transcript) -> Outcome:
    templates = [it for it in seen.all("resources/templates/list") if it.error.get("code") != -32601]
    return each(seen.all("resources/list") + templates, _misshapen, "the server declared no resources")


@offers.rule(
    "A listed resource can be read",
    why="A host offers the user whatever is listed.",
    fix='Return {"contents": [...]}, each with its uri, and a text or a blob in base64.',
)
def resource_read(seen: Transcript) -> Outcome:
    read = [it for it in seen.all("read") if not _needs_user(it) and it.stopped != FLOODED]
    return each(read, lambda it: _failure(it) or _misshapen(it), "no resource was read")


@offers.rule(
    "An unknown resource gets an error",
    why="From an empty result, a client cannot tell a missing resource from one with nothing in it.",
    fix="Answer error -32602. In the handshake era, -32002 is also in use.",
)
def unknown_resource(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> bool:
        return _is_not_refused(it) or (it.stateless and it.error.get("code", -32602) != -32602)

    return each(seen.all("unknown resource"), problem, "the server declared no resources")


@offers.rule(
    "The prompts can be listed",
    why="A host asks for this list as soon as the capability is declared.",
    fix='Return {"prompts": [...]}, each with a name, and with its arguments as a list.',
)
def prompts_list(seen: Transcript) -> Outcome:
    return each(seen.all("prompts/list"), _misshapen, "the server declared no prompts")


@offers.rule(
    "A listed prompt gives its messages",
    why="A host puts them straight into the conversation.",
    fix='Return {"messages": [{"role": "user", "content": {"type": "text", "text": ...}}]}.',
)
def prompt_get(seen: Transcript) -> Outcome:
    # The checker makes its arguments up, so the server may well refuse them.
    got = [it for it in seen.all("get") if not _needs_user(it)]
    refused = [it for it in got if it.error and it.request["params"]["arguments"]]
    tried = [it for it in got if it not in refused]
    outcome = each(tried, lambda it: _failure(it) or _misshapen(it), "no prompt could be tried")
    crashed = next((it for it in refused if it.error.get("code") != -32602), None)
    if crashed and outcome.status != "fail":
        return Outcome("skipped", crashed, f"with made-up arguments, {_failure(crashed)}")
    return outcome


@offers.rule(
    "An unknown prompt gets an error",
    why="A host may still show a prompt that you have removed, and must not be given another in its place.",
    fix="Check the name in prompts/get, and answer error -32602 when you have no such prompt.",
    required=False,
)
def unknown_prompt(seen: Transcript) -> Outcome:
    return each(seen.all("unknown prompt"), _is_not_refused, "the server declared no prompts")


@errors.rule(
    "An error has an integer code and a message",
    why="A client that cannot parse an error drops it, and waits for a reply that never comes.",
    fix='Send "error": {"code": -32601, "message": "..."}, with the code as a number.',
)
def error_shape(seen: Transcript) -> Outcome:
    refused = [it for it in seen.exchanges if it.reply.get("error") is not None]
    return each(refused, lambda it: "; ".join(_complaints(ErrorData, it.error, "error")), "it sent no error")


@errors.rule(
    "An unknown method gets an error, and the server carries on",
    why="Hosts try methods that you may not have, such as resources/list and server/discover.",
    fix="End your dispatch with a case that answers error -32601, and keep reading.",
)
def unknown_method(seen: Transcript) -> Outcome:
    return each(seen.all("unknown method"), _is_not_refused)


@errors.rule(
    "An unknown tool is refused, and the server carries on",
    why="Models make up tool names, and need to be told.",
    fix="Check the name in tools/call, and answer error -32602 when you have no such tool.",
)
def unknown_tool(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> bool:
        return bool(it.stopped) if (it.result or {}).get("isError") is True else _is_not_refused(it)

    return each(seen.all("unknown tool"), problem, NO_TOOLS)


@errors.rule(
    "Errors use the standard codes",
    why="The code lets a client tell a missing feature from a wrong request or a tool that failed.",
    fix="Answer an unknown method with error -32601, and an unknown tool with error -32602.",
    required=False,
)
def error_codes(seen: Transcript) -> Outcome:
    codes = {"unknown method": -32601, "unknown tool": -32602}
    replied = [it for it in seen.all(*codes) if it.replies]
    return each(replied, lambda it: it.error.get("code") != codes[it.name] and f"expected {codes[it.name]}")


@errors.rule(
    "A message that is not JSON gets error -32700",
    why="Without an error, whoever sent it cannot tell a typing mistake from a server that hangs.",
    fix="Catch the parser's exception, and answer error -32700 with no id.",
    required=False,
)
def parse_error(seen: Transcript) -> Outcome:
    return each(seen.all("bad JSON"), lambda it: it.error.get("code") != -32700)


@errors.rule(
    "A bad message does not stop the server",
    why="Clients must not send such messages, but when one does, every tool of the server goes with it.",
    fix="Decode and parse each one inside a try, check that it is an object, and go on to the next.",
    required=False,
)
def survives(seen: Transcript) -> Outcome:
    return each(seen.all(*BAD_LINES), lambda it: bool(it.stopped))


def _stateless_results(seen: Transcript) -> list[Exchange]:
    known = [it for it in seen.answered() if (it.request["method"], STATELESS_VERSION) in SERVER_RESULTS]
    return [it for it in known if it.stateless and it.result is not None]


@stateless.rule(
    "The server speaks both eras",
    why="Most hosts still open with initialize, and a client that knows only the stateless era never does.",
    fix=f"Serve both initialize and server/discover, and requests whose _meta names {STATELESS_VERSION}.",
    required=False,
)
def both_eras(seen: Transcript) -> Outcome:
    tried = seen.all("discover") and seen.answered()
    return each(seen.all("discover") + seen.all("initialize") if tried else [], lambda it: it.result is None)


@stateless.rule(
    "server/discover lists the versions and capabilities",
    why="A client picks its version from this answer, which takes the place of the handshake.",
    fix=f'Return "supportedVersions": ["{STATELESS_VERSION}"] and the capabilities.',
)
def discover(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> str | bool:
        return _misshapen(it) or STATELESS_VERSION not in (it.result or {})["supportedVersions"]

    return each(seen.succeeded("discover"), problem, NO_STATELESS)


@stateless.rule(
    "Every result has a resultType",
    why="It tells the client whether the result is final, or a question to be answered first.",
    fix='Add "resultType": "complete" to each result of this era. A question needs sound inputRequests.',
)
def result_type(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> str | bool:
        return _misshapen(it) if _asks_back(it) else (it.result or {}).get("resultType") != "complete"

    return each(_stateless_results(seen), problem, NO_STATELESS)


@stateless.rule(
    "Lists, resources and discovery say how long they may be cached",
    why="Both fields are required, and a client that validates results refuses a list without them.",
    fix='Add "ttlMs": 60000 and "cacheScope": "public" (or "private") to each of these results.',
)
def cache_hints(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> str:
        return next((text for text in _refusals(it) if re.match(r"result\.(ttlMs|cacheScope)", text)), "")

    return each(_stateless_results(seen), problem, NO_STATELESS)


@stateless.rule(
    "The server sends no request of its own",
    why="In this era a client does not answer one, so the server would wait for ever.",
    fix='To ask the client something, return a result with "resultType": "input_required".',
)
def no_requests(seen: Transcript) -> Outcome:
    exchanges = [it for it in seen.exchanges if it.stateless] if seen.succeeded("discover") else []
    return each(exchanges, lambda it: it.asked and f"it sent the request {it.asked}", NO_STATELESS)


@stateless.rule(
    "An unknown version gets error -32022",
    why="With no handshake, this error is how a client learns which version to try instead.",
    fix='Check the version each time. Answer -32022 with "data": {"supported": [...], "requested": ...}.',
)
def unsupported_version(seen: Transcript) -> Outcome:
    def problem(it: Exchange) -> str | bool:
        data = as_object(it.error.get("data"))
        if it.error.get("code") != -32022 or not data.get("supported"):
            return True
        return "; ".join(_complaints(UnsupportedProtocolVersionErrorData, data, "error.data"))

    return each(seen.all("unsupported version"), problem, NO_STATELESS)


@stateless.rule(
    "A request without the client's capabilities gets error -32602",
    why="The server may remember nothing from earlier requests, so each has to bring them.",
    fix="Answer error -32602 when _meta lacks io.modelcontextprotocol/clientCapabilities.",
)
def required_meta(seen: Transcript) -> Outcome:
    return each(seen.all("no capabilities"), lambda it: it.error.get("code") != -32602, NO_STATELESS)


RULES = [
    rule for stage in (framing, http, handshake, tools, offers, errors, stateless) for rule in stage.rules
]
