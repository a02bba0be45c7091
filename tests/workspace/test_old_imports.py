import pytest

from course_helpers.workspace.old_imports import MOVED, with_new_imports


@pytest.mark.parametrize(
    "old, new",
    [
        ("from course_helpers.core.wire import record  # see", "from course_helpers import record  # see"),
        (
            "from course_helpers.show import (\r\n    chat,  # a box\r\n    show as s,\r\n)\r\n",
            "from course_helpers import (\r\n    chat,  # a box\r\n    show as s,\r\n)\r\n",
        ),
        (
            "\ufefffrom course_helpers.talk.loop \\\n  import ask",
            "\ufefffrom course_helpers \\\n  import ask",
        ),
        ("if 1: from course_helpers.talk.hosts import *; x", "if 1: from course_helpers import *; x"),
        (
            "import course_helpers.show\ncourse_helpers.show.show(1)",
            "import course_helpers\ncourse_helpers.show(1)",
        ),
        (
            "from course_helpers.serving import serve\nimport course_helpers.course as course",
            "from course_helpers import serve\nimport course_helpers.files.course as course",
        ),
        ("import os, course_helpers.show as s", "import os, course_helpers as s"),
        ("course_helpers.show(1); f = course_helpers.show", None),
        ("from course_helpers import show\nfrom course_helpers.stdio import connect", None),
        ("from my_course_helpers.show import x", None),
    ],
)
def test_only_the_path_of_an_old_import_changes(old, new):
    once = with_new_imports("mine.py", old.encode() + b"\n# caf\xe9")
    assert once == (new or old).encode() + b"\n# caf\xe9"
    assert with_new_imports("mine.py", once) == once


@pytest.mark.parametrize(
    "line",
    [
        "from course_helpers.talk.models import Model",
        "from course_helpers.talk.models import (Call, Model as M,  # both\n choose_model)",
        "from course_helpers.talk.course import SERVERS",
        "from course_helpers.core.grading import Exercise, expect",
        *(f"import course_helpers.{module}" for module in MOVED),
    ],
)
def test_a_rewritten_import_works(line):
    names = {}
    exec(with_new_imports("mine.py", line.encode()), names)
    assert len(names) > 1
