import io
import json
import os
import runpy
import shutil
import subprocess
import sys
import tracemalloc
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema.validators import validator_for
from mcp import Client, StdioServerParameters

from course_helpers.files.course import SERVERS

HANDSHAKE = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
STATELESS = "2026-07-28"
VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
META = {"_meta": {VERSION: STATELESS, CAPABILITIES: {}}}
ADA = {"name": "hello", "arguments": {"name": "Ada"}}
MIB = 2**20


@pytest.fixture
def script(tmp_path):
    return Path(shutil.copy(SERVERS / "hello_raw.py", tmp_path))


def request(method, params=None, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method} | ({} if params is None else {"params": params})


def initialize(version):
    return request("initialize", {"protocolVersion": version})


def as_input(lines):
    return b"".join((it if isinstance(it, bytes) else json.dumps(it).encode()) + b"\n" for it in lines)


def talk(script, *lines):
    """The replies of a fresh copy of the server, which runs in this process."""
    serve = runpy.run_path(str(script))["serve"]
    stdout = io.BytesIO()
    serve(io.BytesIO(as_input(lines)), stdout)
    return [json.loads(line.decode("utf-8")) for line in stdout.getvalue().splitlines()]


def talk_to_process(script, *lines, env):
    done = subprocess.run(
        [sys.executable, script], input=as_input(lines), capture_output=True, env=os.environ | env
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return [json.loads(line.decode("utf-8")) for line in done.stdout.splitlines()]


@cache
def validator(data, version, name):
    schema = json.loads((data / "mcp-schema" / f"{version}.json").read_bytes())
    section = "$defs" if "$defs" in schema else "definitions"
    return validator_for(schema)(schema | {"$ref": f"#/{section}/{name}"})


@pytest.mark.parametrize(
    "asked, offered",
    [*zip(HANDSHAKE, HANDSHAKE, strict=True), ("1999", "2025-11-25"), (STATELESS, "2025-11-25")],
)
def test_it_mirrors_only_the_versions_that_it_knows(script, asked, offered):
    [reply] = talk(script, initialize(asked))
    assert reply.keys() == {"jsonrpc", "id", "result"}
    assert reply["result"]["protocolVersion"] == offered


def test_no_version_means_the_oldest(script):
    assert talk(script, request("initialize"))[0]["result"]["protocolVersion"] == "2024-11-05"


def test_a_typed_call_needs_no_handshake(script):
    [reply] = talk(script, request("tools/call", ADA))
    assert reply["result"] == {"content": [{"type": "text", "text": "Hello, Ada!"}], "isError": False}


@pytest.mark.parametrize("version", [*HANDSHAKE, STATELESS])
def test_replies_fit_the_official_schema(script, test_data, version):
    era = META if version == STATELESS else {}
    opening = [(request("server/discover", META), "DiscoverResult")]
    if not era:
        opening = [(initialize(version), "InitializeResult"), (request("ping"), "EmptyResult")]
    steps = [
        *opening,
        (request("tools/list", era), "ListToolsResult"),
        (request("tools/call", ADA | era), "CallToolResult"),
        (request("tools/call", {"name": "hello"} | era), "CallToolResult"),
        (request("tools/call", {"name": "other"} | era), None),
        (request("other", era), None),
    ]
    for reply, (_, name) in zip(talk(script, *(line for line, _ in steps)), steps, strict=True):
        validator(test_data, version, "JSONRPCMessage").validate(reply)
        assert ("error" in reply) == (name is None)
        if name:
            validator(test_data, version, name).validate(reply["result"])


def test_special_replies_fit_the_official_schema(script, test_data):
    old = {"_meta": {VERSION: "1999", CAPABILITIES: {}}}
    _, batch, refusal, no_id = talk(
        script,
        initialize("2025-03-26"),
        [request("ping"), request("x", id=2)],
        request("tools/list", old),
        b"{",
    )
    validator(test_data, "2025-03-26", "JSONRPCBatchResponse").validate(batch)
    validator(test_data, STATELESS, "UnsupportedProtocolVersionError").validate(refusal)
    assert refusal["error"]["data"] == {"supported": [STATELESS], "requested": "1999"}
    for version in ("2025-11-25", STATELESS):  # earlier schemas have no form for an error without an id
        validator(test_data, version, "JSONRPCErrorResponse").validate(no_id)


def test_batches_belong_to_one_revision(script):
    note = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    batch = [request("ping", id=0), note, 7, request("initialize", id=3)]
    _, mixed, empty, _, later = talk(
        script, initialize("2025-03-26"), batch, [note], [], initialize("2025-06-18"), batch
    )
    codes = [(reply.get("id"), reply.get("error", {}).get("code")) for reply in mixed]
    assert codes == [(0, None), (None, -32600), (3, -32600)]
    assert empty["error"]["code"] == later["error"]["code"] == -32600


def test_only_requests_are_answered(script):
    quiet = [
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "method": "tools/call", "params": 3},
        {"jsonrpc": "2.0", "id": 5, "result": {}},
        b" \r",
    ]
    assert talk(script, *quiet, request("ping", id=0)) == [{"jsonrpc": "2.0", "id": 0, "result": {}}]


BAD = {
    "bad JSON": (b"{", -32700, None),
    "bad UTF-8": (b'{"jsonrpc":"2.0","id":1,"method":"caf\xe9"}', -32700, None),
    "NaN": (b'{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":NaN}}', -32700, None),
    "nesting": (b"[" * 200_000, -32700, None),
    "no object": (b"42", -32600, None),
    **{f"id {id}": (request("ping", id=id), -32600, None) for id in (None, True, 1.5, [1], {})},
    "no method": ({"jsonrpc": "2.0", "id": 1}, -32600, 1),
    "old JSON-RPC": ({"id": 1, "method": "ping"}, -32600, 1),
    "params": (request("ping", []), -32602, 1),
    "version": (initialize(2025), -32602, 1),
    "meta": (request("tools/list", {"_meta": 1}), -32602, 1),
    "cursor": (request("tools/list", {"cursor": "2"}), -32602, 1),
    "arguments": (request("tools/call", {"name": "hello", "arguments": "Ada"}), -32602, 1),
    "tool name": (request("tools/call", {"name": ["hello"]}), -32602, 1),
    "unknown tool": (request("tools/call", {"name": "other"}), -32602, 1),
    "unknown method": (request("resources/list"), -32601, 1),
    "stateless ping": (request("ping", META), -32601, 1),
    "bare discover": (request("server/discover"), -32602, 1),
    "no capabilities": (request("tools/list", {"_meta": {VERSION: STATELESS}}), -32602, 1),
    "no version": (request("tools/list", {"_meta": {CAPABILITIES: {}}}), -32602, 1),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_gets_its_error_and_the_next_request_is_served(script, case):
    line, code, id = BAD[case]
    refusal, after = talk(script, line, request("ping", id="next"))
    assert refusal.pop("error")["code"] == code
    assert refusal == {"jsonrpc": "2.0"} | ({"id": id} if id else {})
    assert after == {"jsonrpc": "2.0", "id": "next", "result": {}}


@pytest.mark.parametrize("arguments", [{}, {"name": 3}])
def test_a_bad_argument_is_a_tool_error(script, arguments):
    [reply] = talk(script, request("tools/call", {"name": "hello", "arguments": arguments}))
    assert reply["result"]["isError"] is True


def test_a_tool_that_prints_and_crashes_does_no_harm(script):
    source = script.read_text("utf-8")
    script.write_text(source.replace('return tool_result(f"Hello', 'print("oops") + (f"Hello'), "utf-8")
    lines = as_input([request("tools/call", ADA), request("ping")])
    done = subprocess.run([sys.executable, script], input=lines, capture_output=True)
    crash, after = map(json.loads, done.stdout.splitlines())
    assert (crash["error"]["code"], after["result"]) == (-32603, {})
    for details in (done.stderr, script.with_suffix(".log").read_bytes()):
        assert b"TypeError" in details
        assert b'print("oops") + ' in details
    assert b"TypeError" not in done.stdout


def test_the_line_limit_is_exact_and_a_longer_line_is_not_held(script, tmp_path):
    ping = json.dumps(request("ping")).encode()
    fits, over = talk(script, ping.ljust(16 * MIB), ping.ljust(16 * MIB + 1))
    assert (fits["result"], over["error"]["code"]) == ({}, -32600)
    with open(tmp_path / "input", "w+b") as stdin:
        stdin.seek(100 * MIB)
        stdin.write(b"\n" + ping)
        stdin.seek(0)
        serve, stdout = runpy.run_path(str(script))["serve"], io.BytesIO()
        tracemalloc.start()
        serve(stdin, stdout)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 50 * MIB
    assert ["result" in json.loads(line) for line in stdout.getvalue().splitlines()] == [False, True]


@pytest.mark.parametrize("env", [{"PYTHONIOENCODING": "cp1252"}, {"LC_ALL": "C", "PYTHONUTF8": "0"}])
def test_utf_8_whatever_the_locale(script, env):
    call = request("tools/call", {"name": "hello", "arguments": {"name": "café 名"}})
    line = b"\xef\xbb\xbf" + json.dumps(call, ensure_ascii=False).encode() + b"\r"
    greeting, half = talk_to_process(script, line, request("ping", id="\ud83d"), env=env)
    assert greeting["result"]["content"][0]["text"] == "Hello, café 名!"
    assert half["id"] == "\ud83d"


def test_both_eras_are_answered_at_once_and_a_closed_pipe_ends_it_quietly(script, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, script], stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0
    ) as server:
        for line in (request("server/discover", META), initialize("2025-06-18")):
            server.stdin.write(as_input([line]))
            assert "result" in json.loads(server.stdout.readline())
        server.stdout.close()
        server.stdin.write(as_input([request("ping")]))
        assert (server.wait(60), server.stderr.read()) == (0, b"")


def test_the_log_holds_the_traffic_and_is_bounded(script):
    call = request("tools/call", {"name": "hello", "arguments": {"name": "x" * 5000}})
    talk(script, *[call] * 600, request("tools/call", ADA))
    log = script.with_suffix(".log").read_bytes()
    assert len(log) < MIB + 3000
    assert b"Hello, Ada!" in log.splitlines()[-1]


def test_a_log_that_cannot_be_written_does_not_stop_it(script):
    script.with_suffix(".log").mkdir()  # unlike a read-only folder, this also stops root
    assert talk(script, request("ping"))[0]["result"] == {}


words = st.sampled_from(["hello", "2.0", STATELESS, *HANDSHAKE]) | st.text(max_size=5)
keys = st.sampled_from(["name", "arguments", "_meta", "cursor", "protocolVersion", VERSION, CAPABILITIES])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
)
methods = st.sampled_from(["initialize", "ping", "tools/list", "tools/call", "server/discover"])
messages = st.fixed_dictionaries(
    {"jsonrpc": st.just("2.0"), "method": methods | values},
    optional={"id": st.integers() | values, "params": st.dictionaries(keys, values, max_size=3) | values},
)


def as_list(sent):
    return sent if isinstance(sent, list) else [sent]


def test_any_line_gets_at_most_one_valid_reply(script):
    serve = runpy.run_path(str(script))["serve"]

    @given(st.lists(messages | values | st.binary().map(lambda data: data.replace(b"\n", b"")), max_size=4))
    def check(lines):
        for line in lines:
            stdout = io.BytesIO()
            serve(io.BytesIO(as_input([line, request("ping", id="fence")])), stdout)
            *replies, fence = map(json.loads, stdout.getvalue().splitlines())
            assert fence == {"jsonrpc": "2.0", "id": "fence", "result": {}}
            assert len(replies) <= 1
            if isinstance(line, dict) and "id" in line:
                assert replies
            for reply in replies[0] if replies and isinstance(replies[0], list) else replies:
                assert len(reply.keys() & {"result", "error"}) == 1
                assert None not in reply.values()
                assert reply.get("error", {}).get("code") != -32603
                if "id" in reply:
                    sent = json.loads(line) if isinstance(line, bytes) else line
                    assert type(reply["id"]) in (str, int)
                    assert reply["id"] in [it.get("id") for it in as_list(sent) if isinstance(it, dict)]

    check()


@pytest.mark.anyio
@pytest.mark.parametrize("mode, version", [("legacy", "2025-11-25"), ("auto", STATELESS)])
async def test_the_python_client_in_both_modes(script, mode, version):
    async with Client(StdioServerParameters(command=sys.executable, args=[str(script)]), mode=mode) as client:
        assert client.protocol_version == version
        assert [tool.name for tool in (await client.list_tools()).tools] == ["hello"]
        assert (await client.call_tool("hello", {"name": "Zoë"})).content[0].text == "Hello, Zoë!"
