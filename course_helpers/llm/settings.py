"""Which model the settings choose, from the environment and one `.env` file. docs/models.md lists them."""

import difflib
import io
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from dotenv.parser import parse_stream

from course_helpers.errors import CourseError
from course_helpers.files.course import is_clone, is_workspace
from course_helpers.running.web import is_loopback
from course_helpers.text import hide

Settings = Mapping[str, str]

PREFIXES = ("COURSE_LLM", "AZURE_OPENAI_", "OPENAI_")
AZURE = ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_DEPLOYMENT")
CHOOSING = (*AZURE, "COURSE_LLM", "COURSE_LLM_MODEL", "COURSE_LLM_API_KEY")
KNOWN = (*CHOOSING, "COURSE_LLM_API", "COURSE_LLM_REASONING_EFFORT", "COURSE_LLM_TIMEOUT")
ENDPOINTS = {  # a setting that names an endpoint: the keys and the model that belong to it
    "COURSE_LLM": (["COURSE_LLM_API_KEY", "OPENAI_API_KEY"], "COURSE_LLM_MODEL"),
    "AZURE_OPENAI_ENDPOINT": (["AZURE_OPENAI_API_KEY"], "AZURE_OPENAI_DEPLOYMENT"),
}
APPS = {"lmstudio": ("LM Studio", "localhost:1234"), "ollama": ("Ollama", "localhost:11434")}
CHOICES = "stub, local, azure, openai, lmstudio, ollama or a base URL such as http://localhost:8080/v1"
MISNAMED = re.compile(r"(?i)\.env(?!.*(bak|old|off|swp|~)$).*|(.*\.)?env(\.txt)?")  # a backup is no mistake
KEY_SHAPE = re.compile(
    r"^(sk-|AIza)|(?=[a-zA-Z]*\d)[a-zA-Z0-9]{18}|[a-zA-Z]{30}|(?i:\b(key|secret)\b|[0-9a-f]{4}-[0-9a-f]{12})"
)
FAMILY = r"(?i)\b(gpt|claude|gemini|gemma|llama|qwen|deepseek|mistral|granite|phi)[\d-]"
OTHER_BASES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")  # they say only whose key stands beside them


@dataclass(frozen=True)
class Provider:
    kind: str  # stub, local, azure, openai, lmstudio, ollama or url
    title: str
    base_url: str = field(default="", repr=False)
    model: str = field(default="", repr=False)
    key: str = field(default="", repr=False)
    api: str | None = None  # None starts on Chat Completions and switches if the model asks for that
    reasoning_effort: str | None = None
    timeout: float = 300  # a local model may have to load first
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
    def shown_model(self) -> str:
        """The model's name, unless it has a key's shape, or is long while the key is short."""
        is_swapped = 0 < len(self.key) <= len(self.model) and re.fullmatch(r"(?=.*\d)[\w-]{16,}", self.model)
        is_key = KEY_SHAPE.search(self.model) or (is_swapped and not re.search(FAMILY, self.model))
        return "[hidden]" if is_key else hide(self.model, [self.key])


STUB = Provider("stub", "The stub LLM", model="stub")


def _searched_folders() -> list[Path]:
    """Where `.env` may be, nearest first. Above the course it would be another project's."""
    above = [Path.cwd(), *Path.cwd().parents]
    top = next(filter(is_clone, above), None) or next(filter(is_workspace, above), above[0])
    folders = above[: above.index(top) + 1]
    if workspace := next(filter(is_workspace, [*folders, top / "workspace"]), None):
        nearer = [folder for folder in folders if not workspace.is_relative_to(folder)]
        return list(dict.fromkeys([*nearer, workspace / "notebooks", workspace, *folders]))
    return folders


def find_env_file() -> Path | None:
    """The nearest `.env` that sets a model, or else the nearest one at all."""
    paths = [folder / ".env" for folder in _searched_folders() if os.path.isfile(folder / ".env")]
    return next(filter(_sets_a_model, paths), paths[0] if paths else None)


def read_settings() -> tuple[dict[str, str], str]:
    """The settings as they are now, and where they are from. None is copied into `os.environ`."""
    path = find_env_file()
    written = _read(path) if path else {}
    variables = {name.upper(): _unquoted(value) for name, value in os.environ.items()}
    variables = {name: value for name, value in variables.items() if value and name.startswith(PREFIXES)}
    settings = _merge(written, variables)
    # Other programs' variables are no mistake, and not worth a mention.
    is_azure = settings.get("COURSE_LLM", "azure").lower() == "azure" and settings.keys() & AZURE
    ours = {name for name in variables if name.startswith(PREFIXES[:2] if is_azure else "COURSE_LLM")}
    for name in sorted(ours):
        _require_sound(f"The variable {name}", name, variables[name], settings)
    chooser = next((name for name in ("COURSE_LLM", *CHOOSING) if name in settings), None)
    if not chooser:
        _require_no_misnamed_file()
        return settings, _why_no_model(path)
    origin = f"set by the variable {chooser}" if chooser in variables else f"set in {path}"
    if lost := [name for name in KNOWN if name in written and written[name] != settings.get(name)]:
        origin += f"; the environment overrides {', '.join(lost)} in {path}"
    elif chooser not in variables and (added := (settings.keys() - written) & ours & set(CHOOSING)):
        origin += f", with {', '.join(sorted(added))} from the environment"
    return settings, origin


def _why_no_model(path: Path | None) -> str:
    if path:
        return f"nothing in {path} chooses a model; lines with # do not count"
    top = _searched_folders()[-1]
    with suppress(OSError):
        if is_workspace(top) and _sets_a_model(top.parent / ".env"):
            return f"{top.parent / '.env'} is not read, as it is outside the workspace"
    return ""


def without_secrets(text: str) -> str:
    """`text` without any key of the environment or of `.env`, even one on the wrong line."""
    named = list(os.environ.items())
    with suppress(CourseError, OSError):  # settings that cannot be read have not been quoted either
        named += _read(path).items() if (path := find_env_file()) else []
        provider = choose_provider(read_settings()[0])
        text = text.replace(provider.model, provider.shown_model)
    keys = [_unquoted(value) for name, value in named if re.search("KEY|TOKEN|SECRET|PASSW", name)]
    return hide(text, keys)


def _merge(written: Settings, variables: Settings) -> dict[str, str]:
    """The environment wins, except that a key and the endpoint beside it are never parted."""
    written, variables = dict(written), dict(variables)
    for endpoint, (keys, model) in ENDPOINTS.items():
        if endpoint in variables and variables[endpoint] != written.get(endpoint):
            theirs = [*keys, model] if endpoint in written else keys
            written = {name: value for name, value in written.items() if name not in theirs}
        elif endpoint in written and endpoint not in variables and written.keys() & keys:
            variables = {name: value for name, value in variables.items() if name not in keys}
    if "OPENAI_API_KEY" not in variables:
        variables = {name: value for name, value in variables.items() if name not in OTHER_BASES}
    return written | variables


def _text(path: Path) -> str:
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), errors="replace")  # UTF-8 or UTF-16, with or without BOM


def _unquoted(value: str) -> str:
    """In cmd.exe, `set NAME="value"` keeps the quotes. A word processor curls them."""
    return value.strip().strip("\"'“”‘’").strip()


def _sets_a_model(path: Path) -> bool:
    return bool(re.search(r"(?im)^[^#\r\n]*(COURSE_L|AZURE_OPENAI_)\w*[^\w\r\n]+\w", _text(path)))


def _read(path: Path) -> dict[str, str]:
    """Errors give a line's number, never its text. dotenv_values() would skip a line that it cannot read."""
    values: dict[str, str] = {}
    lines = []
    for line in parse_stream(io.StringIO(_text(path), newline=None)):
        source, name, value = line.original.string, (line.key or "").upper(), _unquoted(line.value or "")
        number = line.original.line + source[: -len(source.lstrip())].count("\n")
        is_ours = re.search(r"(?i)COURSE.?LLM|OPENAI_", source.partition("=")[0].partition("#")[0])
        has_open_quote = re.search(r"(?i)\n[^#\n]*(COURSE.?LLM|OPENAI_)", source.strip())  # it took ours in
        if (
            "\0" in source
            or has_open_quote
            or (is_ours and (line.value is None or not re.fullmatch(r"\w+", name)))
        ):
            raise CourseError(f"Line {number} of {path} cannot be read.\nType it again, as NAME=value.")
        if value and is_ours and values.setdefault(name, value) != value:
            raise CourseError(f"Line {number} of {path} sets {name} a second time.\nKeep one of the two.")
        if value:
            shown = f" ({line.key})" if re.fullmatch(r"[A-Z_]+", line.key or "") else ""
            lines.append((f"Line {number} of {path}{shown}", name, value))
    for where, name, value in lines:
        _require_sound(where, name, value, values)
    return values


def _require_sound(where: str, name: str, value: str, settings: Settings) -> None:
    if re.search(r"(?i)(COURSE_LLM|OPENAI_)\w*\s*=", value):
        raise CourseError(f"{where} holds two settings.\nGive each a line of its own.")
    if name in (*KNOWN, *OTHER_BASES, "OPENAI_API_KEY") or name.endswith("_API_VERSION"):
        return
    if name.startswith("AZURE") and settings.get("COURSE_LLM", "azure").lower() != "azure":
        return
    for meant in difflib.get_close_matches(name, KNOWN, 1, 0 if name.startswith(PREFIXES[:2]) else 0.78):
        if meant not in settings or name.startswith("COURSE_LLM"):
            raise CourseError(f"{where} is not a setting of this course.\nDid you mean {meant}?")


def _require_no_misnamed_file() -> None:
    for path in (path for folder in _searched_folders() for path in folder.glob("*[eE][nN][vV]*")):
        is_misnamed = path.name != ".env" and MISNAMED.fullmatch(path.name)
        if is_misnamed and os.path.isfile(path) and os.access(path, os.R_OK) and _sets_a_model(path):
            raise CourseError(
                f"{path} holds settings, but only a file named .env is read.\n"
                "Move them to .env, or set COURSE_LLM=stub there to work without a model."
            )


def choose_provider(settings: Settings) -> Provider:
    """The provider that `settings` describe. They must hold no empty values."""
    provider = _provider(settings)
    if not re.fullmatch(r"(?!https?://)[!-~]*", provider.key):
        raise CourseError(
            f"{provider.key_setting} holds a space, an address or a character that no key has.\n"
            "Paste the key again, with nothing around it."
        )
    return replace(
        provider,
        api=_option(settings, "COURSE_LLM_API", "chat|responses", "chat or responses"),
        reasoning_effort=_option(settings, "COURSE_LLM_REASONING_EFFORT", "[a-z]{1,10}", "none, low or high"),
        timeout=float(_option(settings, "COURSE_LLM_TIMEOUT", r"\d*\.?\d+", "seconds") or provider.timeout),
    )


def _option(settings: Settings, name: str, form: str, meaning: str) -> str | None:
    if name in settings and not re.fullmatch(form, settings[name].lower()):
        raise CourseError(f"{name} has an unknown value.\nSet it to {meaning}, or remove it.")
    return settings.get(name, "").lower() or None


def _provider(settings: Settings) -> Provider:
    choice = settings.get("COURSE_LLM") or ("azure" if settings.keys() & AZURE else "")
    kind = choice.lower().replace(" ", "")
    if not kind and (stray := [name for name in CHOOSING if name in settings]):
        raise CourseError(f"{stray[0]} is set, but COURSE_LLM is not.\nSet COURSE_LLM to {CHOICES}.")
    if kind in ("", "stub"):
        return STUB
    if kind == "local":
        return Provider(kind, "The local model", model=settings.get("COURSE_LLM_MODEL", ""))
    if kind in ("azure", "openai"):
        return _azure(settings) if kind == "azure" else _openai(settings)
    if kind not in APPS and not re.match(r"https?://|\S+:\d+(/|$)", kind):
        raise CourseError(f"COURSE_LLM has an unknown value.\nSet it to {CHOICES}.")  # it may be a key
    title, address = APPS.get(kind, ("The server", choice))
    url = _split_url(address, "COURSE_LLM")
    path = re.sub(r"/(chat/completions|responses|models)$", "", url.path.rstrip("/")) or "/v1"
    model = _need(settings, "COURSE_LLM_MODEL", title, "the name of a model that can call tools")
    base_url, key = f"{url.scheme}://{url.netloc}{path}/", settings.get("COURSE_LLM_API_KEY", "")
    return Provider(kind if kind in APPS else "url", title, base_url, model, key)


def _openai(settings: Settings) -> Provider:
    key_setting = "COURSE_LLM_API_KEY" if "COURSE_LLM_API_KEY" in settings else "OPENAI_API_KEY"
    base_url = "https://api.openai.com/v1/"
    others = [name for name in OTHER_BASES if not base_url.startswith(settings.get(name, ""))]
    if key_setting == "OPENAI_API_KEY" and others:
        raise CourseError(
            f"OPENAI_API_KEY is set beside {others[0]}, so it is not sent to OpenAI.\n"
            "For that address, set COURSE_LLM to it and COURSE_LLM_API_KEY to its key."
        )
    return Provider(
        "openai",
        "OpenAI",
        base_url,
        model=_need(settings, "COURSE_LLM_MODEL", "OpenAI", "the name of a current model"),
        key=_need(settings, key_setting, "OpenAI", "your key, beside COURSE_LLM"),
        organization=settings.get("OPENAI_ORG_ID"),
        project=settings.get("OPENAI_PROJECT_ID"),
        key_setting=key_setting,
    )


def _azure(settings: Settings) -> Provider:
    title, (url_setting, key_setting, model_setting) = "Microsoft Foundry", AZURE
    url = _split_url(_need(settings, url_setting, title, "your resource's endpoint"), url_setting)
    if model_setting not in settings and "COURSE_LLM_MODEL" in settings:
        model_setting = "COURSE_LLM_MODEL"
    pasted = re.search(r"/openai/deployments/([^/]+)", url.path)
    azures_own = r"(?i)(/openai)?(/(api/projects|v1|deployments|models|responses|chat)(/.*)?)?/*$"
    gateway = re.sub(azures_own, "", url.path)
    return Provider(
        "azure",
        title,
        f"{url.scheme}://{url.netloc}{gateway}/openai/v1/",
        model=settings.get(model_setting) or (unquote(pasted[1]) if pasted else "gpt-5.1"),
        key=_need(settings, key_setting, title, "your resource's key, beside the endpoint"),
        url_setting=url_setting,
        model_setting=model_setting,
        key_setting=key_setting,
    )


def _need(settings: Settings, name: str, title: str, meaning: str) -> str:
    if name not in settings:
        raise CourseError(
            f"{title} is only half set up: {name} is missing.\n"
            f"Set it to {meaning}, or set COURSE_LLM=stub to work without a model."
        )
    return settings[name]


def _split_url(text: str, setting: str) -> SplitResult:
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"//{text}")
        host = url.hostname or ""
        # A bare word is more likely a key than a host, and must not be sent to a name server.
        is_key = KEY_SHAPE.search(host.rpartition(".")[2])
        is_address = not is_key and (url.port or url.scheme or "." in host or is_loopback(host))
        is_clean = re.fullmatch(r"[a-zA-Z0-9_.:\[\]-]+", url.netloc) and re.fullmatch(r"[!-~]+", text)
        if host and is_address and is_clean and url.scheme in ("", "http", "https"):
            return url._replace(scheme=url.scheme or ("http" if is_loopback(host) else "https"))
    raise CourseError(
        f"{setting} is not a web address.\n"
        "Set it to one that starts with https:// or http://, with no spaces, brackets or password."
    )
