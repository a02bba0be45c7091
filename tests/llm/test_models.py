import socket
from dataclasses import replace

import pytest

from course_helpers import wire
from course_helpers.errors import CourseError
from course_helpers.llm.loop import ask
from course_helpers.llm.models import choose_model, open_model
from course_helpers.llm.providers import choose_provider
from course_helpers.llm.settings import read_settings
from tests.llm.fake_provider import configure, fails, fake_provider, says

pytestmark = pytest.mark.anyio

KEY = "made-up-key-0123456789"
HELLO = [{"role": "user", "content": "hello"}]
OPENAI = {
    "OPENAI_API_KEY": "private-key",
    "OPENAI_ADMIN_KEY": "private-admin",
    "OPENAI_ORG_ID": "private-org",
    "OPENAI_PROJECT_ID": "private-project",
    "OPENAI_CUSTOM_HEADERS": "X-Team: private-team",
}


async def by_hand(model):
    return await model.client.chat.completions.create(model=model.name, messages=HELLO, **model.options)


def azure(monkeypatch, url):
    configure(monkeypatch, AZURE_OPENAI_ENDPOINT=url, AZURE_OPENAI_API_KEY=KEY)
    return choose_model()


async def test_the_stub_says_what_it_is_and_repeats_itself():
    model = choose_model()
    assert model.provider.kind == "stub" and "stub" in repr(model) and "not a real model" in str(model)
    first, second = await by_hand(model), await by_hand(choose_model())
    assert first == second and first.choices[0].message.content.startswith("[stub] ")
    assert model.client.base_url == choose_model().client.base_url


async def test_azure_gets_one_request_with_its_key_and_deployment(monkeypatch):
    monkeypatch.setenv("COURSE_LLM_REASONING_EFFORT", "None")
    with fake_provider(says("hi")) as provider, wire.record() as record:
        model = azure(monkeypatch, f"{provider.url}/openai/v1/chat/completions")
        assert (await by_hand(model)).choices[0].message.content == "hi"
    (request,) = provider.requests
    assert request.path == "/openai/v1/chat/completions"
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert request.body == {"model": "gpt-5.1", "messages": HELLO, "reasoning_effort": "none"}
    where = f"Microsoft Foundry at {provider.url.removeprefix('http://')}"
    assert repr(model) == f"Model: gpt-5.1 ({where}); set by the variable AZURE_OPENAI_ENDPOINT"
    assert list(record.messages) == [
        wire.WireMessage("gpt-5.1", True, request.body, is_model=True),
        wire.WireMessage("gpt-5.1", False, says("hi")[1], is_model=True),
    ]


@pytest.mark.parametrize("key", ["", KEY])
@pytest.mark.parametrize("custom", ["X-Team: private-team", "authorization: Bearer private-token"])
async def test_openais_secrets_reach_nobody_else(monkeypatch, key, custom):
    with fake_provider(says("hi")) as provider, fake_provider(says("hi")) as other:
        configure(monkeypatch, **OPENAI | {"OPENAI_CUSTOM_HEADERS": custom, "OPENAI_BASE_URL": other.url})
        configure(monkeypatch, COURSE_LLM=provider.url, COURSE_LLM_MODEL="m", COURSE_LLM_API_KEY=key)
        model = choose_model()
        await by_hand(model)
        await by_hand(replace(model, client=model.client.with_options(timeout=30)))
        await ask("hello", model=model)
    assert [request.headers["Authorization"] for request in provider.requests] == [
        f"Bearer {key or 'none'}"
    ] * 3
    assert not any("private" in str(request.headers) for request in provider.requests)
    assert not other.requests


async def test_openai_itself_gets_its_secrets(monkeypatch):
    configure(monkeypatch, **OPENAI, COURSE_LLM="openai", COURSE_LLM_MODEL="m")
    with fake_provider(says("hi")) as provider:
        await by_hand(open_model(replace(choose_provider(read_settings()[0]), base_url=provider.url)))
    sent = set(provider.requests[0].headers.values())
    assert {"Bearer private-key", "private-org", "private-project", "private-team"} <= sent


async def test_a_proxy_does_not_capture_loopback(monkeypatch):
    with fake_provider(says("from the proxy")) as proxy:
        configure(monkeypatch, HTTP_PROXY=proxy.url, http_proxy=proxy.url, NO_PROXY="", no_proxy="")
        assert (await by_hand(choose_model())).choices[0].message.content.startswith("[stub]")


PAGE = "<html><style>p {color: red}</style><title>Sign in &amp; accept</title></html>"


@pytest.mark.parametrize(
    ("reply", "words", "advice"),
    [
        (fails(401, f"Bad key: {KEY}."), "Bad key: [hidden]", "AZURE_OPENAI_API_KEY"),
        (fails(401, "Bad key: made-up*****6789."), "Bad key: [hidden]", "AZURE_OPENAI_API_KEY"),
        (fails(400, "API key not valid"), "not valid", "AZURE_OPENAI_API_KEY"),
        ((200, (b'data: {"choices": []}\n\n', "text/event-stream")), "did not send", "AZURE_OPENAI_ENDPOINT"),
        (
            (200, (b'{"choices": [{"message": {"content": "\xe9"}}]}', "text/json")),
            "did not send",
            "ENDPOINT",
        ),
        (fails(404, "No deployment", code="DeploymentNotFound"), "No deployment", "AZURE_OPENAI_DEPLOYMENT"),
        (fails(410, "Retired"), "Retired", "AZURE_OPENAI_DEPLOYMENT (now 'gpt-5.1')"),
        (fails(429, "Slow down"), "Slow down", "rate limit"),
        (fails(400, "Blocked", code="content_filter"), "Blocked", "Reword"),
        (fails(400, "Over the context length"), "Over the context length", "new conversation"),
        (fails(400, "No tools here", param="reasoning_effort"), "No tools here", "REASONING_EFFORT=none"),
        (fails(400, "Provider returned error", metadata={"raw": "No signature"}), "No signature", "Check"),
        (fails(500, "long " * 5000), "long long", "on the provider's side"),
        (fails(200, f"Bad key {KEY}", code=401), "Bad key", "AZURE_OPENAI_API_KEY"),
        ((200, {"error": "Unexpected endpoint"}), "Unexpected endpoint", "AZURE_OPENAI_ENDPOINT"),
        ((200, {"choices": []}), "did not send a model's reply", "AZURE_OPENAI_ENDPOINT"),
        ((200, {"output": []}), "did not send a model's reply", "AZURE_OPENAI_ENDPOINT"),
        ((200, PAGE), "a web page that says: Sign in & accept", "AZURE_OPENAI_ENDPOINT"),
        ((404, PAGE), "Sign in & accept", "AZURE_OPENAI_ENDPOINT"),
        ((302, ""), "HTTP 302", "AZURE_OPENAI_ENDPOINT"),
        ((None, ""), "without an answer", "AZURE_OPENAI_ENDPOINT"),
    ],
)
async def test_a_failure_gives_the_providers_words_and_a_setting(monkeypatch, reply, words, advice):
    with fake_provider(reply) as provider, wire.record() as record, pytest.raises(CourseError) as raised:
        await by_hand(azure(monkeypatch, provider.url))
    happened, _, to_do = str(raised.value).partition("\n")
    assert words in happened and advice in to_do and len(happened) < 500
    assert KEY not in f"{raised.value} {record.messages}"


async def test_a_local_server_that_is_off(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        configure(monkeypatch, COURSE_LLM=f"127.0.0.1:{unused.getsockname()[1]}", COURSE_LLM_MODEL="m")
        with pytest.raises(CourseError, match=r"(?s)did not answer.*Start the server.*COURSE_LLM"):
            await choose_model().client.responses.create(model="m", input="hello")


@pytest.mark.parametrize(
    "reply",
    [
        (404, {"detail": "Not Found"}),
        (404, "404 page not found"),
        (405, PAGE),
        (200, {"error": "Unexpected endpoint"}),
    ],
)
async def test_a_server_with_no_responses_api(monkeypatch, reply):
    with (
        fake_provider(reply) as provider,
        pytest.raises(CourseError, match="no Responses API. Skip the cell"),
    ):
        await azure(monkeypatch, provider.url).client.responses.create(model="m", input="hello")


async def test_a_socks_proxy_leaves_loopback_alone_and_a_bad_one_is_named(monkeypatch):
    with fake_provider(says("unused")) as proxy:
        configure(monkeypatch, ALL_PROXY=proxy.url.replace("http", "socks5"))
        assert (await by_hand(choose_model())).choices[0].message.content.startswith("[stub]")
    assert azure(monkeypatch, "https://r.example").provider.host == "r.example"  # nothing is sent
    configure(monkeypatch, ALL_PROXY="socks4://user:password@proxy.example")
    with pytest.raises(CourseError, match="ALL_PROXY") as raised:
        choose_model()
    assert "password" not in str(raised.value)
