"""The earlier releases, taken from this repository's history, and the workspaces that they make."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from course_helpers.files.course import COURSE

COMMITS = {"0.1.0": "fcd6120", "0.2.0": "b86c9a7"}
# Each program writes `solutions/`, as `export --solutions` of that release does, but without the slow pages.
WRITE_SOLUTIONS = {
    "0.1.0": """
from pathlib import Path
from course_helpers.cli.export import _solutions, _write
_write(Path.cwd(), _solutions())
""",
    "0.2.0": """
from pathlib import Path
from course_helpers.exercises import with_solutions
from course_helpers.workspace.export import _solutions, write_whole
for name, data in _solutions(with_solutions).items():
    write_whole(Path(name), data)
""",
}


@dataclass(frozen=True)
class Release:
    version: str
    folder: Path  # its source, with the `workspace` and the `solutions` that it made


@pytest.fixture(scope="session", params=COMMITS)
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = ["git", "archive", "-o", folder / "old.zip", COMMITS[request.param]]
    if not shutil.which("git") or subprocess.run(archive, cwd=COURSE).returncode:
        pytest.skip("This needs git, and the repository's history: git fetch --unshallow")
    shutil.unpack_archive(folder / "old.zip", folder)
    path = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": path, "JUPYTER_RUNTIME_DIR": str(folder / "runtime")}
    for arguments in (["-m", "course_helpers", "init"], ["-c", WRITE_SOLUTIONS[request.param]]):
        subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True)
    return Release(request.param, folder)


@pytest.fixture
def mine(release, tmp_path):
    return shutil.copytree(release.folder / "workspace", tmp_path / "workspace")
