"""run_uv on a small project. Lesson 14's own run covers building and installing."""

import tomllib
from importlib.metadata import version

import pytest

from course_helpers.errors import CourseError
from course_helpers.files.offline_uv import run_uv


def write_project(folder, dependency):
    text = f'[project]\nname = "small"\nversion = "1"\ndependencies = ["{dependency}"]\n'
    (folder / "pyproject.toml").write_text(text, encoding="utf-8")


def test_it_locks_the_installed_versions_whatever_the_settings_of_the_user(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_FROZEN", "1")
    write_project(tmp_path, "anyio")
    run_uv("lock", cwd=tmp_path)

    lock = (tmp_path / "uv.lock").read_text(encoding="utf-8")
    locked = {package["name"]: package["version"] for package in tomllib.loads(lock)["package"]}
    assert locked["anyio"] == version("anyio")
    assert locked["idna"] == version("idna")  # anyio needs it
    assert "://" not in lock


def test_a_lock_file_that_is_out_of_date_is_refused(tmp_path):
    write_project(tmp_path, "idna")
    run_uv("lock", cwd=tmp_path)
    write_project(tmp_path, "h11")
    with pytest.raises(CourseError, match="--locked"):
        run_uv("export", "--locked", cwd=tmp_path)


@pytest.mark.parametrize(
    ("dependency", "words"),
    [("not-in-the-course", "needs not-in-the-course"), ("idna=3", "cannot be read"), ('"', "cannot be read")],
)
def test_a_bad_dependency_is_named(tmp_path, dependency, words):
    write_project(tmp_path, dependency)
    with pytest.raises(CourseError, match=words):
        run_uv("lock", cwd=tmp_path)
