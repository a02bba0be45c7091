"""The raw hello server, with its log on, against the same server on the SDK."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from statistics import median
from typing import Any

import psutil

from course_helpers.files.course import SERVERS

ROUNDS = 5
CALLS = 1000
FIGURES = [("time to first reply", "ms", 12), ("time per call", "us", 10), ("memory", "MiB", 4)]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def line(method: str, **fields: Any) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n"


def measure(script: str) -> tuple[float, float, float]:
    """One launch. The client is bare pipes, so that its own cost does not blur the comparison."""
    calls = [
        line("tools/call", id=number, params={"name": "hello", "arguments": {"name": f"Ada {number}"}})
        for number in range(1, CALLS + 1)
    ]
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def ask(data: bytes) -> bytes:
            assert server.stdin and server.stdout
            server.stdin.write(data)
            server.stdin.flush()
            return server.stdout.readline()

        ask(line("initialize", id=0, params=HELLO))
        first_reply = time.perf_counter() - start
        ask(line("notifications/initialized") + line("ping", id="ready"))
        start = time.perf_counter()
        replies = [ask(call) for call in calls]
        per_call = (time.perf_counter() - start) / CALLS
        process = psutil.Process(server.pid)  # on Windows, a virtual environment's python is only a launcher
        memory = sum(part.memory_info().rss for part in [process, *process.children(recursive=True)])
    for number, reply in enumerate(replies, 1):
        if json.loads(reply)["result"]["content"][0]["text"] != f"Hello, Ada {number}!":
            raise SystemExit(f"{script} gave a wrong reply: {reply!r}")
    return first_reply * 1e3, per_call * 1e6, memory / 2**20


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scripts = [str(shutil.copy(SERVERS / name, folder)) for name in ("hello_raw.py", "hello_sdk.py")]
        # In turns, so that both meet the same load.
        rounds = [[measure(script) for script in scripts] for _ in range(ROUNDS)]
    print(f"hello_raw.py against hello_sdk.py (medians of {ROUNDS} launches, {CALLS} calls each)")
    for index, (name, unit, target) in enumerate(FIGURES):
        raw, sdk = (median(figures[index] for figures in server) for server in zip(*rounds, strict=True))
        verdict = "met" if sdk / raw >= target else "MISSED"
        ratio = f"{sdk / raw:.1f} times less (target {target}: {verdict})"
        print(f"  {name}: {raw:.0f} against {sdk:.0f} {unit}, {ratio}")


if __name__ == "__main__":
    run()
