import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from course_helpers.errors import CourseError
from course_helpers.llm.providers import choose_provider

KEY = "madeupkey0123456789abcdef"
AZURE = {"AZURE_OPENAI_ENDPOINT": "https://r.example", "AZURE_OPENAI_API_KEY": KEY}
OLLAMA = {"COURSE_LLM": "ollama", "COURSE_LLM_MODEL": "Tiny:1b"}


@pytest.mark.parametrize("settings", [{}, {"OPENAI_API_KEY": KEY}, {**AZURE, "COURSE_LLM": "Stub"}])
def test_the_stub_is_chosen(settings):
    assert choose_provider(settings).kind == "stub"


@pytest.mark.parametrize(
    "host", ["r.openai.azure.com", "r.services.ai.azure.com", "r.cognitiveservices.azure.com"]
)
@pytest.mark.parametrize("scheme", ["", "https://", "HTTPS://"])
def test_every_spelling_of_the_azure_endpoint(scheme, host):
    for path in ("", "/", "/openai/v1", "/openai/v1/chat/completions", "/api/projects/p", "?api-version=1"):
        provider = choose_provider({**AZURE, "AZURE_OPENAI_ENDPOINT": scheme + host + path})
        assert (provider.base_url, provider.model) == (f"https://{host}/openai/v1/", "gpt-5.1")


@pytest.mark.parametrize(
    "rest", ["", "/", "/openai", "/openai/v1/", "/openai/deployments/d/chat/completions"]
)
def test_a_gateways_prefix_is_kept(rest):
    provider = choose_provider({**AZURE, "AZURE_OPENAI_ENDPOINT": f"https://gate.example/team-a{rest}"})
    assert provider.base_url == "https://gate.example/team-a/openai/v1/"


def test_a_pasted_deployment_is_used_unless_one_is_set():
    pasted = {
        **AZURE,
        "AZURE_OPENAI_ENDPOINT": "r.example/openai/deployments/mine/chat/completions?api-version=1",
    }
    assert choose_provider(pasted).model == "mine"
    assert choose_provider({**pasted, "AZURE_OPENAI_DEPLOYMENT": "other"}).model == "other"


@pytest.mark.parametrize(
    ("choice", "base_url"),
    [
        ("LM Studio", "http://localhost:1234/v1/"),
        ("OLLAMA", "http://localhost:11434/v1/"),
        ("localhost:8080", "http://localhost:8080/v1/"),
        ("http://[::1]:8080/v1/", "http://[::1]:8080/v1/"),
        ("https://llm.example/Api/v2/chat/completions", "https://llm.example/Api/v2/"),
    ],
)
def test_course_llm_wins_and_takes_no_other_providers_key(choice, base_url):
    provider = choose_provider({**AZURE, "OPENAI_API_KEY": KEY, **OLLAMA, "COURSE_LLM": choice})
    assert (provider.base_url, provider.model, provider.key) == (base_url, "Tiny:1b", "")


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"AZURE_OPENAI_ENDPOINT": "r.example", "OPENAI_API_KEY": KEY}, "AZURE_OPENAI_API_KEY is missing"),
        ({"AZURE_OPENAI_API_KEY": KEY}, "AZURE_OPENAI_ENDPOINT is missing"),
        ({"AZURE_OPENAI_DEPLOYMENT": "d"}, "AZURE_OPENAI_ENDPOINT is missing"),
        ({**AZURE, "AZURE_OPENAI_ENDPOINT": KEY}, "AZURE_OPENAI_ENDPOINT is not a web address"),
        ({**AZURE, "AZURE_OPENAI_ENDPOINT": "https://<name>.example"}, "is not a web address"),
        ({**AZURE, "AZURE_OPENAI_API_KEY": KEY + "…"}, "AZURE_OPENAI_API_KEY holds"),
        ({"COURSE_LLM": "openai", "OPENAI_API_KEY": KEY}, "COURSE_LLM_MODEL is missing"),
        ({**AZURE, **OLLAMA, "COURSE_LLM": "openai"}, "OPENAI_API_KEY is missing"),
        ({"COURSE_LLM": "ollama"}, "COURSE_LLM_MODEL is missing"),
        ({"COURSE_LLM": KEY}, "COURSE_LLM has an unknown value"),
        ({**OLLAMA, "COURSE_LLM": f"https://me:{KEY}@llm.example"}, "COURSE_LLM is not a web address"),
        ({**OLLAMA, "COURSE_LLM": "http://localhost:port"}, "COURSE_LLM is not a web address"),
        ({"COURSE_LLM_API_KEY": KEY}, "but COURSE_LLM is not"),
        ({**OLLAMA, "COURSE_LLM": "http://llm.example/v1", "COURSE_LLM_API_KEY": KEY}, "without encryption"),
        ({**AZURE, "AZURE_OPENAI_ENDPOINT": "http://r.example"}, "COURSE_LLM_ALLOW_HTTP=true"),
        ({"COURSE_LLM_API": "rest"}, "chat or responses"),
        ({**OLLAMA, "COURSE_LLM_REASONING_EFFORT": KEY}, "REASONING_EFFORT has an unknown value"),
        ({**OLLAMA, "COURSE_LLM_TIMEOUT": "5 min"}, "Set it to a number of seconds"),
        ({**OLLAMA, "COURSE_LLM": f"http://localhost:8080/v1 {KEY}"}, "COURSE_LLM is not a web address"),
        ({**AZURE, "AZURE_OPENAI_ENDPOINT": f"https://{KEY}"}, "is not a web address"),
        ({**AZURE, "AZURE_OPENAI_ENDPOINT": f"https://r.example{KEY}"}, "is not a web address"),
        ({**AZURE, "AZURE_OPENAI_API_KEY": "https://r.example"}, "holds a space, an address"),
        (
            {**OLLAMA, "COURSE_LLM": "openai", "OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": "https://x.example"},
            "beside",
        ),
    ],
)
def test_bad_settings_are_named_without_the_key(settings, named):
    with pytest.raises(CourseError, match=named) as raised:
        choose_provider(settings)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    "more",
    [{}, {"COURSE_LLM_API_KEY": "lm-studio"}, {"COURSE_LLM_API_KEY": KEY, "COURSE_LLM_ALLOW_HTTP": "True"}],
)
def test_plain_http_needs_no_real_key_or_permission(more):
    assert choose_provider({**OLLAMA, "COURSE_LLM": "http://llm.example", **more}).host == "llm.example"


@given(st.sampled_from(["", "http://", "https://"]), st.text("a1.:/[]@?# é\t", min_size=1, max_size=12))
def test_any_endpoint_gives_a_base_url_or_a_short_error(scheme, rest):
    try:
        provider = choose_provider({**AZURE, "AZURE_OPENAI_ENDPOINT": scheme + rest})
    except CourseError as error:
        assert "AZURE_OPENAI_ENDPOINT" in str(error)
    else:
        assert re.fullmatch(r"https?://[^/@?#\s]+(/[^?#\s]*)?/openai/v1/", provider.base_url)
        assert KEY not in repr(provider)
