"""The Tasks extension of MCP, on the SDK's extension hooks: `ServerTasks` and `ClientTasks`.

The specification is at https://github.com/modelcontextprotocol/ext-tasks. Our tasks never ask the user a
question, and we do not send the optional `notifications/tasks`.
"""

import asyncio
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal

from mcp import MCPError, Method
from mcp.client.extension import ClaimContext, ClientExtension, ResultClaim
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.extension import Extension, MethodBinding
from mcp.server.mcpserver import require_client_extension
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    CallToolRequestParams,
    CallToolResult,
    EmptyResult,
    ErrorData,
    RequestParams,
    Result,
)

TASKS = "io.modelcontextprotocol/tasks"
REVISIONS = frozenset({"2026-07-28"})  # the extension does not exist in the handshake era
POLL_INTERVAL_MS = 500

RequestContext = ServerRequestContext[Any, Any]


class Task(Result):
    """On the wire, the SDK writes `task_id` as `taskId`, and so on."""

    task_id: str
    status: Literal["working", "input_required", "completed", "cancelled", "failed"]
    status_message: str | None = None
    created_at: datetime
    last_updated_at: datetime
    ttl_ms: int | None  # how long the server keeps the task; None means no limit
    poll_interval_ms: int | None = None


class NewTask(Task):
    """The reply to `tools/call`, in place of the tool's result."""

    result_type: Literal["task"] = "task"


class TaskState(Task):
    """The reply to `tasks/get`."""

    result_type: Literal["complete"] = "complete"  # this reply is complete, even if the task is not
    result: CallToolResult | None = None  # only if the status is "completed"
    error: ErrorData | None = None  # only if the status is "failed"


class TaskParams(RequestParams):
    task_id: str


class UpdateParams(TaskParams):
    input_responses: dict[str, Any]


# Over HTTP, `name_param` repeats the task's id in the header Mcp-Name, as the specification requires.
GET_TASK = Method("tasks/get", TaskParams, TaskState, name_param="taskId")
CANCEL_TASK = Method("tasks/cancel", TaskParams, EmptyResult, name_param="taskId")
UPDATE_TASK = Method("tasks/update", UpdateParams, EmptyResult, name_param="taskId")


def supports_tasks(ctx: RequestContext) -> bool:
    """Whether the client has declared the extension in this request."""
    capabilities = ctx.session.client_capabilities
    if ctx.protocol_version not in REVISIONS or capabilities is None or capabilities.extensions is None:
        return False
    return TASKS in capabilities.extensions


def new_task(state: TaskState) -> dict[str, Any]:
    """The reply that announces a task. The client asks for the details with `tasks/get`."""
    fields = state.model_dump(mode="json", by_alias=True)
    names = ["taskId", "status", "createdAt", "lastUpdatedAt", "ttlMs", "pollIntervalMs"]
    task = {name: fields[name] for name in names}
    return {"resultType": "task", **task}


class ServerTasks(Extension):
    """Turns a tool that returns a `job_id` into a task, for the clients that support tasks.

    `find` and `cancel` take a job's id. They raise ToolError if the caller has no such job.
    """

    identifier = TASKS

    def __init__(self, tool: str, find: Callable[[str], TaskState], cancel: Callable[[str], Any]) -> None:
        self.tool = tool
        self.find = find
        self.cancel = cancel

    async def intercept_tool_call(
        self, params: CallToolRequestParams, ctx: RequestContext, call_next: CallNext
    ) -> HandlerResult:
        result = await call_next(ctx)  # the plain tool runs, and saves the job
        if params.name != self.tool or not supports_tasks(ctx):
            return result
        if not isinstance(result, CallToolResult) or result.is_error:
            return result  # no job was started
        state = await asyncio.to_thread(self.find, result.structured_content["job_id"])
        return new_task(state)

    def methods(self) -> list[MethodBinding]:
        return [
            GET_TASK.server_binding(self.get_task, protocol_versions=REVISIONS),
            CANCEL_TASK.server_binding(self.cancel_task, protocol_versions=REVISIONS),
            UPDATE_TASK.server_binding(self.update_task, protocol_versions=REVISIONS),
        ]

    async def get_task(self, ctx: RequestContext, params: TaskParams) -> TaskState:
        require_client_extension(ctx, TASKS)
        try:
            return await asyncio.to_thread(self.find, params.task_id)
        except ToolError as error:
            raise MCPError(INVALID_PARAMS, str(error)) from error

    async def cancel_task(self, ctx: RequestContext, params: TaskParams) -> EmptyResult:
        await self.get_task(ctx, params)  # it refuses a task that is not the caller's
        await asyncio.to_thread(self.cancel, params.task_id)
        return EmptyResult(result_type="complete")

    async def update_task(self, ctx: RequestContext, params: UpdateParams) -> EmptyResult:
        await self.get_task(ctx, params)
        return EmptyResult(result_type="complete")  # we asked no question, so we ignore the answers


async def follow_task(task: NewTask, ctx: ClaimContext) -> CallToolResult:
    """Poll until the task has ended, and return the tool's result."""
    params = TaskParams(task_id=task.task_id)
    state = await ctx.session.request(GET_TASK, params)
    while state.status == "working":
        milliseconds = state.poll_interval_ms
        if milliseconds is None:
            milliseconds = POLL_INTERVAL_MS
        await asyncio.sleep(milliseconds / 1000)
        state = await ctx.session.request(GET_TASK, params)
    if state.result is not None:
        return state.result
    if state.error is not None:
        raise MCPError(state.error.code, state.error.message, state.error.data)
    raise MCPError(INTERNAL_ERROR, f"The task has no result, because its status is {state.status}.")


class ClientTasks(ClientExtension):
    """Declares the extension in every request. `call_tool` then follows a task to its end."""

    identifier = TASKS

    def claims(self) -> list[ResultClaim[NewTask]]:
        return [ResultClaim(result_type="task", model=NewTask, resolve=follow_task)]
