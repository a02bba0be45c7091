"""The reader of tracebacks, on what Python really prints."""

import runpy
import textwrap
import traceback

import pytest
from hypothesis import given
from hypothesis import strategies as st

from course_helpers.running.tracebacks import crash_in_log, crash_of, without_library_frames

SOURCE = """\
import json
class NoSuchNote(Exception): pass
def typo(): return 1 + bb
def own_type(): raise NoSuchNote(7)
def no_message(): next(iter([]))
def in_a_library(): json.loads("{")
"""
EXPECTED = {
    "typo": ("NameError", 3),
    "own_type": ("NoSuchNote", 4),
    "no_message": ("StopIteration", 5),
    "in_a_library": ("JSONDecodeError", 6),
}
# As in the SDK: a library calls the function, and raises an exception of its own that says less.
LIBRARY = """\
def wrapped(function):
    try: function()
    except Exception as error: raise ValueError("Error rendering prompt") from error
def grouped(function):
    try: wrapped(function)
    except Exception as error: raise ExceptionGroup("unhandled errors", [error]) from None
"""


@pytest.fixture
def fail(home):
    (home / "site-packages").mkdir()
    (home / "site-packages" / "library.py").write_text(LIBRARY)
    (home / "mine.py").write_text(SOURCE)
    library = runpy.run_path(str(home / "site-packages" / "library.py"))
    mine = runpy.run_path(str(home / "mine.py"))

    def fail(function, way="wrapped"):
        with pytest.raises(Exception) as caught:
            library[way](mine[function])
        return caught.value.with_traceback(caught.tb.tb_next)  # without this test's own frame

    return fail


def printed(error):
    return "".join(traceback.format_exception(error))


def as_rich_logs_it(log):
    indented = textwrap.indent(log, " " * 29)
    return "[12/31/26 20:00:00] ERROR    Tool raised  server.py:544\n" + indented.replace("\n", "  \n")


@pytest.mark.parametrize("way", ["wrapped", "grouped"])
@pytest.mark.parametrize("function", EXPECTED)
def test_a_log_and_a_live_exception_give_the_same_line_of_the_learner(fail, function, way):
    error = fail(function, way)
    crash = crash_of(error)
    assert (crash.exception, crash.line_number) == EXPECTED[function]
    assert crash.line == SOURCE.splitlines()[crash.line_number - 1]
    assert crash.place == f"mine.py, line {crash.line_number}"

    log = printed(fail("typo")) + "an ordinary line\n" + printed(error) + "another ordinary line\n"
    for form in (log, log.replace("\n", "\r\n"), as_rich_logs_it(log)):
        found = crash_in_log(form)
        assert (found.exception, found.place, found.line) == (crash.exception, crash.place, crash.line)


def test_a_syntax_error_has_its_line():
    with pytest.raises(SyntaxError) as caught:
        compile("x = 1\ndef add(a, b)\n", "mine.py", "exec")
    error = caught.value.with_traceback(None)
    for crash in (crash_in_log(printed(error)), crash_of(error)):
        assert str(crash) == "SyntaxError: expected ':'\n  in mine.py, line 2: def add(a, b)"


def test_without_a_frame_of_the_learner_the_first_cause_is_given(fail):
    crash = crash_in_log(printed(fail("typo")), is_own=lambda file: False)
    assert (crash.exception, crash.file) == ("NameError", "")


def test_a_shortened_log_ends_with_the_learners_exception(fail):
    short = without_library_frames("starting\n" + printed(fail("typo")))
    assert short.startswith("starting\n")
    assert "library.py" not in short
    assert "return 1 + bb" in short
    assert short.splitlines()[-1].startswith("NameError")


LINES = [
    '  File "a.py", line 1, in f',
    "    x",
    "KeyError: 1",
    "",
    "    | ",
    "Traceback (most recent",
    "é \x1b",
]


@given(st.lists(st.sampled_from(LINES)))
def test_any_piece_of_a_log_can_be_read(lines):
    log = "\n".join(lines)
    crash = crash_in_log(log)
    assert crash is None or crash.raised == "KeyError: 1"
    assert "\x1b" not in without_library_frames(log)
