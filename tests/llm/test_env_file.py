"""Finding and reading `.env`, and how it meets the environment."""

import os
import re
import shutil
import subprocess

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from course_helpers import wire
from course_helpers.cli import main
from course_helpers.errors import CourseError
from course_helpers.files.course import COURSE, RECORD
from course_helpers.llm import settings
from course_helpers.llm.env_file import find_env_file
from course_helpers.llm.loop import ask
from course_helpers.llm.models import choose_model
from course_helpers.llm.providers import choose_provider
from course_helpers.llm.settings import read_settings, without_secrets
from tests.llm.fake_provider import configure, fails, fake_provider

KEY = "madeupkey0123456789abcdef"
ENDPOINT, AZURE_KEY, DEPLOYMENT = settings.AZURE
OLLAMA = {"COURSE_LLM": "ollama", "COURSE_LLM_MODEL": "Tiny:1b"}
AZURE = {ENDPOINT: "https://r.example", AZURE_KEY: KEY}


def write(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name}={value}\n" for name, value in values.items()))
    return path


def workspace(folder):
    write(folder / RECORD, {})
    (folder / "notebooks").mkdir()
    return folder


def clone(folder):
    for name in ("course_helpers", "notebooks", "docs"):
        (folder / name).mkdir(parents=True)
    (folder / "course_helpers" / "__init__.py").touch()
    return folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "COURSE_LLM=ollama\r\n# café\r\nCOURSE_LLM_MODEL=Tiny:1b\r\nCOURSE_LLM=ollama",
        "  course_llm = ollama  \n\nexport Course_Llm_Model=Tiny:1b # mine",
        "COURSE_LLM=\"ollama\"\nCOURSE_LLM_MODEL=' Tiny:1b '\nCOURSE_LLM_API_KEY=\nnot ours at all\n",
        "# COURSE_LLM=stub\rCOURSE_LLM=ollama\rCOURSE_LLM_MODEL=Tiny:1b\rCOURSE_NAME=MCP\rGEMINI_API_KEY=k",
    ],
)
def test_a_file_as_people_save_it(home, text, encoding):
    (home / ".env").write_bytes(text.encode(encoding))
    assert read_settings() == (OLLAMA, f"set in {home / '.env'}")


def test_curled_quotes_and_a_hard_space(home):
    (home / ".env").write_text("COURSE_LLM=“ollama”\nCOURSE_LLM_MODEL=Tiny:1b\xa0\n", encoding="utf-8")
    assert read_settings()[0] == OLLAMA


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"set OPENAI_API_KEY={KEY}", "cannot be read"),
        (f"$env:OPENAI_API_KEY={KEY}", "cannot be read"),
        (f"OPENAI_API_KEY: {KEY}", "cannot be read"),
        (f"OPENAI_API_KEY{KEY}", "cannot be read"),
        (f'OPENAI_API_KEY="{KEY}', "cannot be read"),
        ('"COURSE_LLM=openai"', "cannot be read"),
        ("'COURSE_LLM=openai'", "cannot be read"),
        ("COURSE_LLM:openai", "cannot be read"),
        ("COURSE LLM=openai", "cannot be read"),
        ("COURSE_LLM=openai".encode("utf-16-le").decode(), "cannot be read"),
        ("AZURE_OPENAI_DEPLOYMENT_NAME=mine", "DEPLOYMENT_NAME.*Did you mean AZURE_OPENAI_DEPLOYMENT"),
        (f"AZURE_OPENAI_KEY={KEY}", "Did you mean AZURE_OPENAI_API_KEY"),
        ("AZURE_ENDPOINT=https://r.example", "Did you mean AZURE_OPENAI_ENDPOINT"),
        ("COURSE_LMM=ollama", r"Did you mean COURSE_LLM\?"),
        ("COURSE_MODEL=tiny", "Did you mean COURSE_LLM_MODEL"),
        ("COURSE_LLM_API=responses", "sets COURSE_LLM_API a second time"),
        (f"AZURE_OPENAI_DEPLOYMENT=mine AZURE_OPENAI_API_KEY={KEY}", "two settings"),
        (f"COURSE_LLM_MODEL=mineCOURSE_LLM_API_KEY={KEY}", "two settings"),
        ("DEBUG=1 COURSE_LLM=ollama", "two settings"),
        ('NAME="Ada\nCOURSE_LLM=ollama\nX="1"', "cannot be read"),
        ('DATA="C:\\data\\"\nCOURSE_LLM=ollama\nX="1"', "cannot be read"),
    ],
)
def test_a_near_miss_names_its_line(home, line, words):
    (home / ".env").write_text(f"COURSE_LLM_API=chat\n\n{line}\n")
    with pytest.raises(CourseError, match=f"(?s)Line 3 of .*{words}") as raised:
        choose_model()
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("name", [".env.txt", ".env.example", "env", "env.txt", "my.env", ".env.local"])
def test_a_misnamed_file_is_named_unless_a_model_is_chosen(home, name):
    (home / name).write_bytes((COURSE / ".env.example").read_bytes())
    assert choose_model().provider.kind == "stub"
    write(home / name, OLLAMA)
    with pytest.raises(CourseError, match=f"{name} holds settings"):
        choose_model()
    write(home / ".env", {"COURSE_LLM": "stub"})
    assert choose_model().summary.endswith(f"set in {home / '.env'}")


@pytest.mark.parametrize("text", [f"OPENAI_API_KEY={KEY}", "# COURSE_LLM=ollama"])
def test_a_file_that_chooses_nothing_is_named_beside_the_stub(home, text):
    (home / ".env").write_text(text)
    assert re.search(r"stub.*nothing in .*\.env chooses a model", choose_model().summary)


def test_a_backup_or_an_empty_template_is_no_near_miss(home):
    write(home / ".env.bak", OLLAMA), write(home / ".env.example", {ENDPOINT: "", AZURE_KEY: ""})
    assert choose_model().provider.kind == "stub"


def test_a_misspelled_variable_is_named_only_if_it_is_meant_for_us(monkeypatch):
    configure(monkeypatch, AZURE_OPENAI_DEPLOYMENT_NAME="mine", AZURE_OPENAI_API_VERSION="1")
    assert choose_model().provider.kind == "stub"
    configure(monkeypatch, **AZURE)
    with pytest.raises(CourseError, match="The variable AZURE_OPENAI_DEPLOYMENT_NAME"):
        choose_model()
    configure(monkeypatch, AZURE_OPENAI_DEPLOYMENT="mine")
    assert choose_model().name == "mine"
    configure(monkeypatch, **OLLAMA, AZURE_OPENAI_DEPLOYMENT="")
    assert choose_model().name == "Tiny:1b"


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"COURSE_LLM": "stub"}, "set by the variable COURSE_LLM; the environment overrides COURSE_LLM"),
        (
            {"COURSE_LLM_MODEL": "other"},
            r"other \(Ollama at localhost:11434\).*overrides COURSE_LLM_MODEL in",
        ),
        ({"COURSE_LLM_API_KEY": KEY}, "with COURSE_LLM_API_KEY from the environment"),
    ],
)
def test_a_variable_that_changes_the_files_choice_is_named(home, monkeypatch, variables, words):
    write(home / ".env", OLLAMA)
    configure(monkeypatch, **variables)
    assert re.search(words, choose_model().summary)


def source(place):
    address = f"https://{place}.example"
    return st.fixed_dictionaries(
        {},
        optional={
            "COURSE_LLM": st.sampled_from([address, "azure", "openai"]),
            ENDPOINT: st.just(address),
            "OPENAI_BASE_URL": st.just(address),
            **{name: st.just(place) for name in (AZURE_KEY, "COURSE_LLM_API_KEY", "OPENAI_API_KEY")},
        },
    )


@given(source("file"), source("shell"))
def test_a_key_never_leaves_the_endpoint_beside_it(written, variables):
    try:
        provider = choose_provider({**settings._merge(written, variables), "COURSE_LLM_MODEL": "m"})
    except CourseError:
        return
    endpoint = ENDPOINT if provider.kind == "azure" else "COURSE_LLM"
    value = variables.get(endpoint) or written[endpoint]
    if provider.key == "file":
        assert written[endpoint] == value
    elif endpoint not in variables and provider.key_setting in written:
        pytest.fail("The file's endpoint did not get the file's key.")
    if provider.key and provider.key_setting == "OPENAI_API_KEY":
        assert "OPENAI_BASE_URL" not in {"file": written, "shell": variables}[provider.key]


@pytest.mark.parametrize(
    ("written", "variables", "host", "key"),
    [
        (AZURE, {AZURE_KEY: "other"}, "r.example", KEY),
        (AZURE, {ENDPOINT: "s.example", AZURE_KEY: "other"}, "s.example", "other"),
        ({ENDPOINT: "r.example"}, {AZURE_KEY: "lone"}, "r.example", "lone"),
        (AZURE, {"COURSE_LLM": "azure"}, "r.example", KEY),
        ({**OLLAMA, "COURSE_LLM_API_KEY": KEY}, {**OLLAMA, "COURSE_LLM": "lmstudio"}, "localhost:1234", ""),
        (
            {**OLLAMA, "COURSE_LLM": "openai", "OPENAI_API_KEY": KEY},
            {"COURSE_LLM_API_KEY": "other", "OPENAI_API_KEY": "other", "OPENAI_BASE_URL": "http://x.example"},
            "api.openai.com",
            KEY,
        ),
    ],
)
def test_which_key_goes_where(home, monkeypatch, written, variables, host, key):
    write(home / ".env", written)
    configure(monkeypatch, **variables)
    provider = choose_provider(read_settings()[0])
    assert (provider.host, provider.key) == (host, key)


@pytest.mark.parametrize("written", [AZURE, {AZURE_KEY: KEY}])
def test_an_endpoint_from_the_shell_gets_no_key_from_the_file(home, monkeypatch, written):
    write(home / ".env", written)
    monkeypatch.setenv(ENDPOINT, "https://other.example")
    with pytest.raises(CourseError, match=f"(?s){AZURE_KEY} is missing.*set by the variable {ENDPOINT}"):
        choose_model()


@pytest.mark.anyio
@pytest.mark.parametrize("key", [KEY, "not-a-real-4f9a-77b1", "sk-made-up", "0a1b" * 8, "AQ.Ab8" + "x1" * 12])
async def test_a_key_swapped_with_the_deployment_shows_nowhere(home, key):
    steps = []
    with fake_provider(fails(401, f"No access to {key}")) as fake, wire.record() as record:
        write(home / ".env", {ENDPOINT: fake.url, AZURE_KEY: "my-gpt", DEPLOYMENT: key})
        with pytest.raises(CourseError, match="swapped") as raised:
            await ask("Hello", on_step=steps.append)
    assert len(record.messages) == 2
    assert key not in f"{steps} {raised.value} {record.messages} {choose_model().provider}"
    assert without_secrets(f"a {key} b") == "a [hidden] b"


@pytest.mark.parametrize(
    "name",
    [
        *("gpt-5.1", "qwen3-4b-instruct-2507", "meta-llama/Llama-3.3-70B-Instruct", "mixtral-8x7b-instruct"),
        *("claude-sonnet-4-5-20250929", "hermes-3-70b-q4_k_m", "ollama/smollm2:1.7b", "key-account-bot-2026"),
    ],
)
@pytest.mark.parametrize("key", ["lm-studio", "ollama", KEY])
def test_a_models_real_name_is_shown(home, name, key):
    write(home / ".env", {"COURSE_LLM": "lmstudio", "COURSE_LLM_MODEL": name, "COURSE_LLM_API_KEY": key})
    assert without_secrets(choose_model().summary).startswith(f"{name} (LM Studio")


def test_a_report_hides_the_keys_of_a_file_that_has_a_mistake(home):
    (home / ".env").write_text("COURSE_LMM=openai\nOPENAI_API_KEY=made-up-words\nCOURSE LLM")
    pasted = "sk-proj-" + "Ab1" * 10
    assert without_secrets(f"made-up-words, {pasted}") == "[hidden], [hidden]"


@pytest.mark.parametrize(
    "key", ["AIzaSyD-made_up-a7eZSW0jkQ4x9Lm2Vb8Tc1Rn", "3f2b8c1e-0000-4e7b-8a6f-1c2d3e4f5a6b"]
)
def test_a_key_on_the_models_line_is_hidden_with_no_key_beside_it(key):
    assert choose_provider({**OLLAMA, "COURSE_LLM_MODEL": key}).shown_model == "[hidden]"


@pytest.mark.parametrize("base", settings.OTHER_BASES)
def test_a_gateways_key_is_not_sent_to_openai(home, monkeypatch, base):
    write(home / ".env", {"COURSE_LLM": "openai", "COURSE_LLM_MODEL": "m"})
    configure(monkeypatch, OPENAI_API_KEY=KEY, **{base: "https://gateway.example/v1"})
    with pytest.raises(CourseError, match=f"beside {base}"):
        choose_model()


def test_azure_settings_of_another_program_do_not_stop_another_provider(home):
    write(home / ".env", {**OLLAMA, "AZURE_OPENAI_EMBEDDING_DEPLOYMENT": "e"})
    assert choose_model().name == "Tiny:1b"


def test_a_file_just_outside_the_workspace_is_named_beside_the_stub(home, monkeypatch):
    write(home / ".env", OLLAMA)
    monkeypatch.chdir(workspace(home / "workspace") / "notebooks")
    assert re.search(r"stub.*\.env is not read, because it is outside", choose_model().summary)


def test_the_file_is_read_afresh_and_never_copied_into_the_environment(home, monkeypatch):
    (workspace(home) / "notebooks" / ".env").mkdir()  # a virtual environment of that name
    monkeypatch.chdir(home / "notebooks")
    monkeypatch.setenv("COURSE_LLM_MODEL", "")
    for model in ("first", "second"):
        write(home / ".env", {**OLLAMA, "COURSE_LLM_MODEL": model})
        assert choose_model().name == model
    assert os.environ["COURSE_LLM_MODEL"] == "" and "COURSE_LLM" not in os.environ


@pytest.mark.parametrize("start", ["a/ws/notebooks", "a/ws", "a", "clone", "clone/workspace/notebooks"])
def test_another_projects_file_above_is_never_used(home, monkeypatch, start):
    workspace(home / "a" / "ws"), workspace(clone(home / "clone") / "workspace")
    write(home / ".env", AZURE)
    monkeypatch.chdir(home / start)
    assert find_env_file() is None and choose_model().provider.kind == "stub"


@pytest.mark.parametrize("place", ["workspace/notebooks", "workspace", "."])
@pytest.mark.parametrize("start", [".", "docs", "workspace", "workspace/notebooks"])
def test_a_clone_and_its_workspace_agree_on_the_file(home, monkeypatch, place, start):
    workspace(clone(home) / "workspace")
    (home / "workspace" / ".env").write_bytes((COURSE / ".env.example").read_bytes())
    path = write(home / place / ".env", OLLAMA)
    monkeypatch.chdir(home / start)
    assert choose_model().name == "Tiny:1b" and str(path) in CliRunner().invoke(main, ["settings"]).output


def test_each_block_of_the_example_file_chooses_its_provider(home):
    example = (COURSE / ".env.example").read_text()
    kinds = []
    for text in [example, *(re.sub(r"# (\w+=)", r"\1", block) for block in example.split("\n\n")[1:])]:
        (home / ".env").write_text(text)
        kinds.append(choose_provider(read_settings()[0]).kind)
    assert kinds == ["stub", "local", "azure", "openai", "lmstudio", "ollama", "url", "stub"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("ignored", ["", "# .env*\n# *.env", "  .env*\n  *.env", ".env* # keys\n*.env # too"])
def test_the_settings_command_makes_the_file_once_where_git_does_not_see_it(home, ignored):
    path = workspace(home / "workspace") / ".env"
    path.with_name(".gitignore").write_text(ignored)
    write(path.with_name("env.txt"), {"KEY": KEY})
    assert str(path) in CliRunner().invoke(main, ["settings"]).output
    assert ENDPOINT in path.read_text() and read_settings()[0] == {}
    write(path, AZURE), write(path.parent / ".ipynb_checkpoints" / ".env-checkpoint", AZURE)
    assert CliRunner().invoke(main, ["settings"]).exit_code == 0 and read_settings()[0] == AZURE
    subprocess.run(["git", "init", "-q"], check=True)
    staged = subprocess.check_output(["git", "add", "-A", "--dry-run"], text=True)
    assert ".gitignore" in staged and "env" not in staged
