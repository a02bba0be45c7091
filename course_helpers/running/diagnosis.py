"""From a failed server's last output to a message that names the cause and the next step."""

import ast
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from course_helpers.running.launch import Launch, is_in_notebook, is_python
from course_helpers.running.tracebacks import crash_in_log, without_library_frames
from course_helpers.text import one_line, printable

LINES_SHOWN = 12
LONGEST_LINE = 200
# These lines would push the cause out of sight: Python's carets, Node's stack, an exception group's frame.
NOISE = re.compile(r"[\s^~|]*|\s+at .*|\s*\+[-+].*|Node\.js v.*")
NAMES_AN_ERROR = re.compile(r"[\w.]*(Error|Exception)\b")
WATCHDOG_NOTE = re.compile(r"(?m)^\[.+\]\s*\Z")  # watchdog.py ends the log with [exit code 1] or [Killed]
VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b|(?<=KeyError: ')[A-Z]+")
SAYS_MISSING = re.compile(r"(?i)KeyError|environ|variable|\bset\b|missing|required")


@dataclass(frozen=True)
class KnownFault:
    pattern: str  # in the server's last words
    fix_in_own_file: str = ""
    fix_in_other_program: str = ""


OLD_SDK = KnownFault(
    r"mcp\.server\.fastmcp|name '(FastMCP|McpError)'|'Server' object has no attribute '(list|call)_",
    fix_in_own_file=(
        "This code is for SDK 1.x. Write `from mcp.server import MCPServer`, and replace FastMCP with "
        "MCPServer."
    ),
    fix_in_other_program="This package needs SDK 1.x. Run it with that SDK: uvx --with 'mcp<2' PACKAGE",
)
BAD_SYNTAX = KnownFault(
    r"^(Syntax|Indentation|Tab)Error",
    fix_in_own_file="Python cannot read that line. Fix the line, save the file, and try again.",
)
MISSING_PACKAGE = KnownFault(
    r"No module named",
    fix_in_own_file="Check the spelling of the import. If it is right, install the package.",
    fix_in_other_program="A Python package is missing. Install it where this server runs.",
)
MISSING_NODE_MODULE = KnownFault(
    r"Cannot find module",
    fix_in_other_program="Node cannot find that file or package. Check the path, or run npm install.",
)
KNOWN_FAULTS = (OLD_SDK, BAD_SYNTAX, MISSING_PACKAGE, MISSING_NODE_MODULE)


def is_broken(output: str) -> bool:
    """Whether the server failed in a way that a different first request would not avoid."""
    return _known_fault(output) is not None


def known_fix(launch: Launch, output: str) -> str:
    """What to do about a failed start whose cause shows in `output`. Empty if we do not know the cause."""
    fault = _known_fault(output)
    if fault is None:
        return _fix_for_missing_variable(launch, last_words(output))
    fix = fault.fix_in_own_file if _runs_python_file(launch) else fault.fix_in_other_program
    if fault is MISSING_PACKAGE and is_python(launch.command[0]):
        return f"{fix} {_which_python(launch.command[0])}"
    if fault is OLD_SDK and is_python(launch.command[0]) and not is_in_notebook():
        return f"{fix} {_which_python(launch.command[0])}"
    return fix


def failed_start(launch: Launch, output: str) -> str:
    what = f"{launch.name} stopped before it answered."
    fix = known_fix(launch, output)
    if fix:
        return quoting(what, output, fix)
    if WATCHDOG_NOTE.search(output) or crash_in_log(output):
        fix = "Fix the cause and try again."
    elif _runs_python_file(launch):
        fix = "It ended without an error, but a server must keep running. Does the file end with mcp.run()?"
    else:
        fix = "Check in its own instructions that this is the command for MCP over stdio."
    return quoting(what, output, fix)


def how_to_check() -> str:
    from course_helpers.files.course import command

    return f"To find out which rule the server breaks, run: {command('check')} -- THE SERVER'S COMMAND"


def quoting(what: str, output: str, fix: str) -> str:
    """What happened, the end of the server's output, and what to do."""
    tail = _useful_lines(output)[-LINES_SHOWN:]
    if not tail:
        return f"{what} Its log is empty.\n{fix}"
    lines = [f"{what} Its last output:"]
    for line in tail:
        if len(line) > LONGEST_LINE:
            line = line[: LONGEST_LINE - 1] + "…"
        lines.append(f"  {line}")
    lines.append(fix)
    return "\n".join(lines)


def last_words(output: str) -> str:
    """One line that says why a server failed: its last exception, or else the end of its output."""
    crash = crash_in_log(output)
    if crash is not None:
        return one_line(crash.raised, 300)
    lines = _useful_lines(output)
    for line in reversed(lines):
        if NAMES_AN_ERROR.match(line):  # as Node prints it
            return one_line(line, 300)
    return one_line(" ".join(lines[-3:]), 300)


def unreached(launch: Launch) -> str:
    """A note about a tool below `mcp.run()`. Python reaches that tool only after the server has stopped."""
    script = Path(launch.command[-1])
    if script.suffix.lower() != ".py":
        return ""
    try:
        statements = ast.parse(script.read_bytes()).body
    except (OSError, SyntaxError, ValueError):  # the start will fail, and say why
        return ""

    running_server = None
    for statement in statements:
        if running_server is None:
            running_server = _server_run_by(statement)
        elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            decorators = [ast.unparse(decorator) for decorator in statement.decorator_list]
            if any(decorator.startswith(f"{running_server}.") for decorator in decorators):
                return (
                    f"{launch.name} defines {statement.name} below {running_server}.run(), so the server "
                    f"starts without it. Move {statement.name} above that line."
                )
    return ""


def _server_run_by(statement: ast.stmt) -> str | None:
    """The name "mcp" for `mcp.run()`, which may stand under `if __name__ == "__main__":`."""
    statements = statement.body if isinstance(statement, ast.If) else [statement]
    for candidate in statements:
        match candidate:
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="run"))):
                return name
    return None


def _known_fault(output: str) -> KnownFault | None:
    cause = last_words(output)
    for fault in KNOWN_FAULTS:
        if re.search(fault.pattern, cause):
            return fault
    return None


def _which_python(python: str) -> str:
    if python != sys.executable:
        return f"The server ran with {python}, so install packages in that Python's environment."
    if is_in_notebook():
        return "The server ran with this notebook's Python, so you can use %pip install."
    return (
        f"The server ran with the course's Python, {python}. To use your own Python, activate its "
        "environment and start the command with `python`, or start the command with that Python's full path."
    )


def _fix_for_missing_variable(launch: Launch, cause: str) -> str:
    for name in VARIABLE.findall(cause):
        is_wanted = SAYS_MISSING.search(cause) or name in os.environ
        if is_wanted and name not in launch.environment():
            return (
                "A server does not get your environment variables unless you pass them. "
                f'Pass this one with --env {name}, or with env={{"{name}": ...}} in Python.'
            )
    return ""


def _useful_lines(output: str) -> list[str]:
    lines = without_library_frames(printable(output)).splitlines()
    return [line for line in lines if not NOISE.fullmatch(line)]


def _runs_python_file(launch: Launch) -> bool:
    return launch.name.lower().endswith(".py")
