"""The workspace's record of what the course last wrote there: `.course/workspace.json`.

Format 1   {"files": {NAME: {"content": FINGERPRINT}}}
Format 2   {"files": {NAME: FINGERPRINT}}
Format 3   also "lessons": {NAME: BASE}, and "imports_rewritten": true or false
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from course_helpers.errors import CourseError
from course_helpers.files.course import RECORD
from course_helpers.files.writing import write_whole

FORMAT = 3


@dataclass
class Record:
    files: dict[str, str] = field(default_factory=dict)
    lessons: dict[str, list[str]] = field(default_factory=dict)
    imports_rewritten: bool = False


def read_record(folder: Path) -> Record:
    """A lost or damaged record is empty. Then a file that no release had counts as edited."""
    try:
        stored = json.loads((folder / RECORD).read_bytes())
        if stored["format"] > FORMAT:
            raise CourseError(
                f"The workspace {folder} was made by a newer version of the course.\n"
                "Upgrade the course, or use another folder."
            )
        files = dict(stored["files"].items())
        if stored["format"] == 1:
            files = {name: entry["content"] for name, entry in files.items()}
        return Record(files, dict(stored.get("lessons", {})), stored.get("imports_rewritten") is True)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return Record()


def write_record(folder: Path, record: Record) -> None:
    stored = {"format": FORMAT, **vars(record)}
    write_whole(folder / RECORD, json.dumps(stored, indent=1).encode())
