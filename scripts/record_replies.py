"""Record the local model's replies to lesson 12's requests: `python -m scripts.record_replies [--missing]`.

Run it after any change to that lesson's tools or cases, or to the tools of servers/tickets.py. Then run
`make notebooks LESSON=12`, and correct the figures in the lesson's text. With `--missing`, it asks the model
only for the replies that the recording lacks. Do not use that option after a change of the model.
"""

import ast
import asyncio
import contextlib
import inspect
import json
import sys
from typing import Any

import httpx2
import openai

from course_helpers import choose_model, disconnect
from course_helpers.files.course import COURSE
from course_helpers.recording import REPLIES_FILE, Recording, fingerprint
from scripts.runner import read_lesson

Json = dict[str, Any]

LESSON = "notebooks/12_tools_a_model_can_use.ipynb"


async def run_code(source: str, variables: Json) -> None:
    """Run the code of one cell, which may use `await` outside a function."""
    code = compile(source, "a cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    result = eval(code, variables)
    if inspect.iscoroutine(result):
        await result


async def run_cells(model: Any) -> Json:
    """Run the lesson in this process with `model` as its tested model, and return the lesson's variables."""
    variables: Json = {"__name__": "__main__"}
    with contextlib.chdir(COURSE / "notebooks"):
        for cell in read_lesson(LESSON).cells:
            if cell.cell_type != "code" or "exercise" in cell.metadata:
                continue
            variables["tested_model"] = model  # before each cell, since one cell makes its own choice
            await run_code(cell.source, variables)
    await disconnect(variables["tickets"])
    await variables["api"].stop()
    return variables


class Recorder(httpx2.AsyncHTTPTransport):
    """Sends each different request once, and keeps the reply. So a request always has the same reply."""

    def __init__(self, known: dict[str, Json]) -> None:
        super().__init__()
        self.known = known
        self.replies: dict[str, Json] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        body = json.loads(request.content)
        key = fingerprint(body)
        if key in self.known:
            self.replies[key] = self.known[key]
        if key not in self.replies:
            response = await super().handle_async_request(request)
            reply = json.loads(await response.aread())
            if not response.is_success:
                raise SystemExit(f"The model failed, so nothing was saved: {reply}")
            self.replies[key] = {
                "request": body["messages"][-1]["content"],  # only for a person who reads the file
                "choices": reply["choices"],
                "usage": reply["usage"],
            }
        return httpx2.Response(200, json=self.replies[key])


def save(model_name: str, replies: dict[str, Json]) -> None:
    """Write one reply on each line, so that a diff shows which replies changed."""
    lines = [f"{json.dumps(key)}: {json.dumps(reply)}" for key, reply in replies.items()]
    body = ",\n".join(lines)
    text = f'{{"model": {json.dumps(model_name)}, "replies": {{\n{body}\n}}}}\n'
    REPLIES_FILE.write_text(text, encoding="utf-8", newline="\n")


async def main(only_missing: bool) -> None:
    local = choose_model("local")
    known = json.loads(REPLIES_FILE.read_bytes())["replies"] if only_missing else {}
    recorder = Recorder(known)
    http = httpx2.AsyncClient(transport=recorder, trust_env=False)
    address = local.client.base_url
    async with openai.AsyncOpenAI(base_url=address, api_key=local.client.api_key, http_client=http) as client:
        await run_cells(Recording(client, local.name))
    save(local.name, recorder.replies)
    print(f"Saved {len(recorder.replies)} replies in {REPLIES_FILE}")


if __name__ == "__main__":
    asyncio.run(main(only_missing="--missing" in sys.argv))
