"""A shop's server: it reads orders, searches the policies and pays refunds. Lesson 16 explains it.

Make the database with `python shop_data.py shop.db`, and put its full path in the variable SHOP_DB.
"""

import os
import sys
from pathlib import Path
from typing import Annotated

import shop_reading  # type: ignore[import-not-found]
import shop_refunds  # type: ignore[import-not-found]
import shop_search  # type: ignore[import-not-found]
from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Elicit, ElicitationResult, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from mcp.types.version import is_version_at_least
from pydantic import BaseModel, Field

INSTRUCTIONS = (
    "All amounts of money are in cents: 2500 means 25 dollars. "
    "Before a refund, read the order and search the policies. "
    "When you use a policy, name its source."
)
QUERY_DESCRIPTION = (
    f"Run one SQLite SELECT on the tables {shop_reading.describe_tables()}. "
    f"The result has at most {shop_reading.MAX_ROWS} rows, so count and add up in SQL. "
    "A date looks like 2026-03-30. A status is paid, shipped or delivered."
)
CANNOT_ASK = (
    "Nothing was paid. A person must confirm each refund in a form, and this app cannot show the form. "
    "Do not try again. Tell the user to make the refund from an app that supports MCP elicitation."
)
POLICIES = Path(__file__).parent / "shop_policies"
READ_ONLY = ToolAnnotations(read_only_hint=True)

OrderId = Annotated[int, Field(ge=1, le=10**15, description="The order's number.")]
Cents = Annotated[int, Field(ge=1, description="The amount in cents.")]
RequestKey = Annotated[
    str,
    Field(
        pattern=r"^[A-Za-z0-9_-]{1,64}$",
        description="The number of the customer's return request, such as R-1001. A retry uses the same key.",
    ),
]

mcp = MCPServer("shop", version="1.0", instructions=INSTRUCTIONS, log_level="WARNING")


def database() -> Path:
    return Path(os.environ.get("SHOP_DB", ""))


@mcp.tool(annotations=READ_ONLY)
def get_order(order_id: OrderId) -> shop_refunds.Order:
    """Get one order, and how much of it was refunded."""
    with shop_refunds.transaction(database(), "BEGIN") as db:
        return shop_refunds.find_order(db, order_id)


@mcp.tool(annotations=READ_ONLY, description=QUERY_DESCRIPTION)
def query(sql: Annotated[str, Field(max_length=2000)]) -> shop_reading.Table:
    return shop_reading.run_query(database(), sql)


class Found(BaseModel):
    passages: list[shop_search.Passage]


@mcp.tool(annotations=READ_ONLY)
def search_policies(question: Annotated[str, Field(max_length=500)]) -> Found:
    """Search the shop's policies by words. The best passage comes first. If none fits, try other words."""
    return Found(passages=shop_search.search(POLICIES, question))


class Confirm(BaseModel):
    confirm: bool = Field(description="Pay this refund")


def can_ask(ctx: Context) -> bool:
    """Whether this client can show a form to its user."""
    capabilities = ctx.client_capabilities
    if capabilities is None or capabilities.elicitation is None:
        return False
    if capabilities.elicitation.form is None and capabilities.elicitation.url is not None:
        return False  # the client can only open web pages
    if is_version_at_least(ctx.protocol_version or "", "2026-07-28"):
        return True
    return bool(ctx.session.can_send_request)  # in the handshake era, the server must send a request


def dollars(cents: int) -> str:
    return f"${cents // 100}.{cents % 100:02}"


def question_about(order: shop_refunds.Order, cents: int) -> str:
    return (
        f"Refund {dollars(cents)} for order {order.id} ({order.quantity} x {order.product})? "
        f"Its total is {dollars(order.total_cents)}, and {dollars(order.refunded_cents)} was refunded before."
    )


def ask_first(order_id: int, amount_cents: int, request_key: str, ctx: Context) -> Confirm | Elicit[Confirm]:
    with shop_refunds.transaction(database(), "BEGIN") as db:
        if shop_refunds.earlier_receipt(db, request_key, order_id, amount_cents):
            return Confirm(confirm=True)  # a retry only gets the receipt again
        order = shop_refunds.find_order(db, order_id)
    shop_refunds.require_enough_left(order, amount_cents)
    if not can_ask(ctx):
        raise ToolError(CANNOT_ASK)
    return Elicit(question_about(order, amount_cents), Confirm)


@mcp.tool(annotations=ToolAnnotations(destructive_hint=True, idempotent_hint=True))
def refund(
    order_id: OrderId,
    amount_cents: Cents,
    request_key: RequestKey,
    answer: Annotated[ElicitationResult[Confirm], Resolve(ask_first)],
) -> shop_refunds.Receipt:
    """Pay money back for an order, after the user confirms it. The same request_key never pays twice."""
    if answer.action != "accept" or not answer.data.confirm:
        raise ToolError("The user did not confirm, so this call paid nothing. Do not try again unless asked.")
    return shop_refunds.pay_once(database(), request_key, order_id, amount_cents)


if __name__ == "__main__":
    if not database().is_file():
        sys.exit(
            "The variable SHOP_DB does not name a database file. "
            "Run `python shop_data.py shop.db`, and set SHOP_DB to the path that it prints."
        )
    mcp.run()
