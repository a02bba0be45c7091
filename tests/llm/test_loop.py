import asyncio
import io
import json
import sys
import threading
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer, Server
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from course_helpers import Call, connect, disconnect, serve
from course_helpers.errors import CourseError
from course_helpers.files.course import SERVERS
from course_helpers.llm import approval, loop, trust
from course_helpers.llm.loop import ask
from course_helpers.llm.models import choose_model, scripted_model
from course_helpers.llm.replies import repair_reply
from course_helpers.llm.results import cut_to_fit, result_text
from course_helpers.stub.refusals import check_request
from tests.llm.fake_provider import configure, fails, fake_provider, says

pytestmark = pytest.mark.anyio

READ_ONLY = types.ToolAnnotations(read_only_hint=True)
both_apis = pytest.mark.parametrize("api", ["chat", "responses"])


class Shop:
    def __init__(self, name="shop", offset=0):
        self.server, self.saved, self.is_waiting = MCPServer(name, log_level="CRITICAL"), [], asyncio.Event()
        read_only = self.server.tool(annotations=READ_ONLY)

        @read_only
        def add(a: int, b: int) -> int:
            return a + b + offset

        @self.server.tool(name="shelf.list", annotations=READ_ONLY)
        def trees() -> list[str]:
            return ["oak", "elm", "ash"]

        @read_only
        def fail() -> str:
            raise ToolError("Out of stock.")

        @read_only
        async def hang() -> None:
            self.is_waiting.set()
            await asyncio.Event().wait()

        @self.server.tool()
        def save(text: str) -> str:
            self.saved.append(text)
            return "saved"


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
async def client(shop):
    async with Client(shop.server) as client:
        yield client


def results(messages):
    return [message["content"] for message in messages if message["role"] == "tool"]


def require_valid(history):
    check_request({"model": "m", "messages": [*history, {"role": "user", "content": "And now?"}]})


@both_apis
async def test_the_stub_answers_and_each_step_is_printed(client, api, monkeypatch, capsys):
    monkeypatch.setenv("COURSE_LLM_API", api)
    answer = await ask("What is the sum of 3 and 2?", client)
    model, *steps = capsys.readouterr().out.splitlines()
    assert "stub" in model
    assert steps == [
        'Calling tool: add with {"a": 3, "b": 2}',
        "Result: 5",
        "[stub] The tool add returned: 5",
    ]
    assert answer.text == steps[-1]


@both_apis
async def test_parallel_calls_and_many_rounds(client, api):
    requests = []
    moves = [[Call("add", {"a": 2, "b": 3}), Call("shelf_list", "")], Call("add", {"a": 5, "b": 10}), "done"]
    model = scripted_model([lambda request: requests.append(request) or moves.pop(0)] * 3, api=api)
    answer = await ask("Go", client, model=model)
    assert [m["role"] for m in answer.messages] == [
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
        "tool",
        "assistant",
    ]
    assert results(requests[-1]["messages"]) == ["5", "oak\nelm\nash", "15"]
    assert [len(request["tools"]) for request in requests] == [5, 5, 5]


@both_apis
@pytest.mark.parametrize(
    ("call", "result"),
    [
        (Call("add", "{"), "must be one JSON object"),
        (Call("add", "[1]"), "You sent: [1]"),
        (Call("add", '{"a": NaN, "b": 1}'), "must be one JSON object"),
        (Call("save", '{"text": "\\ud800"}'), "must be one JSON object"),
        (Call("add", {"a": "three"}), "Error executing tool add"),
        (Call("no such.tool"), "no tool named 'no such.tool'. The tools are: add, shelf_list"),
        (Call("fail"), "Out of stock."),
        ({"function": {"name": "add", "arguments": {"a": 40, "b": 2}}}, "42"),
        ({"id": "same", "function": {"name": "shelf_list"}}, "oak"),
        ({"id": "x" * 41}, "no tool named ''"),
    ],
)
async def test_a_bad_call_is_repaired_or_goes_back_to_the_model(client, api, call, result):
    answer = await ask("Go", client, model=scripted_model([[call, call], [call], "done"], api=api))
    assert [result in text for text in results(answer.messages)] == [True] * 3
    assert isinstance(json.loads(answer.messages[1]["tool_calls"][0]["function"]["arguments"]), dict)


JSON = st.recursive(
    st.none() | st.floats() | st.text(max_size=3) | st.sampled_from(["call_1", "{}", '{"a": 1}', "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=1), inner, max_size=2),
    max_leaves=3,
)
FUNCTIONS = st.fixed_dictionaries({}, optional={"name": JSON, "arguments": JSON})


@given(
    st.lists(JSON | st.fixed_dictionaries({"id": JSON, "function": FUNCTIONS}), min_size=1, max_size=3), JSON
)
def test_any_reply_is_repaired_into_a_valid_history(calls, content):
    reply = repair_reply({"message": {"content": content, "tool_calls": calls}}, [])
    require_valid([reply, *({"role": "tool", "tool_call_id": c.id, "content": ""} for c in reply.calls)])
    assert len(reply.calls) == len(calls) and json.dumps(reply, ensure_ascii=False).encode()


@both_apis
@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ({"refusal": "I will not."}, "refused: I will not."),
        ({"content": "The sum is", "finish_reason": "length"}, "cut off.*The sum is"),
        ({"tool_calls": [Call("save", {"text": "half"})], "finish_reason": "length"}, "cut off"),
        ({"finish_reason": "content_filter"}, "content filter"),
        ({"content": "", "tool_calls": []}, "empty reply"),
    ],
)
async def test_an_unfinished_reply_is_reported(shop, client, api, reply, problem):
    history = []
    with pytest.raises(CourseError, match=problem):
        await ask("Go", client, model=scripted_model([reply], api=api), history=history, yes=True)
    assert history == [] and shop.saved == []


async def test_the_turn_limit_leaves_a_history_that_goes_on(client):
    history, model = [], scripted_model([Call("shelf_list")] * 3 + [{"content": "done", "tool_calls": []}])
    with pytest.raises(CourseError, match="after 3 turns"):
        await ask("Go", client, model=model, history=history, max_turns=3)
    assert (await ask("Well?", client, model=model, history=history)).messages == history
    assert len(results(history)) == 3
    require_valid(history)


async def test_the_history_is_valid_after_an_interrupt(shop, client):
    history, model = [], scripted_model([[Call("shelf_list"), Call("hang"), Call("shelf_list")]])
    task = asyncio.create_task(ask("Go", client, model=model, history=history))
    await shop.is_waiting.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert ["interrupted" in text for text in results(history)] == [False, True, True]
    require_valid(history)


async def test_a_timeout_goes_back_to_the_model(shop):
    async with Client(shop.server, read_timeout_seconds=60) as client:
        call_tool = client.call_tool
        client.call_tool = lambda name, arguments: call_tool(name, arguments, read_timeout_seconds=0.05)
        answer = await ask("Go", client, model=scripted_model([Call("hang"), "done"]))
    assert "timed out" in results(answer.messages)[0].lower()


@pytest.mark.parametrize(("name", "called"), [("mall", "mall__add"), ("shop", "shop2__add")])
async def test_equal_tool_names_reach_their_own_servers(client, name, called):
    model = scripted_model([Call(called, {"a": 1, "b": 2}), "done"])
    async with Client(Shop(name, offset=100).server) as other:
        assert results((await ask("Go", client, other, model=model)).messages) == ["103"]


def paged_server(next_cursor):
    async def list_tools(context, params):
        page = int(params.cursor or 0) if params else 0
        tool = types.Tool(name=f"page{page}", input_schema={"type": "object"}, annotations=READ_ONLY)
        return types.ListToolsResult(tools=[tool], next_cursor=next_cursor(page))

    async def call_tool(context, params):
        raise MCPError(-32603, f"{params.name} is closed")

    return Server("paged", on_list_tools=list_tools, on_call_tool=call_tool)


async def test_every_page_is_listed_and_a_protocol_error_goes_back():
    paged, toolless = paged_server(lambda page: str(page + 1) if page < 2 else None), Server("toolless")
    async with Client(paged) as client, Client(toolless) as other:
        answer = await ask("Go", client, other, model=scripted_model([Call("page2"), "done"]))
    assert results(answer.messages) == ["Error: page2 is closed"]


async def test_endless_pages_stop():
    async with Client(paged_server(lambda page: "1")) as client:
        with pytest.raises(CourseError, match="paged cannot be used: it has more than 128 tools"):
            await ask("Go", client)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def saver():
    return scripted_model([[Call("shelf_list"), Call("save", {"text": "milk"})], "done"])


@pytest.mark.parametrize(("typed", "saved"), [("y\n", ["milk"]), (" YES\n", ["milk"]), ("\n", []), ("", [])])
async def test_a_terminal_is_asked(shop, client, monkeypatch, capsys, typed, saved):
    monkeypatch.setattr(sys, "stdin", Terminal(typed))
    await ask("Go", client, model=saver())
    assert shop.saved == saved and '"text": "milk"' in capsys.readouterr().err


async def test_with_nobody_to_ask_it_declines(shop, client, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    await ask("Go", client, model=saver())
    printed = capsys.readouterr().out
    assert shop.saved == [] and "--yes" in printed and "yes=True" in printed
    assert "Calling tool: save" not in printed
    await ask("Go", client, model=saver(), yes=True)
    assert shop.saved == ["milk"]


@pytest.mark.parametrize("is_person", [True, False])
@pytest.mark.parametrize(
    ("verdict", "result"), [(True, "saved"), (False, "user declined"), (None, "nobody answered")]
)
async def test_an_approver_is_asked_only_about_tools_that_may_write(shop, client, is_person, verdict, result):
    asked = []

    async def approve(name, arguments):
        asked.append((name, arguments))
        return verdict

    async def ask_user(name, arguments, *, why):
        assert is_person and "not declared read-only" in why
        return await approve(name, arguments)

    answer = await ask("Go", client, model=saver(), approve=None if is_person else approve, ask_user=ask_user)
    assert asked == [("save", {"text": "milk"})]
    assert result in results(answer.messages)[1] and bool(shop.saved) == bool(verdict)


def test_approval_shows_everything_and_hides_nothing():
    shown = approval.describe_call("save\x1b[2K", {"text": "é" * 9000 + "\u200b\u202eend"})
    assert "save\\x1b[2K" in shown and "é" * 9000 + "\\u200b\\u202eend" in shown


def test_every_block_reaches_the_model_or_is_named():
    content = [
        {"type": "text", "text": "first"},
        {"type": "image", "data": "QUJD", "mimeType": "image/png"},
        {"type": "audio", "data": "QUJD", "mimeType": "audio/wav"},
        {"type": "resource_link", "name": "menu", "uri": "shop://menu"},
        {"type": "resource", "resource": {"uri": "shop://a", "text": "inside"}},
        {"type": "resource", "resource": {"uri": "shop://b", "blob": "QUJD"}},
    ]
    text = result_text(types.CallToolResult(content=content, structured_content={"stock": 7}, is_error=True))
    for part in (
        "Error: first",
        "image/png",
        "audio/wav",
        "shop://menu",
        "inside",
        "shop://b",
        '{"stock": 7}',
    ):
        assert part in text
    assert "QUJD" not in text


def test_an_oversized_result_is_cut_and_an_empty_one_says_so():
    page = json.dumps({"rows": "x" * 4000, "next_cursor": "page-2"})
    text = cut_to_fit(page, 2000)
    assert text.startswith('{"rows": "xxx') and text.endswith('"next_cursor": "page-2"}')
    assert f"shortened: {len(page) - 2000:,} more" in text and len(text) < 2000 + 50
    assert "nothing" in result_text(types.CallToolResult(content=[]))


NEEDS_RESPONSES = fails(400, "Function tools are not supported here.", param="reasoning_effort")
THINKS = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "opaque"}
CALLS = {
    "type": "function_call",
    "id": "fc_1",
    "call_id": "c1",
    "name": "add",
    "arguments": '{"a": 3, "b": 2}',
}
ANSWERS = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Five."}]}


async def test_it_switches_to_responses_and_replays_the_reasoning(client, monkeypatch):
    steps, history = [], []
    with fake_provider(
        NEEDS_RESPONSES, (200, {"output": [THINKS, CALLS]}), (200, {"output": [ANSWERS]})
    ) as fake:
        configure(monkeypatch, COURSE_LLM=fake.url, COURSE_LLM_MODEL="new", COURSE_LLM_REASONING_EFFORT="low")
        answer = await ask("3+2", client, history=history, on_step=steps.append)
        monkeypatch.setenv("COURSE_LLM_API", "responses")
        await ask("Again", client, history=history)
        monkeypatch.setenv("COURSE_LLM_MODEL", "another")
        await ask("And you?", client, history=history)
    assert [request.path for request in fake.requests] == ["/v1/chat/completions"] + ["/v1/responses"] * 4
    assert [step.kind for step in steps] == ["model", "notice", "call", "result", "answer"]
    assert "Responses API" in steps[1].text and answer.text == "Five."
    second, same_model, other_model = (request.body for request in fake.requests[2:])
    assert second["input"][1:] == [
        THINKS,
        CALLS,
        {"type": "function_call_output", "call_id": "c1", "output": "5"},
    ]
    assert (second["store"], second["tools"][0]["strict"], second["reasoning"]) == (
        False,
        False,
        {"effort": "low"},
    )
    assert THINKS in same_model["input"] and len(other_model["input"]) == 1
    require_valid(json.loads(json.dumps(history)))


async def test_chat_can_be_pinned(client, monkeypatch):
    with fake_provider(NEEDS_RESPONSES, says("unused")) as fake:
        configure(monkeypatch, COURSE_LLM=fake.url, COURSE_LLM_MODEL="new", COURSE_LLM_API="chat")
        with pytest.raises(CourseError, match="COURSE_LLM_API=responses"):
            await ask("3+2", client)
    assert len(fake.requests) == 1


@pytest.mark.parametrize(
    "refusal",
    [
        fails(404, "This model is only supported in v1/responses and not in v1/chat/completions."),
        fails(404, "This is not a chat model."),
        fails(400, "The operation does not work with this model.", code="OperationNotSupported"),
    ],
)
async def test_a_responses_only_model_is_switched_to(client, monkeypatch, refusal):
    with fake_provider(refusal, (200, {"output": [ANSWERS]})) as fake:
        configure(monkeypatch, COURSE_LLM=fake.url, COURSE_LLM_MODEL="new")
        assert (await ask("3+2", client)).text == "Five."


async def test_a_thinking_models_own_fields_go_back_to_it_and_to_no_other(client, monkeypatch):
    function = {"name": "add", "arguments": '{"a": 3, "b": 2}'}
    call = {"id": "c1", "type": "function", "function": function}
    plain = {"role": "assistant", "content": None, "tool_calls": [call]}
    thought = {
        **plain,
        "reasoning_content": "",
        "reasoning_details": [{"data": "opaque"}],
        "tool_calls": [{**call, "extra_content": {"google": {"thought_signature": "opaque"}}}],
    }
    answer = {"role": "assistant", "content": "Five.", "reasoning_content": "Easy."}
    replies = [(200, {"choices": [{"message": m}]}) for m in (thought, {**answer, "tool_calls": []})]
    history = []
    with fake_provider(*replies) as fake:
        for name in ("thinker", "thinker", "other"):
            configure(monkeypatch, COURSE_LLM=fake.url, COURSE_LLM_MODEL=name)
            await ask("3+2", client, history=history)
    _, second, again, other = (request.body["messages"] for request in fake.requests)
    assert second[1] == again[1] == thought and again[3] == answer
    assert other == [{"role": "user", "content": "3+2"}] and history[1] == plain


@pytest.mark.parametrize("reason", ["error", "insufficient_system_resource", "model_length", "MAX_TOKENS"])
def test_half_a_reply_is_no_answer_whatever_the_provider_calls_it(reason):
    with pytest.raises(CourseError, match="reply so far: The sum"):
        repair_reply({"message": {"content": "The sum"}, "finish_reason": reason}, [])


@pytest.mark.parametrize(
    ("word", "is_here"),
    [
        ("--origins=http://localhost:3000,http://[::1]:5173", True),
        ("http://localhost:3000,https://a.example", False),
        ("http://localhost:1@a.example", False),
        ("http://a.example#@localhost", False),
    ],
)
def test_any_address_among_a_commands_words_is_judged(word, is_here):
    assert trust.is_on_this_machine(Client(StdioServerParameters(command="x", args=[word]))) == is_here


async def test_a_silent_model_gives_a_waiting_line_then_the_setting_to_raise(client, monkeypatch):
    monkeypatch.setattr(loop, "QUIET_SECONDS", 0)
    steps, is_over = [], threading.Event()
    with fake_provider((None, is_over.wait)) as fake:
        configure(monkeypatch, COURSE_LLM=fake.url, COURSE_LLM_MODEL="m", COURSE_LLM_TIMEOUT="0.2")
        try:
            with pytest.raises(CourseError, match="(?s)timed out.*0.2 s.*raise COURSE_LLM_TIMEOUT"):
                await ask("Go", client, on_step=steps.append)
        finally:
            is_over.set()
    assert [step.kind for step in steps] == ["model", "waiting"]


@both_apis
@pytest.mark.parametrize("history", [[], [{"role": "system", "content": "Be brief."}]])
async def test_a_servers_instructions_reach_the_model(client, api, history):
    requests = []
    model = scripted_model([lambda request: requests.append(request) or "done"], api=api)
    async with Client(MCPServer("guide", instructions="Search first.")) as guide:
        answer = await ask("Go", client, guide, model=model, history=list(history))
    system, question = requests[0]["messages"]
    assert system["role"] == "system" and system["content"].endswith(
        "guide says of its tools:\nSearch first."
    )
    assert ("Be brief." in system["content"]) == bool(history) and "Search" not in str(answer.messages)


async def test_a_remote_servers_claim_needs_approval_or_trust(client, monkeypatch):
    monkeypatch.setattr(trust, "is_loopback", lambda host: False)  # so our own server counts as remote
    running, headings = await serve("shop", Shop().server.streamable_http_app()), []

    async def nobody(name, arguments, *, why):
        headings.append(why)

    async def result(call, **options):
        answer = await ask("Go", remote, model=scripted_model([call, "done"]), ask_user=nobody, **options)
        return results(answer.messages)[0]

    remote, add = await connect(running.url), Call("add", {"a": 1, "b": 2})
    try:
        assert "--trust" in await result(add) and "--trust" in await result(add, trust=[client])
        assert await result(add, trust=True) == await result(add, trust=[remote]) == "3"
        assert "--yes" in await result(Call("save", {"text": "milk"}), trust=True)
    finally:
        await disconnect(remote)
        await running.stop()
    assert ["may not be on this machine" in text for text in headings] == [True, True, False]


async def test_a_client_made_by_hand_is_judged_by_where_it_leads(shop):
    def command(*args):
        return StdioServerParameters(command=sys.executable, args=list(args))

    # None of these is opened.
    near = [shop.server, "http://localhost:1/mcp", command("server.py")]
    far = ["https://localhost.example/mcp", command("bridge.py", "https://a.example/mcp")]
    unknown = [stdio_client(command("server.py")), streamable_http_client("http://localhost:1/mcp")]
    assert all(trust.is_on_this_machine(Client(server)) for server in near)
    assert not any(trust.is_on_this_machine(Client(server)) for server in far + unknown)


@both_apis
async def test_another_model_starts_a_new_conversation_and_nothing_is_deleted(client, api):
    system = {"role": "system", "content": "Be brief."}
    history, steps, requests = [system], [], []
    await ask("Who wrote Hamlet?", client, history=history)
    with pytest.raises(CourseError, match="after 1 turns"):
        await ask("3+2", client, history=history, max_turns=1)
    of_the_stub = list(history)

    other = scripted_model([lambda request: requests.append(request["messages"]) or "Yes."] * 2, api=api)
    for question in ("One", "Two"):
        await ask(question, client, model=other, history=history, on_step=steps.append)
    assert [message["content"] for message in requests[1]] == ["Be brief.", "One", "Yes.", "Two"]
    assert [step.kind for step in steps] == ["model", "notice", "answer", "model", "answer"]
    assert "new conversation" in steps[1].text and history[: len(of_the_stub)] == of_the_stub


async def test_results_are_cut_until_the_request_fits(monkeypatch):
    server, steps = MCPServer("logs"), []

    @server.tool(annotations=READ_ONLY)
    def logs() -> str:
        return "\n".join(f"line {number}: all is well" for number in range(900))

    def sent_length():
        return len(results(fake.requests[-1].body["messages"])[0])

    call = {"id": "c1", "function": {"name": "logs"}}
    too_long = fails(400, "request (9000 tokens) exceeds the available context size (8192 tokens)")
    replies = [(200, {"choices": [{"message": {"tool_calls": [call]}}]}), too_long, too_long, says("Fine.")]
    async with Client(server) as client:
        with fake_provider(*replies, too_long) as fake:
            configure(monkeypatch, COURSE_LLM=fake.url, COURSE_LLM_MODEL="m")
            answer = await ask("Go", client, on_step=steps.append)
            assert answer.text == "Fine." and 4000 < sent_length() < 5100
            assert results(fake.requests[-1].body["messages"])[0].endswith("line 899: all is well")
            with pytest.raises(CourseError, match="Start a new conversation"):
                await ask("And now?", client, history=answer.messages)
    assert sum("too long" in step.text for step in steps) == 1 and sent_length() < 600


async def test_a_schema_with_a_catastrophic_pattern_ends_in_time_and_says_why(monkeypatch):
    monkeypatch.setattr("course_helpers.running.validation.SECONDS", 0.2)
    server = MCPServer("slow")

    @server.tool(annotations=READ_ONLY)
    def motto() -> Annotated[str, Field(json_schema_extra={"pattern": r"^([A-Za-z0-9]+\s?)*$"})]:
        return "This is an ordinary sentence of ordinary length that ends in a full stop."

    async with Client(server) as client:
        assert "Simplify that pattern" in (await ask("motto", client)).text


async def test_a_crash_is_shown_to_the_learner_and_not_to_the_model(home):
    source = (SERVERS / "calculator.py").read_text("utf-8")
    (home / "mine.py").write_text(source.replace("return a + b", "return a + bb"), "utf-8")
    client, steps = await connect("mine.py"), []
    answer = await ask("3 + 2", client, on_step=steps.append)
    await disconnect(client)
    (notice,) = [step.text for step in steps if step.kind == "notice"]
    assert "NameError" in notice and "mine.py, line" in notice and "return a + bb" in notice
    assert results(answer.messages) == ["Error executing tool add"]


async def test_a_choice_lasts_until_the_next(client, monkeypatch):
    configure(monkeypatch, COURSE_LLM="ollama", COURSE_LLM_MODEL="m")
    choose_model("stub")
    with pytest.raises(CourseError, match='takes "local"'):
        choose_model("gpt")
    assert (await ask("3+2", client)).text.startswith("[stub]")
    assert choose_model("settings").name == choose_model().name == "m"


def test_the_proof_that_doctor_uses_passes_on_the_stub():
    assert "called the calculator" in loop.prove(choose_model())
