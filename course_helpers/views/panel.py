"""The one live widget: named parts of HTML, whose buttons call Python. The folder `page` is its other half.

A press arrives in one message with the text of the fields beside it. Separate input widgets report their text
on their own, and late when the kernel is busy.
"""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import anywidget
import traitlets
from IPython.display import display

from course_helpers.errors import CourseError, unwrap
from course_helpers.views.kernel.runs import current_run
from course_helpers.views.view import CSS, EMPTY, View, line, row, stack

Value = TypeVar("Value")
SCRIPTS = sorted(Path(__file__).with_name("page").glob("*.js"))

PING_SECONDS = 0.5
PATIENCE_SILENT = 30  # pings in a row with no reply: the page was closed, or it cannot draw widgets
PATIENCE_FIRST = 16  # the same, while no page has ever replied
PATIENCE_CLEARED = 4  # pings to which a page replies that the panel's output was cleared

NOT_LIVE = (
    "This box is not running. If the kernel has restarted, run the cells above, and then this cell.\n"
    "If you have just run this cell and no box appears, this Jupyter lacks the package anywidget. Install "
    "anywidget where Jupyter runs, and restart Jupyter. Or start Jupyter with `mcp-course lab`."
)

working: list["Panel"] = []  # the panels that are waiting for a server or a model, newest last


class QuestionLost(Exception):
    """The question's output was cleared or its page was closed, so nobody will answer it."""


class NoWidgets(QuestionLost):
    """No page has ever drawn one of this kernel's panels, so the front end probably cannot draw them."""


class Panel(anywidget.AnyWidget):
    # anywidget's documented names for a widget's script and style.
    _esm = "\n".join(path.read_text("utf-8") for path in SCRIPTS)
    _css = CSS
    parts = traitlets.Dict().tag(sync=True)
    busy = traitlets.Bool().tag(sync=True)
    stand_in_class = traitlets.Unicode().tag(sync=True)

    page_draws_widgets: ClassVar[bool | None] = None  # None until a page has replied, or has failed to

    def __init__(self, *names: str) -> None:
        """`names` are the parts, from top to bottom. `ask` uses those named question and problem."""
        super().__init__(parts=dict.fromkeys(names, ""))
        self.stand_in_class = f"stand-in-{self.model_id}"
        self._buttons: dict[str, Callable[[list[str]], object]] = {}
        self._numbers = itertools.count()
        self._task: asyncio.Future[None] | None = None
        self._asking = asyncio.Lock()
        self._pongs: list[dict[str, Any]] = []
        loop = asyncio.get_running_loop()  # a message may arrive on another thread
        self.on_msg(lambda _, message, buffers: loop.call_soon_threadsafe(self._receive, message))

    def _receive(self, message: dict[str, Any]) -> None:
        Panel.page_draws_widgets = True
        if message.get("event") == "pong":
            self._pongs.append(message)
        elif message.get("event") == "press":
            self.send({"event": "received"})
            pressed = self._buttons.get(message["button"])
            if pressed:
                pressed(message["typed"])

    def present(self, static: View, not_live: str = NOT_LIVE) -> "Presented":
        """Display the panel. GitHub and exported pages, which cannot run it, show `static`.

        A notebook that was saved with a live panel shows `not_live` when it is opened on another kernel.
        """
        live, _ = self._repr_mimebundle_() or ({}, {})
        bundle = {**live, "text/html": static._repr_html_(), "text/plain": static.text}
        presented = Presented(display(bundle, raw=True, display_id=True))
        if current_run().is_watched:
            presented.note = self.stand_in(line(not_live, "warn"))
        return presented

    def stand_in(self, view: View) -> Any:
        """Display `view` in an output that can be seen only while the panel is not live."""
        if current_run().is_watched:
            view = View(f'<div class="stand-in {self.stand_in_class}">{view.markup}</div>', view.text)
        return display(view, display_id=True)

    def put(self, **views: View) -> None:
        changed = {name: view.markup for name, view in views.items()}
        self.parts = self.parts | changed

    def button(self, label: str, pressed: Callable[[list[str]], object], attributes: str = "") -> View:
        """`pressed` gets the text of each field in the button's part. No two buttons share a number."""
        number = str(next(self._numbers))
        self._buttons[number] = pressed
        return View(f'<button type="button" value="{number}" {attributes}>{label}</button>', "")

    def stop_button(self) -> View:
        def stop(typed: list[str]) -> None:
            if self._task:
                self._task.cancel()

        return self.button("Stop", stop, 'data-while="busy"')

    def start(self, work: Callable[[], Awaitable[None]]) -> None:
        """Run `work` in the background until it ends or Stop is pressed. A busy panel ignores this."""

        async def run() -> None:
            self.busy = True
            working.append(self)
            try:
                await work()
            finally:
                self.busy = False
                working.remove(self)

        if not self._task or self._task.done():
            self._task = asyncio.create_task(run())

    async def ask(
        self, question: View, labels: Sequence[str], read: Callable[[str, list[str]], Value]
    ) -> Value:
        """Wait for a button, and return `read(label, typed)`. If that raises, show why and wait again."""
        answer: asyncio.Future[Value] = asyncio.get_running_loop().create_future()

        def pressed(label: str, typed: list[str]) -> None:
            try:
                if not answer.done():
                    answer.set_result(read(label, typed))
            except Exception as error:
                self.put(problem=error_view(error))

        buttons = [self.button(label, partial(pressed, label)) for label in labels]
        async with self._asking:
            self.put(question=stack(question, row(*buttons)))
            try:
                return await self._while_shown(answer)
            finally:
                self.put(question=EMPTY, problem=EMPTY)

    async def _while_shown(self, answer: asyncio.Future[Value]) -> Value:
        """Jupyter tells a kernel nothing when an output goes, so ask the page.

        The kernel keeps the time, because a browser slows the timers of a tab in the background.
        """
        silent = 0
        cleared = 0
        while silent < PATIENCE_SILENT and cleared < PATIENCE_CLEARED:
            self._pongs.clear()
            self.send({"event": "ping"})
            await asyncio.wait([answer], timeout=PING_SECONDS)
            if answer.done():
                return answer.result()

            silent = 0 if self._pongs else silent + 1
            # One page is enough. A second tab may still show the question, but the learner is not there.
            if any(pong["cleared"] for pong in self._pongs):
                cleared += 1
            if silent >= PATIENCE_FIRST and not Panel.page_draws_widgets:
                Panel.page_draws_widgets = False
                raise NoWidgets
        raise QuestionLost


class Presented:
    """The outputs that hold a panel, and its note for when it is not live."""

    def __init__(self, output: Any) -> None:
        self.output = output
        self.note: Any = None

    def replace_with(self, view: View) -> None:
        if self.note:
            self.note.update({"text/html": "", "text/plain": ""}, raw=True)
        self.output.update(view)


def error_view(raised: BaseException) -> View:
    error = unwrap(raised)
    if isinstance(error, asyncio.CancelledError):
        return line("Stopped.", "warn")
    if isinstance(error, CourseError):
        return line(str(error), "bad")
    return line(f"{type(error).__name__}: {error}", "bad")
