"""Asking the person at the notebook: a form made from a JSON Schema, and buttons that approve a call."""

import html
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from IPython.display import display
from mcp.types import ElicitRequestFormParams, ElicitRequestParams, ElicitResult

from course_helpers.errors import CourseError
from course_helpers.llm.approval import describe_call, heading
from course_helpers.text import encodable
from course_helpers.views.kernel import current_cell
from course_helpers.views.panel import Answer, Panel, QuestionLost, working
from course_helpers.views.view import View, escape, line, stack

NEEDS = {
    "integer": "a whole number, such as 2",
    "number": "a number, such as 2 or 2.5",
    "json": 'JSON, such as [1, 2] or {"w": 2}',
}
LOST = "Cancelled, because the question was no longer on the page. Run the cell again to be asked again."
RELOADED = "The page was reloaded, so the rest of this cell's output cannot reach it."
WITHDRAWN = (
    "Not answered: the question expired, or its call was stopped. Run the cell again to be asked again."
)


@dataclass(frozen=True)
class Field:
    name: str
    kind: Literal["text", "integer", "number", "choice", "json"]
    required: bool
    description: str = ""
    default: str = ""  # as it would be typed
    choices: tuple[str, ...] = ()  # each as JSON


def fields(schema: dict[str, Any]) -> list[Field]:
    properties, required = schema.get("properties"), schema.get("required")
    return [
        _field(name, part if isinstance(part, dict) else {}, isinstance(required, list) and name in required)
        for name, part in (properties.items() if isinstance(properties, dict) else ())
    ]


def _field(name: str, schema: dict[str, Any], required: bool) -> Field:
    description, default = str(schema.get("description", "")), schema.get("default")
    if isinstance(options := schema.get("anyOf"), list):  # `str | None` is typed like `str`
        options = [option for option in options if option != {"type": "null"}]
        schema = options[0] if len(options) == 1 and isinstance(options[0], dict) else {}
    kind = schema.get("type")
    typed = "" if default is None else json.dumps(default, ensure_ascii=False)
    if isinstance(choices := [True, False] if kind == "boolean" else schema.get("enum"), list):
        spelled = tuple(json.dumps(choice, ensure_ascii=False) for choice in choices)
        return Field(name, "choice", required, description, typed if typed in spelled else "", spelled)
    if kind == "string":
        return Field(name, "text", required, description, "" if default is None else str(default))
    return Field(name, kind if kind in ("integer", "number") else "json", required, description, typed)


def arguments(typed: dict[Field, str]) -> dict[str, Any]:
    """What was typed, as JSON values. An empty field is left out, so that the server's default applies."""
    values = {}
    for field, text in typed.items():
        if text.strip() or (text and field.kind == "text"):
            values[field.name] = text if field.kind == "text" else _parse(field, text)
        elif field.required:
            raise CourseError(f"{field.name} is required. Fill it in.")
    return values


def _parse(field: Field, text: str) -> Any:
    try:
        value = _number(text, field.kind) if field.kind in ("integer", "number") else json.loads(text)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError) as error:
        where = f": {error}" if field.kind == "json" else ""
        raise CourseError(f"{field.name} needs {NEEDS[field.kind]}{where}.") from None
    return value


def _number(text: str, kind: str) -> int | float:
    try:
        return int(text)
    except ValueError:
        if kind == "integer":
            raise
        return float(text)


def form_view(form: Sequence[Field]) -> View:
    rows = (
        f'<label class="field"><span>{escape(field.name, 60)}{"" if field.required else " (optional)"}</span>'
        f'{_input(field)}<span class="line quiet">{escape(field.description, 300)}</span></label>'
        for field in form
    )
    return View(encodable("".join(rows)), "")


def _input(field: Field) -> str:
    if field.kind == "choice":
        return select({choice: choice.strip('"') or choice for choice in ("", *field.choices)}, field.default)
    if field.kind == "json":
        return f'<textarea rows="3" placeholder="JSON">{html.escape(field.default)}</textarea>'
    return f'<input type="text" placeholder="{field.kind}" value="{html.escape(field.default)}">'


def select(labels: dict[str, str], chosen: str = "", attributes: str = "") -> str:
    options = "".join(
        f'<option {"selected" if value == chosen else ""} value="{html.escape(value)}">{escape(label)}'
        for value, label in labels.items()
    )
    # Without the first attribute, typing d twice to reach an option would delete the cell.
    return f"<select data-lm-suppress-shortcuts {attributes}>{options}</select>"


def form_callback(headless: ElicitResult) -> Callable[[Any, ElicitRequestParams], Awaitable[ElicitResult]]:
    """An `elicitation_callback` that shows a form. Where nobody can fill it in, it answers `headless`."""

    async def callback(context: Any, params: ElicitRequestParams) -> ElicitResult:
        server = context.session.server_info  # the user has to know who is asking
        question = line(f"{server.name if server else 'The server'} asks: {params.message}", "title")
        cell = current_cell()
        if not isinstance(params, ElicitRequestFormParams):
            refusal = line("Declined: it wants to open a web page, which this form cannot do.")
            cell.context.run(display, stack(question, refusal))
            return ElicitResult(action="decline")
        if not (cell.is_watched or working):
            note = f"Nobody can fill in the form in this run. Scripted answer: {_describe(headless)}"
            cell.context.run(display, stack(question, line(note, "quiet")))
            return headless
        form = fields(params.requested_schema)

        def read(label: str, typed: list[str]) -> ElicitResult:
            if label != "Accept":
                return ElicitResult(action="decline" if label == "Decline" else "cancel")
            content = arguments(dict(zip(form, typed, strict=True)))
            _validate(content, params.requested_schema)
            return ElicitResult(action="accept", content=content)

        answer = await _ask(question, form_view(form), ["Accept", "Decline", "Cancel"], read)
        return answer or ElicitResult(action="cancel")

    return callback


def _validate(content: dict[str, Any], schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator  # here, since it is slow to load
    from referencing import Registry

    validator = Draft202012Validator(schema, registry=Registry())  # an empty registry fetches no $ref
    if error := next(validator.iter_errors(content), None):
        raise CourseError(f"{'.'.join(map(str, error.path))}: {error.message}")


async def approve(
    name: str, arguments: dict[str, Any], *, box: Panel | None = None, why: str = ""
) -> bool | None:
    """Show the call, and wait for Allow or Decline. None if this is a run with nobody to press them."""
    if not (box or current_cell().is_watched):
        return None
    call = describe_call(name, arguments)  # never shortened: what is approved must be what is seen
    question = stack(
        line(why or heading(), "warn"),
        View(f'<pre class="call">{html.escape(call)}</pre>', call),
    )
    pressed = await _ask(question, View("", ""), ["Allow", "Decline"], lambda label, _: label, box)
    return pressed == "Allow"


async def _ask(
    question: View,
    form: View,
    labels: list[str],
    read: Callable[[str, list[str]], Answer],
    box: Panel | None = None,
) -> Answer | None:
    """Ask in `box`, under the running cell, or else in the box that made the call. None if it was lost."""
    cell = current_cell()
    if not box and working and not cell.is_running:
        box = working[-1]
    if box:
        try:
            return await box.ask(stack(question, form), labels, read)
        except QuestionLost:
            return None
    if cell.has_lost_output:  # each further question would keep the kernel busy, unseen
        cell.context.run(display, stack(question, line(LOST, "quiet")))
        return None
    panel, outcome = Panel("question", "problem", "outcome"), WITHDRAWN
    shown = cell.context.run(panel.present, question)
    try:
        answer = await panel.ask(stack(question, form), labels, read)
        outcome = f"You answered: {_describe(answer)}"
        return answer
    except QuestionLost:
        cell.has_lost_output, outcome = True, LOST
        return None
    finally:
        result = stack(question, line(outcome, "quiet"))
        cell.context.run(shown.update, result)
        panel.put(outcome=stack(result, line(RELOADED, "quiet")))  # the update does not reach such a page


def _describe(answer: object) -> str:
    return f"{answer.action} {answer.content or ''}" if isinstance(answer, ElicitResult) else str(answer)
