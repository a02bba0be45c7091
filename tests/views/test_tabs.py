"""Which files count as open, from what a Jupyter server reports."""

from datetime import UTC, datetime

from course_helpers.workspace.tabs import open_names

STARTED = 1000


def layout(saved, *keys):
    when = datetime.fromtimestamp(saved, UTC).isoformat()
    return {"data": dict.fromkeys(keys), "metadata": {"last_modified": when}}


def test_the_layout_of_a_browser_tab_that_has_gone_does_not_count():
    sessions = [
        {"path": "01.ipynb", "kernel": {"connections": 1}},
        {"path": "03.ipynb", "kernel": {"connections": 0}},
    ]
    layouts = [
        layout(STARTED + 1, "notebook:no_kernel.ipynb", "editor:open.py"),
        layout(STARTED - 1, "notebook:02.ipynb", "editor:before_the_restart.py"),
        layout(STARTED + 1, "notebook:03.ipynb", "editor:in_a_closed_tab.py"),
    ]
    assert open_names(sessions, layouts, STARTED) == {"01.ipynb", "no_kernel.ipynb", "open.py"}
