"""`show`, which picks the display that fits a value."""

from collections.abc import Sequence
from types import CoroutineType
from typing import Any

from IPython.display import display
from mcp import types
from pydantic import BaseModel

from course_helpers.checker.report import Report
from course_helpers.errors import CourseError
from course_helpers.views import listings, results
from course_helpers.views.diagram import diagram
from course_helpers.views.labels import call_text
from course_helpers.views.report import report_view
from course_helpers.views.view import View, code, columns, line, pretty, stack, table
from course_helpers.wire import Wire


def show(*values: Any, **titled: Any) -> None:
    """Display a wire record, a listing, a result, a message list or JSON. Titled values go side by side."""
    for value in values:
        display(view_of(value))
    if titled:
        sides = [stack(line(title, "title"), view_of(value)) for title, value in titled.items()]
        display(columns(*sides))


def view_of(value: Any) -> View:
    match value:
        case Wire():
            return diagram(value)
        case Report():
            return report_view(value)
        case types.ListToolsResult():
            return listings.tools(value.tools)
        case [types.Tool(), *_]:
            return listings.tools(value)
        case types.ListResourcesResult():
            return listings.resources(value.resources)
        case types.ListResourceTemplatesResult():
            return listings.resources(value.resource_templates)
        case types.ListPromptsResult():
            return listings.prompts(value.prompts)
        case types.CallToolResult():
            return results.tool_result(value)
        case types.ReadResourceResult():
            return results.blocks(value.contents)
        case types.GetPromptResult():
            return results.prompt_result(value)
        case [_, *_] if all(_is_chat_message(item) for item in value):
            return _chat_messages([_as_json(item) for item in value])
        case CoroutineType():
            value.close()
            raise CourseError("This call has not run yet.\nPut `await` in front of it.")
        case str():
            return code(value)
    return code(pretty(_as_json(value)))


def _as_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True, exclude_none=True)
    return value


def _is_chat_message(item: Any) -> bool:
    item = _as_json(item)
    return isinstance(item, dict) and "role" in item


def _chat_messages(history: Sequence[dict[str, Any]]) -> View:
    """The list that goes to the model, in Chat Completions form."""
    return table(["Role", "Content"], [(message["role"], _said(message)) for message in history])


def _said(message: dict[str, Any]) -> str:
    content = str(message.get("content") or "")
    if "tool_call_id" in message:
        return f"[answers {message['tool_call_id']}] {content}"

    lines = [content] if content else []
    for call in message.get("tool_calls") or []:
        function = call.get("function", {})
        lines.append(f"[{call.get('id')}] {call_text(function.get('name'), function.get('arguments'))}")
    return "\n".join(lines)
