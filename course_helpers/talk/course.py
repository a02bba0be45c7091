"""Where the course is: its own files, in the wheel or a checkout, and the learner's copy of them."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
COURSE = _PACKAGE / "course" if (_PACKAGE / "course").is_dir() else _PACKAGE.parent
SERVERS = COURSE / "servers"


def learner_folder() -> Path:
    """The workspace or checkout in which this notebook runs."""
    here = Path.cwd()
    holds_course = (
        f for f in (here, *here.parents) if (f / "notebooks").is_dir() and (f / "servers").is_dir()
    )
    return next(holds_course, here)
