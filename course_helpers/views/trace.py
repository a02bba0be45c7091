"""`show_trace`: the spans of an OpenTelemetry trace as bars, with time running to the right."""

from collections.abc import Sequence

from IPython.display import display
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanKind

from course_helpers.views.view import View, escape, line, plain, stack

COLOURS = {SpanKind.CLIENT: "#2563b8", SpanKind.SERVER: "#1b7a3e"}
OTHER_COLOUR = "#777777"
NANOSECONDS_PER_MILLISECOND = 1_000_000


def show_trace(spans: Sequence[ReadableSpan], to_scale: bool = False) -> None:
    """Draw one bar for each span. Unless `to_scale`, the bars show only the order of the starts and ends."""
    display(trace_view(spans, to_scale))


def trace_view(spans: Sequence[ReadableSpan], to_scale: bool) -> View:
    if not spans:
        return line("There are no spans. Set up the exporter, and then make a call.", "quiet")

    places = _places(spans, to_scale)
    bars = [_bar(span, places) for span in sorted(spans, key=_start_and_end)]
    chart = stack(*bars)
    return View(f'<div style="overflow-x: auto">{chart.markup}</div>', chart.text)


def _start_and_end(span: ReadableSpan) -> tuple[int, int]:
    """A span that has not ended yet has no length."""
    start = span.start_time or 0
    return start, span.end_time or start


def _places(spans: Sequence[ReadableSpan], to_scale: bool) -> dict[int, float]:
    """For each moment when a span starts or ends, its distance from the left edge in percent."""
    moments: set[int] = set()
    for span in spans:
        moments.update(_start_and_end(span))
    first = min(moments)

    distances = {}
    for rank, moment in enumerate(sorted(moments)):
        distances[moment] = moment - first if to_scale else rank
    width = max(*distances.values(), 1)
    return {moment: 100 * distance / width for moment, distance in distances.items()}


def _bar(span: ReadableSpan, places: dict[int, float]) -> View:
    start, end = _start_and_end(span)
    milliseconds = (end - start) / NANOSECONDS_PER_MILLISECOND
    label = f"{span.kind.name.lower()}: {span.name}, {milliseconds:.1f} ms"
    styles = [
        f"margin: .6em {100 - places[end]:.1f}% 0 {places[start]:.1f}%",
        f"border-bottom: .8em solid {COLOURS.get(span.kind, OTHER_COLOUR)}",
        "min-width: 2px",
        "white-space: nowrap",
    ]
    return View(f'<div style="{"; ".join(styles)}">{escape(label)}</div>', plain(label))
