"""Pagination: a server may send a long list in pages, each with a cursor that leads to the next page."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from course_helpers.errors import ListTooLong


def has_started_again(cursor: str | None, page: Sequence[Any], earlier_items: Sequence[Any]) -> bool:
    """Whether `page`, which we asked for with `cursor`, is the first page again and should be dropped.

    The specification says that an empty cursor is a cursor like any other, so we follow it. But some servers
    mean "no more pages" by it, and they answer it with their first page.
    """
    return cursor == "" and page[:1] == earlier_items[:1]


async def list_all(list_page: Callable[..., Awaitable[Any]], kind: str, limit: int = 1000) -> list[Any]:
    """The items on every page, as in `await list_all(client.list_tools, "tools")`."""
    items: list[Any] = []
    cursor = None
    for _ in range(limit + 1):  # empty pages must end too
        result = await list_page(cursor=cursor)
        page = getattr(result, kind)
        if has_started_again(cursor, page, items):
            return items
        items += page
        if len(items) > limit:
            break
        cursor = result.next_cursor
        if cursor is None:
            return items
    raise ListTooLong(kind, limit)
