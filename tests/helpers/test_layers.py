"""Imports run one way, as course_helpers/__init__.py describes."""

import re
import subprocess
import sys

from course_helpers.talk.course import COURSE, SERVERS

LAYERS = {"core": 1, "schema": 1, "talk": 2, "stdio": 2, "show": 3, "exercises": 3, "cli": 4}
IMPORT = re.compile(r"^\s*(?:from|import) course_helpers(?:\.| import )(\w+)", re.MULTILINE)


def test_no_module_imports_from_a_later_layer():
    package, upward = COURSE / "course_helpers", []
    for path in package.rglob("*.py"):
        part = path.relative_to(package).parts[0].removesuffix(".py")
        if not part.startswith("__"):
            used = IMPORT.findall(path.read_text(encoding="utf-8"))
            upward += [(path.name, name) for name in used if LAYERS[name] > LAYERS[part]]
    assert upward == []


def test_a_server_can_be_copied_out():
    assert [
        path.name for path in SERVERS.glob("*.py") if IMPORT.search(path.read_text(encoding="utf-8"))
    ] == []


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, course_helpers; print([m for m in ('mcp', 'openai', 'IPython') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
