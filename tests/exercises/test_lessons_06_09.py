"""What lessons 06 to 09 must do when something goes wrong. The cells are taken from the lessons."""

import ast
import asyncio
import json
import runpy
from functools import partial
from types import SimpleNamespace
from typing import Annotated

import httpx2
import pytest
from mcp import Client
from mcp.server import MCPServer
from mcp.server.mcpserver import Elicit, ElicitationResult, Resolve
from pydantic import BaseModel

from course_helpers.exercises.catalog import find
from course_helpers.exercises.verdicts import grade
from course_helpers.files.course import COURSE, SERVERS
from course_helpers.wire import record

pytestmark = pytest.mark.anyio


def cell_with(lesson, words):
    [path] = COURSE.glob(f"notebooks/{lesson}_*.ipynb")
    cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    [source] = ["".join(cell["source"]) for cell in cells if words in "".join(cell["source"])]
    return source


async def through_the_balancer(failures, requests=1):
    """The status of each request, and what the replicas were sent. `failures` is by replica."""
    sent = []

    async def answer(request):
        sent.append(request)
        await asyncio.sleep(0)
        if request.url.host in failures:
            raise failures[request.url.host]("failed")
        return httpx2.Response(200)

    async def body():
        return b"{}"

    library = SimpleNamespace(**vars(httpx2))
    library.AsyncClient = partial(httpx2.AsyncClient, transport=httpx2.MockTransport(answer))
    replicas = [SimpleNamespace(name=name, url=f"http://{name}/mcp") for name in "ab"]
    names = {"httpx2": library, "replicas": replicas}
    exec(cell_with("06", "async def forward"), names)
    request = SimpleNamespace(body=body, headers={"host": "balancer"})
    responses = await asyncio.gather(*(names["forward"](request) for _ in range(requests)))
    return [response.status_code for response in responses], sent


@pytest.mark.parametrize(
    "failure, status, tries",
    [
        (httpx2.ConnectError, 200, 2),
        (httpx2.ConnectTimeout, 200, 2),
        (httpx2.ReadTimeout, 502, 1),
        (httpx2.ReadError, 502, 1),
        (httpx2.WriteError, 502, 1),
        (httpx2.RemoteProtocolError, 502, 1),
    ],
)
async def test_the_balancer_retries_only_if_no_connection_was_made(failure, status, tries):
    statuses, sent = await through_the_balancer({"a": failure})
    assert statuses == [status] and len(sent) == tries
    assert sent[0].extensions["timeout"]["read"] >= 60  # a slow tool still gets its reply


async def test_requests_at_the_same_time_all_find_the_replica_that_is_running():
    statuses, _ = await through_the_balancer({"a": httpx2.ConnectError}, requests=5)
    assert statuses == [200] * 5


async def test_the_cancel_cell_ends_when_the_call_fails_before_any_progress():
    source = cell_with("07", "baking.cancel()").replace('"trays": 100', '"trays": "many"')
    code = compile(source, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    async with Client(runpy.run_path(str(SERVERS / "kitchen.py"))["mcp"]) as kitchen:
        names = {"asyncio": asyncio, "kitchen": kitchen, "record": record, "show": print}
        await asyncio.wait_for(eval(code, names), 30)
    assert names["baking"].result().is_error


class Confirm(BaseModel):
    sure: bool


def ask_if_large(amount: float) -> Confirm | Elicit[Confirm]:
    return Confirm(sure=True) if amount <= 100 else Elicit(f"Really pay {amount}?", Confirm)


async def test_a_saved_answer_to_07_pay_with_no_invoice_still_passes():
    def pay(amount: float, answer: Annotated[ElicitationResult[Confirm], Resolve(ask_if_large)]) -> str:
        return "Paid" if answer.action == "accept" and answer.data.sure else "Not paid"

    bank = MCPServer("bank", log_level="WARNING")
    bank.add_tool(pay)
    assert (await grade(find("07.pay"), bank)).status == "passed"


async def test_the_advice_for_a_capstone_in_two_files_reads_both_files(home):
    solved = (COURSE / "course_helpers" / "exercises" / "notes" / "in_sqlite.py").read_text("utf-8")
    (home / "storage.py").write_text(solved.replace("        db.commit()\n", ""))
    (home / "notes.py").write_text("from storage import mcp\nmcp.run()\n")
    assert "db.commit()" in (await grade(find("09.notes-store"), home / "notes.py")).message
