import ast
import runpy
import sys

import pytest

from scripts import bootstrap


def test_an_old_python_gets_one_line(monkeypatch):
    with open(bootstrap.__file__, encoding="utf-8") as file:
        ast.parse(file.read(), feature_version=(3, 7))
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=r"\A[^\n]*3\.11 or later[^\n]*\Z"):
        patch.setattr(sys, "version_info", (3, 10, 13))
        runpy.run_path(bootstrap.__file__)


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """The folder and the extras of each install, in a course that is only pretended."""
    done = []

    def make_venv(venv):
        venv.programs.mkdir(parents=True, exist_ok=True)
        venv.python.touch()

    def install(venv, extras, everything_again):
        done.append((venv.name, extras))

    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).write_text("first")
    monkeypatch.setattr(bootstrap, "ROOT", tmp_path)
    monkeypatch.setattr(bootstrap, "make_venv", make_venv)
    monkeypatch.setattr(bootstrap, "install", install)
    return done


def set_up(*extras):
    bootstrap.set_up(bootstrap.venv_for(list(extras)), list(extras))


def test_it_installs_again_only_when_something_changed(tmp_path, installs):
    for extras in ([], [], ["dev"], []):
        set_up(*extras)
    assert installs == [(".venv", []), (".venv", ["dev"])]
    (tmp_path / "constraints.txt").write_text("second")
    set_up()
    (tmp_path / ".venv" / "course-installed.json").write_text("{")
    set_up()
    assert installs[2:] == [(".venv", ["dev"]), (".venv", [])]


def test_the_frameworks_never_reach_the_first_environment(tmp_path, installs):
    set_up("dev")
    set_up("frameworks")
    (tmp_path / "constraints.txt").write_text("second")
    set_up()
    assert installs == [(".venv", ["dev"]), (".tools/frameworks", ["frameworks"]), (".venv", ["dev"])]
