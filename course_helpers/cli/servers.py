"""`mcp-course check`."""

import asyncio
import re
import sys
from itertools import takewhile

import click

from course_helpers.checker import PATIENCE, check_server
from course_helpers.checker.report import Report
from course_helpers.checker.transcript import Json, Untyped
from course_helpers.cli import env_option, header_option, sign_in_option
from course_helpers.errors import CourseError
from course_helpers.running.launch import is_url
from course_helpers.running.sign_in import signed_in
from course_helpers.text import parse_body

PAIR = re.compile(r"(\w[\w.-]*)=(.*)", re.DOTALL)


class CheckCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click has no option that takes any number of words, so each of --call's becomes an --argument."""
        if "--call" in takewhile(lambda word: word != "--", args):
            at = args.index("--call") + 2
            words = list(takewhile(lambda word: PAIR.match(word) or re.match(r"'?[{\[]", word), args[at:]))
            args[at : at + len(words)] = [f"--argument={word}" for word in words]
        rest = super().parse_args(ctx, list(args))
        first, *more = ctx.params.get("server") or [""]
        ours = {name for option in self.params for name in option.opts if name.startswith("--")}
        is_ours = "--" not in args and ("--call" in more or ours & {*more[:1]})
        if is_url(first) or is_ours:  # then the options after the server are not its own
            ctx.allow_interspersed_args, ctx.params = True, {}
            return super().parse_args(ctx, args)
        return rest


@click.command(cls=CheckCommand, context_settings={"allow_interspersed_args": False})
@click.option(
    "--call", metavar="TOOL [NAME=VALUE]...", help="Also call this tool. JSON may replace the pairs."
)
@click.option("--argument", "words", multiple=True, hidden=True)
@click.option("--patience", default=PATIENCE, show_default=True, help="Seconds to wait for one reply.")
@env_option
@header_option
@sign_in_option
@click.argument("server", nargs=-1, required=True, metavar="URL | -- COMMAND...")
def check(
    server: tuple[str, ...],
    call: str | None,
    words: tuple[str, ...],
    patience: float,
    env: dict[str, str],
    headers: dict[str, str],
    sign_in: bool,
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
    target = server[0] if len(server) == 1 else server
    wanted = (call, _arguments(call, words)) if call else None

    async def run() -> Report:
        auth = await signed_in(server[0]) if sign_in else None
        return await check_server(target, call=wanted, patience=patience, env=env, headers=headers, auth=auth)

    report = asyncio.run(run())
    print(report)
    sys.exit(0 if report.passed else 1)


def _arguments(tool: str, words: tuple[str, ...]) -> Json:
    arguments: Json = {}
    for word in words:
        if pair := PAIR.match(word):
            arguments[pair[1]] = Untyped(pair[2])
        elif isinstance(whole := parse_body(word), dict):
            arguments |= whole
        else:
            raise CourseError(
                f"The arguments for {tool} are not a JSON object: {word}\n"
                f"Your shell may have eaten the quotes. This form needs none: --call {tool} a=3 b=2"
            )
    return arguments
