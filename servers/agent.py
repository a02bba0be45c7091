"""An agent for the terminal. Lesson 11 explains it.

    python agent.py mcp.json [--trust SERVER]

The variables AGENT_URL and AGENT_MODEL name the model. AGENT_KEY holds its key, if it has one.
The file needs only `pip install mcp openai`, which also installs anyio, httpx2 and jsonschema.
"""

import argparse
import asyncio
import json
import os
import re
import signal
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import httpx2
import jsonschema
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, ElicitationCapability, ElicitResult
from openai import APIConnectionError, APIError, AsyncOpenAI, DefaultAsyncHttpxClient, omit

if sys.platform == "win32":
    import msvcrt
else:
    import termios

Json = dict[str, Any]

MAX_REQUESTS = 10  # to the model, for one question
MAX_RESULT = 4000  # characters of one tool result
TOOL_SECONDS = 120


class AgentError(Exception):
    """Its message tells the user what happened, and what to do."""


class Quit(BaseException):
    """The user wants to stop. It is not an Exception, so that `except Exception` lets it through."""


@dataclass
class ServerTool:
    client: Client
    definition: Json
    needs_approval: bool = True


@dataclass
class Agent:
    llm: AsyncOpenAI
    model: str
    system: str = "You are a helpful assistant. Use the tools when they help."
    tools: dict[str, ServerTool] = field(default_factory=dict)  # by the name that the model sees
    history: list[Json] = field(default_factory=list)
    budget: int = 4000  # the most tokens of history that one request carries
    tokens: int = 0  # the tokens that were used so far


# ---- The screen and the keyboard ----


def printable(text: str) -> str:
    """Spell out the control characters in `text`, because they could redraw the screen."""
    safe = []
    for character in text:
        if character.isprintable() or character == "\n":
            safe.append(character)
        else:
            safe.append(character.encode("unicode_escape").decode())
    return "".join(safe)


def say(text: str) -> None:
    print(printable(text), flush=True)


def read_line(prompt: str) -> str:
    # While input() waits, asyncio cannot run. So Ctrl-C has to interrupt input() itself.
    usual_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return input(prompt).strip()
    except (KeyboardInterrupt, EOFError):
        raise Quit from None
    finally:
        signal.signal(signal.SIGINT, usual_handler)


def forget_typing() -> None:
    if sys.platform == "win32":
        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def ask_user(question: str) -> str:
    if not sys.stdin.isatty():  # the input is a pipe or a file, so nobody can answer
        say(question)
        return ""
    forget_typing()  # a "y" that was typed before the question does not count
    say(question)
    return read_line("  > ")


def agrees(question: str) -> bool:
    return ask_user(f"{question} [y/N]").lower() in ("y", "yes")


# ---- Keys and addresses ----


def http_client(url: str, **options: Any) -> DefaultAsyncHttpxClient:
    address = httpx2.URL(url)
    is_encrypted = address.scheme == "https"
    is_local = address.scheme == "http" and address.host in ("127.0.0.1", "localhost", "::1")
    if not is_encrypted and not is_local:
        raise AgentError("The address must start with https://, or be on this machine.")
    # trust_env allows a proxy, which could read the key in a request that is not encrypted.
    return DefaultAsyncHttpxClient(trust_env=is_encrypted, follow_redirects=False, **options)


class ModelClient(AsyncOpenAI):
    # The library would add the values of your OPENAI_* variables to these headers.
    default_headers: Json = {"Content-Type": "application/json"}


def make_llm(url: str, key: str) -> AsyncOpenAI:
    if not key:
        key = "none"  # without a key, the library would send OPENAI_API_KEY
    return ModelClient(base_url=url, api_key=key, http_client=http_client(url))


# ---- The config file ----

ANY_REFERENCE = re.compile(r"\$\{[^}]*\}|\{(?:env|file):[^}]*\}")
SUPPORTED_REFERENCE = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^{]*))?\}")
EDITOR_VALUES = ("workspaceFolder", "workspaceFolderBasename", "userHome", "pathSeparator")


def value_of(reference: str, variables: Mapping[str, str]) -> str:
    parts = SUPPORTED_REFERENCE.fullmatch(reference)
    if parts is None or parts["name"] in EDITOR_VALUES:
        raise AgentError(
            f"Its entry uses {reference}, and this agent does not support that form. "
            "Write ${env:NAME} instead, with a variable that only this entry uses."
        )
    name = parts["name"]
    if name.upper() == "AGENT_KEY":
        raise AgentError("Its entry uses AGENT_KEY, which is only for the model.")
    if name in variables:
        return variables[name]
    if parts["default"] is not None:
        return parts["default"]
    raise AgentError(f"Its entry needs the variable {name}. Set it, and start again.")


def fill_in(part: Any, variables: Mapping[str, str]) -> Any:
    """A copy of an entry, or of a part of it, with each reference replaced by its value."""
    if isinstance(part, dict):
        return {key: fill_in(value, variables) for key, value in part.items()}
    if isinstance(part, list):
        return [fill_in(item, variables) for item in part]
    if isinstance(part, str):
        return ANY_REFERENCE.sub(lambda found: value_of(found[0], variables), part)
    return part


def transport_for(entry: Json) -> Any:
    if "envFile" in entry:
        raise AgentError('Its entry uses "envFile", which this agent does not support. Use "env".')
    entry = fill_in(entry, os.environ)
    if "command" in entry:
        env = {name: str(value) for name, value in entry.get("env", {}).items()}
        arguments = [str(argument) for argument in entry.get("args", [])]
        return StdioServerParameters(command=entry["command"], args=arguments, env=env, cwd=entry.get("cwd"))
    if "url" not in entry:
        raise AgentError('Its entry needs a "command" or a "url".')
    http = http_client(entry["url"], headers=entry.get("headers"))
    return streamable_http_client(entry["url"], http_client=http, keep_open_on_network_error=True)


def read_json_object(path: Path) -> Json:
    try:
        found = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise AgentError(
            f"The file {path} does not exist. Check the path.\n"
            "Lesson 11 deletes its config file when its kernel stops. If you copied this command from "
            "there, run the lesson again, and copy the new command."
        ) from None
    except (OSError, ValueError) as error:
        raise AgentError(f"{path} cannot be read: {error}\nIt must be JSON, without comments.") from None
    if not isinstance(found, dict):
        raise AgentError(f"{path} must hold a JSON object, which starts with {{.")
    return found


def read_entries(config: Path) -> Json:
    saved = read_json_object(config)
    for key in ("mcpServers", "servers"):
        if isinstance(saved.get(key), dict):
            return dict(saved[key])
    raise AgentError(f'{config} lists no servers. Put their entries in an object named "mcpServers".')


# ---- Trust ----


async def describe(client: Client) -> Json:
    tools = {}
    cursors: list[str | None] = [None]
    for _ in range(20):
        page = await client.list_tools(cursor=cursors[-1])
        for tool in page.tools:
            tools[tool.name] = tool.model_dump(mode="json", exclude_none=True)
        if page.next_cursor in cursors:  # it is None, or we already have that page
            return {"instructions": client.instructions, "tools": list(tools.values())}
        cursors.append(page.next_cursor)
    raise ValueError("The server has more than 20 pages of tools.")


def decide(server: str, tool: Json, trusted: Json) -> str:
    if server not in trusted:
        return "ask"
    if tool not in trusted[server]["tools"]:
        return "refuse"
    if tool.get("annotations", {}).get("read_only_hint"):
        return "run"
    return "ask"


def read_trusted(trust_file: Path) -> Json:
    if not trust_file.exists():
        return {}
    return read_json_object(trust_file)


async def review(server: str, client: Client, trust_file: Path) -> None:
    found = await describe(client)
    say(json.dumps(found, indent=2, ensure_ascii=False))
    if not agrees(f"Trust {server}? The model gets its instructions, and its read-only tools run at once."):
        return
    trusted = read_trusted(trust_file)  # read it now: another agent may have added a server meanwhile
    trusted[server] = found
    unfinished = trust_file.with_suffix(f".{os.getpid()}.tmp")
    unfinished.write_text(json.dumps(trusted, indent=2))
    unfinished.replace(trust_file)  # one step, so a crash cannot leave half a file


def add_instructions(agent: Agent, server: str, instructions: str | None, trusted: Json) -> None:
    if server not in trusted:
        if instructions:
            say(f"The model does not get the instructions of {server}. To review them: --trust {server}")
        return
    if instructions != trusted[server]["instructions"]:
        raise AgentError(f"Its instructions have changed. To review them: --trust {server}")
    if instructions:
        agent.system += f"\n\nThe server {server} says: {instructions[:2000]}"


def is_for_the_model(tool: Json) -> bool:
    """Some tools are only for the buttons of an app. Lesson 15 explains them."""
    app_settings = tool.get("meta", {}).get("ui", {})
    return "model" in app_settings.get("visibility", ["model"])


async def add_server(agent: Agent, server: str, client: Client, trusted: Json) -> None:
    found = await describe(client)
    add_instructions(agent, server, found["instructions"], trusted)
    for tool in found["tools"]:
        if not is_for_the_model(tool):
            continue
        # Providers accept only these characters in a name, and at most 64 of them.
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", f"{server}__{tool['name']}")[:64]
        verdict = decide(server, tool, trusted)
        if verdict == "refuse":
            say(f"Held back: {name} is new or has changed. To review it: --trust {server}")
        elif name in agent.tools:
            say(f"Held back: a second tool would be named {name}. Rename the entry {server}.")
        else:
            agent.tools[name] = ServerTool(client, tool, needs_approval=verdict == "ask")


# ---- Forms ----

LIMITS = ("type", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
BOOLEANS = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}


def choices_of(schema: Json) -> list[Any]:
    """The values that a field offers. The protocol has several ways to list them."""
    if "items" in schema:
        return choices_of(schema["items"])
    for key in ("oneOf", "anyOf"):
        if key in schema:
            return [option["const"] for option in schema[key] if "const" in option]
    return list(schema.get("enum", []))


def parse_field(schema: Json, typed: str) -> Any:
    """The value that the user means. It raises ValueError if that value does not fit the field."""
    value: Any = typed
    if schema.get("type") == "boolean":
        value = BOOLEANS.get(typed.lower(), typed)
    elif schema.get("type") == "array":
        value = [item.strip() for item in typed.split(",")]
    elif schema.get("type") in ("integer", "number"):
        with suppress(ValueError):  # the text stays text, and the check below refuses it
            value = json.loads(typed, parse_constant=str)

    rules = {key: schema[key] for key in LIMITS if key in schema}
    choices = choices_of(schema)
    if choices and isinstance(value, list):
        rules["items"] = {"enum": choices}
    elif choices:
        rules["enum"] = choices
    try:
        jsonschema.validate(value, rules)
    except jsonschema.ValidationError as error:
        raise ValueError(error.message) from None
    return value


def field_question(name: str, schema: Json, is_required: bool, current: Any) -> str:
    notes = ["required" if is_required else "optional"]
    if choices_of(schema):
        notes.append("choices: " + ", ".join(map(str, choices_of(schema))))
    if schema.get("type") == "boolean":
        notes.append("y or n")
    if schema.get("type") == "array":
        notes.append("put commas between your choices")
    if current is not None:
        notes.append(f"Enter keeps {current!r}, and - clears it")
    return f"{name} ({'; '.join(notes)}) {schema.get('description', '')}".strip()


def ask_field(name: str, schema: Json, is_required: bool, current: Any) -> Any:
    """The field's new value, or None if the field is empty."""
    while True:
        typed = ask_user(field_question(name, schema, is_required, current))
        if typed == "":
            return current
        if typed == "-":
            return None
        try:
            return parse_field(schema, typed)
        except ValueError as error:
            say(f"That value does not fit: {error}.")


def review_form(content: Json, required: list[str]) -> str:
    """Show the answers, and return what the user chooses: send, edit or cancel."""
    say(f"Your answers: {json.dumps(content, ensure_ascii=False)}")
    options = ["send", "edit", "cancel"]
    missing = [name for name in required if name not in content]
    if missing:
        say(f"You cannot send the form yet. It needs: {', '.join(missing)}.")
        options.remove("send")
    while True:
        choice = ask_user(f"Type one of: {', '.join(options)}").lower()
        if choice in options:
            return choice
        if choice == "":
            return "cancel"


async def fill_form(server: str, context: Any, params: Any) -> ElicitResult:
    wish = ask_user(f"{server} asks: {params.message}\nAnswer it? [y/n]").lower()
    if wish in ("n", "no"):
        return ElicitResult(action="decline")
    if wish not in ("y", "yes"):
        return ElicitResult(action="cancel")  # nobody made a choice
    fields = params.requested_schema["properties"]
    required = params.requested_schema.get("required", [])
    values = {name: schema.get("default") for name, schema in fields.items()}
    while True:
        for name, schema in fields.items():
            values[name] = ask_field(name, schema, name in required, values[name])
        content = {name: value for name, value in values.items() if value is not None}
        choice = review_form(content, required)
        if choice == "send":
            return ElicitResult(action="accept", content=content)
        if choice == "cancel":
            return ElicitResult(action="cancel")


# ---- One reply from the model ----

LABELS = ("role", "id", "type", "name", "format", "index")  # a provider may repeat these in every piece


def add_piece(whole: Json, piece: Json) -> None:
    """Add one piece of a streamed message to what has arrived. Unknown fields are kept too."""
    for key, value in piece.items():
        if not whole.get(key):
            whole[key] = value
        elif isinstance(value, dict):
            add_piece(whole[key], value)
        elif isinstance(value, str | list) and key not in LABELS:
            whole[key] += value


def join_calls(pieces: list[Json]) -> list[Json]:
    """Whole tool calls. The first piece of a call has an id, and its later pieces have the same index."""
    calls: list[Json] = []
    call_at: dict[int, Json] = {}
    for piece in pieces:
        index = piece.pop("index", 0)  # some providers send no index, or 0 for every call
        call = call_at.get(index)
        if call is None or (piece.get("id") and piece["id"] != call.get("id")):
            call = {"type": "function", "function": {"name": "", "arguments": ""}}
            call_at[index] = call
            calls.append(call)
        add_piece(call, piece)
    for number, call in enumerate(calls):
        call.setdefault("id", f"call{number:05}")
    return calls


def as_function(name: str, tool: ServerTool) -> Any:
    schema = {"properties": {}} | tool.definition["input_schema"]  # some providers require "properties"
    spec = {"name": name, "description": tool.definition.get("description", ""), "parameters": schema}
    return {"type": "function", "function": spec}


async def open_stream(agent: Agent, messages: list[Any]) -> Any:
    functions = [as_function(name, tool) for name, tool in agent.tools.items()]
    stream = await agent.llm.chat.completions.create(
        model=agent.model,
        messages=[{"role": "system", "content": agent.system}, *messages],
        tools=functions if functions else omit,  # providers refuse an empty list
        stream=True,
        stream_options={"include_usage": True},
    )
    if "text/event-stream" not in stream.response.headers.get("Content-Type", ""):
        await stream.response.aread()  # for example an error, or the login page of a proxy
        words = without_key(agent, stream.response.text)[:300]
        raise AgentError(f"The provider did not send a model's reply. It sent: {words}\nCheck AGENT_URL.")
    return stream


def without_key(agent: Agent, text: str) -> str:
    """Some providers repeat the key in an error. A very short key is only a placeholder, such as "none"."""
    if len(agent.llm.api_key) < 8:
        return text
    return text.replace(agent.llm.api_key, "[hidden]")


async def stream_reply(agent: Agent, messages: list[Json]) -> Json:
    """Print the model's text as it arrives, and return its whole message."""
    message: Json = {"role": "assistant"}
    finish_reason = None
    tokens = 0
    async with await open_stream(agent, messages) as stream:
        async for chunk in stream:
            if chunk.usage and chunk.usage.total_tokens:
                tokens = chunk.usage.total_tokens
            for choice in chunk.choices or []:
                if choice.finish_reason:
                    finish_reason = choice.finish_reason
                if choice.delta:
                    add_piece(message, choice.delta.model_dump(exclude_none=True))
                    print(printable(choice.delta.content or ""), end="", flush=True)
    agent.tokens += tokens
    if message.get("content"):
        print()

    calls = join_calls(message.pop("tool_calls", []))
    if calls:
        message["tool_calls"] = calls
    if not calls and not message.get("content"):
        raise AgentError("The model's reply was empty. Ask again.")
    if finish_reason in (None, "length", "content_filter"):  # half a call must never run
        raise AgentError(f"The model's reply was cut off (finish reason: {finish_reason}). Ask again.")
    return message


# ---- The loop ----


def result_text(result: CallToolResult) -> str:
    parts = []
    for block in result.content:
        if block.type == "text":
            parts.append(block.text)
        elif block.type == "resource_link":
            parts.append(f"[{block.uri}]")
        else:
            parts.append(f"[{block.type}]")
    text = "\n".join(parts)
    if not text:
        text = json.dumps(result.structured_content)
    if result.is_error:
        return f"Error: {text}"
    return text


def shorten(text: str) -> str:
    """Cut the middle out of a long result. The end stays, because it often holds a cursor or a total."""
    if len(text) <= MAX_RESULT:
        return text
    end = MAX_RESULT // 4
    return f"{text[: MAX_RESULT - end]} [cut] {text[-end:]}"


def read_arguments(function: Json) -> Json | None:
    try:
        arguments = json.loads(function["arguments"] or "{}")
    except (ValueError, TypeError):
        return None
    return arguments if isinstance(arguments, dict) else None


async def run_call(agent: Agent, call: Json) -> str:
    function = call["function"]
    tool = agent.tools.get(function["name"])
    arguments = read_arguments(function)
    if tool is None or arguments is None:
        # Some providers refuse a history that holds a broken call, so replace the call.
        function.update(name="invalid", arguments="{}")
        return "Error: call one of your tools, with a JSON object as its arguments."
    function["arguments"] = json.dumps(arguments, ensure_ascii=False)
    say(f"Call: {function['name']} {function['arguments']}")
    if tool.needs_approval and not agrees("Run it?"):
        return "Error: the user did not approve it. Say that you could not do it."
    try:
        result = await tool.client.call_tool(tool.definition["name"], arguments)
    except Exception as error:  # never try again here: the tool may have done its work
        return shorten(f"Error: the call failed, and may or may not have run. {cause_of(error)}")
    return shorten(result_text(result))


def trim(messages: list[Json], budget: int) -> list[Json]:
    for start, message in enumerate(messages):
        tokens = len(json.dumps(messages[start:])) / 4
        if message["role"] == "user" and tokens <= budget:
            return messages[start:]
    return []


async def answer(agent: Agent, question: str) -> str:
    messages = [*agent.history, {"role": "user", "content": question}]
    for _ in range(MAX_REQUESTS):
        messages = trim(messages, agent.budget)
        if not messages:
            raise AgentError("The question and its results exceed the budget of tokens. Ask for less.")
        message = await stream_reply(agent, messages)
        messages.append(message)
        for call in message.get("tool_calls", []):
            text = await run_call(agent, call)
            say(f"Result: {text}" if len(text) <= 150 else f"Result: {text[:150]}...")
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
        # Save now. If the next request fails, the model still knows which tools have run.
        agent.history = list(messages)
        if "tool_calls" not in message:
            return str(message["content"])
    raise AgentError(f"The model gave no answer after {MAX_REQUESTS} requests. Ask something simpler.")


# ---- The program ----


def cause_of(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx2.HTTPStatusError):  # its own text shows the URL, which may hold a key
        return f"The server answered with HTTP {error.response.status_code}."
    if isinstance(error.__cause__, httpx2.ConnectError):
        return "Nothing answers at its URL. Start the server. If lesson 11 started it, run the lesson again."
    return str(error)


async def open_server(stack: AsyncExitStack, server: str, entry: Any) -> Client:
    if not isinstance(entry, dict):
        raise AgentError("Its entry must be a JSON object.")
    if entry.get("disabled"):
        raise AgentError("Its entry is disabled.")
    client = Client(
        transport_for(entry),
        read_timeout_seconds=TOOL_SECONDS,
        elicitation_callback=partial(fill_form, server),
        elicitation_capabilities=ElicitationCapability(),  # forms, but no links to open
    )
    return await stack.enter_async_context(client)


async def open_servers(agent: Agent, stack: AsyncExitStack, config: Path, to_review: list[str]) -> None:
    entries = read_entries(config)
    trust_file = config.with_suffix(".trusted.json")
    for server in to_review:
        if server not in entries:
            say(f"There is no server {server} to trust. The servers are: {', '.join(entries)}.")
    for server, entry in entries.items():
        try:
            client = await open_server(stack, server, entry)
            if server in to_review:
                await review(server, client, trust_file)
            await add_server(agent, server, client, read_trusted(trust_file))
        except Exception as error:  # the other servers are still useful
            say(f"Left out: {server}. {cause_of(error)}")


async def chat(agent: Agent) -> None:
    say(f"Model: {agent.model}, with {len(agent.tools)} tools. To stop, type quit or press Ctrl-C.")
    while True:
        question = read_line("You: " if sys.stdin.isatty() else "")
        if question.lower() in ("quit", "exit"):
            return
        if not question:
            continue
        try:
            await answer(agent, question)
            say(f"({agent.tokens} tokens so far)")
        except AgentError as error:
            say(str(error))
        except (APIConnectionError, httpx2.TransportError):
            say("The connection to the model failed. Check AGENT_URL, and that the model is running.")
        except (APIError, json.JSONDecodeError) as error:
            words = without_key(agent, str(error))[:500]
            say(f"The model failed: {words}\nCheck AGENT_URL, AGENT_MODEL and AGENT_KEY.")


def agent_from_settings() -> Agent:
    for name in ("AGENT_URL", "AGENT_MODEL"):
        if not os.getenv(name, "").strip():
            raise AgentError(f"The variable {name} is not set.\n\n{__doc__}")
    try:
        llm = make_llm(os.environ["AGENT_URL"].strip(), os.getenv("AGENT_KEY", "").strip())
    except (AgentError, httpx2.InvalidURL) as error:
        raise AgentError(f"AGENT_URL cannot be used. {error}") from None
    return Agent(llm, os.environ["AGENT_MODEL"].strip())


async def main(config: Path, to_review: list[str]) -> None:
    agent = agent_from_settings()
    loop = asyncio.get_running_loop()
    with anyio.CancelScope() as work:
        # Ctrl-C cancels the work. The stack then closes each client, and that stops its server.
        signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(work.cancel))
        try:
            async with AsyncExitStack() as stack:
                await open_servers(agent, stack, config, to_review)
                await chat(agent)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # the program is ending anyway
    if work.cancelled_caught:
        raise Quit


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("config", type=Path, help="a host's config file, such as mcp.json")
    parser.add_argument("--trust", nargs="+", action="extend", default=[], metavar="SERVER")
    options = parser.parse_args()
    with suppress(ImportError):  # Windows has no readline, and its console can edit a line without it
        import readline  # noqa: F401 (after this import, the arrow keys work in input())
    try:
        asyncio.run(main(options.config, options.trust))
    except* Quit:
        print()
    except* AgentError as errors:
        print(printable(cause_of(errors)), file=sys.stderr)
        sys.exit(1)
