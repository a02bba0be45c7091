"""One request to the model, through either of its two APIs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import httpx2

from course_helpers.formats.messages import ChatMessage, ResponseItem, calls_in, content_text
from course_helpers.llm.client import Model
from course_helpers.llm.provider_errors import ConversationTooLong, NeedsResponsesAPI
from course_helpers.llm.replies import Reply, repair_reply
from course_helpers.llm.results import cut_to_fit, map_texts
from course_helpers.text import encodable

MIN_RESULT = 500  # characters: cutting a result further would leave nothing to read


def start_of_conversation(history: list[ChatMessage], model: Model) -> int:
    """Where the conversation with `model` starts in `history`: after the last reply of another model.

    A model imitates the replies that it sees. Given the stub's refusals, a real model refuses too.
    """
    start = 0
    for index, message in enumerate(history):
        if isinstance(message, Reply) and message.author != model.identity:
            start = index + 1 + len(message.calls)  # each call is followed by its result
    return start


@dataclass
class Conversation:
    model: Model
    functions: list[dict[str, Any]]
    notify: Callable[[str], object]
    has_switched: bool = False  # to the Responses API
    result_limit: int | None = None  # characters, after the model has refused a request as too long

    async def reply_to(self, messages: list[ChatMessage]) -> Reply:
        """The model's next message. If the request is too long, the tool results are cut until it fits."""
        while True:
            try:
                return await self._request([self._fitted(message) for message in messages])
            except ConversationTooLong:
                limit = self.result_limit or _longest_result(messages)
                if limit <= MIN_RESULT:
                    raise
            if self.result_limit is None:
                self.notify("The conversation is too long for this model, so long tool results are cut.")
            self.result_limit = max(limit // 2, MIN_RESULT)

    def _fitted(self, message: ChatMessage) -> ChatMessage:
        if self.result_limit is None or message["role"] != "tool":
            return message
        return {**message, "content": cut_to_fit(content_text(message["content"]), self.result_limit)}

    async def _request(self, messages: list[ChatMessage]) -> Reply:
        if self.has_switched or self.model.provider.api == "responses":
            return await self._respond(messages)
        try:
            return await self._complete(messages)
        except NeedsResponsesAPI:
            if self.model.provider.api == "chat":
                raise
        self.notify(
            f"{self.model.provider.shown_model} refused Chat Completions, so we switch to the "
            "Responses API. To use that API from the start, set COURSE_LLM_API=responses."
        )
        self.has_switched = True
        return await self._respond(messages)

    async def _complete(self, messages: list[ChatMessage]) -> Reply:
        sent: list[ChatMessage] = []
        for message in messages:
            if isinstance(message, Reply) and message.api == "chat":
                sent += message.as_written
            else:
                sent.append(message)
        request = {"model": self.model.name, "messages": sent, **self.model.options}
        if self.functions:  # providers refuse an empty list
            request["tools"] = self.functions

        completion = await self._post("/chat/completions", request)
        choice = completion["choices"][0]
        reply = self._read(choice, messages, api="chat")
        reply.as_written = [_with_extras(dict(reply), choice["message"])]
        return reply

    async def _respond(self, messages: list[ChatMessage]) -> Reply:
        items: list[ResponseItem] = []
        for message in messages:
            if isinstance(message, Reply) and message.api == "responses":
                items += message.as_written
            else:
                items += _as_items(message)
        request = {
            "model": self.model.name,
            "input": items,
            "store": False,  # the provider keeps nothing, so the model's reasoning travels with each request
            "include": ["reasoning.encrypted_content"],
            **self.model.responses_options,
        }
        if self.functions:
            request["tools"] = [_as_flat_tool(function) for function in self.functions]

        response = await self._post("/responses", request)
        reply = self._read(_as_choice(response), messages, api="responses")
        repaired_calls = [item for item in _as_items(reply) if _is_call(item)]
        reply.as_written = []
        for item in response["output"]:
            if _is_call(item):
                item = item | repaired_calls.pop(0)
            reply.as_written.append(item)
        return reply

    async def _post(self, path: str, request: dict[str, Any]) -> Any:
        """Send what `chat.completions.create` or `responses.create` would send, and return the plain JSON.

        The library's typed objects promise fields that a model may leave out. They are also slow to load.
        """
        response = await self.model.client.post(
            path,
            body=request,
            cast_to=httpx2.Response,
            options={"security": {"bearer_auth": True}},  # send the model's key, and never OPENAI_ADMIN_KEY
        )
        return response.json()

    def _read(self, choice: dict[str, Any], messages: list[ChatMessage], api: str) -> Reply:
        reply = repair_reply(choice, messages, may_reason=not self.model.provider.only_repeats_results)
        reply.author = self.model.identity
        reply.api = api
        return reply


def _longest_result(messages: list[ChatMessage]) -> int:
    results = [content_text(message["content"]) for message in messages if message["role"] == "tool"]
    return max((len(result) for result in results), default=0)


def _with_extras(repaired: Any, sent: Any) -> Any:
    """`repaired`, plus every field of `sent` that it lacks, at any depth."""
    if isinstance(repaired, list) and isinstance(sent, list):
        return [_with_extras(ours, theirs) for ours, theirs in zip(repaired, sent, strict=True)]
    if not isinstance(repaired, dict) or not isinstance(sent, dict):
        return repaired
    merged = {}
    for name, value in sent.items():
        if value is not None and name != "tool_calls":  # OpenAI refuses the empty list that LM Studio sends
            merged[name] = map_texts(value, encodable)
    for name, value in repaired.items():
        merged[name] = _with_extras(value, sent.get(name))
    return merged


# The Responses API says the same things in other shapes.


def _as_flat_tool(function: dict[str, Any]) -> dict[str, Any]:
    """Without `"strict": False`, every optional argument would become required."""
    return {"type": "function", **function["function"], "strict": False}


def _as_items(message: ChatMessage) -> list[ResponseItem]:
    text = content_text(message.get("content"))
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": text}]
    items = []
    if text:
        items.append({"type": "message", "role": message["role"], "content": text})
    for call in calls_in(message):
        items.append({"type": "function_call", "call_id": call["id"], **call["function"]})
    return items


def _as_choice(response: dict[str, Any]) -> dict[str, Any]:
    texts = []
    refusal = ""
    calls = []
    for item in response["output"]:
        if _is_call(item):
            calls.append({"id": item.get("call_id"), "function": item})
        elif item.get("type") == "message":
            texts.append(content_text(item.get("content")))
            refusal += _refusal_in(item.get("content"))
    message = {"content": "\n".join(texts), "refusal": refusal, "tool_calls": calls}

    finish_reason = response.get("status")
    if finish_reason == "incomplete":
        is_filtered = "content_filter" in str(response.get("incomplete_details"))
        finish_reason = "content_filter" if is_filtered else "length"
    return {"message": message, "finish_reason": finish_reason}


def _refusal_in(content: Any) -> str:
    if not isinstance(content, list):
        return ""
    parts = [part for part in content if isinstance(part, dict)]
    return "".join(str(part.get("refusal") or "") for part in parts)


def _is_call(item: ResponseItem) -> bool:
    return item.get("type") == "function_call"
