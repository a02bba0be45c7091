"""One request to the model, through whichever of the two APIs it accepts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from course_helpers.core.llm import responses
from course_helpers.core.llm.failures import NeedsResponsesAPI
from course_helpers.core.llm.repairs import Message, Reply, repair_reply
from course_helpers.talk.models import Model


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
            f"{self.model.name} refused Chat Completions, so this switches to the Responses API. "
            "Set COURSE_LLM_API=responses to start there."
        )
        self.has_switched = True
        return await self._respond(messages)

    async def _complete(self, messages: list[Message]) -> Reply:
        request = {"model": self.model.name, "messages": messages, **self.model.options}
        if self.functions:  # an empty list is refused
            request["tools"] = self.functions
        # The raw JSON, because the library's typed objects promise fields that a model may leave out.
        raw = await self.model.client.chat.completions.with_raw_response.create(**request)
        return repair_reply(raw.http_response.json()["choices"][0], messages)

    async def _respond(self, messages: list[Message]) -> Reply:
        author = f"{self.model.provider.base_url} {self.model.name}"
        request = {
            "model": self.model.name,
            "input": responses.to_input(messages, author),
            "store": False,  # the provider keeps nothing, so its reasoning must travel with each request
            "include": ["reasoning.encrypted_content"],
            **self.model.responses_options,
        }
        if self.functions:
            request["tools"] = responses.to_flat_tools(self.functions)
        body = (await self.model.client.responses.with_raw_response.create(**request)).http_response.json()
        reply = repair_reply(responses.to_choice(body), messages)
        return replace(reply, message=responses.Replayable(reply.message, body["output"], author))
