"""Comparing two values as JSON, and describing the first place where they differ."""

import difflib
import inspect
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from course_helpers.text import shorten

EXCERPT = 100  # characters of one value that a learner can compare at a glance
KINDS: dict[type, str] = {
    Mapping: "a dict",
    list: "a list",
    tuple: "a list",
    str: "a string",
    bool: "a boolean",  # before int, because a bool is also an int
    int: "a number",
    float: "a number",
    type(None): "None",
}
MISSING_AWAIT = "An await is missing before a call to an async function."


@dataclass(frozen=True)
class Difference:
    sentence: str
    path: str  # such as [2]['content'], and empty for the whole value
    expected: str  # a short excerpt of each value, at that path
    actual: str
    is_missing_await: bool = False


def difference(actual: Any, expected: Any) -> str:
    """The first way in which two values differ as JSON, in words. Empty if they do not differ."""
    found = first_difference(actual, expected)
    return found.sentence if found else ""


def first_difference(actual: Any, expected: Any, path: str = "") -> Difference | None:
    if inspect.iscoroutine(actual):
        actual.close()  # or Python warns later that it was never awaited
        return Difference(MISSING_AWAIT, path, _excerpt(expected), "a coroutine", is_missing_await=True)
    if same(actual, expected):
        return None
    if kind_of(actual) != kind_of(expected):
        sentence = f"{_subject(path)} is {kind_of(actual)}, where {kind_of(expected)} is needed."
        return Difference(sentence, path, _excerpt(expected), _excerpt(actual))
    if isinstance(expected, Mapping):
        return _in_dicts(actual, expected, path)
    if isinstance(expected, list | tuple):
        return _in_lists(actual, expected, path)
    if isinstance(expected, str) and not (is_short(actual) and is_short(expected)):
        return _in_long_texts(actual, expected, path)
    sentence = f"{_subject(path)} is {_excerpt(actual)}, not {_excerpt(expected)}."
    return Difference(sentence, path, _excerpt(expected), _excerpt(actual))


def same(actual: Any, expected: Any) -> bool:
    """A tuple counts as a list, 2.0 as 2, and 0.1 + 0.2 as 0.3. But True does not count as 1."""
    if kind_of(actual) != kind_of(expected):
        return False
    if isinstance(expected, Mapping):
        if set(actual) != set(expected):
            return False
        return all(same(actual[key], expected[key]) for key in expected)
    if isinstance(expected, list | tuple):
        return len(actual) == len(expected) and all(map(same, actual, expected))
    if actual == expected:
        return True
    return isinstance(expected, float) and math.isclose(actual, expected, abs_tol=1e-12)


def _in_dicts(actual: Mapping[Any, Any], expected: Mapping[Any, Any], path: str) -> Difference | None:
    missing = [key for key in expected if key not in actual]
    extra = [key for key in actual if key not in expected]
    if missing:
        key = missing[0]
        sentence = f"{_subject(path)} has no key {key!r}. {near_miss(key, extra)}".strip()
        return Difference(sentence, f"{path}[{key!r}]", _excerpt(expected[key]), "no such key")
    if extra:
        key = extra[0]
        sentence = f"{_subject(path)} has a key that does not belong: {_excerpt(key)}."
        return Difference(sentence, f"{path}[{_excerpt(key)}]", "no such key", _excerpt(actual[key]))
    for key in expected:
        found = first_difference(actual[key], expected[key], f"{path}[{key!r}]")
        if found:
            return found
    return None


def _in_lists(actual: Sequence[Any], expected: Sequence[Any], path: str) -> Difference | None:
    position = _first_unequal_position(actual, expected)
    item_path = f"{path}[{position}]"
    missing = _not_among(expected, actual)
    extra = _not_among(actual, expected)

    if len(actual) == len(expected) and missing:
        # If the items were changed in place, the first changed item says more than a list of them.
        is_one_item_changed = len(missing) == 1 and len(extra) == 1
        is_every_item_changed = len(missing) == len(expected) and len(extra) == len(actual)
        has_dicts = any(isinstance(item, Mapping) for item in expected)
        if is_one_item_changed or is_every_item_changed or has_dicts:
            return first_difference(actual[position], expected[position], item_path)

    if missing and extra:
        fault = f"lacks {_listed(missing)}, and should not have {_listed(extra)}"
    elif missing:
        fault = f"lacks {_listed(missing)}"
    elif extra:
        fault = f"should not have {_listed(extra)}"
    elif _has_the_same_items(actual, expected):
        fault = "is in another order"
    else:
        fault = "repeats an item too often, or not often enough"
    sentence = f"{_subject(path)} {fault}."
    return Difference(sentence, item_path, _item_at(expected, position), _item_at(actual, position))


def _first_unequal_position(actual: Sequence[Any], expected: Sequence[Any]) -> int:
    shared_length = min(len(actual), len(expected))
    for position in range(shared_length):
        if not same(actual[position], expected[position]):
            return position
    return shared_length


def _not_among(items: Sequence[Any], others: Sequence[Any]) -> list[Any]:
    return [item for item in items if not _count(item, others)]


def _has_the_same_items(actual: Sequence[Any], expected: Sequence[Any]) -> bool:
    return all(_count(item, actual) == _count(item, expected) for item in expected)


def _count(item: Any, items: Sequence[Any]) -> int:
    return sum(same(other, item) for other in items)


def _item_at(items: Sequence[Any], position: int) -> str:
    return _excerpt(items[position]) if position < len(items) else "the end of the list"


def _listed(items: Sequence[Any]) -> str:
    """All the items if they are short. Otherwise the first item, and how many more there are."""
    everything = ", ".join(map(repr, items))
    if len(everything) <= EXCERPT or len(items) == 1:
        return shorten(everything, EXCERPT)
    return f"{_excerpt(items[0])} and {len(items) - 1} more"


def _in_long_texts(actual: str, expected: str, path: str) -> Difference:
    position = len(os.path.commonprefix([actual, expected]))
    start = max(position - 20, 0)
    sentence = f"{_subject(path)} first differs from the expected text at character {position + 1}."
    return Difference(sentence, path, _text_from(expected, start), _text_from(actual, start))


def _text_from(text: str, start: int) -> str:
    end = start + 60
    before = "…" if start > 0 else ""
    after = "…" if end < len(text) else ""
    return f"{before}{text[start:end]!r}{after}"


def _subject(path: str) -> str:
    return f"The value at {path}" if path else "The result"


def _excerpt(value: Any) -> str:
    return shorten(repr(value), EXCERPT)


def is_short(value: Any) -> bool:
    return len(repr(value)) <= EXCERPT


def kind_of(value: Any) -> str:
    """The words that complete "This is ...", such as "a list"."""
    for python_type, kind in KINDS.items():
        if isinstance(value, python_type):
            return kind
    return f"of type {type(value).__name__}"


def near_miss(name: Any, others: Iterable[Any]) -> str:
    """A sentence about the one of `others` that is nearly `name`. Empty if none of them is."""
    by_lower_case = {str(other).lower(): other for other in others}
    close = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.65)
    if not close:
        return ""
    return f"You have {by_lower_case[close[0]]!r}, and it must be spelled {name!r}."
