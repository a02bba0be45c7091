"""Checks, hints and solutions for 07_asking_the_user."""

import re
from typing import Any

from mcp import Client
from mcp.server import MCPServer
from mcp.types import ElicitResult

from course_helpers.exercises.grading import Exercise, NotYet, expect, near_miss, trying
from course_helpers.exercises.probes import describe, expect_arguments, text_of, tool_named
from course_helpers.exercises.solutions import read_solution

YES = "accepts with sure ticked"
ANSWERS = {  # what the user does: their answer, and what it means
    YES: (
        ElicitResult(action="accept", content={"sure": True}),
        'This is a clear yes: the action is "accept", and sure is True.',
    ),
    "declines": (ElicitResult(action="decline"), "Declining means no."),
    "cancels": (ElicitResult(action="cancel"), "Closing the form is not a yes."),
    "accepts with sure not ticked": (
        ElicitResult(action="accept", content={"sure": False}),
        "Accept means only that the form was sent. Look at what is in it: answer.data.sure.",
    ),
}
CAUSES = {
    r"(Declined|Cancelled)\w*' object has no attribute": (
        "After decline or cancel there is no answer.data. Test the action first."
    ),
    r"'Confirm' object (is not subscriptable|has no attribute 'get')": (
        "answer.data is a Confirm, not a dict. Write answer.data.sure."
    ),
    r"Accepted.* object has no attribute": "The form's fields are in answer.data, as in answer.data.sure.",
    r"'Confirm' object has no attribute '(action|data)'": (
        "To get action and data, annotate it as ElicitationResult[Confirm]."
    ),
    r"^NoBackChannelError": "ctx.elicit works only in the handshake era. Ask through a resolver.",
    r"'(bool|NoneType|str|dict)' object has no attribute 'sure'": (
        "To go on without asking, the resolver returns Confirm(sure=True)."
    ),
}


async def check_progress(server: MCPServer) -> None:
    reports: list[tuple[float, float | None]] = []

    async def note(progress: float, total: float | None, message: str | None) -> None:
        reports.append((progress, total))

    async with Client(server) as client:
        tool = await tool_named(client, "print_pages")
        if others := tool.input_schema["properties"].keys() - {"pages"}:
            raise NotYet(
                f"{min(others)} is in the schema, for a model to fill in. "
                "The SDK fills in only an argument with the type hint Context."
            )
        for pages in (3, 5):
            reports.clear()
            with trying(tried := f"print_pages(pages={pages})"):
                result = await client.call_tool("print_pages", {"pages": pages}, progress_callback=note)
            expect(tried, text_of(result), f"Printed {pages} pages.", "The tool must still return its text.")
            if not reports:
                raise NotYet(
                    "No progress arrived. Report it with await ctx.report_progress(done, total).", tried
                )
            steps = range(1, pages + 1)
            wrong = {
                "Give the total too, or no bar can be drawn.": [(done, None) for done in steps],
                "It counts from 0, and never gets to the end. After the first page, 1 is done.": [
                    (done - 1, pages) for done in steps
                ],
                "The two are swapped: first how many are done, then the total.": [
                    (pages, done) for done in steps
                ],
                "It reports only at the end. Report inside the loop.": [(pages, pages)],
            }
            # An extra report before the first page is fine.
            made = reports[1:] if reports[0] == (0, pages) and reports[-1] == (pages, pages) else reports
            expect(
                tried,
                made,
                [(done, pages) for done in steps],
                "Report (pages done, all pages) after each page.",
                wrong,
            )


async def _answer(server: MCPServer, user: str, tool: str, **arguments: Any) -> tuple[str, list[str]]:
    """The tool's result when the user acts in this way, and the questions that it asked."""
    asked = []

    async def reply(context: Any, params: Any) -> ElicitResult:
        asked.append(params)
        return ANSWERS[user][0]

    async with Client(server, elicitation_callback=reply) as client:
        with trying(tried := f"{describe(tool, arguments)}, and the user {user}"):
            result = await client.call_tool(tool, arguments)
    for fields in (params.requested_schema["properties"] for params in asked):
        if fields.get("sure", {}).get("type") != "boolean":
            raise NotYet(
                f"The form needs the field sure: bool. {near_miss('sure', fields.keys() - {'sure'})}".strip(),
                tried,
                "sure",
                repr(fields),
            )
    if result.is_error:
        raise NotYet(
            "The call ended in a tool error. It must return its text in every case, "
            "so take the answer as an ElicitationResult[Confirm].",
            tried,
            "a result",
            text_of(result),
        )
    return text_of(result), [params.message for params in asked]


async def check_consent(server: MCPServer) -> None:
    async with Client(server) as client:
        expect_arguments(await tool_named(client, "empty_bin"))
    results = {user: (await _answer(server, user, "empty_bin"))[0] for user in ANSWERS}
    _expect_consent("empty_bin()", results, "Emptied", "Kept")


def _expect_consent(tried: str, results: dict[str, str], yes: str, no: str) -> None:
    if all(text == (no if user == YES else yes) for user, text in results.items()):
        raise NotYet("Every answer is the wrong way round.", f"{tried}, and the user {YES}", yes, no)
    for user, text in results.items():
        meaning = ANSWERS[user][1] if text in (yes, no) else "Use the task's exact words."
        expect(f"{tried}, and the user {user}", text or None, yes if user == YES else no, meaning)


async def check_pay(server: MCPServer) -> None:
    async with Client(server) as client:
        tool = await tool_named(client, "pay")
    expect_arguments(
        tool.model_copy(update={"input_schema": {**tool.input_schema, "required": []}}), amount="number"
    )
    if others := tool.input_schema["properties"].keys() - {"amount"}:
        raise NotYet(
            f"{min(others)} is in the schema, so the model would supply it, and not the user. Use Resolve."
        )
    for amount in (5.5, 100):
        text, questions = await _answer(server, "declines", "pay", amount=amount)
        if questions:
            raise NotYet(
                "It asked. Up to and including 100, pay without asking.",
                f"pay({amount})",
                "no question",
                questions[0],
            )
        expect(f"pay({amount})", text, "Paid", "Up to 100 it pays: the resolver returns Confirm(sure=True).")
    for amount, spelled in [(250, r"250"), (100.5, r"100[.,]5")]:
        results = {}
        for user in ANSWERS:
            results[user], questions = await _answer(server, user, "pay", amount=amount)
            if len(questions) != 1:
                raise NotYet(f"It asked {len(questions)} questions. Above 100, ask once.", f"pay({amount})")
            if not re.search(spelled, questions[0]):
                raise NotYet(
                    "The question must name the amount.",
                    f"pay({amount})",
                    f"a question with {amount}",
                    questions[0],
                )
        _expect_consent(f"pay({amount})", results, "Paid", "Not paid")


EXERCISES = [
    Exercise(
        name="07.progress",
        title="report progress",
        check=check_progress,
        hints=(
            "Add an argument ctx: Context.",
            "In the loop, await ctx.report_progress(done, pages), with done from 1.",
        ),
        solution=read_solution("07_progress.py"),
        causes={r"name 'ctx' is not": "Add an argument ctx: Context to the tool, and the SDK fills it in."},
    ),
    Exercise(
        name="07.consent",
        title="only yes means yes",
        check=check_consent,
        hints=(
            "Test for the one case that means yes.",
            'It needs answer.action == "accept", and then answer.data.sure.',
        ),
        solution=read_solution("07_consent.py"),
        causes=CAUSES,
    ),
    Exercise(
        name="07.pay",
        title="ask only when it matters",
        check=check_pay,
        hints=(
            "Start from the bin. The resolver takes amount, and returns Confirm | Elicit[Confirm].",
            "For a small amount, return Confirm(sure=True). The tool then needs no special case.",
        ),
        solution=read_solution("07_pay.py"),
        causes=CAUSES,
    ),
]
