"""`mcp-course ask`, which is lesson 03 as a program, and `run`, `settings` and `local-model`."""

import asyncio
import gc
import os
import shutil
import signal
import subprocess
import sys
import urllib.request
from contextlib import AsyncExitStack
from typing import Any

import click

from course_helpers.cli import (
    allow_http_option,
    client_id_option,
    env_option,
    header_option,
    require_sign_in_for,
    sign_in_option,
)
from course_helpers.errors import CourseError
from course_helpers.files.course import COURSE, SERVERS, command, learner_folder
from course_helpers.files.writing import keep_keys_out_of_git, write_whole
from course_helpers.llm.approval import has_terminal
from course_helpers.llm.env_file import find_env_file
from course_helpers.llm.providers import choose_provider
from course_helpers.running.launch import is_url
from course_helpers.running.sign_in import signed_in
from course_helpers.running.web import is_loopback, parse_url, require_encryption
from course_helpers.text import one_line


@click.command()
@click.argument("question")
@click.option(
    "--server",
    "servers",
    multiple=True,
    metavar='"CMD"',
    help="A .py file, a command or a URL. Repeat it for several servers. The default is the calculator.",
)
@env_option
@header_option
@sign_in_option
@client_id_option
@allow_http_option
@click.option("--trust", is_flag=True, help="Believe a remote server when it declares a tool read-only.")
@click.option("--yes", is_flag=True, help="Run every tool without asking.")
@click.option(
    "--max-turns",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    help="The largest number of requests to the model.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=60,
    show_default=True,
    help="Seconds to wait for a server.",
)
def ask(
    question: str,
    servers: tuple[str, ...],
    env: dict[str, str],
    headers: dict[str, str],
    sign_in: bool,
    client_id: str | None,
    allow_http: bool,
    timeout: float,
    **loop_options: Any,
) -> None:
    """Let a model answer QUESTION with the tools of MCP servers."""
    servers = tuple(dict.fromkeys(servers))  # each server once
    if not servers:
        servers = (str(SERVERS / "calculator.py"),)
    urls = [server for server in servers if is_url(server)]
    require_sign_in_for(client_id, sign_in)
    if env:
        _require_one_receiver("--env", len(servers) - len(urls), "a command")
    if headers:
        _require_one_receiver("--header", len(urls), "a URL")
    if sign_in:
        _require_one_receiver("--sign-in", len(urls), "a URL")
        require_encryption(parse_url(urls[0]), headers, signs_in=True, allow_http=allow_http)

    # Most of this command's time goes into importing `mcp` and `openai`. The imports make many objects and
    # little garbage, and the garbage collector would search those objects again and again.
    gc.disable()
    from course_helpers.stdio import connect, disconnect  # here, so that --help does not wait for mcp

    async def options_for(server: str) -> dict[str, Any]:
        options: dict[str, Any] = {"timeout": timeout, "start_timeout": timeout}
        if has_terminal():
            options["elicitation_callback"] = _answer_in_terminal
        if not is_url(server):
            return {**options, "env": env}
        if sign_in:
            options["auth"] = await signed_in(server, client_id=client_id)
        return {**options, "headers": headers, "allow_http": allow_http}

    async def connect_and_ask() -> None:
        loading = asyncio.create_task(asyncio.to_thread(_load_the_loop))  # while the servers start
        async with AsyncExitStack() as stack:
            clients = []
            for server in servers:
                client = await connect(server, **await options_for(server))
                stack.push_async_callback(disconnect, client)
                clients.append(client)
            ask_model = await loading
            gc.freeze()  # what is loaded stays until the end, so the garbage collector can skip it
            gc.enable()
            await ask_model(question, *clients, **loop_options)

    try:
        asyncio.run(connect_and_ask())
    finally:
        gc.enable()


async def _answer_in_terminal(context: Any, params: Any) -> Any:
    from course_helpers.llm.terminal_form import answer_in_terminal  # here, because it is slow to load

    return await answer_in_terminal(context, params)


def _load_the_loop() -> Any:
    """Import the loop, which imports `openai`. That takes about as long as a server's start."""
    from course_helpers.llm.loop import ask

    return ask


def _require_one_receiver(option: str, count: int, kind: str) -> None:
    """A secret must not reach a server that it was not meant for."""
    if count == 0:
        raise CourseError(f"{option} is for a server that is {kind}, and there is none.\nCheck --server.")
    if count > 1:
        raise CourseError(
            f"{option} would reach {count} servers, but a secret is meant for only one server.\n"
            f"Give only one --server that is {kind}. Or use connect() in Python, which takes a separate "
            "secret for each server."
        )


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--model",
    "choice",
    type=click.Choice(["stub", "local"], case_sensitive=False),
    help="Use this model, and not the one in the settings.",
)
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
def run(choice: str | None, words: tuple[str, ...]) -> None:
    """Run a COMMAND or a Python script, and give it a model.

    The model's address, name and key are in the variables AGENT_URL, AGENT_MODEL and AGENT_KEY.
    """
    program = _find_program(words[0])
    from course_helpers.llm.models import model_for

    model = model_for(choice or "settings", "set by --model")  # the stub and the local model end with us
    click.echo(model, err=True)
    variables = {
        "AGENT_URL": str(model.client.base_url),
        "AGENT_MODEL": model.name,
        "AGENT_KEY": model.client.api_key,
    }
    variables |= _no_proxy_for(model.client.base_url.host)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the command too, and the command decides
    child = subprocess.Popen([*program, *words[1:]], env=os.environ | variables)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    status = child.wait()
    if status < 0:  # a signal ended the command, and a shell reports that as 128 plus its number
        status = 128 - status
    sys.exit(status)


def _no_proxy_for(host: str) -> dict[str, str]:
    """Without these variables, the command would send its requests for our own machine to an office proxy."""
    proxies = urllib.request.getproxies_environment()
    if not proxies or not is_loopback(host):
        return {}
    hosts = f"{proxies.get('no', '')},{host}".lstrip(",")
    return {"NO_PROXY": hosts, "no_proxy": hosts}


def _find_program(word: str) -> list[str]:
    """The start of the command line. A script runs on the course's Python, which has `mcp` and `openai`."""
    is_file = os.path.isfile(word)
    if is_file and word.lower().endswith(".py"):
        return [sys.executable, word]
    path = shutil.which(word)  # on Windows, this also finds npx.cmd for npx
    if path:
        return [path]
    if is_file:
        return [sys.executable, word]
    raise CourseError(
        f"There is no command or script named {one_line(word, 100)!r}.\n"
        "Check the spelling and the folder that you are in. If it is a program, install it first."
    )


@click.command()
def settings() -> None:
    """Say where the model's settings are. If there is no file for them yet, make it."""
    # JupyterLab's own dialogs make it hard to name a file `.env`.
    path = find_env_file() or learner_folder() / ".env"
    if path.is_dir():
        raise CourseError(
            f"{path} is a folder, so it cannot hold the settings.\nRun this command in your workspace."
        )
    keep_keys_out_of_git(path.parent)
    if not path.is_file():
        write_whole(path, (COURSE / ".env.example").read_bytes(), private=True)
    click.echo(f"The settings are in {path}\nOpen that file, fill in one provider, and save it.")


@click.command("local-model")
def local_model() -> None:
    """Download and prepare a small real model, once, and prove that it calls a tool."""
    from course_helpers.llm import local

    local.require_extra("xllamacpp", "gguf", "huggingface_hub")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # or it logs each retry, and asks for a token
    from course_helpers.llm import granite, loop, models

    path = local.model_file()
    try:
        granite.prepare(path, click.echo)
    except OSError as error:
        raise CourseError(
            f"The model could not be written: {error}\n"
            f"It needs 1.2 GB in {path.parent}. Free that space, and run this command again."
        ) from None
    click.echo(f"The model is in {path}\nAsking it to use the calculator.")
    click.echo(loop.prove(models.open_model(choose_provider({"COURSE_LLM": "local"}))))
    click.echo(
        'To use it in one notebook, run choose_model("local").\n'
        f"To use it everywhere, write COURSE_LLM=local in the file that `{command('settings')}` names."
    )
