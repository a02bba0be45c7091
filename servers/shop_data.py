"""The orders of a made-up shop, in a SQLite database.

Make the database with: python shop_data.py shop.db
"""

import argparse
import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

ORDERS_TABLE = """
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    ordered_on TEXT NOT NULL,
    product TEXT NOT NULL,
    quantity INTEGER NOT NULL,
    total_cents INTEGER NOT NULL,
    status TEXT NOT NULL,
    country TEXT NOT NULL,
    email TEXT NOT NULL
)
"""
REFUNDS_TABLE = """
CREATE TABLE refunds (
    id INTEGER PRIMARY KEY,
    request_key TEXT NOT NULL COLLATE NOCASE UNIQUE,
    order_id INTEGER NOT NULL REFERENCES orders (id),
    amount_cents INTEGER NOT NULL CHECK (amount_cents > 0)
)
"""
# Without this index, SQLite would read every refund to find the refunds of one order.
REFUNDS_INDEX = "CREATE INDEX refunds_by_order ON refunds (order_id)"

# Money is a whole number of cents, because a float cannot hold 0.10 exactly.
PRICES_IN_CENTS = {
    "kettle": 3500,
    "lamp": 2400,
    "mug": 900,
    "notebook": 450,
    "teapot": 2800,
    "umbrella": 1800,
}
STATUSES = ["delivered", "delivered", "delivered", "shipped", "paid"]
COUNTRIES = ["Brazil", "Germany", "India", "Japan", "Kenya", "Mexico"]
FIRST_DAY = date(2026, 1, 1)


def made_up_orders(count: int) -> Iterator[tuple[int | str, ...]]:
    """Yield one row for each order. The seed is fixed, so every run gives the same orders."""
    chance = random.Random(16)
    products = list(PRICES_IN_CENTS)
    days = [str(FIRST_DAY + timedelta(days=number)) for number in range(365)]
    for order_id in range(1, count + 1):
        ordered_on = chance.choice(days)
        product = chance.choice(products)
        quantity = chance.choice([1, 2, 3, 4])
        total_cents = quantity * PRICES_IN_CENTS[product]
        status = chance.choice(STATUSES)
        country = chance.choice(COUNTRIES)
        email = f"customer{chance.randrange(20_000)}@example.com"
        yield order_id, ordered_on, product, quantity, total_cents, status, country, email


def create_shop(path: str | Path, orders: int = 100_000) -> Path:
    """Make the shop's database and return its full path. An existing shop stays as it is."""
    path = Path(path).resolve()
    with closing(sqlite3.connect(path, isolation_level=None, timeout=60)) as db:
        # One transaction makes everything, so a program that is stopped half way leaves no half-made shop.
        db.execute("BEGIN IMMEDIATE")
        found = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'orders'").fetchone()
        if found:
            return path
        db.execute(ORDERS_TABLE)
        db.execute(REFUNDS_TABLE)
        db.execute(REFUNDS_INDEX)
        db.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, ?, ?)", made_up_orders(orders))
        db.execute("COMMIT")
        # With a write-ahead log (WAL), a long read does not make a write wait.
        db.execute("PRAGMA journal_mode = WAL")
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Make the database of a made-up shop.")
    parser.add_argument("path", help="the database file, such as shop.db")
    parser.add_argument("--orders", type=int, default=100_000, help="the number of orders (default: 100000)")
    options = parser.parse_args()
    print(create_shop(options.path, options.orders))
