"""A time limit for comparing a value with someone else's JSON Schema.

The pattern `^([A-Za-z0-9]+\\s?)*$` needs hours to refuse one ordinary sentence, and Python cannot stop a
regular expression from another thread. So a second process, which we can stop, tries the comparison first.
"""

import atexit
import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakSet

from course_helpers.errors import ValidationTooSlow
from course_helpers.running.launch import Launch
from course_helpers.running.process import Process

SECONDS = 2.0
BYTES_PER_SECOND = 100_000  # a large value needs more time, even with a good schema
SLOW_KEYWORDS = {
    *("pattern", "patternProperties", "uniqueItems"),
    *("unevaluatedProperties", "unevaluatedItems", "$dynamicRef", "$recursiveRef"),
}

_trier: Process | None = None  # it starts on first use, and serves every later comparison
_one_at_a_time = threading.Lock()
_limited_sessions: WeakSet[object] = WeakSet()


def require_quick_validation(schema: Any, value: Any, at_most: float = 60) -> None:
    """Call this before you let `jsonschema` compare `value` with a schema that a server sent.

    It raises `ValidationTooSlow` if the comparison does not end in time. It says nothing about whether the
    value fits. The time is two seconds, or more for a large value, but never more than `at_most` seconds.
    """
    if not _may_be_slow(schema):
        return
    question = json.dumps([schema, value], default=str).encode() + b"\n"
    seconds = min(SECONDS + len(question) // BYTES_PER_SECOND, at_most)
    with _one_at_a_time:
        has_ended = _ends_in_time(question, seconds)
    if not has_ended:
        raise ValidationTooSlow(
            f"Comparing the value with the server's JSON Schema took more than {seconds:g} s, so we "
            "stopped it.\nThe usual cause is a `pattern` with one repeat inside another, such as (a+)*. "
            "Simplify that pattern in the server."
        )


def limit_validation(client: Any, timeout: float) -> None:
    """The SDK's client compares each structured result with the tool's output schema. Limit that time."""
    if client.session in _limited_sessions:
        return
    _limited_sessions.add(client.session)

    # The SDK has no public way to do this. pyproject.toml pins its minor version, and a test covers this.
    sdk_validator_for = client.session._output_schema_validator

    def validator_for(tool: str, schema: Any) -> _LimitedValidator:
        return _LimitedValidator(sdk_validator_for(tool, schema), tool, timeout)

    client.session._output_schema_validator = validator_for


@dataclass(frozen=True)
class _LimitedValidator:
    validator: Any
    tool: str
    timeout: float

    def iter_errors(self, value: Any) -> Any:
        try:
            require_quick_validation(self.validator.schema, value, self.timeout)
        except ValidationTooSlow as error:
            what = f"The tool {self.tool} ran, but its result could not be checked against its output schema."
            raise ValidationTooSlow(f"{what} {error}") from None
        return self.validator.iter_errors(value)


def _may_be_slow(schema: Any) -> bool:
    """Most schemas are plain, and need no second process."""
    for keyword, argument in _keywords_in(schema):
        if keyword in SLOW_KEYWORDS:
            return True
        # References can multiply the work only if one reference can lead to another.
        if keyword == "$ref" and not str(argument).startswith("#/$defs/"):
            return True
        if keyword == "$defs" and "$ref" in dict(_keywords_in(argument)):
            return True
    return False


def _keywords_in(schema: Any) -> Iterator[tuple[str, Any]]:
    waiting = [schema]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict):
            yield from part.items()
            waiting += part.values()
        elif isinstance(part, list):
            waiting += part


def _ends_in_time(question: bytes, seconds: float) -> bool:
    trier = _running_trier()
    assert trier.popen.stdin is not None and trier.popen.stdout is not None
    timer = threading.Timer(seconds, trier.stop)
    answer = b""
    timer.start()
    try:
        with suppress(OSError):  # the timer has stopped the process
            trier.popen.stdin.write(question)
            trier.popen.stdin.flush()
            answer = trier.popen.stdout.readline()
    finally:
        timer.cancel()
        timer.join()
        if not answer:  # also when the stop button was pressed
            _stop_trier()
    return bool(answer)


def _running_trier() -> Process:
    global _trier
    if _trier is None or _trier.popen.poll() is not None:
        _stop_trier()
        program = Path(__file__).with_name("try_schema.py")
        launch = Launch([sys.executable, "-P", str(program)], {"PYTHONPATH": os.pathsep.join(sys.path)})
        _trier = Process(launch, pipes=True)
        assert _trier.popen.stdout is not None
        try:
            _trier.popen.stdout.readline()  # its start does not count against the limit
        except BaseException:
            _stop_trier()
            raise
    return _trier


@atexit.register
def _stop_trier() -> None:
    global _trier
    if _trier is not None:
        _trier.stop()
        with suppress(OSError), _trier.popen:  # leaving this block closes its pipes
            _trier = None
