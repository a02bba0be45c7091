"""A client that is not ours follows one of the export server's tasks to its end, and cancels another."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from uv import find_uv_bin

from course_helpers import serve
from course_helpers.files.course import COURSE, SERVERS
from servers.shop_data import create_shop
from tests.support import PATIENCE

pytestmark = [pytest.mark.interop, pytest.mark.anyio]

HERE = Path(__file__).parent
ORDERS = 30_000


@pytest.fixture(scope="session")
def client_python():
    """The Python of an environment that has the packages of tasks_client.txt."""
    environment = COURSE / ".tools" / "tasks-client"
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    uv = find_uv_bin()
    if not python.exists():
        subprocess.run([uv, "venv", "--clear", "--python", sys.executable, environment], check=True)
    subprocess.run([uv, "pip", "install", "--python", python, "-r", HERE / "tasks_client.txt"], check=True)
    return python


async def test_fastmcp_follows_a_task_and_cancels_another(client_python, tmp_path):
    shop = create_shop(tmp_path / "shop.db", ORDERS)
    env = {"SHOP_DB": str(shop), "EXPORT_PAUSE_SECONDS": "0.5"}
    running = await serve("export", [str(SERVERS / "export.py"), "--http"], env=env)
    try:
        with anyio.fail_after(PATIENCE):
            command = [client_python, HERE / "tasks_client.py", running.url]
            offline = {**os.environ, "FASTMCP_CHECK_FOR_UPDATES": "off", "OTEL_SDK_DISABLED": "true"}
            client = await anyio.run_process(command, env=offline, check=False)
    finally:
        await running.stop()
    assert client.returncode == 0, client.stderr.decode(errors="replace")
    seen = json.loads(client.stdout)

    assert seen["first_status"] == "working"
    with open(seen["followed"]["file"], newline="", encoding="utf-8") as file:
        assert [int(row["id"]) for row in csv.DictReader(file)] == list(range(1, ORDERS + 1))
    assert seen["called"]["status"] == "completed"  # a plain call_tool waited for the task

    assert seen["cancelled"]["status"] == "cancelled"
    exported = {path.stem for path in (tmp_path / "shop_exports").glob("*.csv")}
    assert exported == {seen["followed"]["job_id"], seen["called"]["job_id"]}
