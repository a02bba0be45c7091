"""Helpers for the MCP notebook course: `from course_helpers import ask, check, connect, record, show`.

Start reading at `stdio.py` and `schema.py`. Each name is loaded on first use, because `mcp` and `openai`
take a second each.
"""

import ast
import importlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # editors and mypy read these lines, and _HOMES is made from them
    from course_helpers.checker import check_server
    from course_helpers.errors import CourseError
    from course_helpers.exercises.feedback import check, hint, progress, solution
    from course_helpers.exercises.grading import Exercise, NotYet, expect
    from course_helpers.files.copying import scratch_copy
    from course_helpers.files.offline_uv import run_uv
    from course_helpers.files.scratch import as_script, lesson_folder, scratch_folder
    from course_helpers.hosts import install, uninstall
    from course_helpers.llm.models import choose_model, scripted_model
    from course_helpers.recording import NotRecorded, recording_if_stub
    from course_helpers.running.recorded_app import recorded_app
    from course_helpers.running.serving import serve
    from course_helpers.schema import to_openai_tools
    from course_helpers.stdio import connect, disconnect, server_log
    from course_helpers.stub.gullible import gullible_replies
    from course_helpers.stub.script import Call
    from course_helpers.views.apps import open_app
    from course_helpers.views.asking import ask
    from course_helpers.views.charts import show_scores
    from course_helpers.views.chat import chat
    from course_helpers.views.display import show
    from course_helpers.views.http import show_http
    from course_helpers.views.inspector import inspector
    from course_helpers.views.questions import form_callback
    from course_helpers.views.source import show_source
    from course_helpers.views.trace import show_trace
    from course_helpers.wire import record


def _read_homes() -> dict[str, str]:
    """The module of each name that the lines above import."""
    statements = ast.parse(Path(__file__).read_bytes()).body
    block = next(statement for statement in statements if isinstance(statement, ast.If))
    homes = {}
    for statement in block.body:
        if isinstance(statement, ast.ImportFrom):
            for imported in statement.names:
                homes[imported.name] = str(statement.module)
    return homes


_HOMES = _read_homes()
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


def _load(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


if not TYPE_CHECKING:  # or mypy would accept any misspelled name
    __getattr__ = _load

if "ipykernel" in sys.modules:
    from course_helpers.views.kernel import prepare_kernel

    prepare_kernel()
