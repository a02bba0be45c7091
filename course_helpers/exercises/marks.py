"""Saved progress: one empty file for each result, such as `.course/progress-v1/01.power.passed`.

A mark is only ever created, and its content is never read. So kernels cannot overwrite each other's marks, a
damaged mark still counts, and a pass stays a pass. The folder's name carries the version of this format.
"""

from pathlib import Path

from course_helpers.exercises.verdicts import Status
from course_helpers.files.course import learner_folder

ENDINGS: dict[Status, str] = {"not yet": "tried", "passed": "passed"}  # the better result comes later


def save(name: str, status: Status) -> None:
    if status not in ENDINGS:
        return
    folder = _folder()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name.lower()}.{ENDINGS[status]}").touch()


def best_results() -> dict[str, Status]:
    """The best result of each exercise that was ever attempted, by its name in lower case."""
    results: dict[str, Status] = {}
    folder = _folder()
    for status, ending in ENDINGS.items():
        for mark in folder.glob(f"[!.]*.{ending}"):  # macOS may add hidden files such as ._01.power.passed
            results[mark.stem] = status
    return results


def _folder() -> Path:
    return learner_folder() / ".course" / "progress-v1"
