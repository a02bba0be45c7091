"""Rules for resources and prompts."""

from course_helpers.checker.report import Outcome, Problem, Stage, each
from course_helpers.checker.rules.outcomes import failure, is_not_refused, needs_user
from course_helpers.checker.rules.shapes import misshapen
from course_helpers.checker.transcript import Exchange, Stop, Transcript

stage = Stage("Resources and prompts", applies=lambda seen: bool(seen.all("resources/list", "prompts/list")))

NO_RESOURCES = "the server declared no resources"
NO_PROMPTS = "the server declared no prompts"


def _failed_or_misshapen(exchange: Exchange) -> Problem:
    return failure(exchange) or misshapen(exchange)


@stage.rule(
    "The resources and their templates can be listed",
    why="A host asks for these lists as soon as the server declares the resources capability.",
    fix='Return {"resources": [...]}, each with a uri and a name. A template has a uriTemplate instead.',
)
def resources_list(seen: Transcript) -> Outcome:
    # A server with no templates may answer that it does not know the method.
    templates = [page for page in seen.all("resources/templates/list") if page.error.get("code") != -32601]
    return each(seen.all("resources/list") + templates, misshapen, NO_RESOURCES)


@stage.rule(
    "A listed resource can be read",
    why="A host offers every listed resource to the user.",
    fix='Return {"contents": [...]}, each with its uri, and a text or a blob in base64.',
)
def resource_read(seen: Transcript) -> Outcome:
    reads = [read for read in seen.all("read") if not needs_user(read) and read.stop is not Stop.FLOODED]
    return each(reads, _failed_or_misshapen, "no resource was read")


@stage.rule(
    "An unknown resource gets an error",
    why="If the result is only empty, a client cannot tell a missing resource from an empty resource.",
    fix="Answer error -32602. In the handshake era, -32002 is also in use.",
)
def unknown_resource(seen: Transcript) -> Outcome:
    def problem(exchange: Exchange) -> Problem:
        if is_not_refused(exchange):
            return True
        return exchange.stateless and exchange.error.get("code", -32602) != -32602

    return each(seen.all("unknown resource"), problem, NO_RESOURCES)


@stage.rule(
    "The prompts can be listed",
    why="A host asks for this list as soon as the server declares the prompts capability.",
    fix='Return {"prompts": [...]}, each with a name, and with its arguments as a list.',
)
def prompts_list(seen: Transcript) -> Outcome:
    return each(seen.all("prompts/list"), misshapen, NO_PROMPTS)


@stage.rule(
    "A listed prompt gives its messages",
    why="A host puts these messages into the conversation without changing them.",
    fix='Return {"messages": [{"role": "user", "content": {"type": "text", "text": ...}}]}.',
)
def prompt_get(seen: Transcript) -> Outcome:
    # The checker invents a prompt's arguments, so the server may have a good reason to refuse them.
    tried = []
    crashed = []
    for exchange in seen.all("get"):
        if needs_user(exchange):
            continue
        if not exchange.error or not exchange.request["params"]["arguments"]:
            tried.append(exchange)
        elif exchange.error.get("code") != -32602:
            crashed.append(exchange)

    outcome = each(tried, _failed_or_misshapen, "no prompt could be tried")
    if crashed and outcome.status != "fail":
        return Outcome("skipped", crashed[0], f"with made-up arguments, {failure(crashed[0])}")
    return outcome


@stage.rule(
    "An unknown prompt gets an error",
    why="A host may still show a prompt that you have removed. It must not get a different prompt instead.",
    fix="Check the name in prompts/get, and answer error -32602 when you have no such prompt.",
    required=False,
)
def unknown_prompt(seen: Transcript) -> Outcome:
    return each(seen.all("unknown prompt"), is_not_refused, NO_PROMPTS)
