"""Checks a server, in any language, by the bytes that it sends.

`questions` says what to ask. The `prober` asks it, through `pipes` or `http`, and fills a `transcript`.
The `rules` turn the transcript into a `report`.
"""

from collections.abc import Mapping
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
    allow_http: bool = False,
) -> Report:
    """Try every rule on `server`, which is a `.py` file, a command or a URL.

    A file or a command takes `env`. A URL takes `headers`, an `httpx2.Auth` as `auth`, and `allow_http`,
    as in `connect`. No real tool runs, unless `call` gives its name and its arguments.

    `patience` is how many seconds to wait for one reply. The first reply may take three times as long,
    because the server has to start.
    """
    # These load the SDK, and `show` and `mcp-course --help` should not wait for that.
    from course_helpers.checker.http import HttpLink
    from course_helpers.checker.pipes import PipeLink
    from course_helpers.checker.prober import Prober
    from course_helpers.checker.questions import ask_everything
    from course_helpers.checker.rules import RULES
    from course_helpers.running.url import Url
    from course_helpers.stdio import Pipes, route_to

    if call is not None and not _is_call(call):
        raise CourseError('call needs a tool\'s name and its arguments, such as ("hello", {"name": "Ada"}).')
    if not patience > 0:
        raise CourseError(f"patience is {patience}. Give a number of seconds above 0.")

    route = route_to(server, env, headers, auth=auth, allow_http=allow_http)
    seen = Transcript(route.hider, call)
    link: PipeLink | HttpLink
    if isinstance(route, Url):
        link = HttpLink(route, seen)
    else:
        assert isinstance(route, Pipes)
        link = PipeLink(route.launch, seen)
    try:
        await ask_everything(Prober(link, seen, patience))
        await link.close()
    finally:
        await link.release()

    findings = [rule.apply(seen) for rule in RULES]
    return Report(tuple(finding for finding in findings if finding is not None))


def _is_call(call: Any) -> bool:
    return len(call) == 2 and isinstance(call[0], str) and isinstance(call[1], dict)
