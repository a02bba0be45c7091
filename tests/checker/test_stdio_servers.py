import asyncio
import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from course_helpers import CourseError, check_server
from course_helpers.checker.lines import LineReader
from course_helpers.checker.rules import RULES
from course_helpers.cli import main
from course_helpers.files.course import SERVERS
from course_helpers.views.report import report_view
from tests.checker.flawed import (
    ADVICE,
    CALL,
    CONTENT,
    FLAWS,
    HTTP_FLAWS,
    PRINT,
    SDK_SERVER,
    SEND,
    SOUND,
    START,
    broken,
    finding,
    patched,
    write,
)

pytestmark = pytest.mark.anyio

WAITED_OUT = {"never flushes", "no newline"}


def left_running(processes):
    for _ in range(500):
        with suppress(psutil.NoSuchProcess):
            if all(not it.is_running() or it.status() == psutil.STATUS_ZOMBIE for it in processes):
                return False
        time.sleep(0.02)
    return True


def running(path):
    return [it for it in psutil.process_iter(["cmdline"]) if str(path) in (it.info["cmdline"] or [])]


def test_every_rule_has_a_flawed_server_and_a_line_in_the_manual():
    ids = [rule.id for rule in RULES]
    flaws = [*FLAWS.values(), *HTTP_FLAWS.values()]
    assert sorted(ids) == sorted({id for *_, rules in flaws for id in rules.split()})
    manual = (Path(__file__).parents[2] / "docs" / "check.md").read_text("utf-8")
    assert [id for id in ids if f"`{id}`" not in manual] == []


async def test_a_sound_server_keeps_every_rule():
    report = await check_server(patched(), call=CALL)
    assert [(it.rule, it.status) for it in report.findings] == [
        (it, "pass") for it in RULES if it.stage != "HTTP"
    ]


@pytest.mark.parametrize("flaw", FLAWS)
async def test_a_flaw_trips_its_own_rules_and_no_others(flaw, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    old, new, rules = FLAWS[flaw]
    report = await check_server(patched((old, new)), call=CALL, patience=1.5 if flaw in WAITED_OUT else 60)
    assert broken(report).keys() == set(rules.split()), str(report)
    assert report.passed == (set(rules.split()) <= ADVICE)
    for it in broken(report).values():
        assert it.sent and it.got and it.rule.fix in str(report)


async def test_a_server_that_refuses_everything_has_sound_framing():
    server = write(
        "import json, sys\n"
        "for line in sys.stdin.buffer:\n"
        "    error = {'code': -32601, 'message': 'No'}\n"
        "    id = json.loads(line).get('id')\n"
        "    print(json.dumps({'jsonrpc': '2.0', 'id': id, 'error': error}), flush=True)\n"
    )
    report = await check_server(server)
    assert {finding.status for finding in report.findings if finding.rule.stage == "Framing"} == {"pass"}
    assert broken(report).keys() == {
        "initialize",
        "notifications",
        "ping",
        "parse-error",
        "survives",
        "both-eras",
    }
    assert "JSONDecodeError" in broken(report)["survives"].got
    assert str(report) == str(await check_server(server))


async def test_replies_out_of_order_are_no_flaw():
    late = f"__import__('threading').Timer(0.4 * (message['id'] == 0), lambda: {SEND}).start()"
    atomic = 'sys.stdout.write(json.dumps({"jsonrpc": "2.0", **reply}) + "\\n"); sys.stdout.flush()'
    assert not broken(await check_server(patched((SEND, late), (PRINT, atomic))))


async def test_a_server_of_the_stateless_era_alone_is_checked_in_that_era():
    report = await check_server(patched(FLAWS["stateless only"], FLAWS["bare output"]), call=CALL)
    assert broken(report).keys() == {"both-eras", "tool-result"}
    assert {finding.rule.stage for finding in report.findings if finding.status == "skipped"} == {"Handshake"}


async def test_later_pages_are_checked():
    pages = '{"tools": [{"name": "b"}]} if "cursor" in params else {"tools": [TOOL], "nextCursor": "2"}'
    report = await check_server(patched(('{"tools": [TOOL]}', pages)))
    assert "tool 'b'" in broken(report)["input-schema"].got


@pytest.mark.parametrize(
    "call, hint, calls", [(None, True, 0), (("other", {}), True, 0), (CALL, False, 1), (CALL, True, 2)]
)
async def test_only_the_named_tool_runs_and_twice_only_if_read_only(call, hint, calls):
    Path("calls.txt").touch()
    server = patched(('"readOnlyHint": True', f'"readOnlyHint": {hint}'))
    report = await check_server(server, call=call)
    assert len(Path("calls.txt").read_text().splitlines()) == calls
    assert report.passed == (call != ("other", {}))


@pytest.mark.parametrize(
    "body, got",
    [
        ("time.sleep(600)", "waiting"),
        ("while True: print('noise')", "flooded"),
        ("while True: sys.stdout.write('x' * 65536)", "flooded"),
        ("while True: print('noise' * 999, file=sys.stderr)", "waiting"),
        ("sys.exit('\\x1b[2JNo key')", "exited. It last said: \\x1b[2JNo key"),
    ],
)
async def test_a_runaway_server_fails_and_leaves_no_process(body, got, monkeypatch):
    if got == "waiting":  # these servers never exit, however long we wait
        monkeypatch.setattr("course_helpers.checker.pipes.EXIT_SECONDS", 0.5)
    server = write(
        "import subprocess, sys, time\n"
        "if sys.argv[1:]: time.sleep(600)\n"
        "none = subprocess.DEVNULL\n"
        "subprocess.Popen([sys.executable, __file__, 'child'], stdout=none, stderr=none)\n" + body
    )
    report = await check_server(server, patience=0.2 if got == "waiting" else 60)
    assert got in broken(report)["answers"].got
    assert len(str(report)) < 10_000
    assert not left_running(running(server))


async def test_a_server_that_keeps_hanging_is_given_up_on():
    hang = ('    if method == "ping":', '    sys.stdin.buffer.read()\n    if method == "ping":')
    report = await check_server(patched(hang), patience=0.7)
    assert not report.passed and finding(report, "both-eras").status == "skipped"


async def test_the_start_may_take_longer_than_a_reply():
    slow_once = "    if not os.path.exists('warm'): open('warm', 'w'); time.sleep(3.2)\n"
    server = patched(("import sys", "import os, sys, time"), (START, slow_once + START))
    assert not broken(await check_server(server, patience=3))


async def test_a_server_that_insists_on_the_handshake_passes_and_is_called():
    strict = (
        "    if b'initialize' not in (first := sys.stdin.buffer.readline()): sys.exit(1)\n    serve(first)\n"
    )
    server = patched((START, strict + START), ('"readOnlyHint": True', '"readOnlyHint": False'))
    report = await check_server(server, call=CALL, patience=60)
    assert broken(report).keys() == {"both-eras"} and finding(report, "tool-call").status == "pass"


async def test_a_server_that_starts_only_once_does_not_pass():
    once = ("import sys", "import sys; open('lock', 'x')")
    assert not (await check_server(patched(once), patience=60)).passed


@pytest.mark.parametrize(
    "flaw, rule, evidence",
    [
        ("text before a reply", "clean-stdout", "'x' on a reply's line"),
        ("call gets an error", "tool-call", "it failed. The server said: No"),
        ("call kills the server", "tool-call", "NameError: name 'nmae'"),
        ("hints as a list", "tools-list", "result.tools.0.annotations: Input should be an object"),
        ("empty resource", "resource-read", "result.contents.0.text: Field required"),
    ],
)
async def test_the_evidence_names_the_cause(flaw, rule, evidence):
    report = await check_server(patched(FLAWS[flaw]), call=CALL, patience=60)
    assert evidence in finding(report, rule).got and evidence in report_view(report).text


@pytest.mark.parametrize(
    "instead",
    [
        "return refuse(-32021)",
        "send({'id': 'q', 'method': 'roots/list'}); sys.stdin.buffer.readline(); return refuse(-32603)",
    ],
)
async def test_a_call_that_needs_a_user_is_skipped_and_does_not_look_green(instead):
    server = patched((CONTENT, instead), FLAWS["handshake only"])
    report = await check_server(server, call=CALL, patience=60)
    assert report.passed and finding(report, "tool-call").status == "skipped"
    assert str(report).splitlines()[-2].startswith("Not settled: The tool that you named")
    assert "○ Tools" in report_view(report).text and "needs an answer from a user" in report_view(report).text


@pytest.mark.parametrize("second, names", [("[TOOL]", "count"), ("[TOOL | {'name': 'b'}]", "count, b")])
async def test_an_empty_cursor_is_followed(second, names):
    pages = f'{{"tools": {second}}} if "cursor" in params else {{"tools": [TOOL], "nextCursor": ""}}'
    report = await check_server(patched(('{"tools": [TOOL]}', pages)), call=("other", {}), patience=60)
    assert broken(report).keys() == {"tool-call"} and f"It lists: {names} |" in str(report)


@pytest.mark.parametrize("old, rule", [('"name": "sound"', "initialize"), ("[TOOL]", "tools-list")])
async def test_a_typo_that_the_server_catches_and_logs_is_shown_with_its_line(old, rule):
    careful = (
        '    reply = (stateless if "_meta" in params else handle)(message["method"], params)\n',
        "    try:\n"
        '        reply = (stateless if "_meta" in params else handle)(message["method"], params)\n'
        "    except NameError:\n"
        "        __import__('traceback').print_exc()\n"
        "        reply = refuse(-32603)\n",
    )
    typo = old.replace('"sound"', "sonud").replace("TOOL", "sonud")
    found = finding(await check_server(patched(careful, (old, typo))), rule)
    assert "NameError: name 'sonud'" in found.got and "server.py, line" in found.got and typo in found.got


async def test_a_server_that_insists_on_client_info_is_checked_in_the_stateless_era():
    report = await check_server(patched(FLAWS["insists on clientInfo"], FLAWS["no ttl"]))
    assert broken(report).keys() == {"optional-meta", "cache-hints"}


async def test_a_pattern_that_takes_hours_ends_the_check_with_its_cause(monkeypatch):
    monkeypatch.setattr("course_helpers.running.validation.SECONDS", 0.2)
    slow = ('{"type": "integer"}', r'{"pattern": r"^([A-Za-z0-9]+\s?)*$"}')
    sentence = ('{"n": 1}', '{"n": "The printer on the second floor has no paper and nobody has noticed."}')
    report = await check_server(patched(slow, sentence), call=CALL)
    assert broken(report).keys() == {"output-schema"}
    assert "one repeat inside another" in finding(report, "output-schema").got


async def test_a_failed_lifespan_is_quoted():
    server = write(
        "from contextlib import asynccontextmanager\n"
        "from mcp.server import MCPServer\n"
        "@asynccontextmanager\n"
        "async def lifespan(server):\n"
        "    raise SystemExit('Set TICKETS_API_KEY first')\n"
        "    yield\n"
        "MCPServer('x', lifespan=lifespan).run()\n"
    )
    got = finding(await check_server(server, patience=60), "answers").got
    assert "Set TICKETS_API_KEY first" in got and "--env TICKETS_API_KEY" in got


async def test_a_crash_in_a_tool_of_the_sdk_is_quoted():
    report = await check_server(write(SDK_SERVER + "mcp.run()"), call=("typo", {}), patience=60)
    assert not report.passed and "NameError: name 'nmae'" in report_view(report).text


async def test_a_prompt_that_crashes_on_made_up_arguments_is_not_settled():
    server = patched(('{"name": "who"}', '{"name": "who", "required": True}'), ('!= "greet"', '!= "never"'))
    assert not finding(await check_server(server), "prompt-get").is_unsettled
    server.write_text(
        server.read_text().replace(
            '"never":\n            return refuse(-32602)', '"":\n            return refuse(-32603)'
        )
    )
    assert finding(await check_server(server), "prompt-get").is_unsettled


@pytest.mark.parametrize(
    "old, new, rule",
    [
        ('{"tools": [TOOL]}', '{"tools": [], "nextCursor": params.get("cursor", "") + "x"}', "tools-list"),
        ('{"type": "integer"}', '{"type": "float"}', "output-schema"),
    ],
)
async def test_a_list_that_no_client_can_use_fails_with_no_call(old, new, rule):
    assert finding(await check_server(patched((old, new))), rule).status == "fail"


async def test_a_reply_that_the_checker_cut_short_is_no_fault_of_framing(monkeypatch):
    monkeypatch.setattr("course_helpers.checker.pipes.MAX_BYTES", 100_000)
    assert not broken(await check_server(patched(('"text": "One"', '"text": "One" * 50_000'))))


def test_killing_the_checker_ends_a_stuck_server():
    server = write("import time\nopen('started', 'w').close()\ntime.sleep(600)")
    checker = subprocess.Popen([sys.executable, "-m", "course_helpers", "check", "--patience=600", server])
    while not Path("started").exists() and checker.poll() is None:
        time.sleep(0.02)
    started = psutil.Process(checker.pid).children(recursive=True)
    checker.kill()
    checker.wait()
    assert started and not left_running(started)


async def test_cancelling_leaves_no_process():
    server = write("import time\nopen('started', 'w').close()\ntime.sleep(600)")
    task = asyncio.create_task(check_server(server, patience=600))
    while not Path("started").exists() and not task.done():
        await asyncio.sleep(0.02)
    assert running(server)
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task
    assert not left_running(running(server))


async def test_both_hello_servers_pass(tmp_path):
    call = ("hello", {"name": "Ada"})
    assert not broken(await check_server(shutil.copy(SERVERS / "hello_raw.py", tmp_path), call=call))
    report = await check_server(SERVERS / "hello_sdk.py", call=call, patience=60)
    assert report.passed, str(report)
    assert finding(report, "tool-result").status == "pass"


@pytest.mark.parametrize(
    "options", [{"call": ("count", "{}")}, {"call": "count"}, {"patience": 0}, {"headers": {"A": "b"}}]
)
async def test_bad_options_are_named(options):
    with pytest.raises(CourseError, match=f"(?i){next(iter(options))}"):
        await check_server(patched(), **options)


def test_the_command_line():
    def check(*words):
        result = CliRunner().invoke(main, ["check", *map(str, words)])
        return result.exit_code, result.output

    code, output = check("--call", "count", "{}", "--", sys.executable, "-B", patched())
    assert code == 0 and output.endswith(" pass, 0 fail, 0 advice, 0 skipped.\n")
    code, output = check(patched(), "--call", "absent", "n=1")
    assert code == 1 and "no tool 'absent'" in output
    code, output = check(patched(FLAWS["banner"]))
    assert code == 1 and "got:  Ready!" in output and 'go to stdout": Ready!' in output.splitlines()[-2]
    code, output = check("--call", "count", "{n: 1}", "server.py")
    assert code == 1 and "not a JSON object" in output
    code, output = check("--", "no-such-program", "-x")
    assert code == 1 and "no program" in output


@pytest.mark.parametrize(
    "words, arguments",
    [
        (["n=3", "unit=7", "on=true", "text=a b=c"], {"n": 3, "unit": "7", "on": True, "text": "a b=c"}),
        (['{"unit": 7}'], {"unit": 7}),
        ([], {}),
    ],
)
def test_arguments_need_no_quotes_and_get_the_type_that_the_tool_wants(words, arguments):
    server = patched(('{"default": None}', '{"type": "string"}'))
    result = CliRunner().invoke(main, ["check", "--call", "count", *words, "--patience", "60", str(server)])
    assert result.exit_code == 0, result.output
    assert json.loads(Path("calls.txt").read_text().splitlines()[0]) == arguments


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(st.binary(max_size=20)), values, st.sampled_from([None, 0, 2]))
def test_a_reply_is_found_after_any_noise_that_is_not_the_start_of_one(noise, result, indent):
    faults = []
    reader = LineReader(lambda rule, evidence: faults.append(rule))
    message = {"jsonrpc": "2.0", "id": 1, "result": result}
    lines = [b"#" + line.replace(b"\n", b"") for line in noise]
    lines += json.dumps(message, indent=indent).encode().splitlines()
    assert [found[1] for line in lines if (found := reader.read(line + b"\n"))] == [message]
    assert (faults.count("clean-stdout"), faults.count("one-line")) == (len(noise), indent is not None)


def test_the_server_gets_only_the_variables_that_were_passed_and_they_are_not_shown(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up-one")
    monkeypatch.setenv("ITS_OWN_TOKEN", "made-up-two")
    banner = "import os; print(os.getenv('GITHUB_TOKEN'), os.getenv('ITS_OWN_TOKEN'))\n"
    result = CliRunner().invoke(main, ["check", "--env", "ITS_OWN_TOKEN", str(write(banner + SOUND))])
    assert "got:  None [hidden]" in result.output and "made-up" not in result.output
