"""The tool loop of lesson 03, finished: it takes any servers and any model, even a model that misbehaves."""

import asyncio
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from mcp import Client

from course_helpers.errors import CourseError
from course_helpers.files.course import SERVERS
from course_helpers.formats.messages import ChatMessage, content_text
from course_helpers.llm.approval import Approver, AskUser, ask_in_terminal
from course_helpers.llm.client import Model
from course_helpers.llm.conversation import Conversation, start_of_conversation
from course_helpers.llm.models import choose_model
from course_helpers.llm.replies import Reply, ToolCall
from course_helpers.llm.reply_text import holds_call, is_call_as_text
from course_helpers.llm.results import AllHiders
from course_helpers.llm.toolbox import OfferedTool, gather_tools, hiders_for, instructions_of
from course_helpers.llm.trust import Permissions
from course_helpers.running.client import open_client
from course_helpers.running.crashes import collect_crashes
from course_helpers.secrets import HIDDEN, holds_hidden
from course_helpers.stdio import route_to
from course_helpers.text import encodable, one_line, printable, shorten

MAX_SHOWN = 2_000  # characters of a call or a result
QUIET_SECONDS = 1.5  # before a step says that we are waiting
INTERRUPTED = "Error: interrupted before this call returned. It may or may not have run."
NEW_MODEL = "The model has changed, so this is a new conversation. This model does not see the earlier one."


@dataclass(frozen=True)
class Step:
    """One thing that happened, for the user to see. The model never sees a step."""

    kind: Literal["model", "waiting", "call", "result", "notice", "answer"]
    text: str


OnStep = Callable[[Step], object]


@dataclass(frozen=True, repr=False)
class Answer:
    text: str
    messages: list[ChatMessage]

    def __repr__(self) -> str:
        return f"<Answer after {len(self.messages)} messages: see .text and .messages>"


def print_step(step: Step) -> None:
    print(printable(step.text), flush=True)


async def ask(
    question: str,
    *clients: Client,
    model: Model | None = None,
    history: list[ChatMessage] | None = None,
    yes: bool = False,
    trust: bool | Collection[Client] = False,
    approve: Approver | None = None,
    max_turns: int = 10,
    on_step: OnStep = print_step,
    ask_user: AskUser = ask_in_terminal,
) -> Answer:
    """Let the model answer `question` with the tools of `clients`. New messages are added to `history`.

    A tool runs without approval only if it is declared read-only, by a server that is on this machine or in
    `trust`. For any other tool you are asked, unless you pass `yes=True` or your own `approve` function.
    """
    _check_arguments(question, clients, model)
    permissions = Permissions(yes, _trusted_among(clients, trust), approve, ask_user)
    if model is None:
        model = await asyncio.to_thread(choose_model)  # the local model may have to start
    on_step(Step("model", str(model)))

    hiders = hiders_for(clients, model.provider.hider())
    tools = await gather_tools(clients, hiders)
    instructions = instructions_of(clients, hiders)
    functions = [offered.function for offered in tools.values()]
    conversation = Conversation(model, functions, notify=lambda text: on_step(Step("notice", text)))
    caller = _Caller(tools, permissions, hiders, model.provider.max_result, on_step)

    messages = [] if history is None else history
    start = start_of_conversation(messages, model)
    if start > 0 and not any(isinstance(message, Reply) for message in messages[start:]):
        on_step(Step("notice", NEW_MODEL))

    # The question joins the history only with its first reply. If the provider refused the question and it
    # stayed in the history, every later request would be refused too.
    unsent = [{"role": "user", "content": encodable(question)}]
    for _ in range(max_turns):
        to_send = _messages_to_send(messages + unsent, start, instructions)
        reply = await _wait_for_reply(conversation, to_send, on_step)
        text = reply["content"] or ""
        if not reply.calls and not model.provider.only_repeats_results:
            _look_for_written_call(text, tools, on_step)

        # Each call has a result from the start, so the history stays valid if the user stops the cell.
        results = [{"role": "tool", "tool_call_id": call.id, "content": INTERRUPTED} for call in reply.calls]
        messages += [*unsent, reply, *results]
        unsent = []
        if not reply.calls:
            on_step(Step("answer", text))
            return Answer(text, list(messages))
        if text.strip():
            on_step(Step("notice", f"The model says: {text}"))
        for call, result in zip(reply.calls, results, strict=True):
            result["content"] = await caller.result_of(call)
    raise CourseError(
        f"The model had not answered after {max_turns} turns, so the loop stopped.\n"
        "Ask a simpler question, or raise the limit with --max-turns (max_turns= in Python)."
    )


def _check_arguments(question: object, clients: Sequence[object], model: object) -> None:
    if not isinstance(question, str) or not question.strip():
        raise CourseError(
            'There is no question.\nGive the question first, such as "What is the sum of 3 and 2?"'
        )
    if not all(isinstance(client, Client) for client in clients):
        raise CourseError("ask() takes connected clients.\nPass what `await connect(server)` returns.")
    if not isinstance(model, Model | None):
        raise CourseError(
            'model= takes a model, not a name.\nWrite, for example, model=choose_model("stub").'
        )


def _trusted_among(clients: Sequence[Client], trust: object) -> Sequence[Client]:
    if isinstance(trust, bool):
        return clients if trust else []
    if isinstance(trust, list | tuple):
        return trust
    raise CourseError("trust= takes True, or a list of clients.\nPut a single client in [brackets].")


def _messages_to_send(messages: list[ChatMessage], start: int, instructions: str) -> list[ChatMessage]:
    """The conversation from `start` on, after one system message. Some models accept only one."""
    system_texts = []
    if messages[0]["role"] == "system":
        system_texts.append(content_text(messages[0]["content"]))
        start = max(start, 1)
    if instructions:
        system_texts.append(instructions)
    if not system_texts:
        return messages[start:]
    return [{"role": "system", "content": "\n\n".join(system_texts)}, *messages[start:]]


async def _wait_for_reply(conversation: Conversation, messages: list[ChatMessage], on_step: OnStep) -> Reply:
    if conversation.model.provider.kind == "stub":  # its steps must be the same on a slow machine
        return await conversation.reply_to(messages)
    waiting = Step("waiting", "Waiting for the model…")
    timer = asyncio.get_running_loop().call_later(QUIET_SECONDS, on_step, waiting)
    try:
        return await conversation.reply_to(messages)
    finally:
        timer.cancel()


def _look_for_written_call(text: str, tool_names: Collection[str], on_step: OnStep) -> None:
    """A server that cannot read its model's way of writing a call passes that call on as the answer."""
    if is_call_as_text(text, tool_names):
        raise CourseError(
            f"The model wrote a tool call as text, so no tool ran. It wrote:\n{printable(text)}\n"
            "Ask again. If this happens again, choose another model."
        )
    if holds_call(text, tool_names):
        on_step(Step("notice", "The next answer shows a tool call as text. That call has not been run."))


@dataclass(frozen=True)
class _Caller:
    """Runs the model's calls, or says why a call was not run."""

    tools: dict[str, OfferedTool]
    permissions: Permissions
    hiders: AllHiders
    max_result: int
    on_step: OnStep

    async def result_of(self, call: ToolCall) -> str:
        """The text that goes back to the model."""
        problem = self._problem_with(call)
        if problem is None:
            problem = await self.permissions.objection_to(self.tools[call.name], call.arguments)
        if problem is not None:
            self.on_step(Step("notice", problem))
            return problem

        offered = self.tools[call.name]
        arguments = shorten(json.dumps(call.arguments, ensure_ascii=False), MAX_SHOWN)
        self.on_step(Step("call", f"Calling tool: {offered.label} with {arguments}"))
        with collect_crashes() as crashes:
            output = await offered.run(call.arguments, self.hiders, self.max_result)
        self.on_step(Step("result", f"Result: {shorten(output.text, MAX_SHOWN)}"))
        if output.has_hidden_secret:
            self.on_step(Step("notice", f"The result held a secret. The model got {HIDDEN} in its place."))
        for crash in crashes:
            self.on_step(Step("notice", f"The server's log says (the model does not see this): {crash}"))
        return output.text

    def _problem_with(self, call: ToolCall) -> str | None:
        if call.name not in self.tools:
            names = ", ".join(self.tools) or "none"
            return f"Error: there is no tool named {one_line(call.name, 100)!r}. The tools are: {names}."
        if call.problem:
            return f"Error: {call.name} was not run. {call.problem}"
        if holds_hidden(call.arguments):
            return (
                f"Error: {call.name} was not run, because its arguments hold {HIDDEN}. That mark stands for "
                "a secret, and writing it would destroy the real value. Leave that part unchanged."
            )
        return None


def prove(model: Model) -> str:
    """Have `model` make one real tool call, with numbers that it is unlikely to add by itself."""

    async def add() -> Answer:
        async with open_client(route_to(SERVERS / "calculator.py")) as calculator:
            question = "What is the sum of 184729 and 295613?"
            return await ask(
                question, calculator, model=model, trust=True, max_turns=4, on_step=lambda step: None
            )

    answer = asyncio.run(add())
    results = [message["content"] for message in answer.messages if message["role"] == "tool"]
    if not any("480342" in result for result in results):
        raise CourseError(
            f"{model.summary}\nThe model answered, but it did not get the sum from the calculator.\n"
            "Choose a model that can call tools, or set COURSE_LLM=stub."
        )
    return f"{model.summary}\nThe model called the calculator, and answered."
