"""Where each host keeps its files, and changing them so that nothing is lost and no secret reaches git."""

import codecs
import os
import re
import shutil
import stat
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

from course_helpers.errors import CourseError
from course_helpers.files.writing import write_whole
from course_helpers.hosts import jsonc
from course_helpers.hosts.jsonc import CannotEdit, Json

Folder = str | Path | None

HOSTS = ("lmstudio", "claude-desktop", "claude-code", "cursor", "vscode")


def host_named(text: str) -> str:
    """The host that `text` means, however it is spelled: "LM Studio" is lmstudio."""
    for host in HOSTS:
        if host.replace("-", "") == re.sub(r"[\s_-]", "", text.lower()):
            return host
    raise CourseError(f"There is no host {text!r}.\nChoose from: {', '.join(HOSTS)}.")


def config_path(host: str, home: Folder = None, project: Folder = None) -> Path:
    """The file that `host` reads. A given `home` stands in for the whole machine, the project included."""
    host, user = host_named(host), absolute(home or Path.home())
    folder, variables = absolute(project or home or Path.cwd()), {} if home else dict(os.environ)
    if host == "lmstudio":
        pointed = read(user / ".lmstudio-home-pointer").decode("utf-8-sig", "replace").strip()
        usual = ".cache/lm-studio" if (user / ".cache/lm-studio").exists() else ".lmstudio"
        return absolute(variables.get("LMSTUDIO_HOME") or user / (pointed or usual)) / "mcp.json"
    if host == "claude-desktop":
        return _app_settings(user, variables) / "Claude" / "claude_desktop_config.json"
    if host == "cursor":
        return (folder if project or (folder / ".cursor").is_dir() else user) / ".cursor" / "mcp.json"
    return folder / ".mcp.json" if host == "claude-code" else folder / ".vscode" / "mcp.json"


def host_and_config(host: str, home: Folder, project: Folder) -> tuple[str, Path]:
    for given in (home, project):
        if given and not absolute(given).is_dir():
            raise CourseError(f"There is no folder {given}.\nCheck its name, or make it first.")
    return host_named(host), config_path(host, home, project)


def _app_settings(user: Path, variables: dict[str, str]) -> Path:
    if sys.platform == "darwin":
        return user / "Library" / "Application Support"
    if sys.platform == "win32":  # Windows gives a packaged app a Roaming folder of its own
        packages = Path(variables.get("LOCALAPPDATA") or user / "AppData/Local", "Packages")
        packaged = sorted(folder.parent for folder in packages.glob("Claude_*/LocalCache/Roaming/Claude"))
        return packaged[0] if packaged else Path(variables.get("APPDATA") or user / "AppData/Roaming")
    return Path(variables.get("XDG_CONFIG_HOME") or user / ".config")


def is_installed(host: str, config: Path, user: Path) -> bool:
    """Hosts make their folder when they first run. Two read only the project, which tells us nothing."""
    if host in ("claude-code", "vscode") or config.parent.is_dir():
        return True
    return host == "cursor" and (user / ".cursor").is_dir()


def servers_key(host: str) -> str:
    return "servers" if host == "vscode" else "mcpServers"


def absolute(path: str | Path) -> Path:
    """Not `resolve`: following the link of a virtual environment's python would leave its packages behind."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def git_would_commit(path: Path) -> bool:
    path = path.resolve()
    asking = ["git", "-C", str(path.parent), "check-ignore", "-q", path.name]
    return bool(shutil.which("git")) and subprocess.run(asking, capture_output=True).returncode == 1


def load(path: Path, host: str) -> tuple[str, Json]:
    try:
        config = jsonc.parse(text := read(path).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise CannotEdit("it is not saved as UTF-8") from None
    if not isinstance(config, dict):
        raise CannotEdit("it does not hold a JSON object")
    if not isinstance(config.get(servers_key(host), {}), dict):
        raise CannotEdit(f'its "{servers_key(host)}" is not a JSON object')
    return text, config


def save(path: Path, host: str, text: str, *, dry_run: bool, has_secret: bool = False) -> list[str]:
    # The two desktop apps may refuse a byte-order mark.
    keeps_mark = read(path).startswith(codecs.BOM_UTF8) and host not in ("lmstudio", "claude-desktop")
    data = text.encode("utf-8-sig" if keeps_mark else "utf-8", "backslashreplace")
    return write(path, data, dry_run=dry_run, has_secret=has_secret)


def read(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def write(path: Path, data: bytes, *, dry_run: bool, has_secret: bool = False) -> list[str]:
    """Replace `path` in one step. If it was there before, return a line that names its backup."""
    if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
        raise CannotEdit("it is read-only")
    if dry_run:
        return []
    lines = []
    if path.exists():
        folder = path.with_name(".mcp-course-backups")
        write_whole(folder / ".gitignore", b"*\n")  # the folder hides itself, in any repository
        names = (folder / f"{path.name}.{number}.bak" for number in count(1))
        backup = next(name for name in names if not os.path.lexists(name))
        write_whole(backup, path.read_bytes(), private=True, like=path)
        lines.append(f"Backup: {backup}")
        if has_secret:
            path.chmod(0o600)
    write_whole(path, data, private=True)
    return lines


def plugin_copy(config: Path, name: str) -> Path:
    """Where the raw server goes in LM Studio's plugin folder. Only our own files there are touched."""
    return config.parent / "extensions" / "plugins" / "mcp" / name / "hello_raw.py"


def add_copy(source: Path, copy: Path, *, is_update: bool, dry_run: bool) -> list[str]:
    if read(copy) == source.read_bytes():
        return []
    if copy.exists() and not is_update:
        raise CannotEdit(f"a different {copy} is in the way (move it, or choose another --name)")
    backup = write(copy, source.read_bytes(), dry_run=dry_run)
    return [f"{'Would copy' if dry_run else 'Copied'} the server to {copy}", *backup]


def remove_copy(source: Path, copy: Path, *, dry_run: bool) -> list[str]:
    if not copy.exists():
        return []
    if copy.read_bytes() != read(source) or copy.samefile(source):
        return [f"Kept {copy}, which may hold your edits"]
    if dry_run:
        return [f"Would delete {copy}"]
    copy.unlink()
    with suppress(OSError):  # the log is in use, or the folder holds more
        copy.with_suffix(".log").unlink(missing_ok=True)
        copy.parent.rmdir()
    return [f"Deleted {copy}"]
