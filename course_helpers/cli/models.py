"""`mcp-course ask`, which is lesson 03 as a program, and `run`, `settings` and `local-model`."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from contextlib import AsyncExitStack
from typing import Any

import click

from course_helpers.cli import env_option, header_option, sign_in_option
from course_helpers.errors import CourseError
from course_helpers.files.course import COURSE, SERVERS, command, learner_folder
from course_helpers.files.writing import keep_keys_out_of_git, write_whole
from course_helpers.llm.approval import answer_in_terminal, has_terminal
from course_helpers.llm.settings import choose_provider, find_env_file
from course_helpers.running.launch import is_url
from course_helpers.running.sign_in import signed_in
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
@click.option("--trust", is_flag=True, help="Believe a remote server that declares a tool read-only.")
@click.option("--yes", is_flag=True, help="Run every tool without asking.")
@click.option(
    "--max-turns", type=click.IntRange(min=1), default=10, show_default=True, help="Model requests."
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
    timeout: float,
    **options: Any,
) -> None:
    """Let a model answer QUESTION with the tools of MCP servers."""
    servers = tuple(dict.fromkeys(servers or [str(SERVERS / "calculator.py")]))
    urls = sum(map(is_url, servers))
    _require_one_receiver("--env", env, len(servers) - urls, "a command")
    _require_one_receiver("--header", headers, urls, "a URL")
    _require_one_receiver("--sign-in", sign_in, urls, "a URL")
    # jsonschema would take a second to load this parser, for a format that MCP never checks.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    from course_helpers.stdio import connect, disconnect  # here, so that --help does not wait for mcp

    shared: dict[str, Any] = {"timeout": timeout, "start_timeout": timeout}
    if has_terminal():
        shared["elicitation_callback"] = answer_in_terminal

    async def run() -> None:
        loading = asyncio.create_task(asyncio.to_thread(_load_the_loop))  # while the servers start
        async with AsyncExitStack() as stack:
            clients = []
            for server in servers:
                secrets: dict[str, Any] = {"headers": headers} if is_url(server) else {"env": env}
                if sign_in and is_url(server):
                    secrets["auth"] = await signed_in(server)
                clients.append(await connect(server, **secrets, **shared))
                stack.push_async_callback(disconnect, clients[-1])
            await (await loading)(question, *clients, **options)

    asyncio.run(run())


def _load_the_loop() -> Any:
    """With the slow modules that its first request and its first tool call would stop for."""
    import jsonschema  # noqa: F401
    import openai.resources.chat  # noqa: F401

    from course_helpers.llm.loop import ask

    return ask


def _require_one_receiver(option: str, secrets: dict[str, str] | bool, count: int, kind: str) -> None:
    """A secret must not reach a server that it was not meant for."""
    if secrets and not count:
        raise CourseError(f"{option} is for a server that is {kind}, and there is none.\nCheck --server.")
    if secrets and count > 1:
        raise CourseError(
            f"{option} would reach {count} servers, and a secret is meant for one.\n"
            f"Give only one --server that is {kind}, or use connect() in Python, where each has its own."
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
    from course_helpers.llm.models import choose_model

    model = choose_model(choice)  # the stub and the local model last as long as this process
    click.echo(model, err=True)
    variables = {
        "AGENT_URL": str(model.client.base_url),
        "AGENT_MODEL": model.name,
        "AGENT_KEY": model.client.api_key,
    }
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the command too, and the command decides
    child = subprocess.Popen([*program, *words[1:]], env=os.environ | variables)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    status = child.wait()
    if status < 0:  # a signal ended the command, and a shell reports that as 128 plus its number
        status = 128 - status
    sys.exit(status)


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
    """Say where the model's settings are, after making the file if there is none."""
    # JupyterLab's own dialogs make it hard to name a file `.env`.
    path = find_env_file() or learner_folder() / ".env"
    if path.is_dir():
        raise CourseError(f"{path} is a folder, so it cannot hold the settings.\nRun this in your workspace.")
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
            f"The model could not be written: {error}\nIt needs 1.2 GB in {path.parent}. Then run this again."
        ) from None
    click.echo(f"The model is in {path}\nAsking it to use the calculator.")
    click.echo(loop.prove(models.open_model(choose_provider({"COURSE_LLM": "local"}))))
    click.echo(
        'To use it in one notebook, run choose_model("local").\n'
        f"To use it everywhere, write COURSE_LLM=local in the file that `{command('settings')}` names."
    )
