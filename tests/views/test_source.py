"""`show_source` colours a file in that file's own language."""

import pytest

from course_helpers.views import source


@pytest.mark.parametrize(
    "name, language",
    [("server.py", "python"), ("SERVER.PY", "python"), ("pyproject.toml", "toml"), ("nginx.conf", "text")],
)
def test_the_name_of_the_file_decides_its_language(home, monkeypatch, name, language):
    shown = []
    monkeypatch.setattr(source, "display", lambda data, raw: shown.append(data["text/markdown"]))
    (home / name).write_text("a = 1\n")
    source.show_source(name)
    assert shown == [f"```{language}\na = 1\n```"]
