"""A refund that is paid only once, also when many callers ask at the same time. Lesson 16 explains it.

In this made-up shop, a row in the table `refunds` is the payment.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

WAIT_SECONDS = 10  # how long a caller waits for the write lock
ORDER = """
SELECT id, ordered_on, product, quantity, total_cents, status, country,
       (SELECT coalesce(sum(amount_cents), 0) FROM refunds WHERE order_id = orders.id) AS refunded_cents
FROM orders WHERE id = ?
"""
NEW_REFUND = "INSERT INTO refunds (request_key, order_id, amount_cents) VALUES (?, ?, ?)"


class Order(BaseModel):
    id: int
    ordered_on: str
    product: str
    quantity: int
    total_cents: int
    status: str
    country: str
    refunded_cents: int


class Receipt(BaseModel):
    refund_id: int
    already_paid: bool = Field(
        description="True if an earlier call paid this refund. This call paid nothing."
    )


@contextmanager
def transaction(database: Path, begin: str) -> Iterator[sqlite3.Connection]:
    """A new connection in a transaction. If the block raises an exception, none of its changes are saved."""
    address = database.resolve().as_uri() + "?mode=rw"  # a wrong path must not make an empty database
    with closing(sqlite3.connect(address, uri=True, isolation_level=None, timeout=WAIT_SECONDS)) as db:
        db.row_factory = sqlite3.Row
        try:
            db.execute(begin)
            yield db
            db.execute("COMMIT")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise ToolError("The database is busy, so nothing changed. Send the same call again.") from error


def find_order(db: sqlite3.Connection, order_id: int) -> Order:
    row = db.execute(ORDER, [order_id]).fetchone()
    if row is None:
        raise ToolError(f"There is no order {order_id}. Ask the user to check the number.")
    return Order(**row)


def earlier_receipt(db: sqlite3.Connection, key: str, order_id: int, cents: int) -> Receipt | None:
    row = db.execute("SELECT * FROM refunds WHERE request_key = ?", [key]).fetchone()
    if row is None:
        return None
    if row["order_id"] != order_id or row["amount_cents"] != cents:
        raise ToolError(
            f"Conflict: the key {key} already paid {row['amount_cents']} cents for order {row['order_id']}. "
            "This call paid nothing. Use a new key only if the user wants another refund."
        )
    return Receipt(refund_id=row["id"], already_paid=True)


def require_enough_left(order: Order, cents: int) -> None:
    left = order.total_cents - order.refunded_cents
    if cents > left:
        raise ToolError(f"Order {order.id} has only {left} cents left to refund. This call paid nothing.")


def pay_once(database: Path, key: str, order_id: int, cents: int) -> Receipt:
    with transaction(database, "BEGIN IMMEDIATE") as db:
        receipt = earlier_receipt(db, key, order_id, cents)
        if receipt is not None:
            return receipt
        require_enough_left(find_order(db, order_id), cents)
        db.execute(NEW_REFUND, [key, order_id, cents])
        refund_id = db.execute("SELECT last_insert_rowid()").fetchone()[0]
        return Receipt(refund_id=refund_id, already_paid=False)
