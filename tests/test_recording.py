"""The recording of lesson 12 answers only its own requests, and the chart says who answered."""

from types import SimpleNamespace

import pytest

from course_helpers import NotRecorded, choose_model, recording, recording_if_stub
from course_helpers.views.charts import scores_view
from scripts import record_replies
from scripts.runner import read_lesson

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


async def test_the_lesson_keeps_labels_true_when_a_learner_changes_things(capsys):
    cells = [cell.source for cell in read_lesson(record_replies.LESSON).cells if cell.cell_type == "code"]
    variables = {"__name__": "__main__"}

    async def run(words, old="", new=""):
        [source] = [source for source in cells if words in source]
        await record_replies.run_code(source.replace(old, new), variables)

    for source in cells:
        if "await check(" not in source:
            await record_replies.run_code(source, variables)
        if '"+ descriptions"' in source:
            break
    recorded = variables["tested_model"].name

    await run("async def evaluate")
    await run('"+ descriptions"', "Changes nothing.", "It changes nothing.")
    assert "Only a live model" in capsys.readouterr().out
    variables["tested_model"] = choose_model("stub")
    await run('"+ names"')
    assert list(variables["measurements"]) == [
        (recorded, "draft"),
        (recorded, "+ names"),
        ("stub", "+ names"),
    ]
