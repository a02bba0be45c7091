"""Copying a learner's server to a scratch folder, so that trying it cannot change their own data."""

import re
import shutil
from pathlib import Path

from course_helpers.errors import CourseError
from course_helpers.files.scratch import scratch_folder

CODE = (".py", ".sql")  # any other file, such as notes.db or .env, is the learner's data


def scratch_copy(server: str | Path, folder: Path | None = None) -> Path:
    """Copy the file `server` and the code beside it into `folder`, or a new folder. Return the copy's path.

    A subfolder is copied only if the code mentions its name, as `from storage import notes` does.
    """
    server = Path(server)
    if not server.is_file():
        raise CourseError(
            f"There is no file {server}.\nCheck the path, or run the cell that creates the file."
        )
    if folder is None:
        folder = scratch_folder()

    files = {server, *_code_in(server.parent, "*")}
    words = set()
    for file in files:
        words.update(re.findall(r"\w+", file.read_text(encoding="utf-8", errors="replace")))
    for subfolder in server.parent.iterdir():
        if subfolder.name not in words or not subfolder.is_dir():
            continue
        if not (subfolder / "pyvenv.cfg").exists():  # that would be a virtual environment
            files.update(_code_in(subfolder, "**/*"))

    for file in files:
        copy = folder / file.relative_to(server.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return folder / server.name


def _code_in(folder: Path, pattern: str) -> list[Path]:
    return [path for path in folder.glob(pattern) if path.suffix in CODE and path.is_file()]
