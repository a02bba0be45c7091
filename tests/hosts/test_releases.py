"""Entries that the released versions wrote. Those versions are taken from git, and really run."""

import io
import shutil
import subprocess
import sys
import zipfile

import pytest

from course_helpers.files.course import COURSE
from course_helpers.hosts import HOSTS, config_path, install, uninstall
from tests.hosts.configs import SMALL, TOKEN, load, prepare, stored

pytestmark = pytest.mark.usefixtures("proved")

OLD_HOSTS = ["lmstudio", "claude-desktop", "claude-code", "cursor", "vscode"]
INSTALL_ALL = """
for host in {hosts}:
    install(host, "weather/server.py", **{options})
install("lmstudio")
"""


def install_with_release(commit, module, options, home, folder):
    wanted = ["git", "archive", "--format=zip", commit, "course_helpers", "servers"]
    archive = subprocess.run(wanted, cwd=COURSE, capture_output=True)
    if archive.returncode != 0:
        pytest.skip(f"needs the git history, for commit {commit}")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)

    (home / "weather").mkdir()
    shutil.copy(SMALL, home / "weather" / "server.py")
    for host in OLD_HOSTS:
        prepare(host, b"{}")
    program = f"import sys; sys.path.insert(0, {str(folder)!r}); from {module} import install"
    program += INSTALL_ALL.format(hosts=OLD_HOSTS, options=options)
    subprocess.run([sys.executable, "-c", program], check=True)


def uninstall_everything():
    assert uninstall("lmstudio").changed
    for host in OLD_HOSTS:
        assert uninstall(host, "weather/server.py").changed
        config = load(config_path(host))
        assert config[HOSTS[host].servers_key] == {} and not config.get("inputs")


def test_entries_of_0_1_0(home, tmp_path):
    install_with_release("fcd6120", "course_helpers.talk.hosts", {}, home, tmp_path)
    assert stored("vscode", "server")["args"] == [str(home / "weather" / "server.py")]
    assert not install("vscode", "weather/server.py", name="server").changed
    uninstall_everything()


def test_entries_of_0_2_0(home, tmp_path):
    env = {"API_KEY": TOKEN, "READ_ONLY": "true"}
    install_with_release("b86c9a7", "course_helpers.hosts", {"env": env}, home, tmp_path)
    vscode = config_path("vscode")
    as_released = vscode.read_bytes()
    assert stored("vscode", "weather")["env"]["API_KEY"] == "${input:weather:API_KEY}"

    # The same command again repairs the entry, so that Copilot gets it.
    install("vscode", "weather/server.py", env=env)
    assert "${input:" not in vscode.read_text() and load(vscode)["inputs"] == []
    assert stored("vscode", "weather")["env"]["READ_ONLY"] == "true"

    vscode.write_bytes(as_released)
    receipt = install("vscode", "weather/server.py", dry_run=True)
    assert "Not kept from the old entry: API_KEY, READ_ONLY." in str(receipt)
    assert not install("cursor", "weather/server.py").changed  # its key is kept
    uninstall_everything()
