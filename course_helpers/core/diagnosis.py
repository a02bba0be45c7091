"""From a failed server's last output to a message that names the cause and the next step."""

import re

from course_helpers.core.text import printable

LINES_SHOWN = 12
FIXES = {  # a pattern in the output: what to do about it
    r"mcp\.server\.fastmcp|name 'FastMCP'": (
        "This is code for SDK 1.x. Write `from mcp.server import MCPServer`, and MCPServer for FastMCP."
    ),
    r"(Syntax|Indentation|Tab)Error": "Python cannot read the line shown. Fix it, save, and connect again.",
    r"ModuleNotFoundError": "Check the import's spelling, or %pip install it, and connect again.",
    r"Cannot find module": "Node cannot find that file or package. Check the path, or run npm install.",
}
FORGOT_RUN = "It ended without an error. A server must keep running: does the file end with mcp.run()?"


def stopped(name: str, output: str, during: str | None) -> str:
    """The server's process ended: while starting, or `during` a request."""
    if during:
        return _message(f"{name} stopped during {during}.", output, "Fix the cause and connect again.")
    fix = next((fix for pattern, fix in FIXES.items() if re.search(pattern, output)), None)
    if not fix:
        failed = re.search(r"^\[.+\]\s*\Z|^Traceback", output, re.MULTILINE)
        fix = "Fix the cause and connect again." if failed else FORGOT_RUN
    return _message(f"{name} stopped before it answered.", output, fix)


def silent(name: str, output: str, during: str | None, seconds: float) -> str:
    """The server is running but did not answer in time."""
    if during:
        fix = "If it is only slow, connect with a longer timeout=. If it is stuck, connect again."
        return _message(f"{name} timed out: no answer to {during} within {seconds:g} s.", output, fix)
    fix = (
        "It must read stdin and answer on stdout, one flushed line of JSON each time, as mcp.run() does.\n"
        "If it is only slow to start, connect with a longer start_timeout=."
    )
    return _message(f"{name} started but did not answer within {seconds:g} s.", output, fix)


def refused(name: str, output: str, reason: str) -> str:
    """The server answered the opening request, but not in a way that the client accepts."""
    fix = "To find the rule that it breaks, run: mcp-course check -- COMMAND"
    what = f"{name} answered, but the client gave up: {reason}"
    return _message(f"{what}.", output, fix) if output else f"{what}\n{fix}"


def no_url(name: str, output: str) -> str:
    """A script that should have started an HTTP server did not say where."""
    return _message(f"{name} did not print its URL.", output, "Its first line must be the URL, flushed.")


def _message(what: str, output: str, fix: str) -> str:
    lines = [line for line in printable(output).splitlines() if line.strip(" ^~\t")]
    if len(lines) > LINES_SHOWN:  # Node puts the cause above the stack, where the cut would lose it
        lines = [line for line in lines if not line.startswith("    at ")]
    tail = [f"  {line[:200]}{'…' * (len(line) > 200)}" for line in lines[-LINES_SHOWN:]]
    return "\n".join([f"{what} Its last output:" if tail else f"{what} It printed nothing.", *tail, fix])
