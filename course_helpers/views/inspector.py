"""`inspector`: a box for calling a server's tools, resources and prompts by hand."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from IPython.display import display
from mcp import Client, MCPError, types
from mcp.shared.uri_template import UriTemplate

from course_helpers.running.crashes import collect_crashes
from course_helpers.running.pages import list_all
from course_helpers.text import one_line
from course_helpers.views.diagram import diagram
from course_helpers.views.display import view_of
from course_helpers.views.failures import crashes_view, failure_view
from course_helpers.views.form import Choice, arguments, fields, form_view, select
from course_helpers.views.listings import address
from course_helpers.views.panel import Panel
from course_helpers.views.view import EMPTY, View, line, row, stack, table
from course_helpers.wire import record


@dataclass(frozen=True)
class Primitive:
    """A tool, a resource or a prompt."""

    kind: str
    name: str
    description: str
    schema: dict[str, Any]  # of its arguments
    send: Callable[[dict[str, Any]], Awaitable[Any]]

    @property
    def label(self) -> str:
        return f"{self.kind}: {one_line(self.name, 60)}"


async def inspector(client: Client) -> None:
    """Pick a tool, resource or prompt of the server, fill in its form, and send it."""
    primitives = await primitives_of(client)
    name = client.server_info.name if client.server_info else "server"
    title = line(f"Inspector: {name}", "title")
    if not primitives:
        display(stack(title, line("This server offers no tools, resources or prompts.")))
        return

    box = Panel("controls", "status", "question", "problem", "result")

    def send_pressed(typed: list[str]) -> None:
        number = int(typed[0])  # the first field is the list to pick from
        box.start(partial(_send, box, number, primitives[number], typed[1:]))

    buttons = row(box.button("Send", send_pressed, 'data-while="idle"'), box.stop_button())
    box.put(controls=stack(title, _forms(primitives), buttons))
    listing = table([], [(it.kind, it.name, it.description) for it in primitives])
    advice = line("Run this cell in JupyterLab to try each one from a form.", "quiet")
    box.present(stack(title, listing, advice))


def _forms(primitives: list[Primitive]) -> View:
    choices = []
    forms = []
    for number, primitive in enumerate(primitives):
        choices.append(Choice(str(number), primitive.label))
        description = line(primitive.description.strip() or "(no description)")
        forms.append(_while_picked(number, description, form_view(fields(primitive.schema))))
    picker = select(choices, attributes='class="picker" aria-label="What to call"')
    return stack(View(picker, ""), *forms)


def _while_picked(number: int, *views: View) -> View:
    """The browser shows these views only while that primitive is picked."""
    return View(f'<div data-pick="{number}">{stack(*views).markup}</div>', "")


async def _send(box: Panel, number: int, primitive: Primitive, typed: list[str]) -> None:
    box.put(status=line(f"Waiting for the server… ({primitive.label})", "quiet"), result=EMPTY)
    with record() as wire, collect_crashes() as crashes:
        try:
            values = arguments(dict(zip(fields(primitive.schema), typed, strict=True)))
            outcome = view_of(await primitive.send(values))
        except (Exception, asyncio.CancelledError) as error:
            outcome = failure_view(error, "inspector")
    messages = diagram(wire) if wire.total else EMPTY
    box.put(status=EMPTY, result=_while_picked(number, outcome, crashes_view(crashes), messages))


async def primitives_of(client: Client) -> list[Primitive]:
    primitives = []
    if client.server_capabilities.tools:
        for tool in await list_all(client.list_tools, "tools"):
            call = partial(client.call_tool, tool.name)
            primitives.append(Primitive("tool", tool.name, tool.description or "", tool.input_schema, call))
    if client.server_capabilities.resources:
        for resource in await _resources(client):
            primitives.append(_resource_primitive(client, resource))
    if client.server_capabilities.prompts:
        for prompt in await list_all(client.list_prompts, "prompts"):
            schema = _schema_of_texts(prompt.arguments or [])
            get = partial(client.get_prompt, prompt.name)
            primitives.append(Primitive("prompt", prompt.name, prompt.description or "", schema, get))
    return primitives


async def _resources(client: Client) -> list[Any]:
    fixed = await list_all(client.list_resources, "resources")
    try:
        return fixed + await list_all(client.list_resource_templates, "resource_templates")
    except MCPError:  # some servers with no templates do not know the method
        return fixed


def _resource_primitive(client: Client, resource: types.Resource | types.ResourceTemplate) -> Primitive:
    uri = address(resource)
    template = None
    blanks = []
    if UriTemplate.is_template(uri):
        template = UriTemplate.parse(uri)
        blanks = [types.PromptArgument(name=name) for name in template.variable_names]

    async def read(values: dict[str, Any]) -> types.ReadResourceResult:
        if template is None:
            return await client.read_resource(uri)
        return await client.read_resource(template.expand(values))

    return Primitive("resource", uri, resource.description or "", _schema_of_texts(blanks), read)


def _schema_of_texts(wanted: list[types.PromptArgument]) -> dict[str, Any]:
    properties = {it.name: {"type": "string", "description": it.description or ""} for it in wanted}
    required = [it.name for it in wanted if it.required]
    return {"properties": properties, "required": required}
