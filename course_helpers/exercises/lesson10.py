"""Checks, hints and solutions for 10_wrap_an_api."""

import re
from collections.abc import Callable
from typing import Any

from mcp.types import CallToolResult

from course_helpers.exercises.grading import Exercise, NotYet, expect
from course_helpers.exercises.help_desk import PAGE, PEOPLE, WAIT, Desk
from course_helpers.exercises.probes import describe, text_of
from course_helpers.exercises.solutions import read_solution
from course_helpers.text import parse_body

# In a URL, each of these means something other than a person. No character is in all of them.
BAD_LOGINS = ("../tickets/51", "kim/../../tickets/51", "..", "kim?team=1", "kim#1", "")
QUEUES = ("OoOC" + "cCwc" + "oOoO" + "OoW", "oWc", "cOo" * 19, "")


def expect_explained(result: CallToolResult, tried: str, words: str) -> None:
    """The call gave a tool error. The text after the SDK's "Error executing tool NAME" matches `words`."""
    if not result.is_error:
        message = "The API failed, but the tool reports success. Do not catch the error that call_api raises."
        raise NotYet(message, tried, "a tool error", text_of(result))
    if not re.search(f"(?s): .*{words}", text_of(result)):
        message = "The error does not tell the model what to do next. The error that call_api raises does."
        raise NotYet(message, tried, "call_api's explanation", text_of(result))


async def check_person(get_person: Callable[..., Any]) -> None:
    for login, person in PEOPLE.items():
        result = await Desk().result(get_person, "get_person", login=login)
        found = result.structured_content
        tried = f"get_person(login={login!r})"
        if found is None or list(found) == ["result"]:
            message = (
                "The tool has no output schema with those fields. Use a Pydantic model as its return hint."
            )
            raise NotYet(message, tried, "a name and a team, as structured content", text_of(result))
        expect(tried, found, person, "The result must have only the person's name and team.")

    result = await Desk().run(get_person, "get_person", login="nobody")
    expect_explained(result, "a login that gives 404", r"\w")
    result = await Desk(busy="GET").run(get_person, "get_person", login="kim")
    expect_explained(result, f"a 429 that says to wait {WAIT} seconds", WAIT)
    for login in BAD_LOGINS:
        await expect_refused(get_person, login)


async def expect_refused(get_person: Callable[..., Any], login: str) -> None:
    desk = Desk("")  # it has no tickets, so a request that goes astray cannot also cause a crash
    result = await desk.run(get_person, "get_person", login=login)
    tried = f"get_person(login={login!r})"
    rule = "Accept a login only if it has at least one character, and every character is a letter."
    for request in desk.requests:
        if not re.fullmatch("GET /people/[^/?]+", request):
            raise desk.not_yet(f"This login changed the meaning of the URL. {rule}", tried, "a tool error")
    if desk.requests and not result.is_error:
        message = f"This is not a real login, but the tool sent a request and returned a result. {rule}"
        raise desk.not_yet(message, tried, "a tool error", text_of(result))
    if not result.is_error or not re.search(r": .*\w", text_of(result)):
        message = "The model is not told what is wrong with this login. Raise a ToolError that explains it."
        raise NotYet(message, tried, "a tool error that says why", text_of(result))


def miscounts(queue: str) -> dict[str, int]:
    """The number that each common mistake gives for this queue."""
    last_page = max(len(queue) - 1, 0) // PAGE * PAGE
    return {
        "The tool counts every ticket. Count only the open tickets that have high priority.": len(queue),
        "The tool counts every open ticket. The API ignores a priority, so test the priority in your code.": (
            queue.lower().count("o")
        ),
        "The tool counts every ticket of high priority, whatever its status is.": sum(
            map(str.isupper, queue)
        ),
        "The tool also counts tickets that are in progress.": queue.count("O") + queue.count("W"),
        "The tool leaves out the last page. Count a page before you test its next_cursor.": (
            queue[:last_page].count("O")
        ),
        "The tool counts only the last page. Add the count of each page to a total.": (
            queue[last_page:].count("O")
        ),
    }


def mistake_in_requests(desk: Desk) -> str:
    """What is wrong with the way in which the tool went through the pages. Empty if nothing is."""
    statuses = [query.get("status") for query in desk.queries]
    if statuses[:1] == ["open"] and None in statuses:
        return "Only the first request has status=open. Send the same status again with each cursor."
    if not desk.has_sent_last_page:
        place = "the first page" if len(desk.queries) == 1 else f"{len(desk.queries)} pages"
        return (
            f"The tool stopped after {place}. Continue until next_cursor is None, also after an empty page."
        )
    return ""


def mistake_in_counting(counts: dict[str, Any]) -> str:
    """A mistake is named only if it explains the tool's result for every queue."""
    if all(count is None for count in counts.values()):
        return "The tool returns nothing. End it with a return of the count."
    for mistake in miscounts(""):
        if all(miscounts(queue)[mistake] == count for queue, count in counts.items()):
            return mistake
    return "The count is wrong. The tool must count the open tickets that have high priority."


async def check_pages(count_urgent: Callable[..., Any]) -> None:
    desks = {queue: Desk(queue) for queue in QUEUES}
    counts = {}
    for queue, desk in desks.items():
        result = await desk.result(count_urgent, "count_urgent")
        counts[queue] = parse_body(text_of(result)) if result.content else None
    for queue, desk in desks.items():
        if counts[queue] != queue.count("O"):
            mistake = mistake_in_requests(desk)
            if not mistake:
                mistake = mistake_in_counting(counts)
            tried = f"count_urgent() on {len(queue)} tickets"
            raise desk.not_yet(mistake, tried, queue.count("O"), repr(counts[queue]))


async def check_resolve(resolve_ticket: Callable[..., Any]) -> None:
    await expect_resolved(resolve_ticket, 52, "Change the bulb.")
    await expect_resolved(resolve_ticket, 53, 'Use the "B" socket & wait.')

    arguments = {"ticket_id": 51, "answer": "Wait for the electrician."}
    desk = Desk(busy="POST")
    result = await desk.run(resolve_ticket, "resolve_ticket", **arguments)
    tried = f"a comment that gets a 429, which says to wait {WAIT} seconds"
    status = desk.tickets[51]["status"]
    if status != "open":
        message = (
            "The ticket was changed with no answer on it. Close it only after the comment has succeeded."
        )
        raise desk.not_yet(message, tried, "open", status)
    expect_explained(result, tried, WAIT)

    result = await Desk(busy="PATCH").run(resolve_ticket, "resolve_ticket", **arguments)
    expect_explained(result, f"a PATCH that gets a 429, which says to wait {WAIT} seconds", WAIT)


async def expect_resolved(resolve_ticket: Callable[..., Any], id: int, answer: str) -> None:
    desk = Desk("oow")
    desk.comments[53].append({"author": "kim", "text": "It is still broken."})
    earlier = [comment["text"] for comment in desk.comments[id]]
    arguments = {"ticket_id": id, "answer": answer}
    result = await desk.result(resolve_ticket, "resolve_ticket", **arguments)
    tried = describe("resolve_ticket", arguments)

    if not any(request.startswith("POST") for request in desk.requests):
        message = "No comment was sent. Send it with await call_api and the method POST."
        raise desk.not_yet(message, tried, f"POST /tickets/{id}/comments")
    comments = [comment["text"] for comment in desk.comments[id]]
    if comments != [*earlier, answer]:
        message = "The ticket must get one comment, whose text is the answer."
        raise desk.not_yet(message, tried, [*earlier, answer], comments)
    status = desk.tickets[id]["status"]
    if status != "closed":
        raise desk.not_yet("The ticket on the help desk is not closed.", tried, "closed", status)

    uri = f"tickets://ticket/{id}"
    uris = [announced for announced, _ in desk.announced]
    if not uris:
        raise NotYet("The change was not announced. Use await ctx.notify_resource_updated(...).", tried, uri)
    if uri not in uris:
        raise NotYet("The change was announced for another URI.", tried, uri, ", ".join(uris))
    if (uri, desk.statuses()) not in desk.announced:
        raise NotYet("The announcement came before the change, so a client would read the old ticket.")

    if result.structured_content is None:
        raise NotYet("The result has no structured content. Keep the return hint Summary.", tried)
    summary = {"id": id, "title": desk.tickets[id]["title"], "status": "closed"}
    expect(tried, result.structured_content, summary, "The tool must return the closed ticket as a Summary.")


CAUSES = {
    r"'Response' object|mapping, not Response": (
        "call_api returns a Response. Call its .json() to get the data."
    ),
    r"name '(set_status|read_ticket)' is not": (
        "That function is only in the file tickets.py. Use call_api here."
    ),
    r"request\(\) got an unexpected keyword": (
        "Give call_api a query as params={...}, and a body as json={...}."
    ),
    r"(?s)JSONDecodeError.*await get\(": (
        "get asks the lesson's help desk, but the check has its own. Use call_api."
    ),
    r"HTTPStatusError": "A failed request crashes the tool. Use call_api, which explains the failure.",
    r"\n(raise (Value|Runtime)Error|assert )": "The SDK hides the text of any exception but ToolError.",
}

EXERCISES = [
    Exercise(
        name="10.person",
        title="who is asking?",
        check=check_person,
        hints=(
            "Write a Pydantic model like Summary, with two fields. "
            "Use it as the return hint, and return one.",
            "An int is always safe in a URL. "
            "A str can hold characters such as / and ?, so you must check it.",
            "If login.isalpha() is false, raise a ToolError before you send the request.",
        ),
        solution=read_solution("10_person.py"),
        causes=CAUSES,
    ),
    Exercise(
        name="10.pages",
        title="count across pages",
        check=check_pages,
        hints=(
            'Get one page with call_api(ctx, "GET", "/tickets", params=query). Its JSON has the priority.',
            'Put that request in a loop. After each page, set query["cursor"] to the '
            "next_cursor of the page.",
            "Count the tickets of a page first. Then stop, but only if its next_cursor is None.",
        ),
        solution=read_solution("10_pages.py"),
        causes={
            **CAUSES,
            r"'Summary' object": "A Summary has no priority. Read the API's JSON, without Page.",
        },
    ),
    Exercise(
        name="10.resolve",
        title="one tool for a whole task",
        check=check_resolve,
        hints=(
            "Start from the body of set_status, above. It does everything except the comment.",
            "Send the comment first. If that fails, call_api raises an error, and the later "
            "lines do not run.",
        ),
        solution=read_solution("10_resolve.py"),
        causes=CAUSES,
    ),
]
