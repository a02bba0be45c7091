"""Reading a model's reply, and repairing it so that it is safe to send back in the next request."""

import json
import re
from dataclasses import dataclass
from typing import Any

from course_helpers.errors import CourseError
from course_helpers.formats.messages import MAX_CALL_ID, ChatMessage, ResponseItem, calls_in, content_text
from course_helpers.llm.reply_text import without_reasoning
from course_helpers.schema import legal_name
from course_helpers.text import encodable, one_line, printable, shorten


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]
    problem: str | None = None  # why the arguments cannot be used


class Reply(dict[str, Any]):
    """A plain assistant message that also remembers who wrote it, and how.

    A thinking model refuses to go on unless it gets its own extra fields back.
    """

    calls: list[ToolCall]
    author: tuple[str, str]  # the model's identity
    api: str
    as_written: list[ChatMessage | ResponseItem]


def repair_reply(choice: dict[str, Any], history: list[ChatMessage], may_reason: bool = True) -> Reply:
    """Read one Chat Completions choice."""
    text = encodable(content_text(choice["message"].get("content")))
    if may_reason:
        text = without_reasoning(text)
    _refuse_unfinished(choice, text)

    sent_calls = calls_in(choice["message"])
    if not isinstance(sent_calls, list):
        sent_calls = [sent_calls]
    used_ids = set()
    for message in history:
        for call in calls_in(message):
            used_ids.add(call["id"])

    reply = Reply(role="assistant", content=text or None)
    reply.calls = [_repair_call(call, used_ids) for call in sent_calls]
    if reply.calls:
        reply["tool_calls"] = [_for_history(call) for call in reply.calls]
    elif not text.strip():
        raise CourseError("The model sent an empty reply.\nAsk again, or choose a model that can call tools.")
    return reply


def _refuse_unfinished(choice: dict[str, Any], text: str) -> None:
    """Half an answer must not look like a whole answer, and half a call must not run."""
    refusal = choice["message"].get("refusal")
    if refusal:
        words = printable(shorten(str(refusal), 1000))
        raise CourseError(f"The model refused: {words}\nReword the question.")

    reason = str(choice.get("finish_reason"))
    so_far = f" The reply so far: {printable(text)}" if text else ""
    if reason == "content_filter":
        raise CourseError(f"The provider's content filter stopped the reply.{so_far}\nReword the question.")
    if re.search("length|max_tokens", reason, re.IGNORECASE):
        raise CourseError(
            f"The reply was cut off at the model's length limit.{so_far}\nAsk for a shorter answer."
        )
    if re.search("error|fail|insufficient|abort|cancel", reason, re.IGNORECASE):
        raise CourseError(f"The provider ended the reply early ({one_line(reason, 60)}).{so_far}\nAsk again.")


def _repair_call(sent: Any, used_ids: set[str]) -> ToolCall:
    call = sent if isinstance(sent, dict) else {}
    function = call["function"] if isinstance(call.get("function"), dict) else {}
    name = encodable(str(function.get("name") or ""))
    call_id = _usable_id(call.get("id"), used_ids)
    used_ids.add(call_id)
    try:
        return ToolCall(call_id, name, _parse_arguments(function.get("arguments")))
    except (ValueError, RecursionError) as error:
        arguments = encodable(shorten(str(function["arguments"]), 200))
        problem = f"The arguments must be one JSON object ({error}). You sent: {arguments}"
        return ToolCall(call_id, name, {}, problem)


def _usable_id(sent: Any, used_ids: set[str]) -> str:
    if isinstance(sent, str) and sent.isascii() and 0 < len(sent) <= MAX_CALL_ID and sent not in used_ids:
        return sent
    number = 1
    while f"call{number:05}" in used_ids:  # Mistral wants exactly nine letters or digits
        number += 1
    return f"call{number:05}"


def _parse_arguments(sent: Any) -> dict[str, Any]:
    """Local models send nothing for "no arguments", and some send an object in place of its JSON text."""
    if sent is None or (isinstance(sent, str) and not sent.strip()):
        return {}
    arguments = json.loads(sent) if isinstance(sent, str) else sent
    if not isinstance(arguments, dict):
        raise ValueError("this is another kind of value")
    # Python reads values such as NaN that it cannot send on. For those, this line raises ValueError.
    json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
    return arguments


def _for_history(call: ToolCall) -> dict[str, Any]:
    """Broken arguments go in as `{}`, because Ollama and llama.cpp refuse a history that repeats them."""
    function = {"name": legal_name(call.name), "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}
