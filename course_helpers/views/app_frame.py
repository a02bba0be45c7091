"""The panel that holds an app's page, and carries messages to it and from it. apps.py decides what to say.

`sandbox.html` confines the page, and `page/app_relay.js` is the browser's half of this file.
"""

import asyncio
import itertools
from collections import deque
from contextlib import suppress
from typing import Any

from course_helpers.views.diagram import diagram
from course_helpers.views.kernel.runs import current_run
from course_helpers.views.panel import Panel
from course_helpers.views.sandbox import framed, script_error_view
from course_helpers.views.view import EMPTY, View, line, row, stack
from course_helpers.wire import note, record

Json = dict[str, Any]
REPLY_SECONDS = 5  # how long the host waits for the app to answer a request


class AppFrame(Panel):
    def __init__(self, uri: str, page: str) -> None:
        super().__init__("title", "question", "problem", "frame", "script_errors", "failure", "messages")
        self.uri = uri
        self.page = page
        self.title = line(f"App: {uri}", "title")

        self._unheard: deque[Json] = deque()
        self._ready_copies: set[float] = set()  # the frames that have finished the handshake
        self._request_ids = itertools.count(1)
        self._responses: dict[str, asyncio.Future[Json]] = {}
        self._script_errors: list[View] = []
        self._removing: asyncio.Task[None] | None = None
        self.put(title=row(self.title, self.button("Remove the app", self._remove)), frame=framed(page))

    async def hear(self, message: Json) -> list[Json]:
        """Take one message from the app, and give the messages that go back to it."""
        raise NotImplementedError

    async def ping(self) -> bool:
        """Ask whether the app is still there. True if it answered."""
        return await self._request("ping")

    async def teardown(self) -> bool:
        """Tell the app that it is about to be removed, and then remove it. True if it answered."""
        has_answered = await self._request("ui/resource-teardown")
        self._ready_copies.clear()
        self.put(title=self.title, frame=line("The app was removed. Run the cell again to open it.", "quiet"))
        return has_answered

    def tell(self, message: Json) -> None:
        """Send a message that is not a reply. A frame that is not ready yet must get none."""
        message = {"jsonrpc": "2.0", **message}
        for copy in self._ready_copies:
            note(self.uri, True, message)
            self.send({"event": "app", "copy": copy, "message": message})

    async def _request(self, method: str) -> bool:
        id = f"host-{next(self._request_ids)}"
        response = asyncio.get_running_loop().create_future()
        self._responses[id] = response
        with suppress(TimeoutError):
            async with asyncio.timeout(REPLY_SECONDS):
                while not self._ready_copies and self._may_still_load():
                    await asyncio.sleep(0.05)
                if self._ready_copies:
                    self.tell({"id": id, "method": method, "params": {}})
                    await asyncio.wait([response])
        del self._responses[id]
        return response.done()

    def _may_still_load(self) -> bool:
        """After Run All, the next cell may run before the page has loaded. Under papermill it never loads."""
        return current_run().is_running and current_run().is_watched

    def _remove(self, typed: list[str]) -> None:
        async def remove() -> None:
            with record(with_model=False) as wire:
                await self.teardown()
            self.put(messages=diagram(wire) if wire.total else EMPTY)

        if self._removing is None:
            self._removing = asyncio.create_task(remove())

    def _receive(self, message: Json) -> None:
        super()._receive(message)
        if message.get("event") == "script error":
            self._add_script_error(message["error"])
        elif message.get("event") == "app":
            self.send({"event": "received"})
            if not self._take_response(message["message"]):
                self._unheard.append(message)
                self.start(self._relay)

    def _add_script_error(self, error: Any) -> None:
        view = script_error_view(error, self.page)
        if view not in self._script_errors:
            self._script_errors.append(view)
            self.put(script_errors=stack(*self._script_errors))

    def _take_response(self, message: Json) -> bool:
        """A response must not queue behind a tool call of the app, which may wait for the user."""
        response = self._responses.get(str(message.get("id")))
        if response is None or response.done() or "method" in message:
            return False
        note(self.uri, False, message)
        response.set_result(message)
        return True

    async def _relay(self) -> None:
        with record(with_model=False) as wire:
            while self._unheard:
                sent = self._unheard.popleft()
                for reply in await self.hear(sent["message"]):
                    self.send({**sent, "message": reply})
                if sent["message"].get("method") == "ui/notifications/initialized":
                    self._ready_copies.add(sent["copy"])
        self.put(messages=diagram(wire))
