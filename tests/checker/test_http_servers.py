import socket

import httpx2
import pytest
from click.testing import CliRunner
from mcp.client.oauth import BearerAuth

from course_helpers import CourseError, check_server, serve
from course_helpers.checker.rules import http as http_rules
from course_helpers.cli import main
from tests.checker.flawed import (
    BEARER,
    CALL,
    CONTENT,
    FLAWS,
    HTTP_FLAWS,
    NO_SECRET,
    POST,
    SDK_SERVER,
    SECRET,
    broken,
    finding,
    served,
)

pytestmark = pytest.mark.anyio

AS_EVENTS = (
    "        self.send_response(status)\n",
    "        if status == 200 and body and self.command == 'POST':\n"
    "            body = b': hello\\n\\nid: 1\\ndata:\\n\\nevent: message\\r\\ndata: %s\\r\\n\\r\\n' % body\n"
    "            headers = headers | {'Content-Type': 'text/event-stream; charset=utf-8'}\n"
    "        self.send_response(status)\n",
)


async def check(*changes, headers=BEARER, **options):
    with served(*changes) as server:
        return await check_server(server.url, headers=headers, **{"call": CALL, "patience": 60, **options})


def always(response):
    return POST, f"{POST}        return self.respond({response})\n"


@pytest.mark.parametrize("changes", [[], [AS_EVENTS]])
async def test_a_sound_server_keeps_every_rule_and_is_left_with_no_session(changes):
    with served(*changes) as server:
        report = await check_server(server.url, call=CALL, headers=BEARER, patience=60)
    assert {it.status for it in report.findings} == {"pass"}, str(report)
    assert "HTTP" in report.stages and "stdout" not in str(report)
    assert not server.sessions
    assert {path for path, *_ in server.requests} == {"/mcp", server.METADATA}
    assert [headers["Authorization"] for path, headers, _ in server.requests if path != "/mcp"] == [None]


@pytest.mark.parametrize("flaw", HTTP_FLAWS)
async def test_a_flaw_trips_its_own_rules_and_no_others(flaw):
    report = await check(HTTP_FLAWS[flaw])
    assert broken(report).keys() == set(HTTP_FLAWS[flaw][2].split()) and not report.passed, str(report)


@pytest.mark.parametrize("flaw", ["no serverInfo", "bare output", "empty resource", "system role", "no ttl"])
async def test_the_rules_of_stdio_hold_here_too(flaw):
    assert broken(await check(FLAWS[flaw], AS_EVENTS)).keys() == {FLAWS[flaw][2]}


@pytest.mark.parametrize(
    "change",
    [
        ("self.stateless if is_stateless", "(lambda *_: (400, None, {})) if is_stateless"),
        ("else self.handshake", "else lambda *_: (400, refuse(-32020) | {'id': None}, {})"),
    ],
)
async def test_a_server_of_one_era_passes(change):
    report = await check(change)
    assert broken(report).keys() == {"both-eras"} and finding(report, "tool-call").status == "pass"


@pytest.mark.parametrize("options", [{}, {"json_response": True}, {"stateless_http": True}])
async def test_servers_on_the_sdk_pass(options):
    exec(SDK_SERVER, names := {})
    server = await serve("sdk", names["mcp"].streamable_http_app(**options))
    try:
        report = await check_server(server.url, call=("routed", {"region": "Zürich"}), patience=60)
        assert report.passed, str(report)
        assert {finding(report, id).status for id in ("tool-call", "resource-read", "prompt-get")} == {"pass"}
        for tool in ("resolves", "elicits") if not options else ():
            report = await check_server(server.url, call=(tool, {}), patience=60)
            assert report.passed and "needs an answer" in finding(report, "tool-call").got, str(report)
    finally:
        await server.stop()


@pytest.mark.parametrize(
    "response, words",
    [
        ("404", "check the path"),
        ("405", "old SSE transport"),
        ("400", "old SSE transport"),
        ("500", "HTTP 500"),
        ("200, '<html>'", "<html>"),
        ("401, headers=self.challenge()", "--header"),
        ("403, headers={'WWW-Authenticate': 'Bearer error=insufficient_scope, scope=\"a:b\"'}", "scope a:b"),
        ("307, headers={'Location': '/elsewhere'}", "/elsewhere"),
    ],
)
async def test_an_address_that_is_no_server_gets_one_failure_with_the_next_step(response, words):
    with served(always(response)) as server:
        report = await check_server(server.url, patience=60)
    assert broken(report).keys() == {"answers"} and words in finding(report, "answers").got
    assert {path for path, *_ in server.requests} <= {"/mcp", server.METADATA}


async def test_a_closed_port_and_a_rate_limit_are_errors_and_not_verdicts():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(CourseError, match="Nothing answers") as raised:
            await check_server(f"http://127.0.0.1:{unused.getsockname()[1]}/mcp?key={SECRET}")
    assert SECRET not in str(raised.value)
    with pytest.raises(CourseError, match="429"):
        await check(always("429"))


@pytest.mark.parametrize(
    "event, words", [(b": alive\n\n", "waiting"), (b"data: x\n\n" * 1000, "flooded")], ids=[1, 2]
)
async def test_a_stream_without_end_is_left(event, words):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
    stream = f"self.wfile.write({head})\n        while True: self.wfile.write({event})"
    stream += "; __import__('time').sleep(0.01)"
    report = await check((POST, f"        {stream}\n"), patience=0.2 if words == "waiting" else 60)
    assert words in finding(report, "answers").got


async def test_a_key_in_a_header_of_its_own_needs_no_oauth():
    by_key = ('self.headers["Authorization"] != f"Bearer {SECRET}"', 'self.headers["X-API-Key"] != SECRET')
    report = await check(by_key, HTTP_FLAWS["bare 401"], headers={"X-API-Key": SECRET})
    assert report.passed and broken(report).keys() == {"challenge"}


async def test_a_foreign_origin_that_is_refused_with_400_gets_advice():
    report = await check(("self.respond(403)", "self.respond(400)"))
    assert report.passed and "must be 403" in broken(report)["origin"].got


async def test_missing_metadata_is_named_even_when_the_user_has_no_token():
    report = await check(HTTP_FLAWS["metadata is not forwarded"], headers=None)
    assert broken(report).keys() == {"answers", "metadata"}
    assert (
        "/.well-known/oauth-protected-resource/mcp answers with HTTP 405" in finding(report, "metadata").got
    )


async def test_metadata_on_another_origin_is_not_read_and_does_not_look_green():
    with served() as other:
        address = other.url.removeprefix("http://").removesuffix("/mcp")
        report = await check(('{self.headers["Host"]}', address))
    assert report.passed and finding(report, "metadata").is_unsettled
    assert other.requests == []


async def test_a_public_server_must_not_advertise_a_local_address(monkeypatch):
    monkeypatch.setattr(http_rules, "is_loopback", lambda host: host == "localhost")
    report = await check(('{self.headers["Host"]}', "localhost:8000"))
    assert not report.passed and "local address" in finding(report, "metadata").got


CUT_STREAM = (
    "self.wfile.write(b'HTTP/1.1 200 OK\\r\\nContent-Type: text/event-stream\\r\\n"
    "Transfer-Encoding: chunked\\r\\n\\r\\n'); __import__('time').sleep(1.1); "
    "self.close_connection = True; return"
)


@pytest.mark.parametrize(
    "change, words",
    [
        (always("502"), "could not reach the server"),
        (HTTP_FLAWS["a proxy times out"], "a proxy's time limit"),
        ((POST, f"{POST}        if b'count' in body: {CUT_STREAM}\n"), "a proxy's time limit"),
    ],
)
async def test_a_proxy_that_gives_up_is_named_and_the_server_is_not_blamed(change, words):
    report = await check(change)
    assert broken(report).keys() == {"gateway"}, str(report)
    assert words in finding(report, "gateway").got


async def test_a_short_retry_after_is_waited_out():
    limit = "if len(requests) == 3: return self.respond(429, headers={'Retry-After': '0'})"
    assert not broken(await check((POST, f"{POST}        {limit}\n")))


async def test_a_public_service_may_trust_every_origin(monkeypatch):
    monkeypatch.setattr(http_rules, "is_loopback", lambda host: False)
    assert finding(await check(HTTP_FLAWS["any origin"]), "origin").status == "advice"


async def test_auth_signs_every_request_but_one_and_its_token_is_not_shown():
    report = await check(
        (CONTENT, f"return refuse(-32603, message={SECRET!r})"), headers=None, auth=BearerAuth(SECRET)
    )
    assert broken(report).keys() == {"tool-call"} and finding(report, "challenge").status == "pass"
    assert "[hidden]" in str(report) and SECRET not in str(report)


async def test_an_auth_that_reads_each_body_is_not_given_an_endless_one():
    auth = httpx2.BasicAuth("a", "b")
    auth.requires_response_body = True
    report = await check(NO_SECRET, ("self.respond(405)", "self.rfile.read()"), headers=None, auth=auth)
    assert report.passed, str(report)


@pytest.mark.parametrize("auth", [BearerAuth("wrong-token"), httpx2.BasicAuth("a", "b")])
async def test_a_wrong_secret_is_named(auth):
    assert "secret" in finding(await check(headers=None, auth=auth), "answers").got


def test_the_command_takes_options_on_either_side_of_the_url_and_hides_a_header():
    echo = (CONTENT, f"return refuse(-32603, message='x' * 190 + {SECRET!r})")
    header = ["--header", f"Authorization: Bearer {SECRET}"]
    with served(echo) as server:
        for words in (
            [*header, "--call", "count", "n=1", server.url],
            [server.url, "--call", "count", *header],
        ):
            result = CliRunner().invoke(main, ["check", *words])
            assert result.exit_code == 1 and "FAIL    The tool that you named" in result.output
            assert SECRET[:7] not in result.output
        result = CliRunner().invoke(main, ["check", "--header", "Authorization:", server.url, SECRET])
        assert result.exit_code == 1 and "in quotes" in result.output and SECRET not in result.output
