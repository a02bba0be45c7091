"""`mcp-course install` and `uninstall`."""

from pathlib import Path
from typing import Any

import click

from course_helpers import hosts
from course_helpers.cli import env_option, header_option

ARGUMENTS = (
    f"HOST is one of {', '.join(hosts.HOSTS)}. "
    "SERVER is a .py file, a URL, or a command after -- (default: hello_raw.py)."
)
name_option = click.option("--name", help="The entry's name.  [default: that of the script, package or site]")
project_option = click.option(
    "--project", type=Path, help="The project's folder, for claude-code, cursor and vscode."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")


@click.command(epilog=ARGUMENTS)
@click.argument("host")
@click.argument("server", nargs=-1)
@name_option
@env_option
@header_option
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
    """Register a server with a host."""
    print(hosts.install(host, server[0] if len(server) == 1 else server or None, **options))


@click.command(epilog=f"{ARGUMENTS} The entry's name will do too.")
@click.argument("host")
@click.argument("server", nargs=-1)
@name_option
@project_option
@dry_run_option
def uninstall(host: str, server: tuple[str, ...], **options: Any) -> None:
    """Remove a server that install registered."""
    print(hosts.uninstall(host, server[0] if len(server) == 1 else server or None, **options))
