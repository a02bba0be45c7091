"""Two boxes for trying a server: `inspector` calls it by hand, and `chat` through the model."""

import asyncio
import html
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from IPython.display import display
from mcp import Client, MCPError, types
from mcp.shared.uri_template import UriTemplate

from course_helpers.errors import unwrap
from course_helpers.stdio import list_all, server_of
from course_helpers.text import one_line
from course_helpers.views.diagram import diagram
from course_helpers.views.display import address, view_of
from course_helpers.views.forms import approve, arguments, fields, form_view, select
from course_helpers.views.kernel import is_closed_client
from course_helpers.views.panel import EMPTY, Panel, error_view, row
from course_helpers.views.view import View, line, stack, table
from course_helpers.wire import record

if TYPE_CHECKING:
    from course_helpers.llm.loop import Step
    from course_helpers.llm.models import Model

MAX_LINES = 200
TONES = {"call": "quiet", "result": "quiet", "notice": "warn", "answer": ""}


def chat(
    *clients: Client,
    question: str = "What is the sum of 3 and 2?",
    model: "Model | None" = None,
    trust: bool | Collection[Client] = False,
) -> None:
    """`ask` in a box, with the same `model` and `trust`. Run the cell again for a new conversation."""
    from course_helpers.llm.loop import ask  # here, so that lessons with no model do not load `openai`

    box = Panel("banner", "log", "messages", "status", "question", "problem", "queue", "entry")
    converse = partial(ask, model=model, trust=trust, history=[])
    lines: deque[View] = deque(maxlen=MAX_LINES)
    queue: deque[str] = deque()  # questions that were sent while the model was busy with an earlier one

    def add(view: View) -> None:
        lines.append(view)
        earlier = line("Shortened: earlier lines are not shown.", "quiet")
        box.put(log=stack(earlier, *lines) if len(lines) == MAX_LINES else stack(*lines))

    def add_step(step: "Step") -> None:
        if step.kind == "model":  # a line of its own, which a change of settings keeps true
            box.put(banner=line(step.text, "quiet"))
        elif step.kind == "waiting":
            box.put(status=line(step.text, "quiet"))
        else:
            add(line(step.text, TONES[step.kind]))
            box.put(status=line("Waiting for the tool…" if step.kind == "call" else "Waiting…", "quiet"))

    async def answer_all() -> None:
        while queue:
            add(line(f"You: {(text := queue.popleft())}", "title"))
            box.put(messages=EMPTY, status=line("Waiting…", "quiet"), queue=_queued(queue))
            with record() as wire:
                try:
                    await converse(text, *clients, approve=partial(approve, box=box), on_step=add_step)
                except (Exception, asyncio.CancelledError) as error:
                    add(_failure(error, clients, "chat"))
                    box.send({"event": "retype", "text": text})  # unless the next one is being typed
                    while queue:  # they may build on the answer that did not come
                        add(line(f"Not sent: {queue.popleft()}", "warn"))
            folded = View(f"<details><summary>On the wire</summary>{diagram(wire).markup}</details>", "")
            box.put(messages=folded, status=EMPTY, queue=_queued(queue))

    def pressed(typed: list[str]) -> None:
        if text := typed[0].strip():
            queue.append(text)
            box.put(queue=_queued(queue) if box.busy else EMPTY)
            box.start(answer_all)

    entry = f'<input type="text" placeholder="Ask a question" value="{html.escape(question)}">'
    box.put(entry=row(View(entry, ""), box.button("Ask", pressed), box.stop_button()))
    box.present(
        stack(
            line("Chat box", "title"),
            line(f"Run this cell in JupyterLab to ask, for example: {question}"),
            line("Each tool call and result appears as it happens, then the answer.", "quiet"),
        )
    )


def _queued(questions: Sequence[str]) -> View:
    return stack(*(line(f"Next: {text}", "quiet") for text in questions))


def _failure(raised: BaseException, clients: Sequence[Client], helper: str) -> View:
    """A box keeps the clients that it was given, so connecting again is only half of the cure."""
    error, servers = unwrap(raised), map(server_of, clients)
    cure = f"Run the cell with connect(), then this one with {helper}()."
    if is_closed_client(error):
        return line(f"This box holds a closed client. Did connect() run again?\n{cure}", "bad")
    if any(server and f"Nothing answers at {server.key}" in str(error) for server in servers):
        return line(f"{error}\nIf serve() ran again, the address is new. {cure}", "bad")
    return error_view(error)


@dataclass(frozen=True)
class Offer:
    kind: str
    name: str
    description: str | None
    schema: dict[str, Any]
    send: Callable[[dict[str, Any]], Awaitable[Any]]


async def inspector(client: Client) -> None:
    """Pick a tool, resource or prompt of the server, fill in its form, and send it."""
    offers = await offers_of(client)
    title = line(f"Inspector: {client.server_info.name if client.server_info else 'server'}", "title")
    if not offers:
        display(stack(title, line("It offers no tools, resources or prompts.")))
        return
    box = Panel("controls", "status", "question", "problem", "result")
    labels = {str(n): f"{offer.kind}: {one_line(offer.name, 60)}" for n, offer in enumerate(offers)}

    async def send(picked: str, *typed: str) -> None:
        offer = offers[int(picked)]
        box.put(status=line(f"Waiting for the server… ({labels[picked]})", "quiet"), result=EMPTY)
        with record() as wire:
            try:
                values = arguments(dict(zip(fields(offer.schema), typed, strict=True)))
                outcome = view_of(await offer.send(values))
            except (Exception, asyncio.CancelledError) as error:
                outcome = _failure(error, [client], "inspector")
        box.put(status=EMPTY, result=_only_with(picked, outcome, diagram(wire) if wire.total else EMPTY))

    picker = View(select(labels, attributes='class="picker" aria-label="What to call"'), "")
    forms = [
        _only_with(
            n, line((it.description or "").strip() or "(no description)"), form_view(fields(it.schema))
        )
        for n, it in zip(labels, offers, strict=True)
    ]
    start = box.button("Send", lambda typed: box.start(partial(send, *typed)), 'data-while="idle"')
    box.put(controls=stack(title, picker, *forms, row(start, box.stop_button())))
    listing = table([], [(offer.kind, offer.name, offer.description or "") for offer in offers])
    box.present(
        stack(title, listing, line("Run this cell in JupyterLab to try each one from a form.", "quiet"))
    )


def _only_with(picked: str, *views: View) -> View:
    """The browser shows these only while that offer is picked."""
    return View(f'<div data-offer="{picked}">{stack(*views).markup}</div>', "")


async def offers_of(client: Client) -> list[Offer]:
    can, offers = client.server_capabilities, []
    for tool in await list_all(client.list_tools, "tools") if can.tools else []:
        call = partial(client.call_tool, tool.name)
        offers.append(Offer("tool", tool.name, tool.description, tool.input_schema, call))
    for resource in await _resources(client) if can.resources else []:
        offers.append(_resource_offer(client, resource))
    for prompt in await list_all(client.list_prompts, "prompts") if can.prompts else []:
        schema = _text_fields(prompt.arguments or [])
        offers.append(
            Offer("prompt", prompt.name, prompt.description, schema, partial(client.get_prompt, prompt.name))
        )
    return offers


async def _resources(client: Client) -> list[Any]:
    fixed = await list_all(client.list_resources, "resources")
    try:
        return fixed + await list_all(client.list_resource_templates, "resource_templates")
    except MCPError:  # some servers with no templates do not know the method
        return fixed


def _resource_offer(client: Client, resource: types.Resource | types.ResourceTemplate) -> Offer:
    uri = address(resource)
    template = UriTemplate.parse(uri) if UriTemplate.is_template(uri) else None
    blanks = [types.PromptArgument(name=name) for name in template.variable_names] if template else []

    async def read(values: dict[str, Any]) -> types.ReadResourceResult:
        return await client.read_resource(template.expand(values) if template else uri)

    return Offer("resource", uri, resource.description, _text_fields(blanks), read)


def _text_fields(wanted: list[types.PromptArgument]) -> dict[str, Any]:
    return {
        "properties": {one.name: {"type": "string", "description": one.description or ""} for one in wanted},
        "required": [one.name for one in wanted if one.required],
    }
