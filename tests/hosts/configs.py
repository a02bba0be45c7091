"""Config files for the tests of `install`."""

import json
import sys
from pathlib import Path

import pytest

from course_helpers.hosts import HOSTS, config_path

TOKEN = "s3cret-token"
THEIRS = {"theme": "café", "mcpServers": {"other": {"command": "C:\\tools\\new.exe", "env": {"KEY": TOKEN}}}}
TEXT = json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
SMALL = Path(__file__).with_name("small_server.py")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and links")


def prepare(host="cursor", data=None):
    path = config_path(host)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(TEXT.encode() if data is None else data)
    return path


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def backup(path):
    return path.parent / ".mcp-course-backups" / f"{path.name}.1.bak"


def load(path):
    return json.loads(path.read_bytes())


def stored(host, name):
    """The entry as the file holds it."""
    return load(config_path(host))[HOSTS[host].servers_key][name]


def edit_entry(host, name, env=(), **options):
    """Add to an entry as a user would in an editor."""
    path = config_path(host)
    config = load(path)
    entry = config[HOSTS[host].servers_key][name]
    entry[HOSTS[host].env_key].update(env)
    entry.update(options)
    path.write_text(json.dumps(config))
