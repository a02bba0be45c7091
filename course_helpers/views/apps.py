"""A host for MCP Apps: a tool's own page under a cell. `app_frame.py` carries its messages."""

import asyncio
import base64
from typing import Any

from mcp import Client, MCPError
from mcp.server.apps import APP_MIME_TYPE
from mcp.types import INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, CallToolResult, Tool

from course_helpers.errors import CourseError, unwrap
from course_helpers.llm.toolbox import is_visible_to, ui_of
from course_helpers.running.crashes import collect_crashes
from course_helpers.running.pages import list_all
from course_helpers.views.app_frame import AppFrame, Json
from course_helpers.views.failures import crashes_view, failure_view
from course_helpers.views.questions import approve
from course_helpers.views.results import blocks
from course_helpers.views.view import EMPTY, line, stack
from course_helpers.wire import note

NOT_ITS_OWN = "The app wants to run a tool that does not belong to it, and that is not read-only:"
WELCOME = {
    "protocolVersion": "2026-01-26",
    "hostInfo": {"name": "notebook", "version": "1.0"},
    "hostCapabilities": {"serverTools": {}},
    "hostContext": {"displayMode": "inline", "containerDimensions": {"maxHeight": 600}},
}


async def open_app(client: Client, name: str, arguments: Json | None = None) -> "App":
    """Call the tool `name`, and display the result in that tool's app."""
    tools = {tool.name: tool for tool in await list_all(client.list_tools, "tools")}
    uri = _uri_of_app(tools, name)
    app = App(client, tools, uri, await _read_page(client, uri), arguments or {})
    advice = line("Run this cell in JupyterLab to use the app. The text of its tool follows.", "quiet")
    app.present(stack(app.title, advice))

    # As in a real host, the page loads while the tool is still running.
    try:
        result = await app.call_server(name, arguments)
    except BaseException as error:
        app.finish(_cancelled(error))
        raise
    app.finish({"method": "ui/notifications/tool-result", "params": as_json(result)})
    app.stand_in(stack(blocks(result.content), app.crashes))
    return app


def _uri_of_app(tools: dict[str, Tool], name: str) -> str:
    uris = {}
    for tool in tools.values():
        uri = str(ui_of(tool).get("resourceUri"))
        if uri.startswith("ui://"):
            uris[tool.name] = uri
    if name not in uris:
        others = ", ".join(uris) or "none"
        raise CourseError(f"This server has no tool {name!r} with an app.\nTools with an app: {others}.")
    return uris[name]


async def _read_page(client: Client, uri: str) -> str:
    resource = await client.read_resource(uri)
    for content in resource.contents:
        if content.mime_type != APP_MIME_TYPE:
            continue
        if hasattr(content, "text"):
            return content.text
        return base64.b64decode(content.blob).decode()
    raise CourseError(f"{uri} is not an app.\nServe it with the MIME type {APP_MIME_TYPE}.")


def _cancelled(error: BaseException) -> Json:
    """The app learns that no result will come. The cell shows the error itself."""
    is_stopped = isinstance(unwrap(error), asyncio.CancelledError)
    reason = "The user stopped the call." if is_stopped else "The call failed."
    return {"method": "ui/notifications/tool-cancelled", "params": {"reason": reason}}


class App(AppFrame):
    def __init__(self, client: Client, tools: dict[str, Tool], uri: str, page: str, arguments: Json) -> None:
        super().__init__(uri, page)
        self.client = client
        self.tools = tools
        self.arguments = arguments
        self.outcome: Json | None = None  # the notification that says how the first call ended
        self.crashes = EMPTY  # the exceptions in the server during the latest call

    async def hear(self, message: Json) -> list[Json]:
        """Take one message from the app, and give the messages that go back to it."""
        note(self.uri, False, message)
        replies = [{"jsonrpc": "2.0", **reply} for reply in await replies_to(self, message)]
        for reply in replies:
            note(self.uri, True, reply)
        return replies

    async def call_server(self, name: str, arguments: Json | None) -> CallToolResult:
        """The app gets only what the server sent. The exception behind an error is shown under the app."""
        failure = EMPTY
        try:
            with collect_crashes() as crashes:
                return await self.client.call_tool(name, arguments)
        except Exception as error:
            if self.outcome is not None:  # the cell itself shows an error of the first call
                failure = failure_view(error, "open_app")
            raise
        finally:
            self.crashes = crashes_view(crashes)
            self.put(failure=stack(failure, self.crashes))

    def finish(self, outcome: Json) -> None:
        self.outcome = outcome
        self.tell(outcome)


async def replies_to(app: App, message: Json) -> list[Json]:
    method = message.get("method")
    if method == "ui/notifications/initialized":
        tool_input = {"method": "ui/notifications/tool-input", "params": {"arguments": app.arguments}}
        if app.outcome is None:  # the tool is still running, so its result is sent later
            return [tool_input]
        return [tool_input, app.outcome]
    if not method or "id" not in message:
        return []  # only a request gets a response

    try:
        if method == "tools/call":
            result = as_json(await call_for(app, message.get("params")))
        elif method == "ui/initialize":
            result = WELCOME
        elif method == "ping":
            result = {}
        else:
            raise MCPError(METHOD_NOT_FOUND, f"This host does not offer {method}.")
    except Exception as error:
        return [{"id": message["id"], "error": as_json_rpc_error(error)}]
    return [{"id": message["id"], "result": result}]


async def call_for(app: App, params: Any) -> CallToolResult:
    name = params.get("name") if isinstance(params, dict) else None
    tool = app.tools.get(str(name))  # the tools of its own server, and no other
    if not tool or not is_visible_to("app", tool):
        raise MCPError(INVALID_PARAMS, f"This app may not call {name}.")

    arguments = params.get("arguments") or {}
    is_own = ui_of(tool).get("resourceUri") == app.uri
    is_read_only = tool.annotations and tool.annotations.read_only_hint
    if not is_own and not is_read_only:
        is_allowed = await approve(tool.name, arguments, box=app, why=NOT_ITS_OWN)
        if not is_allowed:
            raise MCPError(INVALID_PARAMS, f"The user did not allow {name}.")
    return await app.call_server(tool.name, arguments)


def as_json(result: CallToolResult) -> Json:
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


def as_json_rpc_error(raised: Exception) -> Json:
    """Our own errors may quote the server's log, which is for the learner and not for the app."""
    error = unwrap(raised)
    if isinstance(error, MCPError):
        return {"code": error.code, "message": str(error)}
    return {"code": INTERNAL_ERROR, "message": "The host could not complete the call."}
