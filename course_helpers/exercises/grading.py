"""What an exercise is written with: `Exercise`, and the ways in which its check can say "not yet"."""

import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from course_helpers.errors import CourseError, Crash, unwrap
from course_helpers.exercises.differences import (
    difference,
    first_difference,
    is_short,
    kind_of,
    near_miss,
    same,
)

__all__ = ["Exercise", "Explained", "NotYet", "difference", "expect", "kind_of", "near_miss", "trying"]

# Progress is stored in a file that has the exercise's name, so the name must be a file name on any system.
SAFE_NAME = re.compile(r"\w[\w.-]{0,59}")
WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


@dataclass(frozen=True)
class Exercise:
    """An exercise of the course, or of an instructor. docs/exercises.md describes each field."""

    name: str  # progress is stored under this name, so it never changes
    title: str
    check: Callable[..., Awaitable[None] | None]  # returns if the answer is right, or else raises NotYet
    hints: Sequence[str] = ()
    solution: str = ""  # a whole cell, to run in place of the starter
    seconds: float = 15
    causes: Mapping[str, str] = field(default_factory=dict)  # a pattern in an exception, and what it proves
    starter: str = ""  # the code that the learner starts from, if no lesson of the course holds it

    def __post_init__(self) -> None:
        first_part = self.name.partition(".")[0]
        if not SAFE_NAME.fullmatch(self.name) or WINDOWS_DEVICE.fullmatch(first_part):
            raise CourseError(
                f"{self.name!r} cannot be the name of an exercise, because it is not a safe file name.\n"
                'Use at most 60 letters, digits, dots, dashes and underscores, as in "week1.double".'
            )
        if isinstance(self.hints, str):
            raise CourseError(f'The hints of {self.name} are one string. Write a list: hints=["..."].')
        DEFINED[self.name.lower()] = self


# Every exercise that this kernel has imported, by its name in lower case. This is how `hint` and `progress`
# know an instructor's exercises.
DEFINED: dict[str, Exercise] = {}


class NotYet(Exception):
    """Ends a check. The learner sees `mistake`, above a table of the other three texts."""

    crash: Crash | None = None  # what went wrong in the learner's file, if the check started one

    def __init__(self, mistake: str, tried: str = "", expected: Any = "", actual: Any = "") -> None:
        super().__init__(mistake)
        self.rows = {"Tried": str(tried), "Expected": str(expected), "Got": str(actual)}


class Explained(NotYet):
    """For a check that has shown why the answer crashed: its message stays, above the exception."""


def expect(tried: str, actual: Any, expected: Any, rule: str = "", wrong: Mapping[str, Any] = {}) -> None:
    """Stop the check unless `actual` equals `expected` as JSON, and show their first difference.

    `rule` says what this case tests, and must be true whatever the learner did. `wrong` maps a mistake to
    the value that it would give. The mistake is named only if `actual` is that value.
    """
    found = first_difference(actual, expected)
    if found is None:
        return
    known_mistakes = [mistake for mistake, value in wrong.items() if same(actual, value)]
    if found.is_missing_await:
        message = found.sentence
    elif known_mistakes:
        message = known_mistakes[0]
    else:
        message = f"{found.sentence} {rule}".strip()

    if is_short(actual) and is_short(expected):
        raise NotYet(message, tried, repr(expected), repr(actual))
    feedback = NotYet(message, tried)
    place = f" at {found.path}" if found.path else ""
    feedback.rows[f"Expected{place}"] = found.expected
    feedback.rows[f"Got{place}"] = found.actual
    raise feedback


class Tried(str):
    """A note on an exception, which says what the check was trying when the exception was raised."""


@contextmanager
def trying(tried: str) -> Iterator[None]:
    """If the learner's code raises an exception in this block, the verdict says what was being tried."""
    try:
        yield
    except Exception as error:
        unwrap(error).add_note(Tried(tried))
        raise
