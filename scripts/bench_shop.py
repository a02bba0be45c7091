"""Whether a read by id and a refund stay as fast when the shop has ten times the orders."""

import asyncio
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from course_helpers.files.course import SERVERS
from servers import shop_data, shop_refunds

ORDERS = 100_000
ROUNDS = 200
TARGET = 1.5


async def always_yes(context: Any, params: Any) -> ElicitResult:
    return ElicitResult(action="accept", content={"confirm": True})


def client_of_a_shop(database: Path, orders: int) -> Client:
    """One order in twenty has a refund, so the larger shop also has ten times the refunds."""
    shop_data.create_shop(database, orders)
    with shop_refunds.transaction(database, "BEGIN IMMEDIATE") as db:
        earlier = [(f"earlier-{order_id}", order_id, 100) for order_id in range(1, orders, 20)]
        db.executemany(shop_refunds.NEW_REFUND, earlier)
    script = str(SERVERS / "shop.py")
    server = StdioServerParameters(command=sys.executable, args=[script], env={"SHOP_DB": str(database)})
    return Client(server, elicitation_callback=always_yes)


async def seconds_of_a_call(client: Client, tool: str, order_id: int, round_number: int) -> float:
    arguments: dict[str, Any] = {"order_id": order_id}
    if tool == "refund":
        arguments.update(amount_cents=1, request_key=f"R-{round_number}")
    start = time.perf_counter()
    result = await client.call_tool(tool, arguments)
    seconds = time.perf_counter() - start
    if result.is_error:
        sys.exit(f"{tool} failed: {result.content}")
    return seconds


async def compare(tool: str, small: Client, large: Client) -> None:
    chance = random.Random(0)
    small_times = []
    large_times = []
    for number in range(ROUNDS):  # taking turns, so that a busy moment hits both
        small_times.append(await seconds_of_a_call(small, tool, chance.randint(1, ORDERS), number))
        large_times.append(await seconds_of_a_call(large, tool, chance.randint(1, 10 * ORDERS), number))
    baseline = statistics.median(small_times)
    ratio = statistics.median(large_times) / baseline
    verdict = "met" if ratio <= TARGET else "MISSED"
    print(f"The shop's {tool} with {ORDERS:,} orders: {baseline * 1000:.1f} ms")
    print(f"  {ratio:.2f} times as long with ten times the orders (target: at most {TARGET}, {verdict})")


async def measure(folder: Path) -> None:
    small = client_of_a_shop(folder / "small.db", ORDERS)
    large = client_of_a_shop(folder / "large.db", 10 * ORDERS)
    async with small, large:
        await compare("get_order", small, large)
        await compare("refund", small, large)


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder)))
