"""The tool loop of lesson 03, finished: any servers, any model, and a model that may misbehave."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Literal

from mcp import Client

from course_helpers.errors import CourseError
from course_helpers.files.course import SERVERS
from course_helpers.formats.messages import content_text
from course_helpers.llm import approval
from course_helpers.llm.conversation import Conversation, Message, Reply, ToolCall, is_call_as_text
from course_helpers.llm.models import Model, choose_model
from course_helpers.llm.toolbox import Offer, gather_tools, instructions_of, is_on_this_machine
from course_helpers.stdio import open_client, route_to
from course_helpers.text import encodable, one_line, printable, shorten

MAX_SHOWN = 2_000  # characters of a call or a result
QUIET_SECONDS = 1.5  # before a step says that we are waiting
INTERRUPTED = "Error: interrupted before this call returned. It may or may not have run."


@dataclass(frozen=True)
class Step:
    kind: Literal["model", "waiting", "call", "result", "notice", "answer"]
    text: str


@dataclass(frozen=True, repr=False)
class Answer:
    text: str
    messages: list[Message]

    def __repr__(self) -> str:
        return f"<Answer after {len(self.messages)} messages: see .text and .messages>"


def print_step(step: Step) -> None:
    print(printable(step.text), flush=True)


async def ask(
    question: str,
    *clients: Client,
    model: Model | None = None,
    history: list[Message] | None = None,
    yes: bool = False,
    trust: bool | Collection[Client] = False,
    approve: approval.Approver | None = None,
    max_turns: int = 10,
    on_step: Callable[[Step], object] = print_step,
    ask_user: approval.AskUser | None = None,
) -> Answer:
    """Let the model answer `question` with the tools of `clients`. `history` is extended in place.

    A tool runs unasked only if it is declared read-only by a server on this machine, or by one in `trust`.
    """
    if not isinstance(question, str) or not question.strip():
        raise CourseError('There is no question.\nStart with one, such as "What is the sum of 3 and 2?"')
    if not isinstance(trust, bool | list | tuple) or not isinstance(model, Model | None):
        raise CourseError("trust= takes True or a list of clients, and model= what choose_model() returns.")
    trusted = (clients if trust else ()) if isinstance(trust, bool) else trust
    model = model or await asyncio.to_thread(choose_model)  # the local model may have to start
    on_step(Step("model", str(model)))
    tools, instructions = await gather_tools(clients), instructions_of(clients)
    functions = [offer.function for offer in tools.values()]
    conversation = Conversation(model, functions, notify=lambda text: on_step(Step("notice", text)))

    messages = [] if history is None else history
    # The question joins the history with its first reply: one that is refused would be refused for ever.
    unsent = [{"role": "user", "content": encodable(question)}]
    for _ in range(max_turns):
        request = conversation.reply_to(_instructed(messages + unsent, instructions))
        reply = await (request if model.provider.kind == "stub" else _waiting(request, on_step))
        text = reply["content"] or ""
        if tools and not reply.calls and is_call_as_text(text):
            raise CourseError(
                f"The model wrote a tool call as text, so no tool ran: {one_line(text, 300)}\n"
                "Ask again, or choose a model whose tool calls its server can read."
            )
        # Each call has a result from the start, so the history is valid wherever an interrupt lands.
        results = [{"role": "tool", "tool_call_id": call.id, "content": INTERRUPTED} for call in reply.calls]
        messages += [*unsent, reply, *results]
        unsent = []
        if not reply.calls:
            on_step(Step("answer", text))
            return Answer(text, list(messages))
        if text.strip():
            on_step(Step("notice", f"The model says: {text}"))
        for call, result in zip(reply.calls, results, strict=True):
            problem = _find_problem(call, tools)
            if not problem and not yes:
                problem = await _find_objection(call, tools[call.name], trusted, approve, ask_user)
            if problem:
                result["content"] = problem
                on_step(Step("notice", problem))
                continue
            arguments = shorten(json.dumps(call.arguments, ensure_ascii=False), MAX_SHOWN)
            on_step(Step("call", f"Calling tool: {tools[call.name].label} with {arguments}"))
            result["content"] = await tools[call.name].run(call.arguments)
            on_step(Step("result", f"Result: {shorten(result['content'], MAX_SHOWN)}"))
    raise CourseError(
        f"The model had not answered after {max_turns} turns, so the loop stopped.\n"
        "Ask something simpler, or raise the limit with --max-turns (max_turns= in Python)."
    )


def _instructed(messages: list[Message], instructions: str) -> list[Message]:
    """Some models take only one system message, so the servers' instructions join the caller's own."""
    if not instructions:
        return messages
    own = [content_text(messages[0]["content"])] if messages[0]["role"] == "system" else []
    return [{"role": "system", "content": "\n\n".join([*own, instructions])}, *messages[len(own) :]]


async def _waiting(request: Awaitable[Reply], on_step: Callable[[Step], object]) -> Reply:
    step = Step("waiting", "Waiting for the model…")
    timer = asyncio.get_running_loop().call_later(QUIET_SECONDS, on_step, step)
    try:
        return await request
    finally:
        timer.cancel()


def _find_problem(call: ToolCall, tools: dict[str, Offer]) -> str | None:
    """What to tell the model about a call that cannot be made."""
    if call.name not in tools:
        names = ", ".join(tools) or "none"
        return f"Error: there is no tool named {one_line(call.name, 100)!r}. The tools are: {names}."
    return call.problem and f"Error: {call.name} was not run. {call.problem}"


async def _find_objection(
    call: ToolCall,
    offer: Offer,
    trusted: Collection[Client],
    approve: approval.Approver | None,
    ask_user: approval.AskUser | None,
) -> str | None:
    """What to tell the model about a call that is not allowed."""
    if not (offer.tool.annotations and offer.tool.annotations.read_only_hint):
        reason, way = approval.UNDECLARED, "yes"
    elif not any(client is offer.client for client in trusted) and not is_on_this_machine(offer.client):
        reason, way = approval.UNTRUSTED, "trust"
    else:
        return None
    approval.reason.set(reason)
    if ask_user and not approve:
        verdict = await ask_user(offer.label, call.arguments, why=approval.heading())
    else:
        verdict = await (approve or approval.ask_user)(offer.label, call.arguments)
    if verdict is None:
        return (
            f"Error: {offer.label} was not run. It {reason}, so it needs approval, and nobody answered. "
            f"To allow such tools, pass --{way} on the command line, or {way}=True to ask()."
        )
    return None if verdict else f"Error: {offer.label} was not run, because the user declined."


def prove(model: Model) -> str:
    """Have `model` make one real tool call, with numbers that it is unlikely to add by itself."""

    async def add() -> Answer:
        async with open_client(route_to(SERVERS / "calculator.py")) as calculator:
            question = "What is the sum of 184729 and 295613?"
            return await ask(question, calculator, model=model, max_turns=4, on_step=lambda step: None)

    results = [said["content"] for said in asyncio.run(add()).messages if said["role"] == "tool"]
    if not any("480342" in result for result in results):
        raise CourseError(
            f"{model.summary}\nIt answered, but did not get the sum from the calculator.\n"
            "Choose a model that can call tools, or set COURSE_LLM=stub."
        )
    return f"{model.summary}\nIt called the calculator, and answered."
