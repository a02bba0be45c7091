"""The local model's replies to lesson 12's requests, played back for a learner who has no model.

A reply is played only for exactly the request that it was recorded for: the same messages, the same tools
and the same options. `python -m scripts.record_replies` records the replies again.
"""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2
import openai

from course_helpers import wire
from course_helpers.errors import CourseError
from course_helpers.llm.models import Model

Json = dict[str, Any]

REPLIES_FILE = Path(__file__).with_name("lesson12.json")


class NotRecorded(CourseError):
    """The recording has no reply to this request."""


@dataclass(frozen=True, repr=False)
class Recording:
    """It has the three attributes of a `Model` that a cell uses."""

    client: openai.AsyncOpenAI
    name: str
    options: Json = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Model: {self.name}. It repeats saved replies, and no model is running."


def recording_if_stub(model: Model) -> Model | Recording:
    """A real model is returned as it is. The stub is replaced by the recording."""
    if model.provider.kind != "stub":
        return model
    saved = json.loads(REPLIES_FILE.read_bytes())
    name = f"a recording of {saved['model']}"
    player = _Player(name, saved["replies"])
    http = httpx2.AsyncClient(transport=player, trust_env=False)
    client = _Client(base_url="http://recording.invalid", api_key="none", http_client=http, max_retries=0)
    return Recording(client, name)


def fingerprint(request: Json) -> str:
    """A hash of everything in a request that could change the model's reply."""
    parts = {name: request[name] for name in sorted(request) if name != "model"}
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


class _Player(httpx2.AsyncBaseTransport):
    """Answers in place of a network, so nothing leaves this process."""

    def __init__(self, name: str, replies: dict[str, Json]) -> None:
        self.name = name
        self.replies = replies

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        body = json.loads(request.content)
        saved = self.replies.get(fingerprint(body))
        if saved is None:
            return httpx2.Response(404)
        reply = {"model": self.name, "choices": saved["choices"], "usage": saved["usage"]}
        wire.note("recording", True, body, is_model=True)
        wire.note("recording", False, reply, is_model=True)
        return httpx2.Response(200, json=reply)


class _Client(openai.AsyncOpenAI):
    async def request(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return await super().request(*args, **kwargs)
        except openai.NotFoundError:
            raise NotRecorded(
                "The recording has no reply for these tools and requests, because they differ from "
                "the lesson's own.\nOnly a live model can answer them. Set up the local model (see "
                'docs/models.md), write choose_model("local") at the top of the lesson, and run that '
                "cell and this cell again."
            ) from None
