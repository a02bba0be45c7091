"""`show_scores`: a bar chart of lesson 12's measurements, which always says who answered."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from IPython.display import display

from course_helpers.views.view import View, escape, line, plain, stack

# Plain colours, because a stored output has no style sheet. They suit a light and a dark theme.
BAR_STYLE = "width: 22em; border: 1px solid #999999"
FILL_STYLE = "height: 1.3em; background-color: #2b86f0"


class Judged(Protocol):
    @property
    def verdict(self) -> str: ...


Measurements = Mapping[tuple[str, str], Sequence[Judged]]  # by the model's name and a label


def show_scores(measurements: Measurements) -> None:
    """Draw one bar for each measurement. The bars of each model stand together, under its name."""
    display(scores_view(measurements))


def scores_view(measurements: Measurements) -> View:
    rows_by_model: dict[str, list[View]] = {}
    for (model_name, label), trials in measurements.items():
        rows_by_model.setdefault(model_name, []).append(_row(label, trials))
    if not rows_by_model:
        return line("There is no measurement yet. Run a cell that calls evaluate.", "quiet")

    parts = []
    for model_name, rows in rows_by_model.items():
        joined = stack(*rows)
        parts.append(_heading(model_name))
        parts.append(View(f"<table>{joined.markup}</table>", joined.text))
    return stack(*parts)


def _heading(model_name: str) -> View:
    if model_name == "stub":
        return line("Answered by the stub. It is not a real model, so these scores mean nothing.", "warn")
    return line(f"Answered by {model_name}", "title")


def _row(label: str, trials: Sequence[Judged]) -> View:
    right = [trial.verdict for trial in trials].count("right")
    percent = 100 * right // max(len(trials), 1)
    score = f"{right} of {len(trials)}"
    filled = f'<div style="width: {percent}%; {FILL_STYLE}"></div>'
    bar = f'<div style="{BAR_STYLE}">{filled}</div>'
    markup = f'<tr><td style="width: 13em">{escape(label)}</td><td>{bar}</td><td>{score}</td></tr>'
    return View(markup, f"{plain(label)} | {score}")
