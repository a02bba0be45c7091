"""Changing a file that holds tokens, so that nothing is lost and nobody new can read it."""

import os
import shutil
import sys
import tempfile
from itertools import count
from pathlib import Path


def read(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def write(path: Path, data: bytes) -> Path | None:
    """Replace `path` in one step. If it was there before, return its backup."""
    target = path.resolve()  # a link, into a dotfiles folder perhaps, has to stay a link
    target.parent.mkdir(parents=True, exist_ok=True)
    backup = None
    if target.exists():
        old = target.read_bytes()
        names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
        backup = next(name for name in names if not os.path.lexists(name))
        _replace(backup, old, like=target)
    _replace(target, data, like=target)
    return backup


def _replace(path: Path, data: bytes, like: Path) -> None:
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")  # only its owner can read it
    try:
        with open(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        if like.exists():
            old, new = like.stat(), os.stat(draft)
            if sys.platform != "win32" and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                os.chown(draft, old.st_uid, old.st_gid)
            shutil.copymode(like, draft)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
