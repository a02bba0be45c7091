"""Choosing the model: the stub, a scripted stub, the local model, or the provider in the settings."""

from collections.abc import Iterable
from dataclasses import replace

from course_helpers.errors import CourseError
from course_helpers.llm import local
from course_helpers.llm.client import Model, make_client
from course_helpers.llm.providers import STUB, Provider, choose_provider
from course_helpers.llm.settings import read_settings
from course_helpers.stub.grammar import next_move
from course_helpers.stub.script import Move, Replier, in_turn
from course_helpers.stub.server import base_url_for

__all__ = ["Model", "choose_model", "local_model", "open_model", "scripted_model"]

_choice = "settings"  # the last choice in this process, which holds until the next one


def choose_model(choice: str | None = None) -> Model:
    """The model that the settings name right now. With no settings, that is the stub.

    `choose_model("local")` or `"stub"` overrides the settings in this notebook, until you run
    `choose_model("settings")`.
    """
    global _choice
    choice = str(choice or _choice).strip().lower()
    model = model_for(choice, f'set by choose_model("{choice}")')
    _choice = choice
    return model


def model_for(choice: str, origin: str) -> Model:
    """`origin` says who made this choice. It is shown beside the model's name."""
    if choice == "settings":
        return _model_in_settings()
    if choice == "local":
        return local_model(origin)
    if choice == "stub":
        return open_model(STUB, origin)
    raise CourseError(
        'choose_model() takes "local", "stub" or "settings".\n'
        "To use another model, set it in the file .env. `mcp-course settings` makes that file."
    )


def _model_in_settings() -> Model:
    settings, origin = read_settings()
    try:
        return open_model(choose_provider(settings), origin)
    except CourseError as error:
        if origin:
            error.args = (f"{error}\n(The model is {origin}.)",)
        raise


def local_model(origin: str = "") -> Model:
    """The local model, whichever provider the settings name. They may still name a GGUF file."""
    settings, _ = read_settings()
    own = {"COURSE_LLM": "local"}
    if "COURSE_LLM_TIMEOUT" in settings:
        own["COURSE_LLM_TIMEOUT"] = settings["COURSE_LLM_TIMEOUT"]
    if settings.get("COURSE_LLM_MODEL", "").lower().endswith(".gguf"):
        own["COURSE_LLM_MODEL"] = settings["COURSE_LLM_MODEL"]
    return open_model(choose_provider(own), origin)


def scripted_model(replies: Iterable[Move | Replier], *, api: str = "chat") -> Model:
    """The stub with a script. It checks each request as usual, and answers with the next of `replies`.

    A reply is an answer, a `Call`, a list of calls, or a dict of the assistant message's fields with an
    optional `finish_reason`. A reply can also be a function that takes the request and returns one of those.
    """
    if isinstance(replies, str | dict) or not isinstance(replies, Iterable):
        raise CourseError("scripted_model() takes a list of replies.\nPut a single reply in [brackets].")
    base_url = base_url_for(in_turn(replies))
    provider = Provider("stub", "The scripted model", base_url, model="scripted", api=api)
    summary = "a scripted stub, which plays prepared replies and is not a real model"
    return Model(make_client(provider), provider, summary)


def open_model(provider: Provider, origin: str = "") -> Model:
    """The model of `provider`. The stub and the local model are started, unless they are running."""
    if provider.kind == "local":
        provider = local.start(provider)
    if provider.kind == "stub":
        provider = replace(provider, base_url=base_url_for(next_move), reasoning_effort=None)
        summary = "the stub LLM, which follows simple rules and is not a real model"
    else:
        summary = f"{provider.shown_model} ({provider.title.replace('The ', 'the ')} at {provider.host})"
    if origin:
        summary += f"; {origin}"
    return Model(make_client(provider), provider, summary)
