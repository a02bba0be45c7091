"""The `ask` that lessons import: the tool loop, which asks for approval with buttons in a notebook."""

from functools import wraps
from typing import Any

from mcp import Client

from course_helpers.llm import loop
from course_helpers.views.kernel.runs import kernel_shell


@wraps(loop.ask)  # so that help(ask) shows the loop's options
async def ask(question: str, *clients: Client, **options: Any) -> loop.Answer:
    if kernel_shell() is not None:
        options.setdefault("ask_user", _approve_with_buttons)
    return await loop.ask(question, *clients, **options)


async def _approve_with_buttons(name: str, arguments: dict[str, Any], *, why: str) -> bool | None:
    from course_helpers.views.questions import approve  # here, because widgets are slow to load

    return await approve(name, arguments, why=why)
