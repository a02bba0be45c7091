"""Writing a person's files, so that nothing is lost and no secret reaches git."""

import os
import secrets
import shutil
import sys
from pathlib import Path

KEY_FILES = (".env*", "*.env", "env.txt")  # `.env`, and its misnamed twins


def write_whole(path: Path, data: bytes, *, private: bool = False, like: Path | None = None) -> None:
    """Write in one step, since half a file would look damaged to a reader, or like a learner's edit.

    It keeps the owner and mode of `like`, by default the old file. A new `private` file is only its owner's.
    """
    path, like = path.resolve(), like or path  # a link, into a dotfiles folder perhaps, has to stay a link
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.touch(mode=0o600 if private else 0o666, exist_ok=False)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if like.exists():
            old, new = like.stat(), draft.stat()
            if sys.platform != "win32" and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                os.chown(draft, old.st_uid, old.st_gid)
            shutil.copymode(like, draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def keep_keys_out_of_git(folder: Path) -> None:
    """Make git ignore `.env` in and below `folder`, with its misnamed twins and Jupyter's checkpoints."""
    path = folder / ".gitignore"
    old = path.read_bytes() if path.exists() else b""
    wanted = [pattern.encode() for pattern in (*KEY_FILES, ".ipynb_checkpoints/")]
    if missing := [line for line in wanted if line not in old.splitlines()]:
        write_whole(path, b"\n".join([*old.splitlines(), *missing, b""]))
