"""The recording of lesson 12 answers only its own requests, and the chart says who answered."""

from types import SimpleNamespace

import pytest

from course_helpers import NotRecorded, choose_model, recording, recording_if_stub
from course_helpers.views.charts import scores_view
from scripts import record_replies

pytestmark = pytest.mark.anyio


def test_a_real_model_is_never_replaced(monkeypatch):
    monkeypatch.setenv("COURSE_LLM", "ollama")
    monkeypatch.setenv("COURSE_LLM_MODEL", "mine")
    model = choose_model()
    assert recording_if_stub(model) is model


async def test_any_change_to_a_request_gets_no_recorded_reply(monkeypatch, tmp_path):
    function = {"name": "f", "description": "Old.", "parameters": {"type": "object"}}
    question = {"role": "user", "content": "Go"}
    request = {"messages": [question], "tools": [{"type": "function", "function": function}]}
    reply = {"choices": [{"message": {"content": "Saved."}}], "usage": {"prompt_tokens": 7}}
    for module in (recording, record_replies):
        monkeypatch.setattr(module, "REPLIES_FILE", tmp_path / "replies.json")
    record_replies.save("tiny", {recording.fingerprint(request): reply})

    model = recording_if_stub(choose_model())
    played = await model.client.chat.completions.create(model=model.name, **request)
    assert (played.model, played.choices[0].message.content) == ("a recording of tiny", "Saved.")
    for change in [
        {"messages": [{"role": "user", "content": "Go!"}]},
        {"messages": [{"role": "system", "content": "Be brief."}, question]},
        {"tools": [{"type": "function", "function": function | {"description": "New."}}]},
        {"tools": [{"type": "function", "function": function | {"parameters": {}}}]},
        {"temperature": 1},
    ]:
        with pytest.raises(NotRecorded, match="live model"):
            await model.client.chat.completions.create(model=model.name, **request | change)


def test_the_chart_keeps_each_models_scores_under_its_name():
    right = SimpleNamespace(verdict="right")
    wrong = SimpleNamespace(verdict="no call")
    view = scores_view(
        {
            ("stub", "draft"): [wrong, wrong],
            ("<big>", "draft"): [right, right],
            ("stub", "<better>"): [right, wrong],
        }
    )
    stub, real = view.text.split("Answered by <big>")
    assert "not a real model" in stub and "draft | 0 of 2\n<better> | 1 of 2" in stub
    assert real.strip() == "draft | 2 of 2"
    assert "<big>" not in view.markup and "<better>" not in view.markup
