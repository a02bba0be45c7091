import re

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanKind

from course_helpers.views.trace import trace_view

MILLISECOND = 1_000_000
SPANS = [
    ReadableSpan(
        "<b>inner</b>", kind=SpanKind.SERVER, start_time=10 * MILLISECOND, end_time=20 * MILLISECOND
    ),
    ReadableSpan("outer", kind=SpanKind.CLIENT, start_time=0, end_time=100 * MILLISECOND),
]


def right_and_left_margins(view):
    return re.findall(r"margin: \S+ (\S+)% 0 (\S+)%", view.markup)


def test_the_bars_are_in_order_and_a_name_stays_text():
    view = trace_view(SPANS, to_scale=False)
    assert view.text == "client: outer, 100.0 ms\nserver: <b>inner</b>, 10.0 ms"
    assert "<b>" not in view.markup
    assert right_and_left_margins(view) == [("0.0", "0.0"), ("33.3", "33.3")]


def test_to_scale_shows_the_true_lengths():
    assert right_and_left_margins(trace_view(SPANS, to_scale=True)) == [("0.0", "0.0"), ("80.0", "10.0")]


def test_no_spans_and_a_span_with_no_length():
    assert "no spans" in trace_view([], to_scale=True).text
    assert trace_view([ReadableSpan("open", start_time=5)], to_scale=True).text == "internal: open, 0.0 ms"
