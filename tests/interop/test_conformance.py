"""The official conformance suite, on the calculator and beside our checker. It needs Node 22 or later."""

import asyncio
import re
import subprocess
from pathlib import Path

import pytest

from course_helpers import check_server, serve
from course_helpers.files.course import SERVERS
from tests.checker.flawed import FLAWS, HTTP_FLAWS, NO_SECRET, finding, served

pytestmark = [pytest.mark.interop, pytest.mark.anyio]

SUITE = Path(__file__).parent / "node_modules" / "@modelcontextprotocol" / "conformance" / "dist" / "index.js"
SCENARIOS = [  # the scenario, its revision, and a flaw that it is about
    ("server-initialize", "2025-11-25", FLAWS["no serverInfo"]),
    ("server-session-lifecycle", "2025-11-25", HTTP_FLAWS["never forgets"]),
    ("ping", "2025-11-25", FLAWS["no ping"]),
    ("tools-list", "2025-11-25", FLAWS["hints as a list"]),
    ("tools-list", "2026-07-28", FLAWS["nameless tool"]),
    ("resources-list", "2026-07-28", FLAWS["nameless resource"]),
    ("sep-2164-resource-not-found", "2026-07-28", FLAWS["reads anything"]),
    ("prompts-list", "2025-11-25", FLAWS["arguments as names"]),
    ("dns-rebinding-protection", "2026-07-28", HTTP_FLAWS["any origin"]),
    ("caching", "2026-07-28", FLAWS["no ttl"]),
    ("http-header-validation", "2026-07-28", HTTP_FLAWS["name may differ"]),
]


async def suite(url, scenario, revision):
    """Whether the scenario passed, and its output."""
    command = ["node", SUITE, "server", "--url", url, "--scenario", scenario, "--spec-version", revision]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, timeout=120)
    tally = re.search(r"Passed: \d+/[1-9]\d*, (\d+) failed", done.stdout)
    assert tally, done.stdout + done.stderr
    return tally[1] == "0", done.stdout


async def test_both_pass_the_calculator():
    server = await serve("calculator", SERVERS / "calculator_http.py")
    try:
        report = await check_server(server.url, patience=60)
        for scenario, revision, (*_, rule) in SCENARIOS:
            passed, output = await suite(server.url, scenario, revision)
            assert passed and finding(report, rule).status == "pass", output
    finally:
        await server.stop()


@pytest.mark.parametrize("scenario, revision, flaw", SCENARIOS, ids=[" ".join(it[:2]) for it in SCENARIOS])
async def test_both_pass_a_sound_server_and_fail_it_with_a_flaw(scenario, revision, flaw):
    for changes in ([], [flaw]):
        with served(NO_SECRET, *changes) as server:
            passed, output = await suite(server.url, scenario, revision)
            report = await check_server(server.url, patience=60)
        assert passed == report.passed == (not changes), output
        assert finding(report, flaw[2]).status == ("fail" if changes else "pass")
