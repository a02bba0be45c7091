"""Following a listing from page to page."""

from collections.abc import Awaitable, Callable
from typing import Any

MAX_PAGES = 256


async def list_all(list_page: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    """Every item, as in `await list_all(client.list_tools, "tools")`."""
    items: list[Any] = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = await list_page(cursor=cursor)
        items += getattr(page, field)
        if not (cursor := page.next_cursor):
            return items
    raise ValueError(f"there was still a next page of {field} after {MAX_PAGES}")
