"""`show_http`: HTTP requests and their responses as the wire diagram, with OAuth's secrets hidden."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl

import httpx2
from IPython.display import display

from course_helpers.secrets import HIDDEN, is_secret
from course_helpers.text import one_line, parse_body
from course_helpers.views.diagram import MAX_ARROWS, Arrow, draw
from course_helpers.views.labels import Kind
from course_helpers.views.view import line
from course_helpers.wire import WireMessage

# These names are ordinary anywhere else. In OAuth, their values prove who started a sign-in.
OAUTH_PROOFS = {"code", "code_challenge", "code_verifier", "state", "assertion", "client_assertion"}
HEADERS_SHOWN = ("Authorization", "WWW-Authenticate")


def show_http(responses: Sequence[httpx2.Response], **urls: str) -> None:
    """Draw the latest of these responses, each after its request. `login=URL` names that server's lane."""
    if not responses:
        display(line("No responses.", "quiet"))
        return
    names = {httpx2.URL(url).netloc: name for name, url in urls.items()}
    arrows = []
    for response in responses[-MAX_ARROWS // 2 :]:
        netloc = response.request.url.netloc
        peer = names.get(netloc, netloc.decode())
        arrows.append(_request_arrow(peer, response.request))
        arrows.append(_response_arrow(peer, response))
    display(draw(arrows))


def _request_arrow(peer: str, request: httpx2.Request) -> Arrow:
    message = WireMessage(peer, True, _hidden(_address(request.url) | _parts(request)))
    title = one_line(f"{request.method} {request.url.path}", 60)
    detail = "with a token" if "Authorization" in request.headers else ""
    return Arrow(message, "request", title, detail)


def _response_arrow(peer: str, response: httpx2.Response) -> Arrow:
    message = WireMessage(peer, False, _hidden(_parts(response)))
    kind: Kind = "error" if response.is_error else "response"
    return Arrow(message, kind, str(response.status_code), one_line(response.reason_phrase, 60))


def _address(url: httpx2.URL) -> dict[str, Any]:
    bare = url.copy_with(userinfo=b"", query=None, fragment=None)
    return {"url": str(bare), "query": dict(url.params)}


def _parts(message: httpx2.Request | httpx2.Response) -> dict[str, Any]:
    """Only what can be searched for secrets by name. A web page or a cookie cannot."""
    parts: dict[str, Any] = {name: message.headers[name] for name in HEADERS_SHOWN if name in message.headers}
    if message.headers.get("Location"):
        parts["Location"] = _address(httpx2.URL(message.headers["Location"]))
    if message.headers.get("Content-Type"):
        parts["body"] = _body(message.headers["Content-Type"], message.content.decode(errors="replace"))
    return parts


def _body(media_type: str, text: str) -> Any:
    if "urlencoded" in media_type:
        return dict(parse_qsl(text))
    body = parse_body(text)
    if isinstance(body, dict):
        return body
    return f"[{media_type}, not shown]"


def _hidden(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _hidden(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item, name) for item in value]
    if isinstance(value, str) and (name.lower() in OAUTH_PROOFS or is_secret(name, value)):
        return HIDDEN
    return value
