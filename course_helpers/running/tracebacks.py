"""The one reader of tracebacks: which exception was raised, and in which of the learner's own lines.

The SDK wraps the learner's exception in others that say less, and adds dozens of its own frames. So we look
for the exception that passed through the learner's code, and for the last of their lines that it passed.
"""

import re
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from course_helpers.errors import Crash, unwrap
from course_helpers.text import printable, shorten

FRAME = re.compile(r'  File "(?P<file>.+)", line (?P<number>\d+)(, in .*)?')
EXCEPTION = re.compile(r"(?:[\w<>]+\.)*(?P<name>\w+)(?:: ?(?P<message>.*))?")
GROUP_MARGIN = re.compile(r"^ +\| ?")  # an exception group draws this to the left of each line
INDENTED_START = re.compile(r"(?P<margin> *)(Traceback|  \+ Exception Group Traceback) \(most recent")
# What is left of an exception that only wraps the learner's, once the frames of libraries are gone.
EMPTY_WRAPPER = re.compile(r"\n+The above exception was the direct cause.*\n+Traceback.*\n\S.*")
CHAINED = ("The above exception was the direct cause", "During handling of the above exception")
PYDANTIC_LINK = re.compile(r"\s+For further information visit \S+")
NOT_THE_LEARNERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]), "<frozen ", "<string>")
LIBRARY_FOLDER = re.compile(r"[/\\](site-packages|dist-packages|Lib|lib[/\\]python3[\d.]*)[/\\]")
MAX_MESSAGE = 600


def is_learners_file(file: str) -> bool:
    """Whether `file` is a cell or a file of the user's, and not Python, a library or these helpers."""
    return not file.startswith(NOT_THE_LEARNERS) and not LIBRARY_FOLDER.search(file)


def crash_of(error: BaseException, is_own: Callable[[str], bool] = is_learners_file) -> Crash:
    """The crash behind an exception that was raised in this process."""
    while True:
        error = unwrap(error)
        frames = traceback.extract_tb(error.__traceback__)
        own_frames = [frame for frame in frames if is_own(frame.filename)]
        cause = error.__cause__ if error.__suppress_context__ else error.__context__
        if own_frames or cause is None:
            break
        error = cause

    name = type(error).__name__
    if isinstance(error, SyntaxError) and error.filename and is_own(error.filename):  # its line is no frame
        return Crash(name, error.msg, error.filename, error.lineno or 0, (error.text or "").strip())
    message = _tidy(str(error))
    if not own_frames:
        return Crash(name, message)
    frame = own_frames[-1]
    return Crash(name, message, frame.filename, frame.lineno or 0, frame.line or "")


def crash_in_log(log: str, is_own: Callable[[str], bool] = is_learners_file) -> Crash | None:
    """The last crash that a Python program printed, or None if `log` holds no traceback."""
    chains = _chains_in(log, is_own)
    for chain in reversed(chains):
        for crash in reversed(chain):
            if crash.file:
                return crash
    if chains:
        return chains[-1][0]  # the first exception of a chain is the cause of the others
    return None


def without_library_frames(log: str) -> str:
    """`log` with only the learner's frames in its tracebacks, if there are any of those."""
    lines = _plain_lines(log)
    crash = crash_in_log(log)
    if crash is None or not crash.file:
        return "\n".join(lines)
    kept = []
    is_in_library_frame = False
    for line in lines:
        frame = FRAME.fullmatch(line)
        if frame:
            is_in_library_frame = not is_learners_file(frame["file"])
        elif not line.startswith("    "):  # a frame's source line and its carets are indented like this
            is_in_library_frame = False
        if not is_in_library_frame:
            kept.append(line)
    return EMPTY_WRAPPER.sub("", "\n".join(kept))


def _plain_lines(log: str) -> list[str]:
    """The lines of `log`, without the margins that `rich` and exception groups put before a traceback."""
    lines = []
    margin = ""
    for line in printable(log).splitlines():
        start = INDENTED_START.match(line)
        if start:
            margin = start["margin"]
        line = line.removeprefix(margin).rstrip()
        lines.append(GROUP_MARGIN.sub("", line))
    return lines


@dataclass
class _Printed:
    """One traceback in a log."""

    is_chained: bool  # Python printed it as a result of the traceback before it
    frames: list[tuple[str, int, str]] = field(default_factory=list)  # file, line number, line
    exception: str = ""
    message: str = ""


def _chains_in(log: str, is_own: Callable[[str], bool]) -> list[list[Crash]]:
    chains: list[list[Crash]] = []
    for printed in _tracebacks_in(log):
        if printed.exception.endswith("ExceptionGroup"):  # the exceptions inside it follow, and say more
            continue
        own_frames = [frame for frame in printed.frames if is_own(frame[0])]
        place = own_frames[-1] if own_frames else ("", 0, "")
        crash = Crash(printed.exception, _tidy(printed.message), *place)
        if printed.is_chained and chains:
            chains[-1].append(crash)
        else:
            chains.append([crash])
    return chains


def _tracebacks_in(log: str) -> Iterator[_Printed]:
    """A traceback is a row of frames, and then the first line that is not indented."""
    lines = _plain_lines(log)
    printed = _Printed(is_chained=False)
    for index, line in enumerate(lines):
        following = lines[index + 1 : index + 5]
        frame = FRAME.fullmatch(line)
        if frame:
            has_source = bool(following) and following[0].startswith("    ")
            source = following[0].strip() if has_source else ""
            printed.frames.append((frame["file"], int(frame["number"]), source))
        elif line.startswith(CHAINED):
            printed.is_chained = True
        elif printed.frames and not line.startswith(" "):
            raised = EXCEPTION.fullmatch(line)
            if raised:
                printed.exception = raised["name"]
                printed.message = _whole_message(raised["name"], raised["message"] or "", following)
                yield printed
            printed = _Printed(is_chained=False)


def _whole_message(exception: str, first_line: str, following: list[str]) -> str:
    """Pydantic names the field and its fault in the next two lines. Other lines may be unrelated."""
    if exception == "ValidationError":
        return "\n".join([first_line, *following[:2]]).strip()
    return first_line


def _tidy(message: str) -> str:
    return shorten(PYDANTIC_LINK.sub("", message), MAX_MESSAGE)
