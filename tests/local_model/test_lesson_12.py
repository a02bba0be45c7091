"""Is lesson 12's recording still fair? Builds of the model differ a little, so these are margins."""

import pytest

from course_helpers import choose_model, recording_if_stub
from scripts.record_replies import run_cells

pytestmark = [pytest.mark.local_model, pytest.mark.anyio]

MARGIN = 2  # cases. The lesson states this number.


async def scores_with(model):
    variables = await run_cells(model)
    scores = {}
    for (model_name, label), trials in variables["measurements"].items():
        assert model_name == model.name
        scores[label] = [trial.verdict for trial in trials].count("right")
    return scores


async def test_the_live_model_scores_as_the_recording_does(local_settings):
    recorded = await scores_with(recording_if_stub(choose_model("stub")))
    live = await scores_with(choose_model("local"))
    print(f"Recorded: {recorded}\nLive: {live}")
    assert live.keys() == recorded.keys(), "Record again: python -m scripts.record_replies"
    assert [label for label in live if abs(live[label] - recorded[label]) > MARGIN] == []
    assert live["+ arguments"] >= live["draft"] + 6
    assert live["held out: improved"] >= live["held out: draft"] + 4
