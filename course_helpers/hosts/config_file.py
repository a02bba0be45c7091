"""Reading and changing a host's files, so that nothing is lost and no secret reaches git."""

import codecs
import os
import shutil
import stat
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from course_helpers.files.writing import write_whole
from course_helpers.hosts import jsonc
from course_helpers.hosts.jsonc import CannotEdit, Json
from course_helpers.hosts.table import Place

LOCK_SECONDS = 60


def load(place: Place) -> tuple[str, Json]:
    """The text of the config file, and what the text means."""
    try:
        text = read(place.path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise CannotEdit("it is not saved as UTF-8") from None
    config = jsonc.parse(text)
    if not isinstance(config, dict):
        raise CannotEdit("it does not hold a JSON object")
    if not isinstance(config.get(place.host.servers_key, {}), dict):
        raise CannotEdit(f'its "{place.host.servers_key}" is not a JSON object')
    return text, config


def save(place: Place, text: str, *, holds_secret: bool = False) -> list[str]:
    keeps_mark = place.host.takes_byte_order_mark and read(place.path).startswith(codecs.BOM_UTF8)
    data = text.encode("utf-8-sig" if keeps_mark else "utf-8", "backslashreplace")
    return write(place.path, data, holds_secret=holds_secret)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Other installs wait meanwhile. Otherwise the last one to write would undo the changes of the others."""
    path = path.resolve()  # two links may lead to one file
    try:
        with FileLock(_backup_folder(path) / f"{path.name}.lock", timeout=LOCK_SECONDS):
            yield
    except Timeout:
        raise CannotEdit(f"another mcp-course command has been changing it for {LOCK_SECONDS} s") from None


def read(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def require_writable(path: Path) -> None:
    if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
        raise CannotEdit("it is read-only")


def write(path: Path, data: bytes, *, holds_secret: bool = False) -> list[str]:
    """Replace `path` in one step. If the file was there before, return a line that names its backup."""
    lines = []
    if path.exists():
        backup = _free_backup_name(path)
        write_whole(backup, path.read_bytes(), private=True, like=path)
        lines.append(f"Backup of the old file: {backup}")
        if holds_secret:
            path.chmod(0o600)
    write_whole(path, data, private=True)
    return lines


def _backup_folder(path: Path) -> Path:
    folder = path.with_name(".mcp-course-backups")
    folder.mkdir(parents=True, exist_ok=True)
    ignore_file = folder / ".gitignore"
    if not read(ignore_file):
        ignore_file.write_bytes(b"*\n")  # the folder hides itself, in any repository
    return folder


def _free_backup_name(path: Path) -> Path:
    folder = _backup_folder(path)
    number = 1
    while os.path.lexists(folder / f"{path.name}.{number}.bak"):
        number += 1
    return folder / f"{path.name}.{number}.bak"


def git_would_commit(path: Path) -> bool:
    if not shutil.which("git"):
        return False
    path = path.resolve()
    question = ["git", "-C", str(path.parent), "check-ignore", "-q", path.name]
    # The exit code is 0 for a file that git ignores, and 128 outside a repository.
    return subprocess.run(question, capture_output=True).returncode == 1
