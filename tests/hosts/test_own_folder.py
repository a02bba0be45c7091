"""Lesson 05 saves files in a folder that belongs to the learner."""

from contextlib import chdir

from scripts.runner import read_lesson


def test_running_the_lesson_again_keeps_the_learners_edits(tmp_path):
    cells = read_lesson("notebooks/05_real_hosts.ipynb").cells
    saving = "\n".join(
        cell.source for cell in cells if cell.cell_type == "code" and "save_new(" in cell.source
    )
    (tmp_path / "notebooks").mkdir()
    with chdir(tmp_path / "notebooks"):
        exec(saving, {})
        files = sorted((tmp_path / "my_servers" / "first_server").iterdir())
        assert [file.name for file in files] == ["client.py", "opencode.json", "server.py"]
        for file in files:
            file.write_text("mine")
        exec(saving, {})
    assert [file.read_text() for file in files] == ["mine"] * 3
