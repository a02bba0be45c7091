"""Flawed servers: the sound ones, with one piece of text replaced."""

import re
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path
from types import ModuleType

SOUND = Path(__file__).with_name("sound_server.py").read_text("utf-8")
SOUND_HTTP = SOUND + re.sub("from tests.*", "", Path(__file__).with_name("sound_http.py").read_text("utf-8"))
CALL = ("count", {})
SECRET = "made-up-secret"
BEARER = {"Authorization": f"Bearer {SECRET}"}
NO_SECRET = ('self.headers["Authorization"] != f"Bearer {SECRET}"', "False")
SDK_SERVER = """
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Elicit, Resolve
from pydantic import BaseModel, Field

mcp = MCPServer("sdk", log_level="WARNING")

class Sure(BaseModel):
    sure: bool

def confirm() -> Elicit[Sure]:
    return Elicit("Sure?", Sure)

@mcp.tool()
def typo() -> str:
    return nmae

@mcp.tool()
def resolves(answer: Annotated[Sure, Resolve(confirm)]) -> bool:
    return answer.sure

@mcp.tool()
async def elicits(ctx: Context) -> str:
    return (await ctx.elicit("Sure?", Sure)).action

@mcp.tool()
def routed(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return region

@mcp.resource("note://café")
def note() -> str:
    return "One"

@mcp.prompt()
def review(code: str) -> str:
    return code
"""
PRINT = 'print(json.dumps({"jsonrpc": "2.0", **reply}), flush=True)'
SEND = 'send({"id": message["id"], **reply})'
CONTENT = 'content = [{"type": "text", "text": "1"}]'
ASKED = 'asked = params["_meta"][META + "protocolVersion"]'
POST = "        requests.append((self.path, self.headers, body))\n"
START = "    for line in sys.stdin.buffer:"

# name: (the text to replace, its replacement, every rule that this breaks)
FLAWS = {
    "crashes": (START, "    import no_such_module\n" + START, "answers"),
    "never flushes": (", flush=True", "", "flush"),
    "indents": ("**reply}), flush", "**reply}, indent=2), flush", "one-line"),
    "no newline": ("flush=True", "flush=True, end=''", "one-line"),
    "banner": (START, "    print('Ready!')\n" + START, "clean-stdout"),
    "JSON log": (PRINT, "print('{\"level\": 30}'); " + PRINT, "clean-stdout"),
    "prints a dict": (PRINT, "print(ascii(reply)); " + PRINT, "clean-stdout"),
    "header": (PRINT, "print('Content-Length: 9\\r\\n\\r'); " + PRINT, "clean-stdout"),
    "NaN": ('"default": None', '"default": float("nan")', "envelope"),
    "half a character": ('"One"', r'"\ud800"', "envelope"),
    "text before a reply": (PRINT, "print('x', end=''); " + PRINT, "clean-stdout"),
    "bad notification": (START, "    send({'method': 5})\n" + START, "clean-stdout"),
    "reads Latin-1": ('decode("utf-8")', 'decode("latin-1")', "utf-8"),
    "writes cp1252": (
        PRINT,
        'sys.stdout.reconfigure(encoding="cp1252", errors="replace"); '
        + PRINT.replace("})", "}, ensure_ascii=False)"),
        "utf-8",
    ),
    "no jsonrpc": ('"jsonrpc": "2.0", **reply', '"id": None, **reply', "envelope"),
    "result and error": ('return {"result": {}}', 'return {"result": {}, **refuse(1)}', "envelope"),
    "ids as text": ('message["id"]', 'str(message["id"])', "id-echo id-zero"),
    "fixed id": ('message["id"]', "1", "id-echo"),
    "ignores id 0": ('"id" not in message', 'not message.get("id")', "id-zero"),
    "replies twice": (SEND, f"{SEND}; {SEND}", "one-reply"),
    "stays": ("sys.exit()", "import time; time.sleep(600)", "shutdown"),
    "no serverInfo": (', "serverInfo": info', "", "initialize"),
    "always newest": ("asked if asked in VERSIONS else VERSIONS[-1]", "VERSIONS[-1]", "version mirror"),
    "always oldest": ("asked if asked in VERSIONS else VERSIONS[-1]", "VERSIONS[0]", "mirror"),
    "mirrors blindly": ("asked if asked in VERSIONS else VERSIONS[-1]", "asked", "unknown-version"),
    "answers notifications": ("        return\n", "        return send(refuse(-32601))\n", "notifications"),
    "dies of notifications": ("        return\n", "        sys.exit(3)\n", "notifications"),
    "no ping": ('== "ping"', '== "pong"', "ping"),
    "null error": (SEND, 'send({"id": message["id"], "error": None, **reply})', "no-nulls"),
    "null field": ('"name": "count",', '"name": "count", "title": None,', "no-nulls"),
    "null schema": ("[TOOL]", '[TOOL | {"outputSchema": None}]', "no-nulls"),
    "hints as a list": ('{"readOnlyHint": True}', '["readOnlyHint"]', "tools-list"),
    "endless list": ("[TOOL]}", '[] if "cursor" in params else [TOOL], "nextCursor": "a"}', "tools-list"),
    "nameless tool": ("[TOOL]", '[TOOL, TOOL | {"name": 7}]', "tools-list"),
    "dies of listing": ("[TOOL]", "[TYPO]", "tools-list tool-call"),
    "hides its tools": ('{"tools": {}, ', "{", "tools-capability"),
    "untyped schema": ('"inputSchema": {"type": "object", ', '"inputSchema": {', "input-schema"),
    "invalid schema": ('{"default": None}', '{"type": "str"}', "input-schema"),
    "twin tools": ("[TOOL]", "[TOOL, TOOL]", "tool-names"),
    "bad header mark": ('{"default": None}', '{"type": "number", "x-mcp-header": "U"}', "input-schema"),
    "call gets an error": (CONTENT, "return refuse(-32603)", "tool-call"),
    "call is refused": (CONTENT, "return refuse(-32602)", "tool-call"),
    "call kills the server": (CONTENT, "content = nmae", "tool-call"),
    "exits after a call": (SEND, f"{SEND}; params.get('name') == 'count' and sys.exit()", "tool-call"),
    "tool reports an error": ('"isError": False', '"isError": True', "tool-call"),
    "lost reference": ('{"type": "integer"}', '{"$ref": "#/$defs/gone"}', "output-schema"),
    "nameless resource": (', "name": "one"', "", "resources-list"),
    "template with a uri": ('"uriTemplate"', '"uri"', "resources-list"),
    "empty resource": (', "text": "One"', "", "resource-read"),
    "listed but missing": ('!= "note://one"', '!= "note://two"', "resource-read"),
    "reads anything": (
        'refuse(-32602, data=params["uri"])',
        '{"result": {"contents": []}}',
        "unknown-resource",
    ),
    "old code": ('-32602, data=params["uri"]', "-32002", "unknown-resource"),
    "arguments as names": ('[{"name": "who"}]', '["who"]', "prompts-list"),
    "system role": ('"role": "user"', '"role": "system"', "prompt-get"),
    "gives any prompt": ('params["name"] != "greet"', "False", "unknown-prompt"),
    "asks when stateless": (ASKED, "send({'id': 'q', 'method': 'roots/list'}); " + ASKED, "no-requests"),
    "exits on discover": (ASKED, "sys.exit(1)", "both-eras"),
    "bare output": ('"content": content', '"content": "1"', "tool-result"),
    "no isError": (', "isError": False', "", "is-error"),
    "wrong output": ('{"n": 1}', '{"n": "one"}', "output-schema"),
    "no message": ('"message": "No", ', "", "error-shape"),
    "exits on unknown method": ("return refuse(-32601)", "sys.exit(1)", "unknown-method"),
    "ignores unknown method": ("return refuse(-32601)", "return {}", "unknown-method"),
    "runs any tool": ('params["name"] != "count"', "False", "unknown-tool error-codes"),
    "own codes": ("refuse(-32601)", "refuse(404)", "error-codes"),
    "ignores bad JSON": ("return send(refuse(-32700))", "return", "parse-error"),
    "dies of a number": ("not isinstance(message, dict)", "False", "survives"),
    "handshake only": ('"_meta" in params', "False", "both-eras"),
    "stateless only": ("else handle)", "else lambda *_: refuse(-32601))", "both-eras"),
    "no versions": ('"supportedVersions"', '"versions"', "discover"),
    "no resultType": ('"resultType": "complete", ', "", "result-type"),
    "no ttl": ('"ttlMs": 0, ', "", "cache-hints"),
    "takes any version": ('asked != "2026-07-28"', "False", "unsupported-version"),
    "insists on clientInfo": (
        '"clientCapabilities" not in params["_meta"]',
        '"clientCapabilities" not in params["_meta"] or META + "clientInfo" not in params["_meta"]',
        "optional-meta",
    ),
    "needs no capabilities": ('META + "clientCapabilities" not in params["_meta"]', "False", "required-meta"),
}
HTTP_FLAWS = {
    "200 for a notification": ("respond(202)", "respond(200)", "http-status"),
    "202 with a body": ("respond(202)", "respond(202, {'ok': 1})", "http-status"),
    "404 for a GET": ("respond(405)", "respond(404)", "http-status"),
    "200 for an unknown method": ("-32601: 404", "-32601: 200", "http-status"),
    "plain text": ('"application/json"', '"text/plain"', "content-type"),
    "a page for a GET": ("respond(405)", "respond(200)", "content-type"),
    "any version header": ('self.headers["MCP-Protocol-Version"] not in VERSIONS', "False", "version-header"),
    "version may differ": ('self.headers["MCP-Protocol-Version"] != ', "False and ", "version-header"),
    "method may differ": ('self.headers["Mcp-Method"] != method', "False", "mcp-headers"),
    "name may differ": ("or name != ", "or False and ", "mcp-headers"),
    "does not decode": ('name.startswith("=?base64?")', "False", "mcp-headers"),
    "odd session id": ("uuid.uuid4().hex", "'é ' + uuid.uuid4().hex", "session"),
    "never forgets": ("sessions.discard", "str", "session"),
    "400 for a lost session": ("return 404, None", "return 400, None", "session"),
    "any origin": ('self.headers["Origin"]', "None", "origin"),
    "bare 401": (", headers=self.challenge()", "", "challenge"),
    "403 for no token": ("respond(401", "respond(403", "challenge"),
    "ids as text": ('"id": message["id"]', '"id": str(message["id"])', "id-echo id-zero"),
    "metadata is not forwarded": ("self.path == METADATA", "False", "metadata"),
    "metadata is a web page": ("respond(200, metadata)", "respond(200, '<html>')", "metadata"),
    "metadata of another server": ("{self.headers['Host']}/mcp", "127.0.0.1:1/mcp", "metadata"),
    "metadata names no provider": ('["https://login.example"]', "[]", "metadata"),
    "a proxy times out": (POST, f"{POST}        if b'count' in body: return self.respond(504)\n", "gateway"),
    "500 for a call": (CONTENT, "return None", "tool-call"),
}
ADVICE = {"shutdown", "mirror", "tool-names", "is-error", "unknown-prompt"}
ADVICE |= {"error-codes", "parse-error", "survives", "both-eras", "optional-meta"}


def changed(source, changes):
    for old, new, *_ in changes:
        assert old in source
        source = source.replace(old, new)
    return source


def write(source):
    Path("server.py").write_text(source, "utf-8")
    return Path("server.py").absolute()


def patched(*changes):
    return write(changed(SOUND, changes))


@contextmanager
def served(*changes):
    """The server as a module, running in a thread. Its address is `url`."""
    module = ModuleType("served")
    exec(changed(SOUND_HTTP, changes), vars(module))
    with ThreadingHTTPServer(("127.0.0.1", 0), module.Handler) as server:
        module.url = f"http://127.0.0.1:{server.server_port}/mcp"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield module
        finally:
            server.shutdown()


def broken(report):
    return {finding.rule.id: finding for finding in report.findings if finding.status in ("fail", "advice")}


def finding(report, id):
    return next(finding for finding in report.findings if finding.rule.id == id)
