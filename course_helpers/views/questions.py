"""Asking the person at the notebook: a server's form, and the approval of a tool call."""

import asyncio
import html
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import ipykernel
from IPython.display import display
from mcp.types import ElicitRequestFormParams, ElicitRequestParams, ElicitResult

from course_helpers.errors import CourseError
from course_helpers.llm.approval import describe_call
from course_helpers.running.validation import require_quick_validation
from course_helpers.views import typed_answers
from course_helpers.views.form import Field, arguments, fields, form_view
from course_helpers.views.kernel.runs import CellRun, current_run
from course_helpers.views.panel import NoWidgets, Panel, QuestionLost, error_view, working
from course_helpers.views.view import View, line, stack

Value = TypeVar("Value")

LOST = "Nobody answered, because the question was no longer on the page. Run the cell again to answer it."
WITHDRAWN = "Nobody answered before the question expired or was stopped. Run the cell again to answer it."
RELOADED = "The page was reloaded, so the rest of this cell's output cannot be shown."
NOT_LIVE = (
    "The buttons for this question are not here. If the cell is still running, wait a few seconds for a "
    "field to type your answer in. Otherwise, run the cell again."
)
NO_WIDGETS = "This Jupyter cannot draw buttons, probably because it lacks the package anywidget."
OLD_KERNEL = "Buttons need ipykernel 7.4 or later, and this kernel is older."
# Before this version, a kernel hears no click while a cell is running.
KERNEL_HEARS_CLICKS = ipykernel.version_info >= (7, 4)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Question(Generic[Value]):
    text: View
    form: list[Field]
    labels: list[str]  # of its buttons. Only the first button needs the form to be filled in.
    read: Callable[[str, list[str]], Value]  # takes the label that was pressed, and the text of each field


def form_callback(headless: ElicitResult) -> Callable[[Any, ElicitRequestParams], Awaitable[ElicitResult]]:
    """An `elicitation_callback` that shows a form. Where nobody can fill it in, it answers `headless`."""

    async def callback(context: Any, params: ElicitRequestParams) -> ElicitResult:
        server = context.session.server_info  # the user has to know who is asking
        asker = server.name if server else "The server"
        text = line(f"{asker} asks: {params.message}", "title")
        run = current_run()
        if not isinstance(params, ElicitRequestFormParams):
            refusal = line("Declined: the server wants to open a web page, and this form cannot do that.")
            run.under_cell(display, stack(text, refusal))
            return ElicitResult(action="decline")
        if not (run.is_watched or working):
            note = f"Nobody can fill in the form in this run. Scripted answer: {_describe(headless)}"
            run.under_cell(display, stack(text, line(note, "quiet")))
            return headless

        answer = await _ask(_form_question(text, params.requested_schema))
        if answer is None:
            return ElicitResult(action="cancel")
        return answer

    return callback


def _form_question(text: View, schema: dict[str, Any]) -> Question[ElicitResult]:
    form = fields(schema)

    def read(label: str, typed: list[str]) -> ElicitResult:
        if label == "Decline":
            return ElicitResult(action="decline")
        if label == "Cancel":
            return ElicitResult(action="cancel")
        content = arguments(dict(zip(form, typed, strict=True)))
        _validate(content, schema)
        return ElicitResult(action="accept", content=content)

    return Question(text, form, ["Accept", "Decline", "Cancel"], read)


def _validate(content: dict[str, Any], schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator  # here, since it is slow to load
    from referencing import Registry

    require_quick_validation(schema, content)
    validator = Draft202012Validator(schema, registry=Registry())  # an empty registry fetches no $ref
    for error in validator.iter_errors(content):
        field = ".".join(str(key) for key in error.path)
        raise CourseError(f"{field}: {error.message}")


async def approve(name: str, arguments: dict[str, Any], *, why: str, box: Panel | None = None) -> bool | None:
    """Show the call, and wait for Allow or Decline. None means that nobody answered."""
    if box is None and not current_run().is_watched:
        return None
    call = describe_call(name, arguments)  # never shortened: what is approved must be what is seen
    text = stack(line(why, "warn"), View(f'<pre class="call">{html.escape(call)}</pre>', call))
    pressed = await _ask(Question(text, [], ["Allow", "Decline"], lambda label, typed: label), box)
    if pressed is None:
        return None
    return pressed == "Allow"


async def _ask(question: Question[Value], box: Panel | None = None) -> Value | None:
    """Ask in `box`, under the running cell, or else in the box that made the call. None if it was lost."""
    run = current_run()
    if box is None and working and not run.is_running:
        box = working[-1]
    if box is None:
        return await _ask_under_cell(question, run)
    try:
        return await _ask_in(box, question)
    except QuestionLost:
        return None


async def _ask_in(panel: Panel, question: Question[Value]) -> Value:
    return await panel.ask(stack(question.text, form_view(question.form)), question.labels, question.read)


async def _ask_under_cell(question: Question[Value], run: CellRun) -> Value | None:
    if run.has_lost_output:  # each further question would keep the kernel busy, unseen
        run.under_cell(display, stack(question.text, line(LOST, "quiet")))
        return None
    reason = _why_no_buttons()
    if reason:
        run.under_cell(display, stack(question.text, line(reason, "quiet")))
        return _ask_by_typing(question, run)

    panel = Panel("question", "problem", "outcome")
    presented = run.under_cell(panel.present, question.text, NOT_LIVE)

    def finish(outcome: str) -> None:
        result = stack(question.text, line(outcome, "quiet"))
        run.under_cell(presented.replace_with, result)
        panel.put(outcome=stack(result, line(RELOADED, "quiet")))  # the line above does not reach such a page

    try:
        answer = await _ask_in(panel, question)
    except NoWidgets:
        finish(NO_WIDGETS)
        return _ask_by_typing(question, run)
    except QuestionLost:
        run.has_lost_output = True
        finish(LOST)
        return None
    except asyncio.CancelledError:
        finish(WITHDRAWN)
        raise
    finish(f"You answered: {_describe(answer)}")
    return answer


def _why_no_buttons() -> str:
    if not KERNEL_HEARS_CLICKS:
        return OLD_KERNEL
    if Panel.page_draws_widgets is False:
        return NO_WIDGETS
    return ""


def _ask_by_typing(question: Question[Value], run: CellRun) -> Value | None:
    """The same question through `input()`, which every front end has."""
    if not run.is_running:  # Jupyter takes input only for a cell that is running
        return None
    try:
        while True:
            label = run.under_cell(typed_answers.choose, question.labels)
            typed = []
            if label == question.labels[0]:
                typed = [run.under_cell(typed_answers.fill_in, field) for field in question.form]
            try:
                return question.read(label, typed)
            except CourseError as error:
                run.under_cell(display, error_view(error))
    except EOFError:
        run.has_lost_output = True
        run.under_cell(display, line(WITHDRAWN, "quiet"))
        return None


def _describe(answer: object) -> str:
    if not isinstance(answer, ElicitResult):
        return str(answer)
    return f"{answer.action} {answer.content or ''}"
