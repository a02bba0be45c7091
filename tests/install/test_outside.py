"""The course, installed in each documented way into a folder with spaces and accents."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from course_helpers.files import course
from course_helpers.workspace import originals
from scripts.lab_browser import serve
from tests.jupyter_api import run_cells

pytestmark = pytest.mark.install

# Taken before the scratch home replaces it: installers need the developer's index settings and caches.
INSTALLER = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
UV = [sys.executable, "-m", "uv"]
PROGRAMS = "Scripts" if os.name == "nt" else "bin"
SECRET = "not-a-real-key-4f9a"


def run(*command, cwd, env=INSTALLER):
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture
def clone(tmp_path):
    """A repository of the working tree as it is now, with a learner's secrets lying about in it."""
    clone = tmp_path / "dépôt du cours"
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=course.COURSE)
    for name in listed.split("\0"):
        if (course.COURSE / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(course.COURSE / name, clone / name)
    for name in (".env", "notebooks/.env", "servers/.env", "servers/hello_raw.log"):
        (clone / name).write_text(f"OPENAI_API_KEY={SECRET}")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "The course"]):
        run("git", *words, cwd=clone, env=os.environ)
    return clone


def install(requirement, clone):
    venv = clone.parent / "mon été" / "venv"
    run(*UV, "venv", "--python", sys.executable, venv, cwd=clone)
    options = ["--python", venv, "--constraint", "constraints.txt", "--compile-bytecode"]
    run(*UV, "pip", "install", *options, requirement, cwd=clone)
    clone.rename(clone.with_name("gone"))  # nothing may lead back to it
    return venv, [shutil.which("mcp-course", path=venv / PROGRAMS)]


def from_a_wheel(clone):
    run(*UV, "build", "--out-dir", clone.parent / "dist", cwd=clone)
    (wheel,) = clone.parent.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "course_helpers/course/.env.example" in archive.namelist()
        assert [name for name in archive.namelist() if SECRET.encode() in archive.read(name)] == []
    return install(wheel, clone)


def from_a_git_url(clone):
    return install(f"mcp-notebook-course @ git+{clone.as_uri()}", clone)


def from_a_checkout(clone):
    bootstrap = [sys.executable, clone / "scripts" / "bootstrap.py"]
    first, second = (run(*bootstrap, cwd=clone) for _ in range(2))
    assert "Installing" in first and "again with pip" not in first and second == ""
    assert not shutil.which("ruff", path=clone / ".venv" / PROGRAMS)
    assert run("git", "status", "--porcelain", cwd=clone) == ""
    return clone / ".venv", [*bootstrap, "mcp-course"]


@pytest.mark.parametrize("way", [from_a_wheel, from_a_git_url, from_a_checkout])
def test_a_learner_installs_runs_lesson_03_and_keeps_an_edit(way, clone, tmp_path):
    venv, command = way(clone)
    desk, environment = tmp_path / "bureau de Zoë", {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    desk.mkdir()
    run(*command, "init", "mon cours", cwd=desk, env=environment)
    mine = desk / "mon cours"
    assert [name for name in originals.names() if not (mine / name).is_file()] == []

    edited = mine / "servers" / "calculator.py"
    edited.write_bytes(edit := edited.read_bytes() + b"# mine\n")
    assert "servers/calculator.py" in run(*command, "init", mine, cwd=desk, env=environment)
    with serve([*command, "lab", "mon cours"], desk, environment) as server:
        where = f"import sys, os; assert os.path.samefile(sys.prefix, {str(venv)!r})"
        shown = run_cells(server["url"], server["token"], originals.find("3"), extra=[where])
    assert "Calling tool: add" in shown
    assert Path(server["root_dir"]).samefile(mine) and edited.read_bytes() == edit
    assert "Ready for class" in run(*command, "doctor", mine, cwd=desk, env=environment)
