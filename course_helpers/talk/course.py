"""Where the course's own notebooks and servers are: inside the wheel, or beside the package in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
COURSE = _PACKAGE / "course" if (_PACKAGE / "course").is_dir() else _PACKAGE.parent
NOTEBOOKS = COURSE / "notebooks"
SERVERS = COURSE / "servers"
