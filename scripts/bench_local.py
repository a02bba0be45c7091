"""The local model on freely worded questions: how many calls are right, what `ask` adds, and its memory."""

import asyncio
import json
import time
from contextlib import suppress
from typing import Any

import psutil

from course_helpers import CourseError, ask, connect, disconnect, record
from course_helpers.files.course import SERVERS
from course_helpers.llm import local
from course_helpers.llm.models import Model, open_model
from course_helpers.llm.providers import choose_provider
from course_helpers.running.web import http_client

# Written and labelled by a model, before the first run. Each needs one call.
QUESTIONS = [
    ("I have 14 apples and buy 27 more. How many is that?", "add", 14, 27),
    ("total of 128 and 64 pls", "add", 128, 64),
    ("What do you get if you put 3.5 and 4.25 together?", "add", 3.5, 4.25),
    ("Increase 950 by 75.", "add", 950, 75),
    ("The bill is 42 euros and I tip 6. What do I pay?", "add", 42, 6),
    ("whats nineteen plus twenty-three", "add", 19, 23),
    ("Wie viel ist 17 plus 58?", "add", 17, 58),
    ("A train has 212 people in one half and 187 in the other. How many are on board?", "add", 212, 187),
    ("Which number is 11 more than 304?", "add", 304, 11),
    ("Could you tot up 1999 and 2001 for me?", "add", 1999, 2001),
    ("I had 90 dollars and spent 37. What is left?", "subtract", 90, 37),
    ("Take 15 away from 62.", "subtract", 62, 15),
    ("How much bigger is 500 than 123?", "subtract", 500, 123),
    ("Knock 20 off 145", "subtract", 145, 20),
    ("She was born in 1987. How old does she turn in 2030?", "subtract", 2030, 1987),
    ("What is 8 less than 71?", "subtract", 71, 8),
    ("¿Cuánto es 83 menos 29?", "subtract", 83, 29),
    ("It was 12 degrees and the temperature fell by 19. What is it now?", "subtract", 12, 19),
    ("Of 340 seats, 288 are taken. How many are free?", "subtract", 340, 288),
    ("reduce 7.5 by 0.25", "subtract", 7.5, 0.25),
    ("There are 12 eggs in a box. How many in 15 boxes?", "multiply", 12, 15),
    ("Double 438.", "multiply", 438, 2),
    ("What's the area of a room that is 4.5 by 6 metres?", "multiply", 4.5, 6),
    ("product of 23 & 47?", "multiply", 23, 47),
    ("Tickets cost 18 each and we need 7. What is the damage?", "multiply", 18, 7),
    ("Combien font 16 fois 25 ?", "multiply", 16, 25),
    ("I drive at 80 km/h for 3 hours. How far do I get?", "multiply", 80, 3),
    ("thirteen times eleven", "multiply", 13, 11),
    ("What is 37 squared?", "multiply", 37, 37),
    ("I earn 21.5 an hour and worked 38 hours. What is my pay?", "multiply", 21.5, 38),
    ("Share 84 sweets among 7 children.", "divide", 84, 7),
    ("How many times does 12 go into 156?", "divide", 156, 12),
    ("What's half of 950?", "divide", 950, 2),
    ("Split a bill of 135 between 5 people", "divide", 135, 5),
    ("144 over 16", "divide", 144, 16),
    ("Quanto fa 96 diviso 8?", "divide", 96, 8),
    ("A 12 pack costs 9 pounds. What does one can cost?", "divide", 9, 12),
    ("We covered 420 km in 6 hours. What was our average speed?", "divide", 420, 6),
    ("How many weeks are 91 days?", "divide", 91, 7),
    ("Give me the quotient of 1000 and 8.", "divide", 1000, 8),
]


def is_right(history: list[dict[str, Any]], name: str, a: float, b: float) -> bool:
    """Whether the model's first call is this one. Sums and products may come in either order."""
    call = first_call(history)
    right = [{"a": a, "b": b}]
    if name in ("add", "multiply"):
        right.append({"a": b, "b": a})
    return call is not None and call["name"] == name and json.loads(call["arguments"]) in right


def first_call(history: list[dict[str, Any]]) -> Any:
    for message in history:
        if message.get("tool_calls"):
            return message["tool_calls"][0]["function"]
    return None


async def ask_all(model: Model) -> tuple[int, float, list[Any]]:
    """How many calls were right, the seconds taken, and the requests that went to the model."""
    calculator = await connect(SERVERS / "calculator.py")
    right = 0
    requests = []
    # Only the first request pays for reading the tools, so neither side's time includes it.
    await ask("What is 1 plus 2?", calculator, model=model, on_step=lambda _: None)
    start = time.perf_counter()
    for question, name, a, b in QUESTIONS:
        history: list[dict[str, Any]] = []
        with record() as wire, suppress(CourseError):
            await ask(question, calculator, model=model, history=history, max_turns=3, on_step=lambda _: None)
        requests += [message.body for message in wire.messages if message.is_model and message.sent]
        if is_right(history, name, a, b):
            right += 1
        else:
            print(f"  wrong: {question} {first_call(history) or 'No call.'}")
    seconds = time.perf_counter() - start
    await disconnect(calculator)
    return right, seconds, requests


async def measure() -> None:
    model = open_model(choose_provider({"COURSE_LLM": "local"}))
    (server,) = (p for p in psutil.Process().children(recursive=True) if not p.children())
    right, seconds, requests = await ask_all(model)
    print(f"The local model made the right call for {right} of {len(QUESTIONS)} (target: at least 34)")
    url = model.provider.base_url
    headers = {"Authorization": f"Bearer {model.provider.key}"}
    async with http_client(url, headers=headers, timeout=300) as http:
        start = time.perf_counter()
        for request in requests:
            (await http.post(f"{url}chat/completions", json=request)).raise_for_status()
        ratio = seconds / (time.perf_counter() - start)
    print(f"  {seconds / len(QUESTIONS):.1f} s a question through ask:", end=" ")
    print(f"{ratio:.2f} times the same requests sent straight (target: at most 1.2)")

    # The whole context is allocated at the start. A long prompt also fills the buffers for reading it.
    await model.client.chat.completions.create(
        model=model.name, messages=[{"role": "user", "content": "word " * 1000}], max_tokens=1
    )
    print(f"  {server.memory_info().rss / 2**20:.0f} MiB after a long prompt (target: under 1024)")


def run() -> None:
    if not local.model_file().is_file():
        print("The local model is not measured: run `make local-model` first.")
        return
    try:
        asyncio.run(measure())
    finally:
        local.stop()
