"""`mcp-course install` and `uninstall`."""

from pathlib import Path
from typing import Any

import click

from course_helpers import hosts
from course_helpers.cli import allow_http_option, env_option, header_option
from course_helpers.running.launch import Server

ARGUMENTS = (
    f"HOST is one of {', '.join(hosts.HOSTS)}. "
    "SERVER is a .py file, a URL, or a command after --. The default is hello_raw.py."
)
WITH_PROJECTS = [name for name, host in hosts.HOSTS.items() if host.project_file]

name_option = click.option("--name", help="The entry's name. The default is the name of the script or site.")
project_option = click.option(
    "--project", type=Path, help=f"The project's folder, for {', '.join(WITH_PROJECTS)}."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")


@click.command(epilog=ARGUMENTS)
@click.argument("host")
@click.argument("server", nargs=-1)
@name_option
@env_option
@header_option
@allow_http_option
@project_option
@click.option(
    "--timeout",
    "start_timeout",
    default=60.0,
    metavar="SECONDS",
    help="How long the server may take to answer.  [default: 60]",
)
@dry_run_option
def install(host: str, server: tuple[str, ...], **options: Any) -> None:
    """Check that a server answers, and add it to a host's config file."""
    print(hosts.install(host, _as_server(server), **options))


@click.command(epilog=f"{ARGUMENTS} SERVER may also be the entry's name.")
@click.argument("host")
@click.argument("server", nargs=-1)
@name_option
@project_option
@dry_run_option
def uninstall(host: str, server: tuple[str, ...], **options: Any) -> None:
    """Remove a server that install added to a host."""
    print(hosts.uninstall(host, _as_server(server), **options))


def _as_server(words: tuple[str, ...]) -> Server | None:
    if not words:
        return None
    if len(words) == 1:  # a path, a URL, or a whole command in quotes
        return words[0]
    return words
