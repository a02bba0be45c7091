"""Writing a person's files, so that nothing is lost and no secret reaches git."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

# `.env`, and the names that people give that file by mistake. Git minds the letter case.
KEY_FILES = (".env*", "*.env", "*.env.txt", "env", "env.txt", ".ENV*", "*.ENV", "ENV", "ENV.txt")


def write_whole(path: Path, data: bytes, *, private: bool = False, like: Path | None = None) -> None:
    """Write in one step, since half a file would look damaged to a reader, or like a learner's edit.

    It keeps the owner and mode of `like`, by default the old file. A new `private` file is only its owner's.
    """
    like = like or path
    path = path.resolve()  # a link has to stay a link, so we write to the file that it points to
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.touch(mode=0o600 if private else 0o666, exist_ok=False)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if like.exists():
            old = like.stat()
            new = draft.stat()
            if sys.platform != "win32" and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                os.chown(draft, old.st_uid, old.st_gid)
            shutil.copymode(like, draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def keep_keys_out_of_git(folder: Path) -> None:
    """Make git ignore settings files in and below `folder`, and Jupyter's copies of those files."""
    make_git_ignore(folder, [*KEY_FILES, ".ipynb_checkpoints/"])


def make_git_ignore(folder: Path, patterns: Iterable[str]) -> None:
    """Add each pattern that the `.gitignore` of `folder` does not have yet."""
    path = folder / ".gitignore"
    lines = path.read_bytes().splitlines() if path.exists() else []
    missing = [pattern.encode() for pattern in patterns if pattern.encode() not in lines]
    if missing:
        write_whole(path, b"\n".join([*lines, *missing, b""]))
