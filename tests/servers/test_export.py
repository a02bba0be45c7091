"""The export server: its job table, its worker, its tools and its Tasks extension."""

import csv
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, MCPError
from mcp.client.extension import advertise
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND, MISSING_REQUIRED_CLIENT_CAPABILITY

from course_helpers import connect, disconnect, record, serve
from course_helpers.files.course import SERVERS
from servers.shop_data import create_shop
from tests.support import PATIENCE, data_from, error_from

with pytest.MonkeyPatch.context() as patch:  # these programs import each other by their bare names
    patch.syspath_prepend(SERVERS)
    import export
    import export_jobs as jobs
    import export_worker as worker
    from export_tasks import CANCEL_TASK, GET_TASK, TASKS, UPDATE_TASK, ClientTasks, TaskParams, UpdateParams

pytestmark = pytest.mark.anyio

ORDERS = 250


@pytest.fixture
def quick(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "IDLE_SECONDS", 0.01)
    monkeypatch.setattr(export, "POLL_INTERVAL_MS", 10)
    chosen = worker.Settings(create_shop(tmp_path / "the shop #1.db", ORDERS), batch_rows=100)
    jobs.create_table(chosen.folder)
    return chosen


@pytest.fixture
def stuck(quick):
    """With these settings, the worker never reaches its first batch."""
    return replace(quick, pause_seconds=PATIENCE)


def ids_in(path):
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "ordered_on", "product", "quantity", "total_cents", "status", "country"]
    assert all(len(row) == len(header) for row in rows)
    return [int(row[0]) for row in rows]


def assert_whole(path):
    assert ids_in(path) == list(range(1, ORDERS + 1))


def add(chosen):
    with jobs.transaction(chosen.folder) as db:
        return jobs.add_job(db, "local user", "key", "", ORDERS, ORDERS)


def claim(chosen):
    with jobs.transaction(chosen.folder) as db:
        return jobs.claim_job(db, chosen.lease_seconds)


def current(chosen, job):
    with jobs.transaction(chosen.folder) as db:
        return jobs.find_job(db, job.owner, job.id)


def finish(chosen, job):
    worker.run_job(chosen, job, threading.Event())


async def wait_for(client, job_id, condition=lambda state: state["status"] != "working"):
    with anyio.fail_after(PATIENCE):
        while True:
            state = await data_from(client, "export_status", job_id=job_id)
            if condition(state):
                return state
            await anyio.sleep(0.02)


async def start_task(client):
    return await client.session.call_tool("start_export", {"request_key": "key"}, allow_claimed=True)


async def error_codes(client, task_id):
    """The error that each of the extension's methods gives."""
    codes = set()
    params = TaskParams(task_id=task_id)
    update = UpdateParams(task_id=task_id, input_responses={})
    for method, sent in [(GET_TASK, params), (CANCEL_TASK, params), (UPDATE_TASK, update)]:
        with pytest.raises(MCPError) as caught:
            await client.request(method, sent)
        codes.add(caught.value.code)
    return codes


@settings(max_examples=15)
@given(batch_rows=st.sampled_from([50, 99, 250, 251]), crashes=st.lists(st.integers(0, 9000), max_size=4))
def test_a_crash_after_any_byte_leaves_each_order_in_the_file_once(tmp_path_factory, batch_rows, crashes):
    shop = create_shop(tmp_path_factory.mktemp("shop") / "shop.db", ORDERS)
    chosen = worker.Settings(shop, lease_seconds=0, batch_rows=batch_rows)
    jobs.create_table(chosen.folder)
    job = add(chosen)
    path = jobs.file_of(chosen.folder, job)
    for unrecorded_bytes in crashes:
        job = claim(chosen)
        if job.rows_done + batch_rows <= ORDERS:
            job = worker.export_batch(chosen, job)
        batch = worker.as_csv(worker.next_orders(chosen, job), with_header=job.file_size == 0)
        worker.write_after(path, job.file_size, batch[:unrecorded_bytes])
    finish(chosen, claim(chosen))
    assert_whole(path)
    assert (current(chosen, job).status, current(chosen, job).rows_done) == ("completed", ORDERS)


def test_a_lease_keeps_other_workers_away_and_each_batch_renews_it(quick):
    add(quick)
    job = claim(replace(quick, lease_seconds=0))
    worker.export_batch(replace(quick, lease_seconds=PATIENCE), job)
    assert claim(quick) is None


def test_a_worker_that_lost_its_lease_writes_nothing(quick):
    add(quick)
    late = claim(replace(quick, lease_seconds=0))
    newer = worker.export_batch(quick, claim(quick))
    newer = worker.export_batch(quick, newer)
    assert worker.export_batch(quick, late) is None
    assert current(quick, late) == newer
    finish(quick, newer)
    assert_whole(jobs.file_of(quick.folder, newer))


def test_orders_that_arrive_during_an_export_are_left_out(quick):
    job = add(quick)
    with closing(sqlite3.connect(quick.shop)) as db, db:
        db.execute("INSERT INTO orders VALUES (999, '2027-01-01', 'mug', 1, 900, 'paid', 'Kenya', '')")
    finish(quick, claim(quick))
    assert_whole(jobs.file_of(quick.folder, job))


def test_a_file_that_was_removed_half_way_fails_the_job(quick):
    add(quick)
    job = worker.export_batch(quick, claim(quick))
    jobs.file_of(quick.folder, job).unlink()
    finish(quick, job)
    assert current(quick, job).status == "failed"
    assert list(quick.folder.glob("*.csv")) == []


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_plain_tools_export_one_country_in_both_eras(quick, mode):
    async with Client(export.build(quick), mode=mode) as client:
        started = await data_from(client, "start_export", request_key="key", country=" kenya ")
        assert (started["status"], started["file"]) == ("working", None)
        done = await wait_for(client, started["job_id"])
        assert await data_from(client, "cancel_export", job_id=done["job_id"]) == done
    expected = [row[0] for row in worker.read_shop(quick.shop, "SELECT id FROM orders WHERE country='Kenya'")]
    assert ids_in(done["file"]) == expected
    assert done["rows_done"] == done["rows_total"] == len(expected)


async def test_a_report_never_names_a_file_that_was_removed(quick):
    job = add(quick)
    finish(quick, claim(quick))
    jobs.file_of(quick.folder, job).unlink()
    async with Client(export.build(quick)) as client:
        state = await data_from(client, "export_status", job_id=job.id)
    assert (state["file"], state["next_step"]) == (None, export.FILE_IS_GONE)


async def test_a_shop_without_orders_gives_only_the_header(tmp_path):
    async with Client(export.build(worker.Settings(create_shop(tmp_path / "empty.db", 0)))) as client:
        started = await data_from(client, "start_export", request_key="key")
        assert ids_in((await wait_for(client, started["job_id"]))["file"]) == []


async def test_twenty_starts_on_two_servers_export_once(quick):
    job_ids = set()

    async def start(client):
        job_ids.add((await data_from(client, "start_export", request_key="key"))["job_id"])

    async with Client(export.build(quick)) as first, Client(export.build(quick)) as second:
        async with anyio.create_task_group() as group:
            for client in [first, second] * 10:
                group.start_soon(start, client)
        [job_id] = job_ids
        await wait_for(second, job_id)
    [path] = quick.folder.glob("*.csv")
    assert_whole(path)


async def test_bad_arguments_are_refused_with_the_next_step(stuck):
    async with Client(export.build(stuck), extensions=[ClientTasks()]) as client:
        await start_task(client)
        assert "new request_key" in await error_from(
            client, "start_export", request_key="key", country="Japan"
        )
        assert "Brazil, Germany" in await error_from(
            client, "start_export", request_key="b", country="' OR 1"
        )
        assert "request_key" in await error_from(client, "start_export", request_key="")
        assert "no export" in await error_from(client, "export_status", job_id="../jobs.db")


async def test_cancelling_stops_the_worker_and_removes_the_file(quick, stuck):
    add(quick)
    job = worker.export_batch(quick, claim(quick))
    async with Client(export.build(stuck)) as client:
        cancelled = await data_from(client, "cancel_export", job_id=job.id)
        assert (cancelled["status"], cancelled["rows_done"], cancelled["file"]) == ("cancelled", 100, None)
        finish(quick, job)
        assert await data_from(client, "cancel_export", job_id=job.id) == cancelled
        assert await data_from(client, "start_export", request_key="key") == cancelled
    assert list(quick.folder.glob("*.csv")) == []


async def test_an_export_survives_a_killed_server(quick):
    command = [str(SERVERS / "export.py"), "--http"]
    shop = create_shop(quick.shop.with_name("large.db"), 50_000)
    env = {"SHOP_DB": str(shop), "EXPORT_LEASE_SECONDS": "0.6", "EXPORT_PAUSE_SECONDS": "0.5"}
    running = await serve("export", command, env=env)
    try:
        async with Client(running.url) as client:
            job_id = (await data_from(client, "start_export", request_key="key"))["job_id"]
            await wait_for(client, job_id, lambda state: state["rows_done"] > 0)
    finally:
        await running.stop()  # this is a kill
    async with Client(export.build(worker.Settings(shop))) as client:
        done = await wait_for(client, job_id)
    assert (done["status"], done["attempt"]) == ("completed", 2)
    assert ids_in(done["file"]) == list(range(1, 50_001))


class NamesAsTokens:
    async def verify_token(self, token):
        subject = None if token == "nobody" else token
        return AccessToken(token=token, client_id="one app", scopes=[], subject=subject)


async def test_only_its_owner_reaches_a_job_or_its_task(stuck):
    auth = AuthSettings(issuer_url="http://127.0.0.1", resource_server_url=None)
    server = export.build(stuck, auth=auth, token_verifier=NamesAsTokens())
    running = await serve("owners", server.streamable_http_app())
    ada = await connect(running.url + "?1", token="ada", extensions=[ClientTasks()])
    ben = await connect(running.url + "?2", token="ben", extensions=[ClientTasks()])
    nobody = await connect(running.url + "?3", token="nobody")
    try:
        with record() as wire:
            task = await start_task(ada)
        sent = wire.messages[-1].body["result"]
        assert (sent["resultType"], sent["status"], sent["ttlMs"]) == ("task", "working", None)
        for tool in ("export_status", "cancel_export"):
            assert await error_from(ben, tool, job_id=task.task_id) == await error_from(
                ben, tool, job_id="job_0"
            )
        assert await error_codes(ben, task.task_id) == {INVALID_PARAMS}
        assert (await start_task(ben)).task_id != task.task_id
        assert "name a user" in await error_from(nobody, "start_export", request_key="key")
        assert (await ada.request(GET_TASK, TaskParams(task_id=task.task_id))).status == "working"
    finally:
        await disconnect(ada, ben, nobody)
        await running.stop()


async def test_call_tool_follows_a_task_to_the_result_that_the_status_tool_gives(quick):
    async with Client(export.build(quick), extensions=[ClientTasks()]) as client:
        assert TASKS in client.server_capabilities.extensions
        done = await data_from(client, "start_export", request_key="key")
        assert done == await data_from(client, "export_status", job_id=done["job_id"])
        assert done == await data_from(client, "start_export", request_key="key")
    assert_whole(done["file"])


async def test_a_task_is_cancelled_and_stays_so_after_a_restart(stuck):
    async with Client(export.build(stuck), extensions=[ClientTasks()]) as client:
        params = TaskParams(task_id=(await start_task(client)).task_id)
        await client.request(UPDATE_TASK, UpdateParams(task_id=params.task_id, input_responses={"x": {}}))
        assert (await client.request(GET_TASK, params)).status_message == "0 of 250 orders"
        assert (await client.request(CANCEL_TASK, params)).result_type == "complete"
    async with Client(export.build(stuck), extensions=[ClientTasks()]) as client:
        state = await client.request(GET_TASK, params)
        assert (state.status, state.result) == ("cancelled", None)
        with pytest.raises(MCPError, match="cancelled"):
            await client.call_tool("start_export", {"request_key": "key"})


async def test_a_failed_export_is_a_completed_task_with_a_tool_error(quick):
    job = add(quick)
    jobs.file_of(quick.folder, job).mkdir()  # so that the file cannot be written
    async with Client(export.build(quick), extensions=[ClientTasks()]) as client:
        assert "The export failed" in await error_from(client, "start_export", request_key="key")
        assert (await client.request(GET_TASK, TaskParams(task_id=job.id))).status == "completed"
        assert (await data_from(client, "start_export", request_key="other"))["status"] == "completed"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({}, MISSING_REQUIRED_CLIENT_CAPABILITY),
        ({"mode": "legacy", "extensions": [advertise(TASKS)]}, METHOD_NOT_FOUND),
    ],
)
async def test_other_clients_never_get_a_task(stuck, options, code):
    async with Client(export.build(stuck), **options) as client:
        started = await data_from(client, "start_export", request_key="key")
        assert await error_codes(client, started["job_id"]) == {code}


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("SHOP_DB", " ", "SHOP_DB is not set"),
        ("SHOP_DB", "missing.db", "cannot be read"),
        ("EXPORT_LEASE_SECONDS", "ten", "EXPORT_LEASE_SECONDS is not a number"),
        ("EXPORT_PAUSE_SECONDS", "-1", "EXPORT_PAUSE_SECONDS is not a number"),
        ("EXPORT_PAUSE_SECONDS", "10", "longer than the pause"),
    ],
)
def test_a_bad_setting_is_named(quick, monkeypatch, name, value, words):
    monkeypatch.setenv("SHOP_DB", str(quick.shop))
    monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match=words):
        export.settings_from_environment()
