"""A scratch copy of a learner's server has its code, and none of its data."""

import pytest

from course_helpers.errors import CourseError
from course_helpers.files.copying import scratch_copy


def test_the_code_beside_a_server_is_copied_and_its_data_is_not(home):
    code = ["notes.py", "helper.py", "schema.sql", "storage/__init__.py", "storage/inner/rows.py"]
    others = [
        "notes.db",
        ".env",
        "notes.json",
        "storage/notes.db",
        "unused/a.py",
        "env/pyvenv.cfg",
        "env/a.py",
    ]
    for name in code + others:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("import helper, storage  # env")
    copy = scratch_copy(home / "notes.py")
    files = [path for path in copy.parent.rglob("*") if path.is_file()]
    assert copy.name == "notes.py"
    assert {path.relative_to(copy.parent).as_posix() for path in files} == set(code)


def test_a_missing_file_is_named(home):
    with pytest.raises(CourseError, match="no file .*nots.py"):
        scratch_copy(home / "nots.py")
