"""Imports and data run one way, and an import loads no more than it needs."""

import ast
import re
import subprocess
import sys

import pytest

import course_helpers
from course_helpers.files.course import PACKAGE, SERVERS

RANKS = {"views": 1, "exercises": 2, "cli": 3}  # every feature has the rank 0
FOR_CONNECT = {"stdio", "running", "wire", "errors", "secrets", "text"}
TOP_OF_THE_PACKAGE = {"__init__", "__main__", "stdio", "schema", "wire", "errors", "secrets", "text"}
MODULES = {
    path.relative_to(PACKAGE).with_suffix("").as_posix(): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
    if "solutions" not in path.parts
}
FEATURES = [name for name in MODULES if name.split("/")[0] not in (*RANKS, "__init__", "__main__")]


def imported_by(tree):
    """The full name of everything that the module imports, also inside its functions."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def parts_used_by(module):
    names = [name.split(".") for name in imported_by(MODULES[module])]
    return {words[1] for words in names if words[0] == "course_helpers" and words[1:]}


def loaded_by(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_the_top_of_the_package_holds_only_what_a_learner_reads():
    assert {name for name in MODULES if "/" not in name} == TOP_OF_THE_PACKAGE


def test_no_feature_imports_a_view_an_exercise_or_a_command():
    upward = []
    for module in MODULES.keys() - {"__init__", "__main__"}:
        rank = RANKS.get(module.split("/")[0], 0)
        upward += [(module, part) for part in parts_used_by(module) if RANKS.get(part, 0) > rank]
    assert upward == []


def test_only_the_chooser_of_models_knows_the_stub_and_the_stub_knows_no_model():
    assert [name for name in FEATURES if name.startswith("llm/") and "stub" in parts_used_by(name)] == [
        "llm/models"
    ]
    assert [name for name in FEATURES if name.startswith("stub/") and "llm" in parts_used_by(name)] == []


def test_the_package_hands_no_view_to_a_feature():
    """On import, it may only prepare the kernel. A view reaches a feature as an argument of a call."""
    in_a_kernel = MODULES["__init__"].body[-1]
    assert "ipykernel" in ast.unparse(in_a_kernel.test)
    assert all(name.startswith("course_helpers.views.") for name in imported_by(in_a_kernel))


@pytest.mark.parametrize("hidden_channel", ["ContextVar", "global "])
def test_the_tool_loop_gets_everything_through_arguments(hidden_channel):
    # llm/models remembers the learner's choice of a model, and nothing else.
    loop = [name for name in FEATURES if name.startswith("llm/") and name != "llm/models"]
    assert [name for name in loop if hidden_channel in ast.unparse(MODULES[name])] == []


def test_no_feature_reads_the_variables_of_a_frame():
    reads_frames = re.compile(
        r"\.(f_locals|gi_frame|ag_frame|cr_frame)\b|getgeneratorlocals|getasyncgenlocals"
    )
    assert [name for name in FEATURES if reads_frames.search(ast.unparse(MODULES[name]))] == []


def test_a_server_can_be_copied_out():
    for path in SERVERS.rglob("*.py"):
        imported = imported_by(ast.parse(path.read_bytes()))
        assert not any(name.startswith("course_helpers") for name in imported), path


def test_no_test_module_imports_another():
    for path in (PACKAGE.parent / "tests").rglob("*.py"):
        if "node_modules" in path.parts:
            continue
        imported = imported_by(ast.parse(path.read_bytes()))
        assert not [name for name in imported if re.match(r"tests\.(\w+\.)*test_", name)], path


def test_importing_the_package_loads_nothing_heavy():
    assert not loaded_by("import course_helpers") & {"mcp", "openai", "IPython"}


def test_connect_loads_nothing_about_models_or_jupyter():
    loaded = loaded_by("from course_helpers import connect")
    ours = {name.split(".")[1] for name in loaded if name.startswith("course_helpers.")}
    assert ours == FOR_CONNECT
    assert not loaded & {"openai", "IPython", "ipywidgets"}


def test_a_command_keeps_the_slow_parser_from_loading():
    run_a_command = "from course_helpers.cli import main; main(['init', '--help'], standalone_mode=False)"
    is_blocked = "assert sys.modules['rfc3987_syntax'] is None"
    assert "rfc3987_syntax" in loaded_by(f"{run_a_command}; {is_blocked}")


def test_every_name_loads_completes_and_is_known_to_mypy():
    names = dir(course_helpers)
    assert {"ask", "check", "connect", "record", "show"} <= set(names)
    assert [getattr(course_helpers, name).__name__ for name in names] == names
    declared = {name.split(".")[-1] for name in imported_by(MODULES["__init__"])}
    assert set(names) <= declared
