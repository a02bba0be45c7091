"""What each lesson must show, in order. The prose relies on it, so refreshing the outputs is no cure."""

import importlib


def text_of(cell):
    return "".join(
        (output.get("text") or output.get("data", {}).get("text/plain", "")).rstrip("\n") + "\n"
        for output in cell.get("outputs", [])
    )


def assert_shown_in(name, cells):
    text = "".join(map(text_of, cells))
    position = 0
    for expected in importlib.import_module(f"{__name__}.lesson{name[:2]}").SHOWN:
        found = text.find(expected, position)
        assert found >= 0, (
            f"{name} does not show {expected!r}. From there on, it shows:\n{text[position:][:400]}"
        )
        position = found + len(expected)


def assert_shown(name, notebook):
    assert_shown_in(name, notebook.cells)
    starters = sum("exercise" in cell.metadata.get("tags", []) for cell in notebook.cells)
    verdicts = "".join(map(text_of, notebook.cells)).count("○ Not attempted:")
    assert verdicts == starters, f"Not every starter of {name} is 'not attempted'"
