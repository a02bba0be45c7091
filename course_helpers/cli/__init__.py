"""Layer 4: the `mcp-course` command. Each subcommand's module is imported only when it runs."""

import importlib
import io
import sys
from typing import Any

import click

from course_helpers.core.errors import CourseError, unwrap

COMMANDS = {  # subcommand: its module in this folder
    "lab": "workspace",
    "init": "workspace",
    "restore": "workspace",
    "slides": "workspace",
    "settings": "settings",
    "doctor": "doctor",
    "export": "export",
    "ask": "ask",
    "check": "check",
    "install": "install",
    "uninstall": "install",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name
        )
        return command

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot encode every name or reply
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except Exception as raised:
            error = unwrap(raised)
            if not isinstance(error, CourseError | OSError):
                raise
            click.echo(error, err=True)
            sys.exit(1)


@click.group(cls=Commands)
def main() -> None:
    """A hands-on course on the Model Context Protocol."""
