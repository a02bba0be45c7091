"""From a failed server's last output to a message that names the cause and the next step."""

import os
import re
from pathlib import Path

from course_helpers.running.launch import Launch
from course_helpers.text import one_line, printable

LINES_SHOWN = 12
OLD_SDK = r"mcp\.server\.fastmcp|name '(FastMCP|McpError)'|'Server' object has no attribute '(list|call)_"
# A pattern in the output: what to do about it in a file of one's own, and in someone else's program.
FIXES = {
    OLD_SDK: (
        "This is code for SDK 1.x. Write `from mcp.server import MCPServer`, and MCPServer for FastMCP.",
        "This package needs SDK 1.x. Give it that in an environment of its own: uvx --with 'mcp<2' PACKAGE",
    ),
    r"^(Syntax|Indentation|Tab)Error": ("Python cannot read that line. Fix it, save, and try again.", ""),
    r"No module named": (
        "Check the import's spelling, or %pip install it, and try again.",
        "A Python package is missing. Install it where this server runs.",
    ),
    r"Cannot find module": ("", "Node cannot find that file or package. Check the path, or run npm install."),
}
HELD_BACK = 'Your variables are held back from a server. Pass it one with --env {0}, or env={{"{0}": ...}}.'


def is_broken(output: str) -> bool:
    """Whether it failed in a way that no other first request would avoid."""
    return bool(_fixes_for(last_words(output)))


def _fixes_for(cause: str) -> tuple[str, str] | None:
    return next((fixes for pattern, fixes in FIXES.items() if re.search(pattern, cause)), None)


def known_fix(launch: Launch, output: str) -> str:
    """What to do about a failed start whose cause shows in `output`. Empty if none does."""
    cause = last_words(output)
    if fixes := _fixes_for(cause):
        own, other = fixes
        return own if _is_python_file(launch) else other
    is_missing = re.search(r"(?i)KeyError|environ|variable|\bset\b|missing|required", cause)
    for name in re.findall(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b|(?<=KeyError: ')[A-Z]+", cause):
        if name not in launch.environment() and (is_missing or name in os.environ):
            return HELD_BACK.format(name)
    return ""


def failed_start(launch: Launch, output: str) -> str:
    fix = known_fix(launch, output)
    if not fix and re.search(r"(?m)^\[.+\]\s*\Z|Traceback", output):
        fix = "Fix the cause and try again."
    elif not fix and _is_python_file(launch):
        fix = "It ended without an error. A server must keep running: does the file end with mcp.run()?"
    fix = fix or "Check in its own instructions that this is the command for MCP over stdio."
    return quoting(f"{launch.name} stopped before it answered.", output, fix)


def how_to_check() -> str:
    from course_helpers.files.course import command

    return f"To find a rule that it breaks, run: {command('check')} -- ITS COMMAND"


def quoting(what: str, output: str, fix: str) -> str:
    """What happened, the end of the server's output, and what to do."""
    tail = [f"  {line[:199]}…" if len(line) > 200 else f"  {line}" for line in _lines(output)[-LINES_SHOWN:]]
    return "\n".join([f"{what} Its last output:" if tail else f"{what} It printed nothing.", *tail, fix])


def last_words(output: str) -> str:
    """One line that says why a server stopped: its last exception, or else the end of its output."""
    text = "\n".join(_lines(output))
    # The SDK wraps a tool's exception, which may have any name, in one of its own that says nothing.
    usual = r"[\w.]*(?:Error|Exception|Exit)\b.*(?:\n(?!The above|During|mcp\.).*){0,3}"
    raised = re.findall(rf"(?m)^(?!mcp\.)(?:{usual}|\S.*(?=\nThe above exception))", text)
    raised = [it for it in raised if not it.startswith("ValueError: Error rendering prompt")] or raised
    return one_line(raised[-1] if raised else " ".join(text.splitlines()[-3:]), 300)


def unreached(launch: Launch) -> str:
    """A note on a tool below `mcp.run()`, which the file defines only once the server has stopped."""
    script = Path(launch.command[-1])
    source = script.read_text("utf-8", "replace") if _is_python_file(launch) and script.is_file() else ""
    below = r"(?ms)^(?:if __name__[^\n]*\n\s+)?(\w+)\.run\(.*?^@\1\.\w+.*?def (\w+)"
    if found := re.search(below, source):
        return f"{launch.name} defines {found[2]} below {found[1]}.run(), too late to be served. Move it up."
    return ""


def _lines(output: str) -> list[str]:
    """Without what would push the cause out of sight: Node's stack, and the frame of an exception group."""
    lines = [re.sub(r"^ +\| ", "", line) for line in printable(output).splitlines()]
    return [line for line in lines if not re.fullmatch(r"[\s^~|]*|\s+at .*|\s*\+[-+].*|Node\.js v.*", line)]


def _is_python_file(launch: Launch) -> bool:
    return launch.name.lower().endswith(".py")
