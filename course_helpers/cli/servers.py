"""`mcp-course check`."""

import asyncio
import re
import sys
from itertools import takewhile

import click

from course_helpers.checker import PATIENCE, check_server
from course_helpers.checker.report import Report
from course_helpers.checker.transcript import Json, Untyped
from course_helpers.cli import (
    allow_http_option,
    client_id_option,
    env_option,
    header_option,
    require_sign_in_for,
    sign_in_option,
)
from course_helpers.errors import CourseError
from course_helpers.running.launch import is_url
from course_helpers.running.sign_in import signed_in
from course_helpers.running.web import parse_url, require_encryption
from course_helpers.text import parse_body

PAIR = re.compile(r"(\w[\w.-]*)=(.*)", re.DOTALL)
JSON_START = re.compile(r"'?[{\[]")  # cmd on Windows keeps a single quote


class CheckCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = _with_argument_options(args)
        rest = super().parse_args(ctx, list(args))
        if not self._are_our_options_after_the_server(ctx.params.get("server") or (), args):
            return rest
        ctx.allow_interspersed_args = True
        ctx.params = {}
        return super().parse_args(ctx, args)

    def _are_our_options_after_the_server(self, server: tuple[str, ...], args: list[str]) -> bool:
        """Usually the words after a command belong to that command."""
        if not server:
            return False
        if is_url(server[0]):
            return True
        if "--" in args or len(server) == 1:
            return False
        return "--call" in server or any(server[1] in option.opts for option in self.params)


def _with_argument_options(args: list[str]) -> list[str]:
    """Click has no option that takes any number of words. So each word of --call becomes an --argument."""
    if "--call" not in takewhile(lambda word: word != "--", args):
        return args
    start = args.index("--call") + 2
    words = list(takewhile(lambda word: PAIR.match(word) or JSON_START.match(word), args[start:]))
    options = [f"--argument={word}" for word in words]
    return args[:start] + options + args[start + len(words) :]


@click.command(cls=CheckCommand, context_settings={"allow_interspersed_args": False})
@click.option(
    "--call", metavar="TOOL [NAME=VALUE]...", help="Also call this tool. JSON may replace the pairs."
)
@click.option("--argument", "words", multiple=True, hidden=True)
@click.option("--patience", default=PATIENCE, show_default=True, help="Seconds to wait for one reply.")
@env_option
@header_option
@sign_in_option
@client_id_option
@allow_http_option
@click.argument("server", nargs=-1, required=True, metavar="URL | -- COMMAND...")
def check(
    server: tuple[str, ...],
    call: str | None,
    words: tuple[str, ...],
    patience: float,
    env: dict[str, str],
    headers: dict[str, str],
    sign_in: bool,
    client_id: str | None,
    allow_http: bool,
) -> None:
    """Check a server, rule by rule.

    Exits with 1 if it breaks a rule that the specification or a known host requires. For example:

    \b
        mcp-course check --call add a=3 b=2 -- python servers/calculator.py
        mcp-course check http://127.0.0.1:8000/mcp
    """
    if is_url(server[0]) and server[1:]:
        raise CourseError(
            'There are more words after the URL.\nPut a header in quotes: --header "Name: value"'
        )
    if sign_in and not is_url(server[0]):
        raise CourseError("--sign-in is for a server at a URL.\nGive a command its secret with --env.")
    require_sign_in_for(client_id, sign_in)
    target = server[0] if len(server) == 1 else server
    wanted = (call, _arguments(call, words)) if call else None

    async def run() -> Report:
        auth = None
        if sign_in:
            require_encryption(parse_url(server[0]), headers, signs_in=True, allow_http=allow_http)
            auth = await signed_in(server[0], client_id)
        return await check_server(
            target, call=wanted, patience=patience, env=env, headers=headers, auth=auth, allow_http=allow_http
        )

    report = asyncio.run(run())
    print(report)
    sys.exit(0 if report.passed else 1)


def _arguments(tool: str, words: tuple[str, ...]) -> Json:
    arguments: Json = {}
    for word in words:
        pair = PAIR.match(word)
        whole = parse_body(word)
        if pair:
            arguments[pair[1]] = Untyped(pair[2])
        elif isinstance(whole, dict):
            arguments |= whole
        else:
            raise CourseError(
                f"The arguments for {tool} are not a JSON object: {word}\n"
                f"Your shell may have removed the quotes. This form needs no quotes: --call {tool} a=3 b=2"
            )
    return arguments
