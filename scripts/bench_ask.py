"""`mcp-course ask` on the stub, compared with the two imports that it cannot do without."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

ROUNDS = 7
TARGET = 1.5
ASK = ["-m", "course_helpers", "ask", "What is the sum of 3 and 2?"]
FLOOR = ["-c", "import mcp, openai"]


@dataclass(frozen=True)
class Seconds:
    elapsed: float
    cpu: float  # of the command and of every process that it started. Windows reports 0.


def measure(arguments: list[str]) -> Seconds:
    variables = os.environ | {"COURSE_LLM": "stub"}
    start = time.perf_counter()
    cpu_before = _cpu_of_children()
    subprocess.run([sys.executable, *arguments], env=variables, stdout=subprocess.DEVNULL, check=True)
    return Seconds(time.perf_counter() - start, _cpu_of_children() - cpu_before)


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def run() -> None:
    measure(ASK)  # the first run compiles the modules
    pairs = [(measure(ASK), measure(FLOOR)) for _ in range(ROUNDS)]  # by turns, so a busy moment hits both
    ratio = statistics.median(ask.elapsed / floor.elapsed for ask, floor in pairs)
    floor_seconds = statistics.median(floor.elapsed for _, floor in pairs)
    verdict = "met" if ratio <= TARGET else "MISSED"
    print(f"mcp-course ask on the stub, against {floor_seconds:.1f} s to import mcp and openai")
    print(f"  {ratio:.2f} times as long (target: at most {TARGET}, {verdict})")
    if sys.platform != "win32":
        # This figure changes less on a busy machine. It counts the server, which starts on a second core.
        cpu_ratio = statistics.median(ask.cpu / floor.cpu for ask, floor in pairs)
        print(f"  {cpu_ratio:.2f} times the CPU time, with the calculator's own process")
