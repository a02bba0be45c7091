"""Asking the user: before a tool runs, and in a terminal when a tool has a question of its own."""

import asyncio
import json
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Protocol

from course_helpers.text import one_line, parse_body, printable

if sys.platform == "win32":
    import msvcrt
else:
    import termios

if TYPE_CHECKING:
    from mcp.types import ElicitRequestParams, ElicitResult

# Takes a tool's name and arguments. True runs the tool, False declines, and None means nobody could be asked.
Approver = Callable[[str, dict[str, Any]], Awaitable[bool | None]]


class AskUser(Protocol):
    """Shows a call to a person, under the heading `why`. It returns the same values as an `Approver`."""

    async def __call__(self, name: str, arguments: dict[str, Any], *, why: str) -> bool | None: ...


UNDECLARED = "is not declared read-only"
UNTRUSTED = "is declared read-only, but by a server that may not be on this machine"
reason = ContextVar("reason", default=UNDECLARED)  # why the approver that is running now was asked


def heading() -> str:
    return f"The model wants to run a tool that {reason.get()}:"


def describe_call(name: str, arguments: dict[str, Any]) -> str:
    """The whole call, never cut, with invisible characters spelled out."""
    lines = [name, *json.dumps(arguments, indent=2, ensure_ascii=False).split("\n")]
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)


def has_terminal() -> bool:
    """Text that is piped in is not someone's consent."""
    return bool(sys.stdin and sys.stdin.isatty())


async def ask_in_terminal(name: str, arguments: dict[str, Any], *, why: str) -> bool | None:
    return _agrees(f"{why} {describe_call(name, arguments)}\nRun it?") if has_terminal() else None


async def prompt_in_terminal(name: str, arguments: dict[str, Any]) -> bool | None:
    return _agrees(f"{heading()} {describe_call(name, arguments)}\nRun it?") if has_terminal() else None


_approver: Approver = prompt_in_terminal


def use_approver(approver: Approver) -> None:
    """Ask through `approver` from now on. A notebook puts its buttons here."""
    global _approver
    _approver = approver


async def ask_user(name: str, arguments: dict[str, Any]) -> bool | None:
    return await _approver(name, arguments)


async def answer_in_terminal(context: Any, params: "ElicitRequestParams") -> "ElicitResult":
    """An `elicitation_callback` that asks at the prompt."""
    from mcp.types import ElicitResult

    server = context.session.server_info  # the user has to know who is asking
    question = f"{one_line(server.name, 60) if server else 'The server'} asks: {params.message}"
    if params.mode == "url":
        is_willing = _agrees(f"{question}\nIt wants you to open {params.url}\nHave you opened it?")
        return ElicitResult(action="accept" if is_willing else "decline")
    if not _agrees(f"{question}\nAnswer it?"):
        return ElicitResult(action="decline")
    fields, required = (params.requested_schema.get(part) or {} for part in ("properties", "required"))
    try:
        values = {name: _read_field(name, fields[name], name in required) for name in fields}
    except EOFError:
        return ElicitResult(action="cancel")
    return ElicitResult(action="accept", content={name: v for name, v in values.items() if v is not None})


def _read_field(name: str, schema: dict[str, Any], is_required: bool) -> Any:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    validator = Draft202012Validator(schema, registry=Registry())  # an empty registry fetches no $ref
    choices = schema.get("enum") or [option.get("const") for option in schema.get("oneOf", [])]
    kinds = {"boolean": "y/n", "integer": "a whole number", "number": "a number", "array": "a, b, ..."}
    form = "/".join(map(str, choices)) or kinds.get(str(schema.get("type")), "text")
    default = f" [{schema['default']}]" if schema.get("default") is not None else ""
    while True:
        if not (line := _prompt(f"  {schema.get('description') or name} ({form}){default}: ")):
            raise EOFError
        if not (text := line.strip()) and (default or not is_required):
            return schema.get("default")
        yes_or_no = {"y": True, "yes": True, "n": False, "no": False}.get(text.lower(), text)
        readings = [text, yes_or_no, parse_body(text), [word.strip() for word in text.split(",")]]
        if text and (fitting := [value for value in readings if validator.is_valid(value)]):
            return fitting[0]
        print(printable(f"  That does not fit {json.dumps(schema)}"), file=sys.stderr)


def _forget_typing() -> None:
    """A "y" from before the question would approve a call that nobody has seen."""
    if sys.platform == "win32":
        while msvcrt.kbhit():
            msvcrt.getwch()
    elif os.isatty(0):
        termios.tcflush(0, termios.TCIFLUSH)


def _agrees(question: str) -> bool:
    _forget_typing()
    return _prompt(f"{question} [y/N] ").strip().lower() in ("y", "yes")


def _prompt(text: str) -> str:
    try:
        with ExitStack() as stack:
            # asyncio puts off Ctrl-C until the next `await`, which a waiting prompt never reaches.
            if threading.current_thread() is threading.main_thread():
                previous = signal.signal(signal.SIGINT, signal.default_int_handler)
                stack.callback(signal.signal, signal.SIGINT, previous)
            print(printable(text), end="", file=sys.stderr, flush=True)
            return sys.stdin.readline()
    except KeyboardInterrupt:
        signal.raise_signal(signal.SIGINT)  # now for asyncio, which ends the program in good order
        raise asyncio.CancelledError from None
