"""Checks and hints for 07_asking_the_user."""

import random
import re
import string
from dataclasses import dataclass
from typing import Any

from mcp import Client
from mcp.server import MCPServer
from mcp.types import ElicitResult, Tool

from course_helpers.exercises.grading import Exercise, NotYet, expect, near_miss, trying
from course_helpers.exercises.probes import describe, expect_arguments, text_of, tool_named
from course_helpers.exercises.solutions import read_solution


@dataclass(frozen=True)
class User:
    """One way of answering the form."""

    does: str
    answer: ElicitResult
    meaning: str


AGREES = User(
    "sends the form with sure=True",
    ElicitResult(action="accept", content={"sure": True}),
    'This is a clear yes, because the action is "accept" and sure is True.',
)
DECLINES = User("declines", ElicitResult(action="decline"), "Declining means no.")
CANCELS = User("closes the form", ElicitResult(action="cancel"), "Closing the form is not a yes.")
IS_NOT_SURE = User(
    "sends the form with sure=False",
    ElicitResult(action="accept", content={"sure": False}),
    '"accept" means only that the form was sent. The answer itself is in answer.data.sure.',
)
USERS = [AGREES, DECLINES, CANCELS, IS_NOT_SURE]

CAUSES = {
    r"(Declined|Cancelled)\w*' object has no attribute": (
        "After decline or cancel there is no answer.data. Test answer.action first."
    ),
    r"'Confirm' object (is not subscriptable|has no attribute 'get')": (
        "answer.data is a Confirm object, not a dict. Write answer.data.sure."
    ),
    r"Accepted.* object has no attribute": "The form's fields are in answer.data, as in answer.data.sure.",
    r"'Confirm' object has no attribute '(action|data)'": (
        "To get action and data, use ElicitationResult[Confirm] in the argument's type hint."
    ),
    r"^NoBackChannelError": "ctx.elicit works only in the handshake era. Ask through a resolver instead.",
    r"'(bool|NoneType|str|dict)' object has no attribute 'sure'": (
        "To continue without asking, the resolver must return Confirm(sure=True)."
    ),
}


async def check_progress(server: MCPServer) -> None:
    async with Client(server) as client:
        tool = await tool_named(client, "print_pages")
        for name in tool.input_schema["properties"]:
            if name != "pages":
                raise NotYet(
                    f"The argument {name} is in the tool's schema, so a model would have to send it. "
                    "The SDK fills in an argument only if it has the type hint Context."
                )
        for pages in (3, 5, 1):
            await _expect_reports(client, pages)


async def _expect_reports(client: Client, pages: int) -> None:
    reports: list[tuple[float, float | None]] = []

    async def note(progress: float, total: float | None, message: str | None) -> None:
        reports.append((progress, total))

    tried = f"print_pages(pages={pages})"
    with trying(tried):
        result = await client.call_tool("print_pages", {"pages": pages}, progress_callback=note)
    expect(tried, text_of(result), f"Printed {pages} pages.", "The tool must still return the same text.")
    if not reports:
        raise NotYet("No progress arrived. Report it with await ctx.report_progress(done, total).", tried)
    if reports[0] == (0, pages) and reports[-1] == (pages, pages):
        del reports[0]  # an extra report before the first page is fine

    steps = range(1, pages + 1)
    wrong = {
        "Give the total too. Without it, a client cannot draw a bar.": [(done, None) for done in steps],
        "Your count starts at 0, so it never reaches the total. After the first page, 1 page is done.": [
            (done - 1, pages) for done in steps
        ],
        "The two numbers are swapped. First give how many pages are done, and then the total.": [
            (pages, done) for done in steps
        ],
        "The tool reports only at the end. Report inside the loop.": [(pages, pages)],
    }
    rule = "After each page, report how many pages are done, and the total."
    expect(tried, reports, [(done, pages) for done in steps], rule, wrong)


@dataclass(frozen=True)
class Outcome:
    tried: str
    text: str  # of the tool's result
    questions: list[str]


async def _call_as(user: User, server: MCPServer, tool: str, arguments: dict[str, Any]) -> Outcome:
    asked = []

    async def reply(context: Any, params: Any) -> ElicitResult:
        asked.append(params)
        return user.answer

    tried = f"{describe(tool, arguments)}, and the user {user.does}"
    async with Client(server, elicitation_callback=reply) as client:
        with trying(tried):
            result = await client.call_tool(tool, arguments)

    for question in asked:
        fields = question.requested_schema["properties"]
        if fields.get("sure", {}).get("type") != "boolean":
            advice = near_miss("sure", fields.keys() - {"sure"}) or "Ask with the Confirm form."
            raise NotYet(f"The form needs the field sure: bool. {advice}", tried, "sure", ", ".join(fields))
    if result.is_error:
        mistake = "The call ended in a tool error. The tool must return a text in every case."
        if user in (DECLINES, CANCELS):
            mistake += " A tool receives this answer only if its type hint has ElicitationResult[Confirm]."
        raise NotYet(mistake, tried, "a result", text_of(result))
    return Outcome(tried, text_of(result), [question.message for question in asked])


def _expect_consent(outcomes: list[Outcome], yes: str, no: str) -> None:
    """There is one outcome for each of USERS."""
    if [outcome.text for outcome in outcomes] == [no if user is AGREES else yes for user in USERS]:
        raise NotYet("Every result is the opposite of the right result.", outcomes[0].tried, yes, no)
    for user, outcome in zip(USERS, outcomes, strict=True):
        rule = user.meaning if outcome.text in (yes, no) else "Use exactly the words that the task gives."
        expect(outcome.tried, outcome.text or None, yes if user is AGREES else no, rule)


async def check_consent(server: MCPServer) -> None:
    async with Client(server) as client:
        expect_arguments(await tool_named(client, "empty_bin"))
    outcomes = [await _call_as(user, server, "empty_bin", {}) for user in USERS]
    _expect_consent(outcomes, "Emptied", "Kept")


async def check_pay(server: MCPServer) -> None:
    async with Client(server) as client:
        tool = await tool_named(client, "pay")
    _expect_pay_arguments(tool)
    # The task is the question. The invoice comes with the starter, and a saved answer may have none.
    takes_invoice = "invoice" in tool.input_schema["properties"]

    def new_bill(amount: float) -> dict[str, Any]:
        if not takes_invoice:
            return {"amount": amount}
        letters = random.choices(string.ascii_uppercase, k=6)  # the server remembers earlier checks
        return {"invoice": "".join(letters), "amount": amount}

    for amount in (5.5, 100):
        outcome = await _call_as(DECLINES, server, "pay", new_bill(amount))
        tried = f"a payment of {amount}"
        rule = "If the amount is 100 or less, the tool pays without asking."
        if outcome.questions:
            mistake = (
                f"The tool asked the user. {rule} For such an amount, your resolver must return "
                "Confirm(sure=True). The type hint of answer must name your resolver, so do not use Consent."
            )
            raise NotYet(mistake, tried, "no question", outcome.questions[0])
        expect(tried, outcome.text, "Paid", rule)

    for amount, spelling in [(250, r"250"), (100.5, r"100[.,]5")]:
        outcomes = [await _call_as(user, server, "pay", new_bill(amount)) for user in USERS]
        for outcome in outcomes:
            _expect_one_question(outcome, amount, spelling)
        _expect_consent(outcomes, "Paid", "Not paid")

    if takes_invoice:
        await _expect_one_payment(server, new_bill(20), new_bill(300))


def _expect_pay_arguments(tool: Tool) -> None:
    schemas = tool.input_schema["properties"]
    for name, schema in schemas.items():
        if name == "answer" or "$ref" in schema or schema.get("type") == "boolean":
            raise NotYet(
                f"The argument {name} is in the tool's schema, so the model would send it, and not the user. "
                "Add Resolve(...) to its type hint, as in empty_bin."
            )
    if "invoice" in schemas or len(schemas) > 1:
        expect_arguments(tool, invoice="string", amount="number")
    else:
        expect_arguments(tool, amount="number")


def _expect_one_question(outcome: Outcome, amount: float, spelling: str) -> None:
    tried = f"a payment of {amount}"
    if len(outcome.questions) != 1:
        mistake = f"The tool asked {len(outcome.questions)} questions. Above 100, it must ask one question."
        raise NotYet(mistake, tried)
    if not re.search(spelling, outcome.questions[0]):
        mistake = "The question must contain the amount."
        raise NotYet(mistake, tried, f"a question with {amount}", outcome.questions[0])


async def _expect_one_payment(server: MCPServer, small: dict[str, Any], large: dict[str, Any]) -> None:
    await _call_as(DECLINES, server, "pay", large)
    for bill in (small, large):
        first = await _call_as(AGREES, server, "pay", bill)
        wrong = {
            "The user declined this invoice earlier, but the tool stored it as paid. "
            "Test the answer before you store the invoice.": "Already paid"
        }
        expect(first.tried, first.text, "Paid", wrong=wrong)
        second = await _call_as(AGREES, server, "pay", bill)
        wrong = {"The tool paid the same invoice twice. It must remember each invoice that it pays.": "Paid"}
        expect(f"{second.tried}, for the second time", second.text, "Already paid", wrong=wrong)


EXERCISES = [
    Exercise(
        name="07.progress",
        title="report progress",
        check=check_progress,
        hints=(
            "Add the argument ctx: Context to the tool, as bake does.",
            "Let the loop count from 1 to pages. In the loop, write await ctx.report_progress(done, pages).",
        ),
        solution=read_solution("07_progress.py"),
        causes={
            r"name 'ctx' is not": "Add the argument ctx: Context to the tool. The SDK fills in that argument."
        },
    ),
    Exercise(
        name="07.consent",
        title="only yes means yes",
        check=check_consent,
        hints=(
            "There are three ways to say no, and only one way to say yes. So test for the yes.",
            'A yes needs two things: answer.action == "accept", and answer.data.sure. Test the action first.',
        ),
        solution=read_solution("07_consent.py"),
        causes=CAUSES,
    ),
    Exercise(
        name="07.pay",
        title="ask only when it matters",
        check=check_pay,
        hints=(
            "Copy ask_to_pay, and give the copy a new name. Its return type is Confirm | Elicit[Confirm].",
            "For an amount of 100 or less, the resolver returns Confirm(sure=True). The tool then does not "
            "need to look at the amount.",
            "Add this argument to pay, with the name of your resolver in the brackets of Resolve: "
            "answer: Annotated[ElicitationResult[Confirm], Resolve(...)]",
        ),
        solution=read_solution("07_pay.py"),
        causes=CAUSES,
    ),
]
