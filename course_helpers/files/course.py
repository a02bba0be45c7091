"""Where the course is: its own files, in the wheel or a clone, and the learner's copy of them."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
COURSE = PACKAGE / "course" if (PACKAGE / "course").is_dir() else PACKAGE.parent
SERVERS = COURSE / "servers"
RECORD = ".course/workspace.json"


def is_clone(folder: Path) -> bool:
    return (folder / "course_helpers" / "__init__.py").is_file() and (folder / "notebooks").is_dir()


def is_workspace(folder: Path) -> bool:
    if is_clone(folder):
        return False
    if (folder / RECORD).is_file():
        return True
    if not (folder / "servers").is_dir():
        return False
    # If the learner deleted the record, the lessons still mark the workspace.
    lessons = [folder / "notebooks" / path.name for path in COURSE.glob("notebooks/*.ipynb")]
    return any(path.is_file() for path in lessons)


def course_folder_around(place: Path) -> Path | None:
    """The nearest workspace or clone that is `place`, or that contains `place`."""
    for folder in (place, *place.parents):
        if is_workspace(folder) or is_clone(folder):
            return folder
    return None


def learner_folder() -> Path:
    """The folder that holds the learner's lessons, settings and progress, seen from the working folder."""
    here = Path.cwd()
    top = course_folder_around(here) or here
    if is_workspace(top):
        return top
    if here.is_relative_to(top / "notebooks") or here.is_relative_to(top / "servers"):
        return top  # an author is running the originals in a clone
    if is_workspace(top / "workspace"):
        return top / "workspace"
    return top


def command(*arguments: str | Path) -> str:
    """`mcp-course` and its arguments, spelled so that they work in the terminal that we print to."""
    words = [*_program(), *map(str, arguments)]
    is_windows_shell = sys.platform == "win32" and "MSYSTEM" not in os.environ  # Git Bash sets MSYSTEM
    if is_windows_shell:
        return " ".join(_quote_for_windows(word) for word in words)
    return shlex.join(words)


def _program() -> list[str]:
    if shutil.which("mcp-course"):
        # scripts/bootstrap.py puts .venv on our PATH, but not on the PATH of the terminal that started us.
        is_activated = "VIRTUAL_ENV" in os.environ or "JUPYTER_CONFIG_PATH" in os.environ
        is_made_by_bootstrap = Path(sys.prefix).resolve() in (COURSE / ".venv", COURSE / ".tools/frameworks")
        if is_activated or not is_made_by_bootstrap:
            return ["mcp-course"]
    full_path = shutil.which("mcp-course", path=sysconfig.get_path("scripts"))
    if full_path:
        return [full_path]
    return [sys.executable, "-m", "course_helpers"]


def _quote_for_windows(word: str) -> str:
    """PowerShell takes a command that starts with a quote for a string. `C:"\\My files"` suits cmd too."""
    if re.fullmatch(r"[\w.:/\\-]+", word):
        return word
    drive = word[:2] if word[1:2] == ":" else ""
    return f'{drive}"{word.removeprefix(drive)}"'
