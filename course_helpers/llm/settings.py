"""The model's settings, from the environment and from one `.env` file. docs/models.md lists them."""

import difflib
import os
import re
from contextlib import suppress
from pathlib import Path

from course_helpers.errors import CourseError
from course_helpers.files.course import is_workspace
from course_helpers.llm import env_file
from course_helpers.llm.providers import (
    AZURE,
    CHOOSING,
    NOT_REAL_KEYS,
    OPTIONS,
    OTHER_BASES,
    Settings,
    choose_provider,
)
from course_helpers.secrets import Hider, is_secret

OWN_PREFIXES = ("COURSE_LLM", "AZURE_OPENAI_")
PREFIXES = (*OWN_PREFIXES, "OPENAI_")
KNOWN = (*CHOOSING, *OPTIONS)
ENDPOINTS = {  # each setting that names an endpoint, with the keys and the model that belong to it
    "COURSE_LLM": (["COURSE_LLM_API_KEY", "OPENAI_API_KEY"], "COURSE_LLM_MODEL"),
    "AZURE_OPENAI_ENDPOINT": (["AZURE_OPENAI_API_KEY"], "AZURE_OPENAI_DEPLOYMENT"),
}
SIMILAR = 0.78  # how alike two names must be before we take one for a misspelling of the other


def read_settings() -> tuple[dict[str, str], str]:
    """The settings as they are now, and words for where they came from. `os.environ` stays unchanged."""
    path = env_file.find_env_file()
    written = _read_file(path) if path else {}
    variables = _read_variables()
    settings = _merge(written, variables)
    for name in _meant_for_us(variables, settings):
        _refuse_mistakes(f"The variable {name}", name, variables[name], settings)

    if any(name in settings for name in CHOOSING):
        return settings, _origin(settings, written, variables, path)
    misnamed = env_file.find_misnamed_file()
    if misnamed:
        raise CourseError(
            f"{misnamed} holds settings, but the course reads only a file that is named .env.\n"
            "Move the settings to .env. To work without a model, write COURSE_LLM=stub in .env."
        )
    return settings, _why_no_model(path)


def _read_file(path: Path) -> dict[str, str]:
    lines = env_file.read_lines(path)
    written = {line.name: line.value for line in lines if env_file.OUR_NAME.search(line.name)}
    for line in lines:
        _refuse_mistakes(line.where, line.name, line.value, written)
    return written


def _read_variables() -> dict[str, str]:
    variables = {}
    for name, value in os.environ.items():
        if name.upper().startswith(PREFIXES) and env_file.unquoted(value):
            variables[name.upper()] = env_file.unquoted(value)
    return variables


def _merge(written: Settings, variables: Settings) -> dict[str, str]:
    """The environment wins over the file. But a key goes only to the endpoint that was set beside it."""
    for endpoint, (keys, model) in ENDPOINTS.items():
        if endpoint not in variables:
            file_has_key = any(key in written for key in keys)
            if endpoint in written and file_has_key:
                variables = _without(variables, keys)
        elif variables[endpoint] != written.get(endpoint):
            if endpoint in written:
                written = _without(written, [model])
            written = _without(written, keys)
    if "OPENAI_API_KEY" not in variables:
        variables = _without(variables, list(OTHER_BASES))
    return {**written, **variables}


def _without(settings: Settings, names: list[str]) -> Settings:
    return {name: value for name, value in settings.items() if name not in names}


def _allows_azure(settings: Settings) -> bool:
    return settings.get("COURSE_LLM", "azure").lower() == "azure"


def _meant_for_us(variables: Settings, settings: Settings) -> list[str]:
    """The environment also holds other programs' variables, and those are no mistake."""
    is_azure = _allows_azure(settings) and any(name in settings for name in AZURE)
    prefixes = OWN_PREFIXES if is_azure else "COURSE_LLM"
    return sorted(name for name in variables if name.startswith(prefixes))


def _refuse_mistakes(where: str, name: str, value: str, settings: Settings) -> None:
    if re.search(r"(COURSE_LLM|OPENAI_)\w*\s*=", value, re.IGNORECASE):
        raise CourseError(f"{where} holds two settings.\nPut each setting on a line of its own.")
    if name in (*KNOWN, *OTHER_BASES, "OPENAI_API_KEY") or name.endswith("_API_VERSION"):
        return
    if name.startswith("AZURE") and not _allows_azure(settings):
        return
    cutoff = 0 if name.startswith(OWN_PREFIXES) else SIMILAR
    for meant in difflib.get_close_matches(name, KNOWN, n=1, cutoff=cutoff):
        if meant not in settings or name.startswith("COURSE_LLM"):
            raise CourseError(f"{where} is not a setting of this course.\nDid you mean {meant}?")


def _origin(settings: Settings, written: Settings, variables: Settings, path: Path | None) -> str:
    chooser = next(name for name in ("COURSE_LLM", *CHOOSING) if name in settings)
    origin = f"set by the variable {chooser}" if chooser in variables else f"set in {path}"

    overridden = [name for name in KNOWN if name in written and written[name] != settings.get(name)]
    if overridden:
        return f"{origin}; the environment overrides {', '.join(overridden)} in {path}"

    used = [name for name in _meant_for_us(variables, settings) if name in settings and name in CHOOSING]
    added = [name for name in used if name not in written]
    if added and chooser not in variables:
        return f"{origin}, with {', '.join(added)} from the environment"
    return origin


def _why_no_model(path: Path | None) -> str:
    if path:
        return f"nothing in {path} chooses a model; lines that start with # do not count"
    top = env_file.searched_folders()[-1]
    outside = top.parent / ".env"
    with suppress(OSError):
        if is_workspace(top) and env_file.sets_a_model(outside):
            return f"{outside} is not read, because it is outside the workspace"
    return ""


def without_secrets(text: str) -> str:
    """`text` for a report: without the keys of the environment and of `.env`, or anything in a key's form."""
    values = list(os.environ.items())
    with suppress(OSError):
        path = env_file.find_env_file()
        if path:
            values += env_file.readable_values(path)
    hider = Hider()
    for name, value in values:
        if is_secret(name, value) and value.lower() not in NOT_REAL_KEYS:
            hider.add(name, env_file.unquoted(value))
    with suppress(CourseError, OSError):  # without good settings, no model's name has been quoted
        provider = choose_provider(read_settings()[0])
        if provider.has_key_as_model:
            hider.add_key(provider.model)
    return hider.in_log(text)
