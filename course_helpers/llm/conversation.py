"""One request to the model, through either API, and its reply repaired so that it is safe to send back."""

import itertools
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from course_helpers.errors import CourseError
from course_helpers.formats.messages import MAX_CALL_ID, content_text
from course_helpers.llm.models import Model, NeedsResponsesAPI
from course_helpers.schema import legal_name
from course_helpers.text import encodable, one_line, printable, shorten

Message = dict[str, Any]
Item = dict[str, Any]  # the Responses API's part of a conversation
CALL_MARKS = r"<\|?tool_call\|?>(\w|\s*[\[{<])|\[TOOL_(CALLS|REQUEST)\]|<function=\w|<\|python_tag\|>"


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]
    problem: str | None = None  # why the arguments cannot be used


class Reply(dict[str, Any]):
    """A plain assistant message that any provider accepts, and that remembers how its author wrote it.

    A thinking model refuses to go on without its own extra fields, and another model would refuse them.
    """

    calls: list[ToolCall]
    author: str = ""
    as_written: list[Message | Item]


@dataclass
class Conversation:
    model: Model
    functions: list[dict[str, Any]]
    notify: Callable[[str], object]
    has_switched: bool = False

    async def reply_to(self, messages: list[Message]) -> Reply:
        if self.has_switched or self.model.provider.api == "responses":
            return await self._respond(messages)
        try:
            return await self._complete(messages)
        except NeedsResponsesAPI:
            if self.model.provider.api == "chat":
                raise
        self.notify(
            f"{self.model.provider.shown_model} refused Chat Completions, so this switches to the "
            "Responses API. Set COURSE_LLM_API=responses to start there."
        )
        self.has_switched = True
        return await self._respond(messages)

    async def _complete(self, messages: list[Message]) -> Reply:
        author = f"chat {self.model.provider.base_url} {self.model.name}"
        sent = [part for message in messages for part in _own_words(message, author) or [message]]
        request = {"model": self.model.name, "messages": sent, **self.model.options}
        if self.functions:  # an empty list is refused
            request["tools"] = self.functions
        # The raw JSON, because the library's typed objects promise fields that a model may leave out.
        raw = await self.model.client.chat.completions.with_raw_response.create(**request)
        choice = raw.http_response.json()["choices"][0]
        reply = repair_reply(choice, messages)
        reply.author, reply.as_written = author, [_with_extras(dict(reply), choice["message"])]
        return reply

    async def _respond(self, messages: list[Message]) -> Reply:
        author = f"responses {self.model.provider.base_url} {self.model.name}"
        request = {
            "model": self.model.name,
            "input": [
                item for message in messages for item in _own_words(message, author) or _items(message)
            ],
            "store": False,  # the provider keeps nothing, so its reasoning must travel with each request
            "include": ["reasoning.encrypted_content"],
            **self.model.responses_options,
        }
        if self.functions:  # without `strict: false`, every optional argument would become required
            request["tools"] = [
                {"type": "function", **f["function"], "strict": False} for f in self.functions
            ]
        body = (await self.model.client.responses.with_raw_response.create(**request)).http_response.json()
        reply = repair_reply(_as_choice(body), messages)
        repaired = filter(_is_call, _items(reply))
        reply.author = author
        reply.as_written = [item | next(repaired) if _is_call(item) else item for item in body["output"]]
        return reply


def _own_words(message: Message, author: str) -> list[Message | Item]:
    return message.as_written if isinstance(message, Reply) and message.author == author else []


def _with_extras(repaired: Any, sent: Any) -> Any:
    """`repaired`, with every field of `sent` that it lacks, at any depth."""
    if isinstance(repaired, list) and isinstance(sent, list):
        return list(map(_with_extras, repaired, sent))
    if not (isinstance(repaired, dict) and isinstance(sent, dict)):
        return repaired
    # OpenAI refuses the empty list of calls that LM Studio sends.
    extras = {name: value for name, value in sent.items() if value is not None and name != "tool_calls"}
    extras = json.loads(encodable(json.dumps(extras, ensure_ascii=False)))
    return extras | {name: _with_extras(value, sent.get(name)) for name, value in repaired.items()}


def _items(message: Message) -> list[Item]:
    text = content_text(message.get("content"))
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": text}]
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls") or []
    ]
    return [{"type": "message", "role": message["role"], "content": text}, *calls] if text else calls


def _as_choice(response: dict[str, Any]) -> dict[str, Any]:
    """A response, as the Chat Completions choice that says the same."""
    output = response["output"]
    contents = [item.get("content") for item in output if item.get("type") == "message"]
    parts = [part for content in contents if isinstance(content, list) for part in content]
    message = {
        "content": "\n".join(content_text(content) for content in contents),
        "refusal": "".join(str(part.get("refusal") or "") for part in parts if isinstance(part, dict)),
        "tool_calls": [{"id": item.get("call_id"), "function": item} for item in output if _is_call(item)],
    }
    if response.get("status") != "incomplete":
        return {"message": message, "finish_reason": response.get("status")}
    is_filtered = "content_filter" in str(response.get("incomplete_details"))
    return {"message": message, "finish_reason": "content_filter" if is_filtered else "length"}


def _is_call(item: Item) -> bool:
    return item.get("type") == "function_call"


def repair_reply(choice: dict[str, Any], history: list[Message]) -> Reply:
    """Read one Chat Completions choice. Half an answer must not pass for a whole one, nor half a call run."""
    text = encodable(content_text(choice["message"].get("content")))
    so_far = f" It got as far as: {printable(shorten(text, 1000))}" if text else ""
    if refusal := choice["message"].get("refusal"):
        raise CourseError(
            f"The model refused: {printable(shorten(str(refusal), 1000))}\nReword the question."
        )
    if choice.get("finish_reason") == "content_filter":
        raise CourseError(f"The provider's content filter stopped the reply.{so_far}\nReword the question.")
    if re.search("(?i)length|max_tokens", reason := str(choice.get("finish_reason"))):
        raise CourseError(f"The reply was cut off at the model's length limit.{so_far}\nAsk for less.")
    if re.search("(?i)error|fail|insufficient|abort|cancel", reason):
        raise CourseError(f"The provider broke off the reply ({one_line(reason, 60)}).{so_far}\nAsk again.")
    sent = choice["message"].get("tool_calls") or []
    taken = {call["id"] for message in history for call in message.get("tool_calls") or []}
    reply = Reply(role="assistant", content=text or None)
    reply.calls = [_repair_call(call, taken) for call in (sent if isinstance(sent, list) else [sent])]
    if reply.calls:
        reply["tool_calls"] = [_for_history(call) for call in reply.calls]
    elif not text.strip():
        raise CourseError("The model sent an empty reply.\nAsk again, or choose a model that can call tools.")
    return reply


def is_call_as_text(text: str) -> bool:
    """A server that cannot read its model's way of writing a call passes it on as the answer."""
    is_marked = re.search(CALL_MARKS, text) or re.fullmatch(r"(?s)\[\w+\(\w+=.*\)\]", text.strip())
    stands_alone = re.search(r'(?m)^(```\w*)?[ \[]*\{\s*"', text) or text.rstrip(" .\n").endswith("}")
    is_json = stands_alone and re.search(r'"name":\s*"', text)
    has_arguments = re.search(r'"(arguments|parameters)":\s*(?!\{\s*"type":\s*"object")[{"]', text)
    return bool(is_marked or (is_json and has_arguments))


def _repair_call(sent: Any, taken: set[str]) -> ToolCall:
    call = sent if isinstance(sent, dict) else {}
    function = call["function"] if isinstance(call.get("function"), dict) else {}
    call_id, name = call.get("id"), encodable(str(function.get("name") or ""))
    is_usable = isinstance(call_id, str) and call_id.isascii() and 0 < len(call_id) <= MAX_CALL_ID
    if not is_usable or call_id in taken:  # nine letters or digits, as Mistral wants
        call_id = next(new for count in itertools.count(1) if (new := f"call{count:05}") not in taken)
    taken.add(str(call_id))
    try:
        return ToolCall(str(call_id), name, _parse_arguments(function.get("arguments")))
    except (ValueError, RecursionError) as error:
        arguments = encodable(shorten(str(function["arguments"]), 200))
        problem = f"The arguments must be one JSON object ({error}). You sent: {arguments}"
        return ToolCall(str(call_id), name, {}, problem)


def _parse_arguments(sent: Any) -> dict[str, Any]:
    """Local models send nothing for "no arguments", and some send an object in place of its JSON text."""
    if sent is None or (isinstance(sent, str) and not sent.strip()):
        return {}
    arguments = json.loads(sent) if isinstance(sent, str) else sent
    if not isinstance(arguments, dict):
        raise ValueError("this is another kind of value")
    json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()  # Python reads more than it can send
    return arguments


def _for_history(call: ToolCall) -> dict[str, Any]:
    """Broken arguments go in as `{}`, because Ollama and llama.cpp refuse a history that repeats them."""
    function = {"name": legal_name(call.name), "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}
