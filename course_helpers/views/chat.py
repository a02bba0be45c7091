"""`chat`: a box for asking a model, which calls the tools of some servers."""

import asyncio
import html
from collections import deque
from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from mcp import Client

from course_helpers.views.diagram import diagram
from course_helpers.views.failures import failure_view
from course_helpers.views.panel import Panel
from course_helpers.views.questions import approve
from course_helpers.views.view import EMPTY, View, line, row, stack
from course_helpers.wire import record

if TYPE_CHECKING:
    from course_helpers.llm.loop import Step
    from course_helpers.llm.models import Model

MAX_LINES = 200
TONES = {"call": "quiet", "result": "quiet", "notice": "warn", "answer": ""}
WAITING = line("Waiting…", "quiet")


def chat(
    *clients: Client,
    question: str = "What is the sum of 3 and 2?",
    model: "Model | None" = None,
    trust: bool | Collection[Client] = False,
) -> None:
    """`ask` in a box, with the same `model` and `trust`. Run the cell again for a new conversation."""
    box = ChatBox(clients, question, model=model, trust=trust)
    box.present(
        stack(
            line("Chat box", "title"),
            line(f"Run this cell in JupyterLab to ask, for example: {question}"),
            line("The box shows each tool call and its result, and then the answer.", "quiet"),
        )
    )


class ChatBox(Panel):
    def __init__(self, clients: Sequence[Client], first_question: str, **options: Any) -> None:
        from course_helpers.llm.loop import ask  # here, so that lessons with no model do not load `openai`

        super().__init__("banner", "log", "messages", "status", "question", "problem", "queue", "entry")
        # When the model changes, `ask` leaves the earlier messages of this history out, and says so.
        options |= {"history": [], "ask_user": partial(approve, box=self), "on_step": self._show_step}

        async def converse(question: str) -> None:
            await ask(question, *clients, **options)

        self._converse = converse
        self._lines: deque[View] = deque(maxlen=MAX_LINES)
        self._queue: deque[str] = deque()  # questions that wait while the model answers an earlier one

        entry = f'<input type="text" placeholder="Ask a question" value="{html.escape(first_question)}">'
        self.put(entry=row(View(entry, ""), self.button("Ask", self._ask_pressed), self.stop_button()))

    def _ask_pressed(self, typed: list[str]) -> None:
        question = typed[0].strip()
        if not question:
            return
        self._queue.append(question)
        if self.busy:
            self._show_queue()
        self.start(self._answer_all)

    async def _answer_all(self) -> None:
        while self._queue:
            question = self._queue.popleft()
            self._add(line(f"You: {question}", "title"))
            self._show_queue()
            self.put(messages=EMPTY, status=WAITING)
            with record() as wire:
                await self._answer(question)
            folded = f"<details><summary>On the wire</summary>{diagram(wire).markup}</details>"
            self._show_queue()
            self.put(messages=View(folded, ""), status=EMPTY)

    async def _answer(self, question: str) -> None:
        try:
            await self._converse(question)
        except (Exception, asyncio.CancelledError) as error:
            self._add(failure_view(error, "chat"))
            self.send({"event": "retype", "text": question})  # unless the next question is being typed
            while self._queue:  # these may build on the answer that did not come
                self._add(line(f"Not sent: {self._queue.popleft()}", "warn"))

    def _show_step(self, step: "Step") -> None:
        if step.kind == "model":  # a line of its own, which a change of settings keeps true
            self.put(banner=line(step.text, "quiet"))
        elif step.kind == "waiting":
            self.put(status=line(step.text, "quiet"))
        elif step.kind == "call":
            self._add(line(step.text, TONES[step.kind]))
            self.put(status=line("Waiting for the tool…", "quiet"))
        else:
            self._add(line(step.text, TONES[step.kind]))
            self.put(status=WAITING)

    def _add(self, view: View) -> None:
        self._lines.append(view)
        log = stack(*self._lines)
        if len(self._lines) == MAX_LINES:
            log = stack(line("Shortened: earlier lines are not shown.", "quiet"), log)
        self.put(log=log)

    def _show_queue(self) -> None:
        waiting = [line(f"Next: {question}", "quiet") for question in self._queue]
        self.put(queue=stack(*waiting))
