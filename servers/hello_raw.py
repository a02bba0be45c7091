"""An MCP server with one tool, written without the SDK.

It reads JSON-RPC messages from stdin and writes replies to stdout, one message on each line.
It supports both eras of the protocol, and it writes every message to a .log file in its own folder.

To try it, run:

    echo '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' | python hello_raw.py

To make your own server, copy this file and change SERVER_INFO, TOOLS and call_tool.
"""

import json
import os
import sys
import time
from contextlib import suppress
from functools import cache
from typing import Any, BinaryIO, NoReturn

Json = dict[str, Any]

SERVER_INFO = {"name": "hello-raw", "version": "1.0"}
CAPABILITIES: Json = {"tools": {}}
TOOLS = [
    {
        "name": "hello",
        "description": "Greet someone by name.",
        "inputSchema": {
            "type": "object",
            "properties": {"name": {"type": "string"}},
            "required": ["name"],
        },
        "annotations": {"readOnlyHint": True},
    }
]

HANDSHAKE_VERSIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
STATELESS_VERSIONS = ["2026-07-28"]
VERSION_WITH_BATCHES = "2025-03-26"

# These are keys in the field `_meta`, which the stateless era uses.
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
UNSUPPORTED_VERSION = -32022

JSON_TYPE_NAMES: dict[type, str] = {
    str: "a string",
    int: "an integer",
    bool: "true or false",
    list: "an array",
    dict: "an object",
}

# These sizes are in bytes.
MAX_LINE = 16 * 1024 * 1024
MAX_LOG = 1024 * 1024
MAX_LOG_ENTRY = 2000

LOG = os.path.splitext(os.path.abspath(__file__))[0] + ".log"

session: Json = {}  # remembers the revision that `initialize` chose


class ProtocolError(Exception):
    """Raise this exception to answer the current request with a JSON-RPC error."""

    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data


# The tools


def call_tool(params: Json) -> Json:
    tool = field(params, "name", str)
    arguments = field(params, "arguments", dict, default={})
    if tool != "hello":
        raise ProtocolError(INVALID_PARAMS, f"Unknown tool: {tool[:100]}")
    if not isinstance(arguments.get("name"), str):
        # This is a tool error, so the model can read it and try again.
        return tool_result("The argument 'name' must be a string.", is_error=True)
    return tool_result(f"Hello, {arguments['name']}!")


def tool_result(text: str, is_error: bool = False) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


# The methods


def dispatch(method: str, params: Json) -> Json:
    """Find out which era a request belongs to, and return the request's result."""
    if method == "initialize":
        return initialize(params)
    meta = field(params, "_meta", dict, default={})
    if method == "server/discover" or VERSION_KEY in meta or CAPABILITIES_KEY in meta:
        return stateless(method, params, meta)
    if method == "ping":
        return {}
    return either_era(method, params)


def initialize(params: Json) -> Json:
    """Answer the handshake. We reply with the client's revision only if we support that revision."""
    version = field(params, "protocolVersion", str, default=HANDSHAKE_VERSIONS[0])
    if version not in HANDSHAKE_VERSIONS:
        version = HANDSHAKE_VERSIONS[-1]
    session["version"] = version
    return {"protocolVersion": version, "capabilities": CAPABILITIES, "serverInfo": SERVER_INFO}


def stateless(method: str, params: Json, meta: Json) -> Json:
    """Answer a request of the stateless era, which carries its own revision and capabilities."""
    version = field(meta, VERSION_KEY, str)
    if version not in STATELESS_VERSIONS:
        versions = {"supported": STATELESS_VERSIONS, "requested": version}
        raise ProtocolError(UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
    field(meta, CAPABILITIES_KEY, dict)  # we do not use the capabilities, but they are required

    if method == "server/discover":
        result: Json = {"supportedVersions": STATELESS_VERSIONS, "capabilities": CAPABILITIES}
    else:
        result = either_era(method, params)
    if method in ("server/discover", "tools/list"):
        result["ttlMs"] = 60_000  # the client may cache this result for one minute
        result["cacheScope"] = "public"
    result["resultType"] = "complete"
    result["_meta"] = {SERVER_INFO_KEY: SERVER_INFO}
    return result


def either_era(method: str, params: Json) -> Json:
    """Answer the methods that both eras have."""
    if method == "tools/list":
        cursor = field(params, "cursor", str, default="")
        if cursor:
            raise ProtocolError(INVALID_PARAMS, "Unknown cursor: the list has only one page")
        return {"tools": TOOLS}
    if method == "tools/call":
        return call_tool(params)
    raise ProtocolError(METHOD_NOT_FOUND, f"Method not found: {method[:100]}")


def field(parent: Json, key: str, kind: type, default: Any = None) -> Any:
    """Return `parent[key]`, and check its type. If you give no default, the key is required."""
    value = parent.get(key, default)
    if not isinstance(value, kind):
        type_name = JSON_TYPE_NAMES.get(kind, kind.__name__)
        raise ProtocolError(INVALID_PARAMS, f"'{key}' must be {type_name}")
    return value


# JSON-RPC


def answer_line(line: bytes) -> Json | list[Json] | None:
    """Return the reply to one line of input, or None if the line needs no reply."""
    if not line.strip():
        return None
    try:
        text = line.decode("utf-8-sig")  # "-sig" ignores a byte-order mark, which Windows may add
        message = json.loads(text, parse_constant=refuse_constant)
    except (ValueError, RecursionError):
        return error(None, PARSE_ERROR, "The line is not JSON in UTF-8, or it is nested too deeply")
    if isinstance(message, list) and session.get("version") == VERSION_WITH_BATCHES:
        return answer_batch(message)
    return answer(message)


def refuse_constant(word: str) -> NoReturn:
    """Python's json module accepts NaN and Infinity, but they are not valid JSON."""
    raise ValueError(f"{word} is not a JSON value")


def answer_batch(messages: list[Any]) -> Json | list[Json] | None:
    if not messages:
        return error(None, INVALID_REQUEST, "A batch must not be empty")
    replies = []
    for message in messages:
        reply = answer(message, is_in_batch=True)
        if reply is not None:
            replies.append(reply)
    if not replies:
        return None  # the batch contained no requests
    return replies


def answer(message: Any, is_in_batch: bool = False) -> Json | None:
    """Check that a message is a valid request, and return the reply."""
    if not isinstance(message, dict):
        return error(None, INVALID_REQUEST, "A message must be a JSON object")
    if "method" not in message and ("result" in message or "error" in message):
        return None  # this is a response; a reply to it could start an endless exchange of errors

    request_id = message.get("id")
    method = message.get("method")
    if "id" in message and type(request_id) not in (str, int):  # isinstance would accept True as an int
        return error(None, INVALID_REQUEST, "The id must be a string or an integer")
    if message.get("jsonrpc") != "2.0" or not isinstance(method, str):
        return error(request_id, INVALID_REQUEST, "A message needs 'jsonrpc': '2.0' and the name of a method")
    if request_id is None:
        return None  # this is a notification
    if is_in_batch and method == "initialize":
        return error(request_id, INVALID_REQUEST, "initialize cannot be part of a batch")

    try:
        params = field(message, "params", dict, default={})
        result = dispatch(method, params)
    except ProtocolError as refusal:
        return error(request_id, refusal.code, refusal.message, refusal.data)
    except Exception:  # a bug in one tool must not stop the whole server
        report_bug()
        return error(request_id, INTERNAL_ERROR, "Internal error: see the server's log")
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def error(request_id: str | int | None, code: int, message: str, data: Json | None = None) -> Json:
    """Build an error response. A field with no value is left out, because strict clients refuse null."""
    details: Json = {"code": code, "message": message}
    if data is not None:
        details["data"] = data
    reply: Json = {"jsonrpc": "2.0"}
    if request_id is not None:
        reply["id"] = request_id
    reply["error"] = details
    return reply


# stdin and stdout


def serve(stdin: BinaryIO, stdout: BinaryIO) -> None:
    """Answer lines until stdin ends. We use bytes, because text streams do not always use UTF-8."""
    while True:
        line = stdin.readline(MAX_LINE + 1)
        if not line:
            return
        log(b"<-", line)
        if len(line) > MAX_LINE and not line.endswith(b"\n"):
            skip_rest_of_line(stdin)
            send(stdout, error(None, INVALID_REQUEST, "The line is longer than 16 MiB"))
            continue
        reply = answer_line(line)
        if reply is not None:
            send(stdout, reply)


def skip_rest_of_line(stdin: BinaryIO) -> None:
    """Read in small pieces, so that a very long line does not fill the memory."""
    while True:
        piece = stdin.readline(65536)
        if not piece or piece.endswith(b"\n"):
            return


def send(stdout: BinaryIO, reply: Json | list[Json]) -> None:
    text = json.dumps(reply, ensure_ascii=False)
    # JSON can hold a few characters that UTF-8 cannot, such as "\ud83d". We write those as escapes.
    data = text.encode("utf-8", "backslashreplace")
    log(b"->", data)
    stdout.write(data + b"\n")
    stdout.flush()


# The log


def report_bug() -> None:
    """Write the current exception to stderr, where hosts look for it, and to the log."""
    import traceback  # imported only when it is needed, so that the server starts faster

    details = traceback.format_exc()
    print(details, file=sys.stderr, flush=True)
    log(b"!!", details.encode("utf-8", "backslashreplace")[-MAX_LOG_ENTRY:])


def log(arrow: bytes, data: bytes) -> None:
    """Add an entry to the log file. If the file cannot be written, the server continues without it."""
    now = time.strftime("%Y-%m-%d %H:%M:%S").encode()
    entry = b" ".join([now, arrow, data[:MAX_LOG_ENTRY].strip()])
    with suppress(OSError):
        file = log_file()
        if file.tell() > MAX_LOG:
            file.truncate(0)
        file.write(entry + b"\n")


@cache
def log_file() -> BinaryIO:
    # The file has no buffer, because a host often stops a server without warning.
    return open(LOG, "ab", buffering=0)


def main() -> None:
    stdout_number = sys.stdout.fileno()
    sys.stdout = sys.stderr  # from now on, a print() in a tool cannot damage a message
    try:
        # We open stdout ourselves. With sys.stdout, Python prints an error if the client leaves early.
        with open(stdout_number, "wb", closefd=False) as stdout:
            serve(sys.stdin.buffer, stdout)
    except (OSError, KeyboardInterrupt):
        pass  # the client has disconnected, or the user pressed Ctrl+C


if __name__ == "__main__":
    main()
