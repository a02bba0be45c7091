"""From settings to a provider: its address, the model's name, and the key."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import SplitResult, unquote, urlsplit

from course_helpers.errors import CourseError, UnencryptedSecret
from course_helpers.running.web import is_loopback
from course_helpers.secrets import HIDDEN, UUID, Hider, looks_like_key

Settings = Mapping[str, str]

AZURE = ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_DEPLOYMENT")
CHOOSING = (*AZURE, "COURSE_LLM", "COURSE_LLM_MODEL", "COURSE_LLM_API_KEY")
OPTIONS = {  # the pattern of each optional setting's value, and the same in words
    "COURSE_LLM_API": ("chat|responses", "chat or responses"),
    "COURSE_LLM_REASONING_EFFORT": ("[a-z]{1,10}", "none, low or high"),
    "COURSE_LLM_TIMEOUT": (r"\d*\.?\d+", "a number of seconds"),
    "COURSE_LLM_ALLOW_HTTP": ("true|false", "true or false"),
}
OTHER_BASES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")  # they tell us only whose key stands beside them

APPS = {"lmstudio": ("LM Studio", "localhost:1234"), "ollama": ("Ollama", "localhost:11434")}
CHOICES = "stub, local, azure, openai, lmstudio, ollama or a base URL such as http://localhost:8080/v1"
NOT_REAL_KEYS = ("", "none", "empty", "lm-studio", "ollama")  # what manuals give when no key is needed
MODEL_FAMILY = re.compile(r"\b(gpt|claude|gemini|gemma|llama|qwen|deepseek|mi[sx]tral|granite|phi)", re.I)
# The end of a pasted address that Azure added. Whatever comes before it is a gateway's prefix.
AZURE_PATH = re.compile(r"(/openai)?(/(api/projects|v1|deployments|models|responses|chat)(/.*)?)?/*$", re.I)


@dataclass(frozen=True)
class Provider:
    kind: str  # stub, local, azure, openai, lmstudio, ollama or url
    title: str
    base_url: str = field(default="", repr=False)
    model: str = field(default="", repr=False)
    key: str = field(default="", repr=False)
    api: str | None = None  # None starts on Chat Completions, and switches if the model asks for that
    reasoning_effort: str | None = None
    timeout: float = 300  # seconds: a local model may have to load first
    max_result: int = 20_000  # characters of one tool result, which is about 5,000 tokens of English
    only_repeats_results: bool = False  # if so, its text holds no reasoning and no calls of its own
    organization: str | None = None
    project: str | None = None
    # The settings that an error message tells the learner to change.
    url_setting: str = "COURSE_LLM"
    model_setting: str = "COURSE_LLM_MODEL"
    key_setting: str = "COURSE_LLM_API_KEY"

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc

    @property
    def has_key_as_model(self) -> bool:
        """Whether the user seems to have pasted the key on the model's line."""
        if looks_like_key(self.model) or UUID.fullmatch(self.model):
            return True
        key_names_a_model = MODEL_FAMILY.search(self.key) and len(self.key) < len(self.model)
        return bool(key_names_a_model) and not MODEL_FAMILY.search(self.model)

    @property
    def shown_model(self) -> str:
        return HIDDEN if self.has_key_as_model else self.model

    def hider(self) -> Hider:
        """Hides the secrets that a request to this provider uses: its key, and the password of a proxy."""
        proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
        hider = Hider(proxies)
        if self.key.lower() not in NOT_REAL_KEYS:
            hider.add_key(self.key)
        if self.has_key_as_model:
            hider.add_key(self.model)
        return hider


STUB = Provider("stub", "The stub LLM", model="stub", only_repeats_results=True)
# The local model reads 8,192 tokens in all. In a log or a table, a token is only about two characters.
LOCAL = Provider("local", "The local model", max_result=6_000)


def choose_provider(settings: Settings) -> Provider:
    """The provider that `settings` describe. They must hold no empty values."""
    provider = _provider(settings)
    is_one_word = re.fullmatch(r"[!-~]*", provider.key)  # only visible ASCII characters
    if not is_one_word or provider.key.startswith(("http://", "https://")):
        raise CourseError(
            f"{provider.key_setting} holds a space, an address or a character that no key has.\n"
            "Paste the key again, with nothing before it or after it."
        )
    if _option(settings, "COURSE_LLM_ALLOW_HTTP") != "true":
        _refuse_unencrypted_key(provider)
    return replace(
        provider,
        api=_option(settings, "COURSE_LLM_API"),
        reasoning_effort=_option(settings, "COURSE_LLM_REASONING_EFFORT"),
        timeout=float(_option(settings, "COURSE_LLM_TIMEOUT") or provider.timeout),
    )


def _option(settings: Settings, name: str) -> str | None:
    if name not in settings:
        return None
    pattern, meaning = OPTIONS[name]
    value = settings[name].lower()
    if not re.fullmatch(pattern, value):
        raise CourseError(f"{name} has an unknown value.\nSet it to {meaning}, or remove it.")
    return value


def _refuse_unencrypted_key(provider: Provider) -> None:
    url = urlsplit(provider.base_url)
    is_exposed = url.scheme == "http" and not is_loopback(url.hostname or "")
    if is_exposed and provider.key.lower() not in NOT_REAL_KEYS:
        raise UnencryptedSecret(
            f"{provider.url_setting} starts with http://, so {provider.key_setting} would cross the network "
            "without encryption.\n"
            "Use an address that starts with https://, or remove the key if the server needs none. "
            "If you trust this network, set COURSE_LLM_ALLOW_HTTP=true."
        )


def _provider(settings: Settings) -> Provider:
    kind = settings.get("COURSE_LLM", "").lower().replace(" ", "")
    if not kind:
        kind = _implied_kind(settings)
    if kind == "stub":
        return STUB
    if kind == "local":
        return replace(LOCAL, model=settings.get("COURSE_LLM_MODEL", ""))
    if kind == "azure":
        return _azure(settings)
    if kind == "openai":
        return _openai(settings)
    if kind in APPS:
        title, address = APPS[kind]
        return _compatible_server(settings, kind, title, address)
    if re.match(r"https?://|\S+:\d+(/|$)", kind):  # a URL, or a host with a port
        return _compatible_server(settings, "url", "The server", settings["COURSE_LLM"])
    # The message does not repeat the value, which may be a key.
    raise CourseError(f"COURSE_LLM has an unknown value.\nSet it to {CHOICES}.")


def _implied_kind(settings: Settings) -> str:
    if any(name in settings for name in AZURE):
        return "azure"
    for name in CHOOSING:
        if name in settings:
            raise CourseError(f"{name} is set, but COURSE_LLM is not.\nSet COURSE_LLM to {CHOICES}.")
    return "stub"


def _compatible_server(settings: Settings, kind: str, title: str, address: str) -> Provider:
    url = _split_url(address, "COURSE_LLM")
    path = re.sub(r"/(chat/completions|responses|models)$", "", url.path.rstrip("/"))
    return Provider(
        kind,
        title,
        base_url=f"{url.scheme}://{url.netloc}{path or '/v1'}/",
        model=_need(settings, "COURSE_LLM_MODEL", title, "the name of a model that can call tools"),
        key=settings.get("COURSE_LLM_API_KEY", ""),
    )


def _openai(settings: Settings) -> Provider:
    base_url = "https://api.openai.com/v1/"
    key_setting = "COURSE_LLM_API_KEY" if "COURSE_LLM_API_KEY" in settings else "OPENAI_API_KEY"
    for name in OTHER_BASES:
        names_another_server = not base_url.startswith(settings.get(name, ""))
        if names_another_server and key_setting == "OPENAI_API_KEY":
            raise CourseError(
                f"OPENAI_API_KEY is set beside {name}, so the key may belong to another server. "
                "It was not sent to OpenAI.\n"
                "To use that server, set COURSE_LLM to its address and COURSE_LLM_API_KEY to its key."
            )
    return Provider(
        "openai",
        "OpenAI",
        base_url=base_url,
        model=_need(settings, "COURSE_LLM_MODEL", "OpenAI", "the name of a current model"),
        key=_need(settings, key_setting, "OpenAI", "your key, in the same place as COURSE_LLM"),
        organization=settings.get("OPENAI_ORG_ID"),
        project=settings.get("OPENAI_PROJECT_ID"),
        key_setting=key_setting,
    )


def _azure(settings: Settings) -> Provider:
    title = "Microsoft Foundry"
    url_setting, key_setting, model_setting = AZURE
    url = _split_url(_need(settings, url_setting, title, "your resource's endpoint"), url_setting)
    gateway = AZURE_PATH.sub("", url.path)

    if model_setting not in settings and "COURSE_LLM_MODEL" in settings:
        model_setting = "COURSE_LLM_MODEL"
    pasted = re.search(r"/openai/deployments/([^/]+)", url.path)
    default_model = unquote(pasted[1]) if pasted else "gpt-5.1"
    return Provider(
        "azure",
        title,
        base_url=f"{url.scheme}://{url.netloc}{gateway}/openai/v1/",
        model=settings.get(model_setting, default_model),
        key=_need(settings, key_setting, title, "your resource's key, in the same place as the endpoint"),
        url_setting=url_setting,
        model_setting=model_setting,
        key_setting=key_setting,
    )


def _need(settings: Settings, name: str, title: str, meaning: str) -> str:
    if name not in settings:
        raise CourseError(
            f"{title} is not fully set up: {name} is missing.\n"
            f"Set {name} to {meaning}. To work without a model, set COURSE_LLM=stub."
        )
    return settings[name]


def _split_url(text: str, setting: str) -> SplitResult:
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        is_address = _is_address(url, text)
    except ValueError:  # the port is not a number, or a bracket is not closed
        is_address = False
    if not is_address:
        raise CourseError(
            f"{setting} is not a web address.\n"
            "Set it to an address that starts with https:// or http://, with no spaces, brackets or password."
        )
    if url.scheme:
        return url
    return url._replace(scheme="http" if is_loopback(url.hostname or "") else "https")


def _is_address(url: SplitResult, text: str) -> bool:
    host = url.hostname or ""
    if not host or url.scheme not in ("", "http", "https"):
        return False
    if not re.fullmatch(r"[a-zA-Z0-9_.:\[\]-]+", url.netloc) or not re.fullmatch(r"[!-~]+", text):
        return False
    # A key that was pasted here must not be sent to a name server as the name of a host.
    if looks_like_key(url.netloc.rpartition(".")[2]):
        return False
    return bool(url.port or url.scheme or "." in host or is_loopback(host))
