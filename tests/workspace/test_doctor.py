import os
import subprocess
import sys
from importlib import metadata

import pytest
from click.testing import CliRunner

from course_helpers import workspace
from course_helpers.cli import main
from course_helpers.errors import CourseError
from course_helpers.files import course
from course_helpers.llm import local, loop, models
from course_helpers.workspace import doctor

KEY = "not-a-real-key-4f9a"


def only(monkeypatch, *arguments, **checks):
    monkeypatch.setattr(doctor, "CHECKS", checks)
    return CliRunner().invoke(main, ["doctor", *arguments], catch_exceptions=False)


@pytest.mark.kernel
def test_a_sound_installation_passes_despite_a_stray_kernel(home):
    kernel = home / "data" / "kernels" / "python3"
    kernel.mkdir(parents=True)
    argv = (home / "old" / "python").as_posix()
    (kernel / "kernel.json").write_text(f'{{"argv": ["{argv}"], "display_name": "Old"}}')
    command, environment = (
        [sys.executable, "-m", "course_helpers", "doctor"],
        {"JUPYTER_PATH": str(home / "data")},
    )
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "stub" in result.stdout and "plain Jupyter would use" in result.stdout
    assert str(home) not in result.stdout + result.stderr
    assert course.command("local-model") in result.stdout  # no earlier check changed how it is spelled


def test_a_failure_shows_no_key_or_home_and_later_checks_still_run(home, monkeypatch):
    (home / ".env").write_text(f"AZURE_OPENAI_API_KEY={KEY}")

    def broken():
        raise ValueError(f"{KEY} in {home}")

    result = only(monkeypatch, First=broken, Second=lambda: "fine")
    assert result.exit_code == 1
    assert "ValueError: [hidden] in ~\n" in result.output and "ok   Second" in result.output


def test_the_model_is_the_one_that_the_workspace_names(home, monkeypatch):
    workspace.update(home / "workspace")
    (home / "workspace" / ".env").write_text(f"AZURE_OPENAI_API_KEY={KEY}")
    result = only(monkeypatch, Model=doctor.model_call)
    assert result.exit_code == 1 and "AZURE_OPENAI_ENDPOINT" in result.output


def test_a_key_on_the_wrong_line_is_hidden(home, monkeypatch):
    workspace.update(mine := home / "mine")
    key = "4f9a0c1d2e3b4a5968778695a4b3c2d1"
    lines = ["ENDPOINT=http://127.0.0.1:9", "API_KEY=my-deployment", f"DEPLOYMENT={key}"]
    (mine / ".env").write_text("".join(f"AZURE_OPENAI_{line}\n" for line in lines))
    result = only(monkeypatch, str(mine), Echo=lambda: f"401: there is no deployment {key}")
    assert "no deployment" in result.output and key not in result.output


@pytest.mark.parametrize("settings", ["", "COURSE_LMM=typo"])
def test_a_key_that_was_pasted_into_a_server_is_hidden(home, monkeypatch, settings):
    key = "sk-proj-" + "Zq7Lm2Xv9Rt4Bn8Kw3Hd" * 3
    workspace.update(mine := home / "workspace")
    (mine / ".env").write_text(settings)
    server = mine / "servers/calculator.py"
    server.write_text(f"OPENAI_API_KEY={key}\n{server.read_text('utf-8')}", "utf-8")
    result = only(monkeypatch, Workspace=doctor.workspace)
    assert "calculator.py does not work" in result.output
    assert "Zq7Lm2" not in result.output


def test_the_local_model_is_tried_only_when_it_is_set_up(home, monkeypatch):
    monkeypatch.setattr(local, "model_file", lambda: home / "model.gguf")
    monkeypatch.setattr(models, "local_model", lambda: "the local model")
    monkeypatch.setattr(loop, "prove", lambda model: f"{model} was tried")
    assert "not set up" in doctor.local_model()
    local.model_file().touch()
    assert doctor.local_model() == "the local model was tried"


def test_a_model_that_answers_without_the_tool_fails(monkeypatch):
    monkeypatch.setattr(models, "choose_model", lambda: models.scripted_model(["480342"]))
    with pytest.raises(CourseError, match="can call tools"):
        doctor.model_call()


def test_an_old_package_is_named(monkeypatch):
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "7.3.0" if name == "ipykernel" else version(name))
    with pytest.raises(CourseError, match=r"needs ipykernel>=7\.4, and this is 7\.3\.0"):
        doctor.versions()


def test_a_missing_extension_is_named(monkeypatch):
    monkeypatch.setattr("jupyter_core.paths.jupyter_path", lambda kind: [])
    with pytest.raises(CourseError, match="cannot show widgets"):
        doctor.widgets()


@pytest.mark.parametrize(
    "name, old, new, cause",
    [
        ("servers/calculator.py", "a + b", "a - b", "add(3, 2)"),
        ("servers/calculator.py", "from mcp", "import reqests\nfrom mcp", "reqests"),
        ("servers/calculator_http.py", "import", "imprt", "line"),
        ("notebooks/03_llm_client.ipynb", "{", "<<<<<<<", "damaged"),
    ],
)
def test_a_broken_file_in_the_workspace_fails_and_names_restore(home, monkeypatch, name, old, new, cause):
    workspace.update(mine := home.resolve() / "workspace")
    (mine / name).write_text((mine / name).read_text("utf-8").replace(old, new), "utf-8")
    result = only(monkeypatch, Workspace=doctor.workspace)
    assert result.exit_code == 1 and cause in result.output
    assert course.command("restore", name, mine) in result.output
    workspace.restore(name, mine)
    assert only(monkeypatch, Workspace=doctor.workspace).exit_code == 0
