"""The `mcp-course` command. Each subcommand's module is imported only when it runs."""

import importlib
import io
import os
import re
import sys
from typing import Any

import click

from course_helpers.errors import CourseError, unwrap

MODULES = {
    "workspace": ["lab", "init", "restore", "slides", "doctor", "export"],
    "models": ["settings", "local-model", "ask", "run"],
    "servers": ["check"],
    "hosts": ["install", "uninstall"],
}
COMMANDS = {name: module for module, names in MODULES.items() for name in names}


def _variables(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    variables = {}
    for name, equals, value in (word.partition("=") for word in given):
        # The word is not repeated: it may be the secret itself.
        if not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise CourseError("--env takes NAME or NAME=VALUE.")
        if not equals and name not in os.environ:
            which = name if re.fullmatch(r"[A-Z]+(_[A-Z0-9]+)*", name) else "The variable given to --env"
            raise CourseError(f"{which} is not set in this terminal.\nSet it, or write --env NAME=VALUE.")
        variables[name] = value if equals else os.environ[name]
    return variables


def _headers(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all(":" in line for line in given):
        raise CourseError('--header takes a name and a value, in quotes: --header "Name: value"')
    return {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in given)}


env_option = click.option(
    "--env",
    multiple=True,
    metavar="NAME[=VALUE]",
    callback=_variables,
    help="A variable for a server that is started. A bare name takes its value from this terminal.",
)
header_option = click.option(
    "--header",
    "headers",
    multiple=True,
    metavar='"Name: value"',
    callback=_headers,
    help="A header for a URL.",
)
sign_in_option = click.option("--sign-in", is_flag=True, help="Sign in to a URL with OAuth, in your browser.")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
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
