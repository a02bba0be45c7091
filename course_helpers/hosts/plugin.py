"""LM Studio's extras: the raw server's copy in its plugin folder, and its deeplink.

The plugin folder belongs to LM Studio, so we touch only our own files there.
"""

import base64
import json
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from course_helpers.files.course import SERVERS
from course_helpers.hosts import config_file
from course_helpers.hosts.jsonc import CannotEdit, Json
from course_helpers.hosts.table import Host, Place

RAW_SERVER = SERVERS / "hello_raw.py"


def raw_script(command: list[str]) -> Path | None:
    """The raw server, if that is what `command` runs. It is one file, so a copy works anywhere."""
    if len(command) == 2 and Path(command[1]).name == RAW_SERVER.name:
        return Path(command[1])
    return None


def copy_path(place: Place, name: str) -> Path:
    return place.path.parent / place.host.plugin_folder / name / RAW_SERVER.name


def add_copy(source: Path, copy: Path, *, is_update: bool, dry_run: bool) -> list[str]:
    """Returns a line for each change."""
    if config_file.read(copy) == source.read_bytes():
        return []
    if copy.exists() and not is_update:
        raise CannotEdit(f"a different file is already at {copy} (move that file, or choose another --name)")
    config_file.require_writable(copy)
    if dry_run:
        return [f"Would copy the server to {copy}"]
    backup = config_file.write(copy, source.read_bytes())
    return [f"Copied the server to {copy}", *backup]


def remove_copy(source: Path, copy: Path, *, dry_run: bool) -> list[str]:
    if not copy.exists():
        return []
    if copy.read_bytes() != config_file.read(source) or copy.samefile(source):
        return [f"Kept {copy}, because it may hold your edits."]
    if dry_run:
        return [f"Would delete {copy}"]
    copy.unlink()
    with suppress(OSError):  # the log is in use, or the folder holds more
        copy.with_suffix(".log").unlink(missing_ok=True)
        copy.parent.rmdir()
    return [f"Deleted {copy}"]


def deeplink(host: Host, name: str, written: Json) -> str:
    compact = json.dumps(written, separators=(",", ":"))
    encoded = base64.b64encode(compact.encode())
    return f"{host.deeplink}?name={quote(name)}&config={quote(encoded, safe='')}"
