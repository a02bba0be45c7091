"""The worker: it takes jobs from the job table, and writes their orders to CSV files.

It holds only one batch of orders in memory. You can kill it at any moment, and another worker continues.
"""

import csv
import io
import logging
import os
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from export_jobs import (  # type: ignore[import-not-found]
    Job,
    claim_job,
    end_job,
    file_of,
    is_still_mine,
    save_checkpoint,
    transaction,
)

# The column `email` is private, so it is not exported.
COLUMNS = ["id", "ordered_on", "product", "quantity", "total_cents", "status", "country"]
IDLE_SECONDS = 0.2

logger = logging.getLogger("export")


@dataclass(frozen=True)
class Settings:
    shop: Path
    lease_seconds: float = 10  # it must be much longer than one batch takes
    pause_seconds: float = 0  # a pause before each batch, so that you can watch an export
    batch_rows: int = 5000

    @property
    def folder(self) -> Path:
        """The folder for the job table and the CSV files."""
        return self.shop.with_name(f"{self.shop.stem}_exports")


def read_shop(shop: Path, sql: str, values: Sequence[Any] = ()) -> list[Any]:
    with closing(sqlite3.connect(f"{shop.resolve().as_uri()}?mode=ro", uri=True)) as db:
        return db.execute(sql, values).fetchall()


def next_orders(settings: Settings, job: Job) -> list[Any]:
    """The batch that follows the job's checkpoint."""
    sql = (
        f"SELECT {', '.join(COLUMNS)} FROM orders"
        " WHERE id > ? AND id <= ? AND (? = '' OR country = ?) ORDER BY id LIMIT ?"
    )
    values = [job.last_order, job.newest_order, job.country, job.country, settings.batch_rows]
    return read_shop(settings.shop, sql, values)


def as_csv(orders: list[Any], with_header: bool) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    if with_header:
        writer.writerow(COLUMNS)
    writer.writerows(orders)
    return text.getvalue().encode("utf-8")


def write_after(path: Path, saved_size: int, data: bytes) -> int:
    """Write `data` directly after the checkpoint, and return the file's new size."""
    with open(path, "ab") as file:
        if path.stat().st_size < saved_size:
            raise OSError(f"{path} has lost rows that were already exported.")
        file.truncate(saved_size)  # a killed worker may have written more than it recorded
        file.write(data)
        file.flush()
        os.fsync(file.fileno())  # the rows must be on the disk before the checkpoint says so
    return saved_size + len(data)


def export_batch(settings: Settings, job: Job) -> Job | None:
    """Export one batch. Return the job with its new checkpoint, or None if we must stop."""
    orders = next_orders(settings, job)  # the slow part runs outside the transaction
    order_ids = [order[0] for order in orders]
    data = as_csv(orders, with_header=job.file_size == 0)
    with transaction(settings.folder) as db:
        if not is_still_mine(db, job):
            return None
        file_size = write_after(file_of(settings.folder, job), job.file_size, data)
        job = save_checkpoint(db, job, order_ids, file_size, settings.lease_seconds)
        if len(orders) < settings.batch_rows:
            end_job(db, job, "completed")
            return None
    return job


def run_job(settings: Settings, job: Job, stop: threading.Event) -> None:
    try:
        while job is not None:
            if stop.wait(settings.pause_seconds):
                return  # the server is stopping, and the next worker continues when our lease ends
            job = export_batch(settings, job)
    except Exception:
        logger.exception("The export %s failed.", job.id)
        with transaction(settings.folder) as db:
            if not is_still_mine(db, job):
                return
            end_job(db, job, "failed")
        remove_file(settings, job)


def remove_file(settings: Settings, job: Job) -> None:
    """Remove an unfinished file, so that nobody takes it for a whole export."""
    try:
        file_of(settings.folder, job).unlink(missing_ok=True)
    except OSError as error:  # Windows cannot remove a file that another program has opened
        logger.warning("The unfinished file of %s was not removed: %s", job.id, error)


def work(settings: Settings, stop: threading.Event) -> None:
    """Run one job after another, until `stop` is set."""
    while not stop.is_set():
        try:
            with transaction(settings.folder) as db:
                job = claim_job(db, settings.lease_seconds)
            if job is not None:
                run_job(settings, job, stop)
        except sqlite3.Error:
            logger.exception("The worker could not use the job table. It will try again.")
        stop.wait(IDLE_SECONDS)
