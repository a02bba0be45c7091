"""Buttons and fields as `input()` prompts, for a front end that cannot draw widgets."""

import _thread
import asyncio
import signal
import threading
import time
from collections.abc import Sequence

from course_helpers.errors import CourseError
from course_helpers.text import one_line
from course_helpers.views.form import Field, arguments

PATIENCE_SECONDS = 300  # the page may have been closed, and a kernel must not stay busy for ever


def choose(labels: Sequence[str]) -> str:
    """The label that the user types. Enter alone chooses nothing, so it cannot approve by accident."""
    prompt = f"Type {', '.join(labels[:-1])} or {labels[-1]}, and press Enter: "
    while True:
        typed = _input(prompt).strip().casefold()
        for label in labels:
            if typed == label.casefold():
                return label


def fill_in(field: Field) -> str:
    """The text that the field would hold in a form."""
    while True:
        try:
            text = _as_in_a_form(field, _input(_prompt_for(field)))
            arguments({field: text})  # it raises if the text does not suit the field
        except CourseError as error:
            print(one_line(str(error), 300))
        else:
            return text


def _prompt_for(field: Field) -> str:
    hints: list[str] = [field.kind]
    if field.choices:
        hints = [" or ".join(choice.label for choice in field.choices)]
    if field.default:
        hints.append(f"press Enter for {field.default}")
    elif not field.required:
        hints.append("optional")
    return one_line(f"{field.description} {field.name} ({'; '.join(hints)})", 500) + ": "


def _as_in_a_form(field: Field, typed: str) -> str:
    if not typed.strip():
        return field.default
    if field.kind != "choice":
        return typed
    for choice in field.choices:
        if choice.label == typed:
            return choice.value
    for choice in field.choices:
        if choice.label.casefold() == typed.strip().casefold():
            return choice.value
    raise CourseError(f"That is not one of the choices for {field.name}.")


def _input(prompt: str) -> str:
    """`input`, which the stop button can end. It raises EOFError if nobody answers in time."""
    # In a cell with `await`, the stop button would take effect only at the next `await`.
    stop_the_cell = signal.signal(signal.SIGINT, signal.default_int_handler)
    deadline = time.monotonic() + PATIENCE_SECONDS
    alarm = threading.Timer(PATIENCE_SECONDS + 0.1, _thread.interrupt_main)
    alarm.start()
    try:
        return input(prompt)
    except KeyboardInterrupt:
        if time.monotonic() >= deadline:
            raise EOFError from None
    finally:
        alarm.cancel()
        signal.signal(signal.SIGINT, stop_the_cell)
    signal.raise_signal(signal.SIGINT)  # it was the stop button, so pass it on
    raise asyncio.CancelledError
