"""Imports run one way, and load no more than they need."""

import re
import subprocess
import sys

import course_helpers
from course_helpers.files.course import COURSE, SERVERS

RANKS = {"views": 1, "exercises": 2, "cli": 3}  # every feature is 0
FOR_CONNECT = {"stdio", "running", "wire", "errors", "secrets", "text"}
IMPORT = re.compile(r"^\s*(?:from|import) course_helpers(?:\.| import )(\w+)", re.MULTILINE)


def loaded_by(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_no_feature_imports_a_view_an_exercise_or_a_command():
    package, upward = COURSE / "course_helpers", []
    for path in package.rglob("*.py"):
        part = path.relative_to(package).parts[0].removesuffix(".py")
        if not part.startswith("__"):
            used = IMPORT.findall(path.read_text(encoding="utf-8"))
            upward += [(path.name, name) for name in used if RANKS.get(name, 0) > RANKS.get(part, 0)]
    assert upward == []


def test_a_server_can_be_copied_out():
    assert [path.name for path in SERVERS.rglob("*.py") if IMPORT.search(path.read_text("utf-8"))] == []


def test_importing_the_package_loads_nothing_heavy():
    assert not loaded_by("import course_helpers") & {"mcp", "openai", "IPython"}


def test_connect_loads_nothing_about_models_or_jupyter():
    loaded = loaded_by("from course_helpers import connect")
    ours = {name.removeprefix("course_helpers.") for name in loaded if name.startswith("course_helpers.")}
    assert ours == {name for name in ours if name.partition(".")[0] in FOR_CONNECT}
    assert not loaded & {"openai", "IPython", "ipywidgets"}


def test_every_name_loads_completes_and_is_known_to_mypy(tmp_path):
    names = dir(course_helpers)
    assert {"ask", "check", "connect", "record", "show"} <= set(names)
    assert [getattr(course_helpers, name).__name__ for name in names] == names
    declared = (COURSE / "course_helpers" / "__init__.py").read_text("utf-8").partition("def _read_homes")[0]
    assert [name for name in names if not re.search(rf"import .*\b{name}\b", declared)] == []
