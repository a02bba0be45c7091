"""An MCP server that exports the shop's orders to a CSV file, as a background job.

    python export.py           talks over stdio
    python export.py --http    listens on this machine, and prints its URL

The variable SHOP_DB names the database that shop_data.py made. The jobs and their files go into a folder
beside it, such as shop_exports. They stay there until you delete them. EXPORT_LEASE_SECONDS and
EXPORT_PAUSE_SECONDS are optional: see `Settings` in export_worker.py.

If you copy this file, copy export_jobs.py, export_worker.py and export_tasks.py with it.
"""

import argparse
import asyncio
import math
import os
import socket
import sqlite3
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from export_jobs import (  # type: ignore[import-not-found]
    Job,
    Status,
    add_job,
    create_table,
    end_job,
    file_of,
    find_job,
    transaction,
)
from export_tasks import POLL_INTERVAL_MS, ServerTasks, TaskState  # type: ignore[import-not-found]
from export_worker import Settings, read_shop, remove_file, work  # type: ignore[import-not-found]
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import BaseModel, Field

NEXT_STEPS = {
    "working": "The export is running. Call export_status again in a few seconds.",
    "completed": "The file has the orders up to started_at. For newer orders, use a new request_key.",
    "cancelled": "The export was cancelled. To export again, use a new request_key.",
    "failed": "The export failed, and the server's log says why. To try again, use a new request_key.",
}
FILE_IS_GONE = "The export was complete, but its file was removed. To export again, use a new request_key."
RequestKey = Annotated[
    str,
    Field(
        min_length=1,
        max_length=100,
        description="A new name for each export that the user wants. Repeat it only when you retry a call.",
    ),
]
Country = Annotated[str, Field(description="Export only this country. Leave it out for all countries.")]


class Report(BaseModel):
    job_id: str
    status: Status
    rows_done: int
    rows_total: int
    started_at: str
    attempt: int = Field(description="How many times a worker has taken the job.")
    next_step: str
    file: str | None = Field(description="The CSV file on the server, when the export is complete.")


def caller() -> str:
    """The owner of a job comes from the access token, and never from a tool's argument."""
    token = get_access_token()
    if token is None:
        return "local user"  # a server without sign-in has only one user
    if not token.subject:
        raise ToolError("Your access token does not name a user. Sign in as a user.")
    return token.subject


def report_of(settings: Settings, job: Job) -> Report:
    file = None
    next_step = NEXT_STEPS[job.status]
    if job.status == "completed":
        path = file_of(settings.folder, job)
        if path.exists():
            file = str(path)
        else:
            next_step = FILE_IS_GONE
    return Report(
        job_id=job.id,
        status=job.status,
        rows_done=job.rows_done,
        rows_total=job.rows_total,
        started_at=datetime.fromtimestamp(job.created_at, UTC).isoformat(timespec="seconds"),
        attempt=job.attempt,
        next_step=next_step,
        file=file,
    )


def task_of(settings: Settings, job: Job) -> TaskState:
    """The same job, as the Tasks extension describes it."""
    task = TaskState(
        task_id=job.id,
        status=job.status,
        status_message=f"{job.rows_done} of {job.rows_total} orders",
        created_at=datetime.fromtimestamp(job.created_at, UTC),
        last_updated_at=datetime.fromtimestamp(job.updated_at, UTC),
        ttl_ms=None,
        poll_interval_ms=POLL_INTERVAL_MS,
    )
    report = report_of(settings, job)
    if job.status == "completed":
        text = TextContent(text=report.model_dump_json(indent=2))
        task.result = CallToolResult(content=[text], structured_content=report.model_dump())
    if job.status == "failed":
        task.status = "completed"  # a task has "failed" only after a JSON-RPC error, and this is a tool error
        task.result = CallToolResult(content=[TextContent(text=report.next_step)], is_error=True)
    return task


def spelling_in_shop(shop: Path, country: str) -> str:
    """The country as the shop writes it, so that " kenya" becomes "Kenya"."""
    wanted = country.strip().casefold()
    if not wanted:
        return ""
    rows = read_shop(shop, "SELECT DISTINCT country FROM orders")
    countries: list[str] = sorted(row[0] for row in rows)
    for known in countries:
        if known.casefold() == wanted:
            return known
    raise ToolError(f"The shop has no orders from this country. Choose from: {', '.join(countries)}.")


def build(settings: Settings, **options: Any) -> MCPServer:
    """The options go to MCPServer. For sign-in, pass `auth` and `token_verifier`."""
    create_table(settings.folder)

    @asynccontextmanager
    async def run_worker(server: MCPServer) -> AsyncIterator[None]:
        """The worker belongs to the server, so it continues when a request or a client has gone."""
        stop = threading.Event()
        worker = threading.Thread(target=work, args=[settings, stop], daemon=True)
        worker.start()
        try:
            yield
        finally:
            stop.set()
            await asyncio.to_thread(worker.join)

    def start_export(request_key: RequestKey, country: Country = "") -> Report:
        """Start to export orders to a CSV file. While the status is "working", check with export_status."""
        country = spelling_in_shop(settings.shop, country)
        count = "SELECT count(*), coalesce(max(id), 0) FROM orders WHERE ? = '' OR country = ?"
        rows_total, newest_order = read_shop(settings.shop, count, [country, country])[0]
        with transaction(settings.folder) as db:
            job = add_job(db, caller(), request_key, country, rows_total, newest_order)
        return report_of(settings, job)

    def export_status(job_id: str) -> Report:
        """Say how far an export has come. When the export is complete, the report names its file."""
        with transaction(settings.folder) as db:
            job = find_job(db, caller(), job_id)
        return report_of(settings, job)

    def cancel_export(job_id: str) -> Report:
        """Stop an export, and remove its unfinished file. A complete export stays as it is."""
        with transaction(settings.folder) as db:
            job = find_job(db, caller(), job_id)
            job = end_job(db, job, "cancelled")
        if job.status == "cancelled":
            remove_file(settings, job)
        return report_of(settings, job)

    def find_task(job_id: str) -> TaskState:
        with transaction(settings.folder) as db:
            job = find_job(db, caller(), job_id)
        return task_of(settings, job)

    tasks = ServerTasks("start_export", find=find_task, cancel=cancel_export)
    mcp: MCPServer = MCPServer(
        "export", lifespan=run_worker, extensions=[tasks], log_level="WARNING", **options
    )
    mcp.add_tool(start_export, annotations=ToolAnnotations(destructive_hint=False, idempotent_hint=True))
    mcp.add_tool(export_status, annotations=ToolAnnotations(read_only_hint=True))
    mcp.add_tool(cancel_export, annotations=ToolAnnotations(destructive_hint=True, idempotent_hint=True))
    return mcp


def seconds_setting(name: str, default: float) -> float:
    try:
        seconds = float(os.environ.get(name, default))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= 3600:
        sys.exit(f"{name} is not a number of seconds from 0 to 3600. Set it to a number such as {default}.")
    return seconds


def settings_from_environment() -> Settings:
    advice = "Make a database with `python shop_data.py shop.db`, and set SHOP_DB to its path."
    name = os.environ.get("SHOP_DB", "").strip()
    if not name:
        sys.exit(f"SHOP_DB is not set. {advice}")
    shop = Path(name).expanduser().resolve()
    try:
        read_shop(shop, "SELECT id FROM orders LIMIT 1")
    except sqlite3.Error as error:
        sys.exit(f"The orders in {shop} cannot be read: {error}. {advice}")

    lease_seconds = seconds_setting("EXPORT_LEASE_SECONDS", Settings.lease_seconds)
    pause_seconds = seconds_setting("EXPORT_PAUSE_SECONDS", Settings.pause_seconds)
    if lease_seconds <= pause_seconds:
        sys.exit("The lease would end during each pause. Make EXPORT_LEASE_SECONDS longer than the pause.")
    return Settings(shop, lease_seconds, pause_seconds)


def serve_http(mcp: MCPServer) -> None:
    port = int(os.environ.get("PORT", "0"))  # 0 asks the system for any free port
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each call waits 40 ms
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    app = mcp.streamable_http_app(stateless_http=True)  # without sessions, older clients survive a restart
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="An MCP server that exports the shop's orders.")
    parser.add_argument("--http", action="store_true", help="listen on this machine, and not on stdio")
    arguments = parser.parse_args()
    export_server = build(settings_from_environment())
    if arguments.http:
        serve_http(export_server)
    else:
        export_server.run()
