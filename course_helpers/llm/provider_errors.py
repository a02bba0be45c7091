"""Words for a failed request to a model: what the provider said, then the setting to change.

Providers share no error codes, so this file has to look for their known phrases.
"""

import html
import re
from dataclasses import dataclass
from typing import Any

import httpx2

from course_helpers.errors import CourseError
from course_helpers.llm.providers import Provider
from course_helpers.running import web
from course_helpers.secrets import HIDDEN
from course_helpers.text import one_line, parse_body

MAX_QUOTE = 400  # characters

PARTLY_STARRED = re.compile(r"(?<![\w-])[\w-]+\*{4,}[\w-]*")  # as in sk-abc*****wxyz
NOT_VISIBLE = re.compile(r"<(script|style)\b.*?(</\1>|$)|<[^<>]*>", re.IGNORECASE | re.DOTALL)
WANTS_RESPONSES = r"v1/responses|responses api|not a chat model|OperationNotSupp"
TOO_LONG = r"context.(length|size|window)|prompt is too long|exceeds the maximum number of tokens"


class NeedsResponsesAPI(CourseError):
    """The model will not call tools through Chat Completions."""


class ConversationTooLong(CourseError):
    """The request does not fit into the model's context window."""


@dataclass(frozen=True)
class _Complaint:
    """What a provider sent in place of the model's reply."""

    status: int
    words: str
    code: str
    parameter: str
    is_web_page: bool

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.code} {self.parameter} {self.words}", re.IGNORECASE))


def without_key(provider: Provider, text: str) -> str:
    """Some providers quote the key that they refuse, either whole or with stars in the middle."""
    return PARTLY_STARRED.sub(HIDDEN, provider.hider().in_log(text))


def timed_out(provider: Provider) -> CourseError:
    return CourseError(
        f"{provider.title} at {provider.host} timed out: it did not answer within {provider.timeout:g} s.\n"
        "If the model is only slow, raise COURSE_LLM_TIMEOUT, which is in seconds."
    )


def not_reached(provider: Provider, error: Exception) -> CourseError:
    cause = web.unreachable(httpx2.URL(provider.base_url).copy_with(path="/"), error)
    if provider.kind == "local":
        fix = "Run choose_model() to start the model again."
    else:
        fix = f"The address comes from the setting {provider.url_setting}."
    return CourseError(f"{provider.title} did not answer. {without_key(provider, str(cause))} {fix}")


def refused(provider: Provider, response: httpx2.Response) -> CourseError:
    """The error for an HTTP response that does not hold the model's reply."""
    complaint = _read_complaint(response)
    if provider.kind == "stub":
        return CourseError(f"{provider.title} refused the request: {complaint.words}")

    words = " ".join(without_key(provider, complaint.words[:20_000]).split())
    quote = one_line(words, MAX_QUOTE) or "(nothing)"
    failure = "did not send a model's reply" if response.status_code < 400 else "refused the request"
    happened = f"{provider.title} at {provider.host} {failure} (HTTP {response.status_code}): {quote}"

    used_responses = response.request.url.path.endswith("/responses")
    if used_responses and _has_no_such_route(complaint):
        return CourseError(
            f"{happened}\nThis provider has no Responses API. "
            "Skip the cell that uses that API, and do not set COURSE_LLM_API."
        )
    if complaint.is_web_page and complaint.status < 500 and complaint.status not in (401, 429):
        return CourseError(f"{happened}\nCheck {provider.url_setting}, and whether a proxy wants a login.")
    if not used_responses and _wants_responses(complaint):
        return NeedsResponsesAPI(
            f"{happened}\nTo use Chat Completions, set COURSE_LLM_REASONING_EFFORT=none. If the provider "
            f"refuses that too, set {provider.model_setting} to an older model.\n"
            "The newest models call tools only through the Responses API. To make ask() and `mcp-course ask` "
            "use that API, set COURSE_LLM_API=responses."
        )
    if complaint.mentions(TOO_LONG) and complaint.status != 429:
        return ConversationTooLong(
            f"{happened}\nThe conversation and the list of tools are too long for this model. "
            "Start a new conversation, offer fewer tools, or choose a larger model."
        )
    return CourseError(f"{happened}\n{_advice(provider, complaint)}")


def _read_complaint(response: httpx2.Response) -> _Complaint:
    error: Any = parse_body(response.text)
    if isinstance(error, list) and error:  # Gemini puts its error in a list
        error = error[0]
    if isinstance(error, dict) and error.get("error"):
        error = error["error"]
    details = error if isinstance(error, dict) else {}

    words = str(details.get("message") or details.get("detail") or error)
    metadata = details.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):  # OpenRouter puts the real reason here
        words += f": {metadata['raw']}"
    is_web_page = words.lstrip().startswith("<")
    if is_web_page:
        visible = NOT_VISIBLE.sub(" ", words[:20_000])
        words = f"a web page that says: {html.unescape(visible)}"

    status = response.status_code
    code = str(details.get("code"))
    if status < 400 and re.fullmatch(r"[45][0-9][0-9]", code):  # some gateways send every error as a 200
        status = int(code)
    return _Complaint(status, words, code, str(details.get("param")), is_web_page)


def _has_no_such_route(complaint: _Complaint) -> bool:
    is_missing = complaint.status in (404, 405, 501) or complaint.mentions("unexpected endpoint")
    return is_missing and not complaint.mentions(r"\bmodel|deployment")


def _wants_responses(complaint: _Complaint) -> bool:
    if complaint.status not in (400, 404):
        return False
    return complaint.mentions(WANTS_RESPONSES) or complaint.parameter == "reasoning_effort"


def _advice(provider: Provider, complaint: _Complaint) -> str:
    status = complaint.status
    model = f"{provider.model_setting} (now {provider.shown_model!r})"
    if complaint.mentions("content_filter"):
        return "The provider's content filter blocked the request. Reword the question."
    if status in (401, 403, 404) and provider.has_key_as_model:
        return f"{provider.model_setting} looks like a key. Have you swapped it with {provider.key_setting}?"
    if status in (401, 403) or (status == 400 and complaint.mentions("api.key")):
        return f"Check {provider.key_setting}. Also check that this key is allowed to use {model}."
    if status in (402, 429):
        return (
            "You have reached a rate limit, or used up your quota. "
            f"Try again later, check your plan, or change {model}."
        )
    if status in (404, 410):
        return f"Check {model}. If that is right, check {provider.url_setting}."
    if status >= 500:
        return f"The problem is on the provider's side. Try again, or change {model}."
    if complaint.mentions("reasoning.effort"):
        return "Change or remove COURSE_LLM_REASONING_EFFORT."
    return f"Check {provider.url_setting}. Also check that {model} names a model that can call tools."
