"""Hints and saved progress. The exercises themselves are tested in tests/notebooks."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from course_helpers.errors import CourseError
from course_helpers.exercises import check, hint, progress
from course_helpers.exercises.catalog import find
from course_helpers.exercises.marks import save
from course_helpers.exercises.starters import is_starter, starter_of

pytestmark = pytest.mark.anyio


def test_hints_come_one_at_a_time(capsys):
    first, second, third = find("01.tables").hints
    hint(" 1.Tables ")
    assert first in (shown := capsys.readouterr().out) and second not in shown
    for _ in range(3):
        hint("01.tables")
    assert third in (shown := capsys.readouterr().out) and 'solution("01.tables")' in shown


def test_an_unknown_exercise_names_the_known_ones():
    with pytest.raises(CourseError, match="Lesson 01 has: .*01.power"):
        hint("01.powr")


def test_a_pass_is_kept_whatever_other_kernels_save(home, monkeypatch, capsys):
    for folder in ("notebooks", "servers"):
        (home / folder).mkdir()
    (home / "notebooks" / "01_first_server.ipynb").touch()
    monkeypatch.chdir(home / "notebooks")
    statuses = ["not yet", "not attempted"] * 20 + ["passed"] + ["not yet"] * 20
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda status: save("01.power", status), statuses))
    (home / ".course" / "progress-v1" / "01.power.passed").write_bytes(b"\xff damaged")
    (home / ".course" / "progress-v1" / "01.root.tried").touch()
    progress()
    shown = capsys.readouterr().out.replace("\N{NO-BREAK SPACE}", " ")
    assert shown.startswith("1 of ") and "✓ power" in shown and "… root" in shown and "○ tables" in shown


async def test_a_damaged_progress_folder_blocks_nothing(home, capsys):
    (home / ".course").write_text("not a folder")
    await check("08.review", lambda reviewed, current: [t.name for t in current if t not in reviewed])
    progress()
    shown = capsys.readouterr().out
    assert "Passed" in shown and "Progress was not saved" in shown and "0 of " in shown


@pytest.mark.parametrize("edit, unchanged", [("# a thought\r\n", True), ("exit()\r\n", False), ("(", False)])
async def test_only_the_starters_own_code_counts_as_unchanged(home, capsys, edit, unchanged):
    in_a_cell, in_a_file = find("01.power"), find("09.sum")
    assert is_starter(in_a_cell, edit + starter_of(in_a_cell)) == unchanged
    saved = edit + starter_of(in_a_file).partition("\n")[2].replace("\n", "\r\n")
    (home / "adder.py").write_bytes(saved.encode("utf-8-sig"))
    await check("09.sum", home / "adder.py")
    assert ("Not attempted" in capsys.readouterr().out) == unchanged
