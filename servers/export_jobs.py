"""The job table: one row for each export, in a SQLite file that outlives the server.

Every function that takes `db` must run inside `with transaction(folder) as db`.
"""

import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mcp.server.mcpserver.exceptions import ToolError

JOBS_TABLE = """
CREATE TABLE IF NOT EXISTS jobs (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    request_key TEXT NOT NULL,
    country TEXT NOT NULL,
    rows_total INTEGER NOT NULL,
    newest_order INTEGER NOT NULL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    status TEXT NOT NULL DEFAULT 'working',
    rows_done INTEGER NOT NULL DEFAULT 0,
    last_order INTEGER NOT NULL DEFAULT 0,
    file_size INTEGER NOT NULL DEFAULT 0,
    attempt INTEGER NOT NULL DEFAULT 0,
    lease_until REAL NOT NULL DEFAULT 0,
    UNIQUE (owner, request_key)
)
"""
# Workers look for work several times a second. With this index, they do not read the jobs that have ended.
JOBS_INDEX = "CREATE INDEX IF NOT EXISTS jobs_by_status ON jobs (status, created_at)"

Status = Literal["working", "completed", "cancelled", "failed"]


@dataclass(frozen=True)
class Job:
    id: str
    owner: str
    request_key: str
    country: str  # empty for all countries
    rows_total: int
    newest_order: int  # orders that arrive after the start are not exported
    created_at: float
    updated_at: float
    status: Status
    # The checkpoint: how far the export has come.
    rows_done: int
    last_order: int
    file_size: int
    # The lease: which attempt may write, and until when the other workers must leave the job alone.
    attempt: int
    lease_until: float


@contextmanager
def transaction(folder: Path) -> Iterator[sqlite3.Connection]:
    """Only one such block runs at a time, in all processes. If the block fails, nothing is saved."""
    with closing(sqlite3.connect(folder / "jobs.db", isolation_level=None, timeout=30)) as db:
        db.row_factory = sqlite3.Row
        db.execute("BEGIN IMMEDIATE")
        yield db
        db.execute("COMMIT")


def create_table(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with transaction(folder) as db:
        db.execute(JOBS_TABLE)
        db.execute(JOBS_INDEX)


def file_of(folder: Path, job: Job) -> Path:
    return folder / f"{job.id}.csv"


def find_job(db: sqlite3.Connection, owner: str, job_id: str) -> Job:
    row = db.execute("SELECT * FROM jobs WHERE id = ? AND owner = ?", [job_id, owner]).fetchone()
    if row is None:
        raise ToolError("You have no export with this id. Use the id that start_export returned.")
    return Job(**row)


def add_job(
    db: sqlite3.Connection, owner: str, request_key: str, country: str, rows_total: int, newest_order: int
) -> Job:
    """Add a job. If this owner has used the key before, return the earlier job."""
    job_id = "job_" + secrets.token_hex(16)  # nobody can guess it
    now = time.time()
    db.execute(
        "INSERT INTO jobs (id, owner, request_key, country, rows_total, newest_order, created_at, updated_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (owner, request_key) DO NOTHING",
        [job_id, owner, request_key, country, rows_total, newest_order, now, now],
    )
    found = db.execute("SELECT * FROM jobs WHERE owner = ? AND request_key = ?", [owner, request_key])
    job = Job(**found.fetchone())
    if job.country != country:
        raise ToolError("This request_key belongs to an export of other orders. Choose a new request_key.")
    return job


def end_job(db: sqlite3.Connection, job: Job, status: Status) -> Job:
    """Give the job its final status. A job that has already ended keeps its status."""
    db.execute(
        "UPDATE jobs SET status = ?, updated_at = ? WHERE id = ? AND status = 'working'",
        [status, time.time(), job.id],
    )
    return find_job(db, job.owner, job.id)


def claim_job(db: sqlite3.Connection, lease_seconds: float) -> Job | None:
    """Take the oldest job that no worker holds. It is new, or its worker has stopped."""
    now = time.time()
    free = "SELECT * FROM jobs WHERE status = 'working' AND lease_until <= ? ORDER BY created_at"
    row = db.execute(free, [now]).fetchone()
    if row is None:
        return None
    take = "UPDATE jobs SET attempt = attempt + 1, lease_until = ? WHERE id = ?"
    db.execute(take, [now + lease_seconds, row["id"]])
    return find_job(db, row["owner"], row["id"])


def is_still_mine(db: sqlite3.Connection, job: Job) -> bool:
    """False if the job was cancelled, or if another worker has claimed the job since we did."""
    current = find_job(db, job.owner, job.id)
    return current.status == "working" and current.attempt == job.attempt


def save_checkpoint(
    db: sqlite3.Connection, job: Job, order_ids: list[int], file_size: int, lease_seconds: float
) -> Job:
    """Record that these orders are now in the file, and renew the lease."""
    now = time.time()
    rows_done = job.rows_done + len(order_ids)
    last_order = max(order_ids, default=job.last_order)
    db.execute(
        "UPDATE jobs SET rows_done = ?, last_order = ?, file_size = ?, lease_until = ?, updated_at = ?"
        " WHERE id = ?",
        [rows_done, last_order, file_size, now + lease_seconds, now, job.id],
    )
    return find_job(db, job.owner, job.id)
