"""What `connect` and the wire record add to a tool call, beside a bare `Client`."""

import asyncio
import statistics
import sys
import time

from mcp import Client, StdioServerParameters

from course_helpers.files.course import SERVERS
from course_helpers.stdio import connect, disconnect
from course_helpers.wire import record

ROUNDS = 30
CALLS = 100
TARGET = 1.15


async def seconds_per_call(client: Client) -> float:
    start = time.perf_counter()
    for _ in range(CALLS):
        await client.call_tool("add", {"a": 3, "b": 2})
    return (time.perf_counter() - start) / CALLS


async def measure() -> None:
    script = SERVERS / "calculator.py"
    recorded = await connect(script)
    async with Client(StdioServerParameters(command=sys.executable, args=[str(script)])) as bare:
        ratios = []
        bare_times = []
        for _ in range(ROUNDS):  # taking turns, so that a busy moment hits both
            with record():
                recorded_time = await seconds_per_call(recorded)
                bare_time = await seconds_per_call(bare)
            ratios.append(recorded_time / bare_time)
            bare_times.append(bare_time)
    await disconnect(recorded)
    ratio = statistics.median(ratios)
    bare_ms = statistics.median(bare_times) * 1000
    print(f"A recorded call through connect: {ratio:.2f} times a bare call of {bare_ms:.2f} ms", end=" ")
    print(f"(target: at most {TARGET})")


def run() -> None:
    asyncio.run(measure())
