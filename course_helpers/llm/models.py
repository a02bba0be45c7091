"""A model to talk to: the real `openai` client, with short errors, a record, and no stray secrets."""

import asyncio
import html
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import httpx2
import openai

from course_helpers import wire
from course_helpers.errors import CourseError
from course_helpers.llm import local
from course_helpers.llm.settings import STUB, Provider, choose_provider, read_settings
from course_helpers.running import web
from course_helpers.stub.grammar import next_move
from course_helpers.stub.script import Move, Replier, in_turn
from course_helpers.stub.server import base_url_for
from course_helpers.text import hide, one_line, parse_body

MAX_QUOTE = 400  # characters


@dataclass(frozen=True, repr=False)
class Model:
    client: openai.AsyncOpenAI
    provider: Provider
    summary: str

    @property
    def name(self) -> str:
        return self.provider.model

    @property
    def options(self) -> dict[str, Any]:
        """Extra keyword arguments for `chat.completions.create`."""
        effort = self.provider.reasoning_effort
        return {"reasoning_effort": effort} if effort else {}

    @property
    def responses_options(self) -> dict[str, Any]:
        """The same, as `responses.create` spells them."""
        effort = self.provider.reasoning_effort
        return {"reasoning": {"effort": effort}} if effort else {}

    def __repr__(self) -> str:
        return f"Model: {self.summary}"


_choice = "settings"


def choose_model(choice: str | None = None) -> Model:
    """The model that the settings name right now. With no settings, that is the stub.

    `choose_model("local")` or `"stub"` overrides them in this notebook, until `choose_model("settings")`.
    """
    global _choice
    choice = str(choice or _choice).strip().lower()
    if choice == "settings":
        settings, origin = read_settings()
        try:
            model = open_model(choose_provider(settings), origin)
        except CourseError as error:
            raise CourseError(f"{error}\n(The model is {origin}.)" if origin else str(error)) from None
    elif choice in ("local", "stub"):
        origin = f'set by choose_model("{choice}")'
        model = local_model(origin) if choice == "local" else open_model(STUB, origin)
    else:
        raise CourseError('choose_model() takes "local", "stub" or "settings".\nSet other models in .env.')
    _choice = choice
    return model


def local_model(origin: str = "") -> Model:
    """The local model, whichever provider the settings name. They may still name a GGUF file."""
    settings = read_settings()[0]
    own = {name: value for name, value in settings.items() if name == "COURSE_LLM_TIMEOUT"}
    if (file := settings.get("COURSE_LLM_MODEL", "")).lower().endswith(".gguf"):
        own["COURSE_LLM_MODEL"] = file
    return open_model(choose_provider({**own, "COURSE_LLM": "local"}), origin)


def scripted_model(replies: Iterable[Move | Replier], *, api: str = "chat") -> Model:
    """The stub in script mode: as strict as ever about requests, and answering each with the next reply.

    A reply is an answer, a `Call`, a list of them, or a dict of the assistant message's fields with an
    optional `finish_reason`. It can also be a function that takes the request and returns one of those.
    """
    if isinstance(replies, str | dict) or not isinstance(replies, Iterable):
        raise CourseError("scripted_model() takes a list of replies.\nPut a single reply in [brackets].")
    provider = Provider("stub", "The scripted model", base_url_for(in_turn(replies)), "scripted", api=api)
    return Model(_client(provider), provider, "a scripted stub, which plays set replies and is no real model")


def open_model(provider: Provider, origin: str = "") -> Model:
    if provider.kind == "stub":
        provider = replace(provider, base_url=base_url_for(next_move), reasoning_effort=None)
        summary = "the stub LLM, which follows simple rules and is no real model"
    else:
        provider = local.start(provider) if provider.kind == "local" else provider
        summary = f"{provider.shown_model} ({provider.title.replace('The ', 'the ')} at {provider.host})"
    return Model(_client(provider), provider, f"{summary}; {origin}" if origin else summary)


class NeedsResponsesAPI(CourseError):
    """The model will not call tools through Chat Completions."""


class _Client(openai.AsyncOpenAI):
    chosen: Provider

    async def request(self, *args: Any, **kwargs: Any) -> Any:
        provider = self.chosen
        try:
            async with asyncio.timeout(provider.timeout):  # the library's own limit starts anew at each retry
                return await super().request(*args, **kwargs)
        except TimeoutError:
            raise CourseError(
                f"{provider.title} at {provider.host} timed out: no answer within {provider.timeout:g} s.\n"
                "If it is only slow, raise COURSE_LLM_TIMEOUT, which is in seconds."
            ) from None
        except openai.APIStatusError as error:
            raise _refused(provider, error.response) from None
        except openai.APIConnectionError as error:
            cause = web.unreachable(self.base_url.copy_with(path="/"), error)
            is_ours = provider.kind == "local"
            fix = "choose_model() starts it again." if is_ours else f"It is set by {provider.url_setting}."
            raise CourseError(f"{provider.title} did not answer. {cause} {fix}") from None

    @property
    def default_headers(self) -> dict[str, Any]:
        """The library adds headers from OPENAI_* variables, and would send them to any address."""
        wanted = r".*" if self.chosen.kind == "openai" else r"Accept|Content-Type|User-Agent|X-Stainless-.*"
        return {name: value for name, value in super().default_headers.items() if re.fullmatch(wanted, name)}

    def copy(self, **options: Any) -> Self:
        client = super().copy(**options)
        client.chosen = self.chosen
        return client

    with_options = copy


def _client(provider: Provider) -> _Client:
    client = _Client(
        base_url=provider.base_url,
        api_key=provider.key or "none",  # given no key, the library would send OPENAI_API_KEY
        organization=provider.organization,
        project=provider.project,
        timeout=httpx2.Timeout(None, connect=10),
        max_retries=0 if web.is_loopback(httpx2.URL(provider.base_url).host) else 2,
        http_client=web.http_client(
            provider.base_url,
            limits=httpx2.Limits(max_keepalive_connections=0),  # so that there is nothing to close
            event_hooks={
                "request": [partial(_sending, provider)],
                "response": [partial(_received, provider)],
            },
        ),
    )
    client.chosen = provider
    return client


async def _sending(provider: Provider, request: httpx2.Request) -> None:
    if request.url.path.endswith(("/chat/completions", "/responses")):
        _note(provider, True, request.content.decode())


async def _received(provider: Provider, response: httpx2.Response) -> None:
    """The `openai` client checks nothing, so a login page under status 200 would pass for a reply."""
    api = response.request.url.path.rpartition("/")[2]
    if api not in ("completions", "responses") or json.loads(response.request.content).get("stream"):
        return
    await response.aread()
    match api, parse_body(response.content):
        case "completions", {"choices": [{"message": dict()}, *_]} as body:
            is_reply = not body.get("error")
        case "responses", {"output": list(items)} as body:
            is_reply = not body.get("error") and all(isinstance(item, dict) for item in items)
        case _:
            is_reply = False
    _note(provider, False, response.text if is_reply else _without_key(provider, response.text))
    if response.is_success and not is_reply:  # the library retries or raises on the other statuses
        raise _refused(provider, response)


def _note(provider: Provider, sent: bool, text: str) -> None:
    peer = "stub LLM" if provider.kind == "stub" else provider.shown_model
    wire.note(peer, sent, parse_body(text.replace(provider.model, provider.shown_model)), is_model=True)


def _without_key(provider: Provider, text: str) -> str:
    """Some providers quote the key that they refuse, whole or partly starred out."""
    text = hide(text.replace(provider.model, provider.shown_model), [provider.key])
    return re.sub(r"(?<![\w-])[\w-]+\*{4,}[\w-]*", "[hidden]", text)


def _refused(provider: Provider, response: httpx2.Response) -> CourseError:
    """A reply that does not hold the model's answer: the provider's own words, then the setting to change."""
    status, body = response.status_code, parse_body(response.text)
    body = body[0] if isinstance(body, list) and body else body
    error = (body.get("error") or body) if isinstance(body, dict) else body
    details = error if isinstance(error, dict) else {}
    words = str(details.get("message") or details.get("detail") or error)
    if provider.kind == "stub":
        return CourseError(f"{provider.title} refused the request: {words}")
    if isinstance(more := details.get("metadata"), dict) and more.get("raw"):  # OpenRouter's real reason
        words += f": {more['raw']}"
    if is_page := words.lstrip().startswith("<"):
        visible = re.sub(r"(?is)<(script|style)\b.*?(</\1>|$)|<[^<>]*>", " ", words[:20_000])
        words = f"a web page that says: {html.unescape(visible)}"
    words = one_line(" ".join(_without_key(provider, words).split()), MAX_QUOTE) or "(nothing)"
    failed = "did not send a model's reply" if status < 400 else "refused the request"
    happened = f"{provider.title} at {provider.host} {failed} (HTTP {status}): {words}"
    code, is_chat = str(details.get("code")), not response.request.url.path.endswith("/responses")
    clues = f"{code} {details.get('param')} {words}"
    lacks_route = status in (404, 405, 501) or re.search(r"(?i)unexpected endpoint", words)
    if not is_chat and lacks_route and not re.search(r"(?i)\bmodel|deployment", clues):
        fix = "It has no Responses API. Skip the cell that uses it, and leave COURSE_LLM_API unset."
        return CourseError(f"{happened}\n{fix}")
    if is_page and status < 500 and status not in (401, 429):
        return CourseError(f"{happened}\nCheck {provider.url_setting}, and whether a proxy wants a login.")
    wants_responses = re.search(r"(?i)v1/responses|responses api|not a chat model|OperationNotSupp", clues)
    if is_chat and status in (400, 404) and (wants_responses or details.get("param") == "reasoning_effort"):
        return NeedsResponsesAPI(
            f"{happened}\nFor Chat Completions, set COURSE_LLM_REASONING_EFFORT=none. If that is refused "
            f"too, set {provider.model_setting} to an older model.\nThe newest models call tools only "
            "through the Responses API, which ask() and `mcp-course ask` use with COURSE_LLM_API=responses."
        )
    status = int(code) if status < 400 and re.fullmatch(r"[45][0-9][0-9]", code) else status
    return CourseError(f"{happened}\n{_advice(provider, status, clues)}")


def _advice(provider: Provider, status: int, clues: str) -> str:
    model = f"{provider.model_setting} (now {provider.shown_model!r})"
    if "content_filter" in clues:
        return "Its content filter blocked the request. Reword the question."
    if status in (401, 403, 404) and provider.shown_model != provider.model:
        return f"{provider.model_setting} looks like a key. Is it swapped with {provider.key_setting}?"
    if status in (401, 403) or (status == 400 and re.search(r"(?i)api.key", clues)):
        return f"Check {provider.key_setting}, and that this key may use {model}."
    if status in (402, 429):
        return f"That is a rate limit or a spent quota. Try again later, check your plan, or change {model}."
    if status in (404, 410):
        return f"Check {model}, then {provider.url_setting}."
    if status >= 500:
        return f"The fault is on its side. Try again, or change {model}."
    if re.search(r"reasoning.effort", clues):
        return "Change or remove COURSE_LLM_REASONING_EFFORT."
    if re.search(r"(?i)context.(length|size|window)", clues):
        return f"Start a new conversation, use fewer servers, or change {model}."
    return f"Check {provider.url_setting}, and that {model} names a model that can call tools."
