"""A model to talk to: the real `openai` client, with short errors, a record, and no stray secrets."""

import asyncio
import json
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import httpx2
import openai

from course_helpers import wire
from course_helpers.llm import provider_errors
from course_helpers.llm.providers import Provider
from course_helpers.llm.streams import CopiedStream, whole_reply
from course_helpers.running import web
from course_helpers.text import parse_body

GENERAL_HEADERS = ("Accept", "Content-Type", "User-Agent")
MODEL_PATHS = ("/chat/completions", "/responses")


@dataclass(frozen=True, repr=False)
class Model:
    client: openai.AsyncOpenAI
    provider: Provider
    summary: str

    @property
    def name(self) -> str:
        return self.provider.model

    @property
    def identity(self) -> tuple[str, str]:
        """Equal for two objects that stand for the same model."""
        if self.provider.kind in ("stub", "local"):  # their address changes each time that they start
            return self.provider.kind, self.name
        return self.provider.base_url, self.name

    @property
    def options(self) -> dict[str, Any]:
        """Extra keyword arguments for `chat.completions.create`."""
        effort = self.provider.reasoning_effort
        return {"reasoning_effort": effort} if effort else {}

    @property
    def responses_options(self) -> dict[str, Any]:
        """Extra keyword arguments for `responses.create`."""
        effort = self.provider.reasoning_effort
        return {"reasoning": {"effort": effort}} if effort else {}

    def __repr__(self) -> str:
        return f"Model: {self.summary}"


class _Client(openai.AsyncOpenAI):
    chosen: Provider

    async def request(self, *args: Any, **kwargs: Any) -> Any:
        provider = self.chosen
        try:
            async with asyncio.timeout(provider.timeout):  # the library's own limit restarts at each retry
                return await super().request(*args, **kwargs)
        except TimeoutError:
            raise provider_errors.timed_out(provider) from None
        except openai.APIStatusError as error:
            raise provider_errors.refused(provider, error.response) from None
        except openai.APIConnectionError as error:
            raise provider_errors.not_reached(provider, error) from None

    @property
    def default_headers(self) -> dict[str, Any]:
        """The library adds headers from OPENAI_* variables, and it would send them to any address."""
        headers = {}
        for name, value in super().default_headers.items():
            is_general = name in GENERAL_HEADERS or name.startswith("X-Stainless-")
            if is_general or self.chosen.kind == "openai":
                headers[name] = value
        return headers

    def copy(self, **options: Any) -> Self:
        client = super().copy(**options)
        client.chosen = self.chosen
        return client

    with_options = copy


def make_client(provider: Provider) -> openai.AsyncOpenAI:
    is_on_this_machine = web.is_loopback(httpx2.URL(provider.base_url).host)
    http_client = web.http_client(
        provider.base_url,
        limits=httpx2.Limits(max_keepalive_connections=0),  # so that there is nothing to close
        event_hooks={"request": [partial(_sending, provider)], "response": [partial(_received, provider)]},
    )
    client = _Client(
        base_url=provider.base_url,
        api_key=provider.key or "none",  # given no key, the library would send OPENAI_API_KEY
        organization=provider.organization,
        project=provider.project,
        timeout=httpx2.Timeout(None, connect=10),
        max_retries=0 if is_on_this_machine else 2,
        http_client=http_client,
    )
    client.chosen = provider
    return client


async def _sending(provider: Provider, request: httpx2.Request) -> None:
    if request.url.path.endswith(MODEL_PATHS):
        _note(provider, request.content.decode(), sent=True)


async def _received(provider: Provider, response: httpx2.Response) -> None:
    """The `openai` client checks nothing, so it would take a login page with status 200 for a reply."""
    if not response.request.url.path.endswith(MODEL_PATHS):
        return
    if response.is_success and json.loads(response.request.content).get("stream"):
        response.stream = CopiedStream(response, on_end=partial(_note_stream, provider))
        return
    await response.aread()
    if _holds_a_reply(response):
        _note(provider, response.text, sent=False)
        return
    _note(provider, provider_errors.without_key(provider, response.text), sent=False)
    if response.is_success:  # for any other status, the library tries again or raises
        raise provider_errors.refused(provider, response)


def _holds_a_reply(response: httpx2.Response) -> bool:
    body = parse_body(response.content)
    if not isinstance(body, dict) or body.get("error"):
        return False
    if response.request.url.path.endswith("/responses"):
        output = body.get("output")
        return isinstance(output, list) and all(isinstance(item, dict) for item in output)
    match body.get("choices"):
        case [{"message": dict()}, *_]:
            return True
    return False


def _note_stream(provider: Provider, events: str) -> None:
    """A stream is recorded as the one reply that its chunks add up to."""
    reply = whole_reply(events)
    text = json.dumps(reply) if reply else provider_errors.without_key(provider, events)
    _note(provider, text, sent=False)


def _note(provider: Provider, text: str, sent: bool) -> None:
    peer = "stub LLM" if provider.kind == "stub" else provider.shown_model
    body = parse_body(text.replace(provider.model, provider.shown_model))
    wire.note(peer, sent, body, is_model=True)
