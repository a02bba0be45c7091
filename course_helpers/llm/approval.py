"""Asking a person to approve a tool call, and how that is done in a terminal."""

import asyncio
import json
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import Any, Protocol

from course_helpers.text import printable

if sys.platform == "win32":
    import msvcrt
else:
    import termios

# Takes a tool's name and arguments. True runs the tool, False declines, and None means that nobody answered.
Approver = Callable[[str, dict[str, Any]], Awaitable[bool | None]]


class AskUser(Protocol):
    """Shows a call to a person, under the heading `why`. It returns the same values as an `Approver`."""

    async def __call__(self, name: str, arguments: dict[str, Any], *, why: str) -> bool | None: ...


def describe_call(name: str, arguments: dict[str, Any]) -> str:
    """The whole call, never shortened, with invisible characters spelled out."""
    lines = [name, *json.dumps(arguments, indent=2, ensure_ascii=False).split("\n")]
    return "\n".join(_spelled_out(line) for line in lines)


def _spelled_out(line: str) -> str:
    shown = []
    for character in line:
        if not character.isprintable():
            character = character.encode("unicode_escape").decode()
        shown.append(character)
    return "".join(shown)


def has_terminal() -> bool:
    """Text that comes through a pipe is not a person's consent."""
    return sys.stdin is not None and sys.stdin.isatty()


async def ask_in_terminal(name: str, arguments: dict[str, Any], *, why: str) -> bool | None:
    if not has_terminal():
        return None
    return agrees(f"{why} {describe_call(name, arguments)}\nRun it?")


def agrees(question: str) -> bool | None:
    """Ask a yes-or-no question at the prompt. None if the input ended with no answer."""
    _forget_typing()
    line = read_line(f"{question} [y/N] ")
    if not line:
        return None
    return line.strip().lower() in ("y", "yes")


def _forget_typing() -> None:
    """A "y" from before the question would approve a call that nobody has seen."""
    if sys.platform == "win32":
        while msvcrt.kbhit():
            msvcrt.getwch()
    elif os.isatty(0):
        termios.tcflush(0, termios.TCIFLUSH)


def read_line(prompt: str) -> str:
    """One line from the keyboard, with its line break. It is empty if the input has ended."""
    try:
        with ExitStack() as stack:
            # asyncio delays Ctrl-C until the next `await`, and a waiting prompt never reaches one.
            if threading.current_thread() is threading.main_thread():
                previous = signal.signal(signal.SIGINT, signal.default_int_handler)
                stack.callback(signal.signal, signal.SIGINT, previous)
            print(printable(prompt), end="", file=sys.stderr, flush=True)
            return sys.stdin.readline()
    except KeyboardInterrupt:
        signal.raise_signal(signal.SIGINT)  # now asyncio gets it, and closes the servers properly
        raise asyncio.CancelledError from None
