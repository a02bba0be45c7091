"""The wire view: recorded messages as a sequence diagram, in which each arrow opens to its JSON."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from course_helpers.text import one_line
from course_helpers.views.labels import Kind, label_of
from course_helpers.views.view import View, escape, line, pretty, stack
from course_helpers.wire import Wire, WireMessage

MAX_ARROWS = 60
MAX_JSON = 100_000
NO_MESSAGES = "No messages were recorded. record() sees only the model, and clients that come from connect()."


@dataclass(frozen=True)
class Arrow:
    message: WireMessage
    kind: Kind
    title: str
    detail: str
    id: str = ""  # the same on a request and its response


def diagram(wire: Wire) -> View:
    shown = arrows(wire.messages)[-MAX_ARROWS:]
    if not shown:
        return line(NO_MESSAGES, "quiet")
    if wire.total > len(shown):
        note = line(f"Shortened: these are the last {len(shown)} of {wire.total:,} messages.", "warn")
        return stack(note, draw(shown))
    return draw(shown)


def arrows(messages: Iterable[WireMessage]) -> list[Arrow]:
    """An arrow for each message. A result names its request, and a request says if it got no reply."""
    drawn: list[Arrow] = []
    # Where each unanswered request is in `drawn`. Each side numbers its own requests.
    waiting: dict[tuple[str, bool, str], int] = {}
    for message in messages:
        label = label_of(message)
        title = label.title
        id = _id_of(message)
        if id and label.kind == "request":
            waiting[message.peer, message.sent, id] = len(drawn)
        elif id:
            request = waiting.pop((message.peer, not message.sent, id), None)
            if request is not None and label.is_plain_result:
                title = f"{title} of {drawn[request].title}"
        drawn.append(Arrow(message, label.kind, one_line(title, 50), one_line(label.detail, 80), id))

    for position in waiting.values():
        unanswered = drawn[position]
        drawn[position] = replace(unanswered, detail=f"{unanswered.detail} (no reply)".strip())
    return drawn


def _id_of(message: WireMessage) -> str:
    if message.is_model or not isinstance(message.body, dict) or "id" not in message.body:
        return ""
    return one_line(json.dumps(message.body["id"]), 12)


def draw(shown: list[Arrow]) -> View:
    """The client has the lane in the middle. Models and apps are on its left, and servers on its right."""
    left = _peers(arrow for arrow in shown if _is_on_left(arrow))
    right = _peers(arrow for arrow in shown if not _is_on_left(arrow))
    lanes = [*left, "client", *right]
    lane_width = 100 / (len(lanes) - 1)  # in percent
    client_lane = len(left)

    rows = ""
    for arrow in shown:
        if _is_on_left(arrow):
            peer_lane = left.index(arrow.message.peer)
        else:
            peer_lane = client_lane + 1 + right.index(arrow.message.peer)
        rows += _row(arrow, client_lane * lane_width, peer_lane * lane_width)

    heads = " ".join(f"<b>{escape(one_line(name, 30))}</b>" for name in lanes)
    lines = "".join(f'<i class="life" style="left:{n * lane_width:.1f}%"></i>' for n in range(len(lanes)))
    markup = f'<div class="wire"><div class="lanes">{heads}</div><div class="track">{lines}{rows}</div></div>'
    return View(markup, "\n".join(_text(arrow) for arrow in shown))


def _is_on_left(arrow: Arrow) -> bool:
    return arrow.message.is_model or arrow.message.peer.startswith("ui://")


def _peers(shown: Iterable[Arrow]) -> list[str]:
    """Each name once, in the order of first appearance."""
    return list(dict.fromkeys(arrow.message.peer for arrow in shown))


def _row(arrow: Arrow, client: float, peer: float) -> str:
    """`client` and `peer` are the places of their lanes, in percent from the left."""
    start, end = (client, peer) if arrow.message.sent else (peer, client)
    direction = "right" if end > start else "left"
    place = f"margin-left:{min(start, end):.1f}%;width:{abs(end - start):.1f}%"
    badge = f'<span class="id">#{escape(arrow.id)}</span> ' if arrow.id else ""
    body = arrow.message.body
    if not isinstance(body, str):
        body = pretty(body)
    return (
        f'<details class="{arrow.kind} {direction}"><summary style="{place}">'
        # The route is hidden by the style. It is for screen readers, and for GitHub, which drops styles.
        f'<span class="route">{escape(_route(arrow))} </span><span class="label">{badge}'
        f"<b>{escape(arrow.title)}</b> {escape(_detail(arrow))}</span></summary>"
        f"<pre>{escape(body, MAX_JSON)}</pre></details>"
    )


def _route(arrow: Arrow) -> str:
    sign = "→" if arrow.message.sent else "←"
    return f"client {sign} {one_line(arrow.message.peer, 30)}"


def _detail(arrow: Arrow) -> str:
    if arrow.message.shortened:
        return f"{arrow.detail} [shortened]"
    return arrow.detail


def _text(arrow: Arrow) -> str:
    number = f"#{arrow.id}" if arrow.id else ""
    parts = [_route(arrow), number, arrow.title, _detail(arrow)]
    return "  ".join(part for part in parts if part)
