"""Checks a server, in any language, by the bytes that it sends.

`questions` asks, through `pipes` or `http`, and fills a `transcript`. The rules turn that into a `report`.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from course_helpers.checker.report import Report
from course_helpers.checker.transcript import Json, Transcript
from course_helpers.errors import CourseError
from course_helpers.running.launch import Server

PATIENCE = 8.0


async def check_server(
    server: Server,
    *,
    call: tuple[str, Json] | None = None,
    patience: float = PATIENCE,
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    auth: Any = None,
) -> Report:
    """Try every rule on `server`: a `.py` file or a command, which takes `env`, or a URL, which takes
    `headers`, and an `httpx2.Auth` as `auth`.

    No real tool runs unless `call` gives its name and arguments. `patience` is how many seconds to wait for
    one reply. The first may take three times as long, since it includes the server's start.
    """
    # Not at the top: they load the SDK, which `show` and `mcp-course --help` should not wait for.
    from course_helpers.checker import http, pipes, questions, rules
    from course_helpers.stdio import Pipes, route_to

    if call is not None and not (len(call) == 2 and isinstance(call[0], str) and isinstance(call[1], dict)):
        raise CourseError('call needs a tool\'s name and its arguments, such as ("hello", {"name": "Ada"}).')
    if not patience > 0:
        raise CourseError(f"patience is {patience}. Give a number of seconds above 0.")
    seen, route = Transcript(call=call), route_to(server, env, headers, auth=auth)
    link = pipes.PipeLink(route.launch, seen) if isinstance(route, Pipes) else http.HttpLink(route, seen)
    try:
        with suppress(questions.GaveUp):
            await questions.ask_everything(questions.Prober(link, seen, patience))
        await link.close()
    finally:
        await link.release()
    return Report(tuple(finding for rule in rules.RULES if (finding := rule.apply(seen))))
