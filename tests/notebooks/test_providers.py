"""Lesson 03 with other settings than the stub, and proof that the lesson tests can fail."""

import json

import pytest
from nbformat.v4 import new_code_cell

from course_helpers.llm.models import choose_model
from course_helpers.llm.settings import read_settings
from scripts.runner import read_lesson
from tests.llm.fake_provider import fake_provider, says
from tests.notebooks.running import run_notebook
from tests.notebooks.shown import assert_shown, text_of

pytestmark = pytest.mark.kernel

USE_SETTINGS = """
import json, os
os.environ.pop("COURSE_LLM", None)
os.environ.update(json.loads(os.environ["SETTINGS_UNDER_TEST"]))
"""


def lesson_03(monkeypatch, settings):
    monkeypatch.setenv("SETTINGS_UNDER_TEST", json.dumps(settings))
    lesson = read_lesson("notebooks/03_llm_client.ipynb")
    lesson.cells.insert(0, new_code_cell(USE_SETTINGS))
    return lesson


def index_of(lesson, words):
    return next(index for index, cell in enumerate(lesson.cells) if words in cell.source)


def test_lesson_03_uses_the_azure_deployment_even_after_the_learner_wrote_local(monkeypatch, tmp_path):
    call = {"id": "abc", "type": "function", "function": {"name": "add", "arguments": '{"a": 3, "b": 2}'}}
    choice = {"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
    replies = [(200, {"choices": [choice]}), says("It is five."), says("53 is left."), says("What price?")]
    with fake_provider(*replies) as azure:
        settings = {"AZURE_OPENAI_ENDPOINT": azure.url, "AZURE_OPENAI_API_KEY": "made-up-key"}
        lesson = lesson_03(monkeypatch, settings)
        switch = lesson.cells[index_of(lesson, 'choose_model("settings")')]
        assert "choose_model()" in switch.source
        switch.source = switch.source.replace("choose_model()", 'choose_model("local")')
        by_hand = lesson.cells[: index_of(lesson, "### Watch the loop")]
        real_model = lesson.cells[index_of(lesson, "## Switch to a real") : index_of(lesson, "## Recap")]
        lesson.cells = [*by_hand, new_code_cell("from course_helpers import ask"), *real_model]
        run = run_notebook(lesson, tmp_path)

    assert [request.path for request in azure.requests] == ["/openai/v1/chat/completions"] * 4
    second = azure.requests[1]
    assert second.headers["Authorization"] == "Bearer made-up-key"
    assert second.body["model"] == "gpt-5.1"
    assert second.body["messages"][-1] == {"role": "tool", "tool_call_id": "abc", "content": "5.0"}
    shown = "".join(map(text_of, run.cells))
    for words in ("gpt-5.1", "It is five.", "53 is left.", "What price?"):
        assert words in shown
    assert "made-up-key" not in shown


def test_a_wrong_sum_fails_the_lesson(tmp_path):
    lesson = read_lesson("notebooks/00_start_here.ipynb")
    sabotage = 'open(p, "r+").write(open(p).read().replace("a + b", "a - b"))'
    first_call = lesson.cells[index_of(lesson, "The server says")]
    lesson.cells = [new_code_cell(f'p = "../servers/calculator.py"\n{sabotage}'), first_call]
    run = run_notebook(lesson, tmp_path)
    with pytest.raises(AssertionError, match="does not show 'The server says 3 . 2 = 5.0'"):
        assert_shown("00_start_here", run)


@pytest.mark.live
def test_lesson_03_on_the_configured_model(monkeypatch, tmp_path):
    assert choose_model().provider.kind != "stub", "No model is configured: see docs/models.md."
    run = run_notebook(lesson_03(monkeypatch, read_settings()[0]), tmp_path, "03_llm_client")
    shown = "".join(map(text_of, run.cells))
    print(shown)
    assert "Calling tool: add" in shown and "] 5.0" in shown
