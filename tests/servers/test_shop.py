"""The shop: its data, the guards on a model's SQL, the search, and the refund."""

import asyncio
import importlib
import random
import shutil
import sqlite3
import string
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest
from mcp import Client
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ElicitResult

from course_helpers import serve
from course_helpers.files.course import SERVERS
from servers import shop_data, shop_reading, shop_refunds, shop_search

pytestmark = pytest.mark.anyio

POLICIES = SERVERS / "shop_policies"
YES = ElicitResult(action="accept", content={"confirm": True})
REFUND = {"order_id": 42, "amount_cents": 3500, "request_key": "R-1"}  # the order's total is 7000


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return shop_data.create_shop(tmp_path_factory.mktemp("shop") / "shop.db", orders=500)


@pytest.fixture
def database(original, tmp_path):
    return shutil.copy(original, tmp_path / "my shop #1 100%.db")


@pytest.fixture
def server(database, monkeypatch):
    monkeypatch.setenv("SHOP_DB", str(database))
    monkeypatch.syspath_prepend(SERVERS)
    return importlib.import_module("shop").mcp


def rows_of(database, sql):
    with closing(sqlite3.connect(database)) as db:
        return db.execute(sql).fetchall()


def paid(database):
    return rows_of(database, "SELECT order_id, amount_cents FROM refunds")


class User:
    def __init__(self, answer=YES):
        self.answer = answer
        self.questions = []

    async def __call__(self, context, params):
        self.questions.append(params.message)
        return self.answer


def test_a_smaller_shop_has_the_same_first_orders(original, tmp_path):
    small = shop_data.create_shop(tmp_path / "small.db", orders=50)
    assert rows_of(small, "SELECT * FROM orders") == rows_of(original, "SELECT * FROM orders LIMIT 50")


def test_making_the_shop_again_keeps_its_refunds(database):
    shop_refunds.pay_once(database, "R-1", 42, 100)
    shop_data.create_shop(database, orders=3)
    assert paid(database) == [(42, 100)]
    assert rows_of(database, "SELECT count(*) FROM orders") == [(500,)]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM orders",
        "select COUNT(*), Country from ORDERS group by 2;",
        "SELECT strftime('%m', ordered_on), round(avg(total_cents)) FROM orders GROUP BY 1",
        "SELECT o.id FROM orders o LEFT JOIN refunds r ON r.order_id = o.id WHERE o.id < 4",
        "WITH mugs AS (SELECT id FROM orders WHERE product LIKE 'mug') SELECT count(*) FROM mugs",
        "WITH sold AS (SELECT product FROM orders GROUP BY 1) SELECT count(*) FROM sold",
        "SELECT count(*) FROM (SELECT DISTINCT country FROM orders)",
        "SELECT id FROM orders WHERE id < 0",
    ],
)
def test_an_ordinary_query_gives_what_sqlite_gives(original, sql):
    table = shop_reading.run_query(original, sql)
    assert [tuple(row) for row in table.rows] == rows_of(original, sql)
    assert not table.more_rows


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM orders",
        "SELECT 1; DELETE FROM orders",
        "CREATE TEMP TABLE copy (a)",
        "ATTACH ':memory:' AS other",
        "PRAGMA table_info(orders)",
        "SELECT name FROM pragma_table_info('orders')",
        "SELECT sql FROM sqlite_master",
        "SELECT * FROM orders",
        "SELECT EMAIL AS id FROM orders",
        "SELECT id FROM orders WHERE email LIKE 'c%'",
        "SELECT id FROM orders ORDER BY email",
        "SELECT id FROM orders JOIN (SELECT 'customer7426@example.com' AS email) using (email)",
        "SELECT id FROM orders Natural JOIN (SELECT 'customer7426@example.com' AS email)",
        "SELECT request_key FROM refunds",
        "SELECT zeroblob(1000000)",
        f"SELECT a || a || a FROM (SELECT '{'x' * 900}' AS a)",
        f"SELECT a, a FROM orders, (SELECT '{'x' * 900}' AS a)",
        "SELECT x'ff'",
        "SELECT 1e999",
        "SELECT ?",
        "SELECT 1\0",
        "SELEC 1",
        "-- only a comment",
        "",
    ],
    ids=lambda sql: ascii(sql[:50]),
)
def test_a_bad_query_is_a_tool_error(original, sql):
    with pytest.raises(ToolError):
        shop_reading.run_query(original, sql)
    assert rows_of(original, "SELECT count(*) FROM orders") == [(500,)]


def test_the_connection_cannot_write_even_without_the_authorizer(database):
    with closing(shop_reading.open_read_only(database)) as db, pytest.raises(sqlite3.Error, match="readonly"):
        db.execute("DELETE FROM orders")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM orders a, orders b, orders c, orders d",
        # The first rows come at once, so here the time passes while the rows are fetched.
        "VALUES (1), (2), (3) UNION ALL SELECT count(*) FROM orders a, orders b, orders c, orders d",
    ],
)
def test_the_deadline_stops_a_slow_query(original, monkeypatch, sql):
    monkeypatch.setattr(shop_reading, "MAX_SECONDS", 0.01)
    with pytest.raises(ToolError, match="was stopped"):
        shop_reading.run_query(original, sql)


@pytest.mark.parametrize(("limit", "count", "more"), [(19, 19, False), (20, 20, False), (21, 20, True)])
def test_the_result_says_whether_rows_were_left_out(original, limit, count, more):
    table = shop_reading.run_query(original, f"SELECT id FROM orders LIMIT {limit}")
    assert (len(table.rows), table.more_rows) == (count, more)


@pytest.mark.parametrize(
    ("question", "heading"),
    [
        ("My teapot arrived broken", "Damaged products"),
        ("Who pays the POSTAGE?", "Return postage"),
        ('lost "parcel* NOT (', "Lost parcels"),
        ("ke\u0301ttles", "Electrical products"),
    ],
)
def test_the_best_passage_comes_first_and_its_source_is_true(question, heading):
    found = shop_search.search(POLICIES, question)
    assert found[0].heading == heading
    assert len(found) <= 3
    for passage in found:
        name, number = passage.source.split(":")
        line = (POLICIES / name).read_text("utf-8").splitlines()[int(number) - 1]
        assert line and passage.text.startswith(line)


@pytest.mark.parametrize("question", ["", "?!", "What is the capital of France?"])
def test_a_question_about_something_else_finds_nothing(question):
    assert shop_search.search(POLICIES, question) == []


def test_no_text_is_read_as_search_syntax():
    chance = random.Random(0)
    pieces = [*string.punctuation, " ", " NOT ", " NEAR(", "text:", "\0", "é", "返", "\N{GRINNING FACE}"]
    for _ in range(40):
        text = "".join(chance.choices(pieces, k=12))
        assert shop_search.search(POLICIES, f"{text} postage"), text


def test_a_document_from_windows_gives_the_same_passages(tmp_path):
    (tmp_path / "a.md").write_bytes("\ufeff# Café \r\nOne\r\ntwo \r\n \r\nThree".encode())
    found = [(p.source, p.heading, p.text) for p in shop_search.read_folder(tmp_path)]
    assert found == [("a.md:2", "Café", "One two"), ("a.md:5", "Café", "Three")]


def at_once(database, keys, cents):
    """Each caller has its own thread and its own connection. A refused caller gives None."""
    start = Barrier(len(keys))

    def call(key):
        start.wait()
        try:
            return shop_refunds.pay_once(database, key, 42, cents)
        except ToolError:
            return None

    with ThreadPoolExecutor(len(keys)) as pool:
        return list(pool.map(call, keys))


def test_twenty_callers_with_one_key_get_one_payment(database):
    receipts = at_once(database, ["R-1"] * 20, 7000)
    assert paid(database) == [(42, 7000)]
    assert sorted(receipt.already_paid for receipt in receipts) == [False] + [True] * 19
    assert {receipt.refund_id for receipt in receipts} == {1}


def test_twenty_callers_with_their_own_keys_never_get_more_than_the_total(database):
    receipts = at_once(database, [f"R-{n}" for n in range(20)], 2000)
    assert paid(database) == [(42, 2000)] * 3
    assert receipts.count(None) == 17


def test_a_busy_database_asks_for_the_same_call_again(database, monkeypatch):
    monkeypatch.setattr(shop_refunds, "WAIT_SECONDS", 0)
    with shop_refunds.transaction(database, "BEGIN IMMEDIATE"), pytest.raises(ToolError, match="busy"):
        shop_refunds.pay_once(database, "R-1", 42, 100)
    assert not shop_refunds.pay_once(database, "R-1", 42, 100).already_paid


async def test_the_read_tools_give_structured_results_and_no_email(server):
    async with Client(server) as client:
        assert "cents" in client.instructions
        order = await client.call_tool("get_order", {"order_id": 42})
        table = await client.call_tool("query", {"sql": "SELECT total_cents FROM orders WHERE id = 42"})
        found = await client.call_tool("search_policies", {"question": "postage"})
    assert order.structured_content["total_cents"] == 7000
    assert "email" not in order.structured_content
    assert table.structured_content["rows"] == [[7000]]
    assert found.structured_content["passages"][0]["source"].startswith("returns.md:")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_retry_gets_the_receipt_without_a_second_question(server, database, mode):
    user = User()
    async with Client(server, mode=mode, elicitation_callback=user) as client:
        first = await client.call_tool("refund", REFUND)
        retry = await client.call_tool("refund", REFUND | {"request_key": "r-1"})
    assert first.structured_content == {"refund_id": 1, "already_paid": False}
    assert retry.structured_content == {"refund_id": 1, "already_paid": True}
    assert len(user.questions) == 1
    assert "$35.00 for order 42" in user.questions[0]
    assert paid(database) == [(42, 3500)]


async def test_the_user_is_asked_again_if_the_order_had_a_refund_meanwhile(server, database):
    user = User()

    async def answer_slowly(context, params):
        shop_refunds.pay_once(database, "R-2", 42, 1000)
        return await user(context, params)

    async with Client(server, elicitation_callback=answer_slowly) as client:
        await client.call_tool("refund", REFUND)
    assert len(user.questions) == 2
    assert "$10.00 was refunded before" in user.questions[1]
    assert paid(database) == [(42, 1000), (42, 3500)]


async def test_twenty_calls_for_the_whole_total_all_get_the_one_receipt(server, database):
    async with Client(server, elicitation_callback=User()) as client:
        calls = [client.call_tool("refund", REFUND | {"amount_cents": 7000}) for _ in range(20)]
        results = await asyncio.gather(*calls)
    assert [result.structured_content["refund_id"] for result in results] == [1] * 20
    assert paid(database) == [(42, 7000)]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"amount_cents": 100}, "Conflict"),
        ({"order_id": 2}, "Conflict"),
        ({"request_key": "R-2", "amount_cents": 3501}, "only 3500 cents left"),
        ({"request_key": "R-2", "amount_cents": 10**30}, "only 3500 cents left"),
        ({"request_key": "R-2", "order_id": 501}, "no order 501"),
        ({"request_key": "R-2", "order_id": 10**30}, "order_id"),
        ({"request_key": "R-2", "amount_cents": -5}, "amount_cents"),
        ({"request_key": "R-1 "}, "request_key"),
    ],
)
async def test_a_refund_that_cannot_be_paid_is_refused_before_the_question(server, database, change, words):
    shop_refunds.pay_once(database, "R-1", 42, 3500)
    user = User()
    async with Client(server, elicitation_callback=user) as client:
        result = await client.call_tool("refund", REFUND | change)
    assert result.is_error and words in result.content[0].text
    assert user.questions == []
    assert paid(database) == [(42, 3500)]


@pytest.mark.parametrize(
    "answer",
    [
        ElicitResult(action="decline"),
        ElicitResult(action="cancel"),
        ElicitResult(action="accept", content={"confirm": False}),
    ],
)
async def test_only_a_yes_pays(server, database, answer):
    async with Client(server, elicitation_callback=User(answer)) as client:
        result = await client.call_tool("refund", REFUND)
    assert result.is_error and "did not confirm" in result.content[0].text
    assert paid(database) == []


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_no_argument_replaces_the_question(server, database, mode):
    claims = {"confirm": True, "answer": {"action": "accept", "data": {"confirm": True}}}
    async with Client(server, mode=mode) as client:
        plain = await client.call_tool("refund", REFUND)
        claimed = await client.call_tool("refund", REFUND | claims)
    assert "cannot show the form" in plain.content[0].text
    assert plain.is_error and claimed.is_error
    assert paid(database) == []


async def test_a_handshake_client_of_a_stateless_server_is_told_that_it_cannot_be_asked(server, database):
    running = await serve("stateless shop", server.streamable_http_app(stateless_http=True))
    try:
        async with Client(running.url, mode="legacy", elicitation_callback=User()) as client:
            result = await client.call_tool("refund", REFUND)
    finally:
        await running.stop()
    assert "cannot show the form" in result.content[0].text
    assert paid(database) == []
