"""The smallest useful agent. Lesson 11 builds it, and then improves it into agent.py.

    python small_agent.py "QUESTION" SERVER.py [SERVER.py ...]

The variables AGENT_URL and AGENT_MODEL name the model. AGENT_KEY holds its key, if it has one.
"""

import asyncio
import json
import os
import signal
import sys
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mcp import Client, StdioServerParameters
from openai import AsyncOpenAI, DefaultAsyncHttpxClient

Json = dict[str, Any]


@dataclass
class ServerTool:
    client: Client
    definition: Json
    needs_approval: bool = True


async def collect_tools(server: str, client: Client) -> dict[str, ServerTool]:
    listing = await client.list_tools()
    tools = {}
    for tool in listing.tools:
        definition = tool.model_dump(exclude_none=True)
        tools[f"{server}__{tool.name}"] = ServerTool(client, definition)
    return tools


def to_function(name: str, tool: ServerTool) -> Any:
    description = tool.definition.get("description", "")
    schema = tool.definition["input_schema"]
    spec = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": spec}


def printable(text: str) -> str:
    safe = ""
    for character in text:
        if character.isprintable() or character == "\n":
            safe += character
        else:
            safe += character.encode("unicode_escape").decode()
    return safe


async def stream_reply(llm: AsyncOpenAI, model: str, tools: Json, messages: Any) -> Json:
    functions = [to_function(name, tool) for name, tool in tools.items()]
    request = llm.chat.completions.stream(model=model, messages=messages, tools=functions)
    async with request as stream:
        async for event in stream:
            if event.type == "content.delta":
                print(printable(event.delta), end="", flush=True)
        reply = await stream.get_final_completion()
    message = reply.choices[0].message.model_dump(exclude_none=True)
    message["role"] = "assistant"  # the library may have joined several copies of it
    if message.get("content"):
        print()
    return message


def ask_user(question: str) -> str:
    usual_handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # or Ctrl-C waits for Enter
    try:
        return input(f"{question} ").strip().lower()
    finally:
        signal.signal(signal.SIGINT, usual_handler)


async def run_tool(tools: Json, name: str, arguments: str) -> str:
    # Parse first, so that empty lines cannot push the call off the screen.
    values = json.loads(arguments)
    print(printable(f"Call: {name} {json.dumps(values, ensure_ascii=False)}"))
    if name not in tools:
        return "Error: there is no tool with this name."
    tool = tools[name]
    if tool.needs_approval and ask_user("Run it? [y/N]") != "y":
        return "Error: the user did not approve this call."
    result = await tool.client.call_tool(tool.definition["name"], values)
    return "\n".join(block.text for block in result.content if block.type == "text")


async def run_loop(llm: AsyncOpenAI, model: str, tools: Json, messages: Any) -> None:
    for _ in range(10):
        message = await stream_reply(llm, model, tools, messages)
        messages.append(message)
        if not message.get("tool_calls"):
            return
        for call in message["tool_calls"]:
            function = call["function"]
            text = await run_tool(tools, function["name"], function["arguments"] or "{}")
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
    print("The model gave no answer after 10 requests.")


async def main(llm: AsyncOpenAI, model: str, question: str, scripts: list[str]) -> None:
    tools = {}
    async with AsyncExitStack() as stack:
        for script in scripts:
            launch = StdioServerParameters(command=sys.executable, args=[script])
            client = await stack.enter_async_context(Client(launch))
            tools.update(await collect_tools(Path(script).stem, client))
        await run_loop(llm, model, tools, [{"role": "user", "content": question}])


class ModelClient(AsyncOpenAI):
    # The library would add the values of your OPENAI_* variables here, and send them to any address.
    default_headers: Json = {"Content-Type": "application/json"}


def make_llm(url: str, key: str) -> AsyncOpenAI:
    is_encrypted = url.startswith("https://")
    if not is_encrypted and urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
        sys.exit("AGENT_URL must start with https://, or be on this machine.")
    http = DefaultAsyncHttpxClient(trust_env=is_encrypted, follow_redirects=False)
    return ModelClient(base_url=url, api_key=key if key else "none", http_client=http)


if __name__ == "__main__":
    if len(sys.argv) < 3 or not os.getenv("AGENT_URL") or not os.getenv("AGENT_MODEL"):
        sys.exit(__doc__)
    llm = make_llm(os.environ["AGENT_URL"], os.getenv("AGENT_KEY", ""))
    try:
        asyncio.run(main(llm, os.environ["AGENT_MODEL"], sys.argv[1], sys.argv[2:]))
    except* (KeyboardInterrupt, EOFError):
        print()
