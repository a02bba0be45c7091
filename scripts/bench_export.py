"""The export's memory for the shop's orders, against its memory for ten times as many."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from course_helpers.files.course import SERVERS
from servers.shop_data import create_shop

ORDERS = 100_000
TARGET = 1.2

# One export by the server's own worker, in a new process. The process's memory includes Python and the SDK,
# which could hide a small growth. So we also measure the Python objects that the export alone holds.
EXPORT = """
import json, sys, tracemalloc
from pathlib import Path
import psutil
from export_jobs import add_job, claim_job, create_table, file_of, transaction
from export_worker import Settings, export_batch

settings = Settings(Path(sys.argv[1]))
orders = int(sys.argv[2])
create_table(settings.folder)
with transaction(settings.folder) as db:
    add_job(db, "bench", "bench", "", orders, orders)
    job = claim_job(db, settings.lease_seconds)
file = file_of(settings.folder, job)

resident = 0
tracemalloc.start()
while job is not None:
    job = export_batch(settings, job)
    resident = max(resident, psutil.Process().memory_info().rss)
print(json.dumps({"file": str(file), "process": resident, "objects": tracemalloc.get_traced_memory()[1]}))
"""
FIGURES = {"process": "the whole process, after each batch", "objects": "the export's objects, at their peak"}


def measure(orders: int) -> dict[str, float]:
    """Each of FIGURES, in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        shop = create_shop(Path(folder, "shop.db"), orders)
        command = [sys.executable, "-c", EXPORT, str(shop), str(orders)]
        output = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(SERVERS)})
        measured = json.loads(output)
        with open(measured["file"], "rb") as file:
            rows = sum(1 for _ in file) - 1
    if rows != orders:
        raise SystemExit(f"The export of {orders} orders has {rows} rows.")
    return {name: measured[name] / 2**20 for name in FIGURES}


def run() -> None:
    small = measure(ORDERS)
    large = measure(10 * ORDERS)
    print(f"The memory of an export of {10 * ORDERS:,} orders, against {ORDERS:,} orders")
    for name, description in FIGURES.items():
        ratio = large[name] / small[name]
        verdict = "met" if ratio <= TARGET else "MISSED"
        sizes = f"{large[name]:.1f} against {small[name]:.1f} MiB"
        print(f"  {description}: {sizes}, {ratio:.2f} times as much (target: at most {TARGET}, {verdict})")


if __name__ == "__main__":
    run()
