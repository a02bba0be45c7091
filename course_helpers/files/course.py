"""Where the course is: its own files, in the wheel or a clone, and the learner's copy of them."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
COURSE = _PACKAGE / "course" if (_PACKAGE / "course").is_dir() else _PACKAGE.parent
SERVERS = COURSE / "servers"
RECORD = ".course/workspace.json"


def is_clone(folder: Path) -> bool:
    return (folder / "course_helpers").is_dir() and (folder / "notebooks").is_dir()


def is_workspace(folder: Path) -> bool:
    # The lessons still mark it when its record was deleted.
    lessons = (folder / "notebooks" / path.name for path in COURSE.glob("notebooks/*.ipynb"))
    has_course = (folder / "servers").is_dir() and any(path.is_file() for path in lessons)
    return ((folder / RECORD).is_file() or has_course) and not is_clone(folder)


def learner_folder() -> Path:
    """The folder that holds the learner's lessons, settings and progress, seen from the working folder.

    That is the workspace around it, or the clone whose lessons and servers it is among. Anywhere else it is
    `workspace`, in the clone or right here, or without one the clone or the working folder itself.
    """
    here = Path.cwd()
    top = next((folder for folder in (here, *here.parents) if is_workspace(folder) or is_clone(folder)), here)
    is_among_lessons = any(here.is_relative_to(top / name) for name in ("notebooks", "servers"))
    if is_workspace(top) or is_among_lessons or not is_workspace(top / "workspace"):
        return top
    return top / "workspace"


def command(*arguments: str | Path) -> str:
    """`mcp-course` and its arguments, spelled so that they work in the terminal that we print to."""
    ours = shutil.which("mcp-course", path=sysconfig.get_path("scripts"))
    # scripts/bootstrap.py puts .venv on our PATH, but not on that of the terminal behind it.
    is_activated = "VIRTUAL_ENV" in os.environ or "JUPYTER_CONFIG_PATH" in os.environ
    if shutil.which("mcp-course") and (is_activated or Path(sys.prefix).resolve() != COURSE / ".venv"):
        ours = "mcp-course"
    words = [ours] if ours else [sys.executable, "-m", "course_helpers"]
    is_windows_shell = sys.platform == "win32" and "MSYSTEM" not in os.environ  # Git Bash sets that
    return " ".join(
        map(_quote_for_windows if is_windows_shell else shlex.quote, map(str, [*words, *arguments]))
    )


def _quote_for_windows(word: str) -> str:
    """PowerShell takes a command that starts with a quote for a string. `C:"\\My files"` suits cmd too."""
    return word if re.fullmatch(r"[\w.:/\\-]+", word) else re.sub(r"^(\w:|)(.*)", r'\1"\2"', word)
