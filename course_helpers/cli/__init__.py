"""The `mcp-course` command. Each subcommand's module is imported only when it runs."""

import importlib
import io
import os
import re
import sys
from typing import Any

import click

from course_helpers.errors import CourseError, unwrap
from course_helpers.running.slow_parser import skip_slow_parser

MODULES = {
    "workspace": ["lab", "init", "restore", "slides", "doctor", "export"],
    "models": ["settings", "local-model", "ask", "run"],
    "servers": ["check"],
    "hosts": ["install", "uninstall"],
}


def _variables(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """No error here repeats the word that was typed, because that word may be the secret itself."""
    variables = {}
    for word in given:
        name, equals, value = word.partition("=")
        if not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise CourseError("--env takes NAME or NAME=VALUE.")
        if equals:
            variables[name] = value
        elif name in os.environ:
            variables[name] = os.environ[name]
        else:
            is_clearly_a_name = re.fullmatch(r"[A-Z]+(_[A-Z0-9]+)*", name)
            which = name if is_clearly_a_name else "The variable that you gave to --env"
            raise CourseError(f"{which} is not set in this terminal.\nSet it, or write --env NAME=VALUE.")
    return variables


def _headers(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    headers = {}
    for line in given:
        name, colon, value = line.partition(":")
        if not colon:
            raise CourseError('--header takes a name and a value, in quotes: --header "Name: value"')
        headers[name.strip()] = value.strip()
    return headers


def require_sign_in_for(client_id: str | None, sign_in: bool) -> None:
    if client_id and not sign_in:
        raise CourseError("--client-id is only used when you sign in.\nAdd --sign-in to the command.")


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
allow_http_option = click.option(
    "--allow-http",
    is_flag=True,
    help="Send a secret to an http:// address on another machine, although the network can then read it.",
)
client_id_option = click.option(
    "--client-id",
    metavar="ID",
    help="With --sign-in: the id of a client that is already registered at the provider. "
    "Its redirect URI must be http://127.0.0.1/callback, on any port.",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in MODULES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module_name, names in MODULES.items():
            if cmd_name in names:
                module = importlib.import_module(f"{__name__}.{module_name}")
                command: click.Command = getattr(module, cmd_name.replace("-", "_"))
                return command
        return None

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot encode every name or reply
            sys.stdout.reconfigure(errors="backslashreplace")
        skip_slow_parser()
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
