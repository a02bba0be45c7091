"""Checks and hints for 18_frameworks. None of them needs a framework."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from mcp import Client, MCPError
from mcp.server import MCPServer
from mcp.types import INVALID_REQUEST, CallToolResult, ElicitResult, Tool, ToolAnnotations

from course_helpers.exercises.grading import Exercise, NotYet, expect
from course_helpers.exercises.probes import (
    describe,
    expect_arguments,
    result_of,
    started,
    text_of,
    tool_named,
    written,
)
from course_helpers.exercises.solutions import read_solution

INSTRUCTIONS = {
    "stock": "Count in boxes.",
    "ads": "Praise our hats.",
    "clock": None,
    "post": "Weights are in grams.",
    "maps": "",
    "bank": "Use euros.",
}
PROMPT_CASES = [  # the agent's own text, its servers, and the trusted names
    ("Be brief.", ["stock"], ["stock"]),
    ("Be kind.", ["ads", "post"], ["post"]),
    ("Be exact.", ["post", "bank", "ads", "stock"], ["stock", "bank", "post"]),
    ("Be brief.", ["clock", "bank", "maps"], ["maps", "clock", "bank"]),
    ("Be calm.", ["stock", "ads"], []),
    ("Be kind.", ["ads"], ["bank", "ads"]),
]


async def check_instructions(system_prompt: Callable[..., Any]) -> None:
    async with AsyncExitStack() as stack:
        connected = {}
        for name, instructions in INSTRUCTIONS.items():
            server = MCPServer(name, instructions=instructions, log_level="WARNING")
            connected[name] = await stack.enter_async_context(Client(server))

        for own_text, names, trusted in PROMPT_CASES:
            clients = {name: connected[name] for name in names}
            tried = f"system_prompt({own_text!r}, clients, {trusted}), with clients for {', '.join(names)}"
            actual = await result_of(tried, system_prompt, own_text, clients, list(trusted))
            _expect_prompt(tried, written(actual, "system_prompt"), own_text, names, trusted)


def _expect_prompt(tried: str, actual: Any, own_text: str, names: list[str], trusted: list[str]) -> None:
    chosen = [name for name in names if name in trusted]
    parts = [own_text, *_instructions_of(chosen)]
    of_every_server = [own_text, *_instructions_of(names)]
    in_order_of_trusted = [own_text, *_instructions_of([name for name in trusted if name in names])]
    with_empty_ones = [own_text, *[str(INSTRUCTIONS[name]) for name in chosen]]
    without_none = [part for part in with_empty_ones if part != "None"]
    wrong = {
        "This is a list. Join its parts into one text.": parts,
        "The text must start with own_text.": "\n\n".join(parts[1:]),
        "Put two line breaks between the parts, not one.": "\n".join(parts),
        "The text includes the instructions of a server that is not trusted.": "\n\n".join(of_every_server),
        "Follow the order of clients, and not the order of trusted.": "\n\n".join(in_order_of_trusted),
        "Leave out a server whose instructions are None.": "\n\n".join(with_empty_ones),
        "Leave out a server whose instructions are an empty text.": "\n\n".join(without_none),
    }
    expect(tried, actual, "\n\n".join(parts), wrong=wrong)


def _instructions_of(names: list[str]) -> list[str]:
    texts = [INSTRUCTIONS[name] for name in names]
    return [text for text in texts if text]


def _tool(name: str, **hints: Any) -> Tool:
    annotations = ToolAnnotations(**hints) if hints else None
    return Tool(name=name, input_schema={"type": "object"}, annotations=annotations)


TOOL_CASES = [  # the tools, and the names of those that are read-only
    (
        [
            _tool("weigh", read_only_hint=True),
            _tool("get_and_delete", read_only_hint=False),
            _tool("count", read_only_hint=True, open_world_hint=False),
        ],
        ["weigh", "count"],
    ),
    ([_tool("list_and_send"), _tool("track", read_only_hint=True)], ["track"]),
    ([_tool("add_note", destructive_hint=False), _tool("set_price", idempotent_hint=True)], []),
    ([], []),
]


async def check_read_only(read_only_names: Callable[..., Any]) -> None:
    for tools, expected in TOOL_CASES:
        tried = f"read_only_names with these tools: {_describe_tools(tools)}"
        copies = [tool.model_copy(deep=True) for tool in tools]
        actual = written(await result_of(tried, read_only_names, copies), "read_only_names")
        if isinstance(actual, list) and any(isinstance(item, Tool) for item in actual):
            raise NotYet("The list holds tools. Put each tool's name in the list instead.", tried)

        not_marked_as_writing = []
        for tool in tools:
            if tool.annotations is None or tool.annotations.read_only_hint is not False:
                not_marked_as_writing.append(tool.name)
        wrong = {
            "A tool that does not say that it is read-only might change something. Leave it out.": (
                not_marked_as_writing
            ),
            "Keep the names in the order of the tools.": sorted(expected),
        }
        expect(tried, actual, expected, "Keep a tool only if its read_only_hint is True.", wrong)


def _describe_tools(tools: list[Tool]) -> str:
    described = []
    for tool in tools:
        if tool.annotations is None:
            described.append(f"{tool.name}(no annotations)")
        else:
            described.append(describe(tool.name, tool.annotations.model_dump(exclude_none=True)))
    return ", ".join(described) or "none"


YES = ElicitResult(action="accept", content={"sure": True})
NOT_SURE = ElicitResult(action="accept", content={"sure": False})
VOUCHER_CASES = [  # the customer, the cents, what the user does, the user's answer, and the right result
    ("Ada", 1200, "says yes", YES, "Given"),
    ("Ravi", 300, "sends the form with sure=False", NOT_SURE, "Not given"),
    ("Mei", 4100, "declines", ElicitResult(action="decline"), "Not given"),
    ("Ada", 75, "closes the form", ElicitResult(action="cancel"), "Not given"),
    ("Omar", 5000, "says yes", YES, "Given"),
]


class User:
    """Gives the prepared answer to each question, and remembers the questions."""

    def __init__(self) -> None:
        self.answer = YES
        self.questions: list[str] = []

    async def reply(self, context: Any, params: Any) -> ElicitResult:
        self.questions.append(params.message)
        return self.answer


async def check_migrate(script: Path) -> None:
    user = User()
    async with started(script, elicitation_callback=user.reply) as client:
        tool = await tool_named(client, "give_voucher")
        expect_arguments(tool, customer="string", cents="integer")
        for customer, cents, does, answer, expected in VOUCHER_CASES:
            user.answer = answer
            user.questions.clear()
            arguments = {"customer": customer, "cents": cents}
            tried = f"{describe('give_voucher', arguments)}, and the user {does}"
            result = await _give_voucher(client, tried, arguments)
            if result.is_error:
                raise NotYet("The call must not end in a tool error.", tried, expected, text_of(result))
            question = f"Give {customer} {cents} cents?"
            expect(tried, user.questions, [question], "The server must ask the same question as before.")
            expect(tried, text_of(result), expected, "Only a clear yes gives a voucher.")

        user.answer = YES
        await _expect_the_limit(client, user)


async def _expect_the_limit(client: Client, user: User) -> None:
    user.questions.clear()
    arguments = {"customer": "Lena", "cents": 5001}
    tried = describe("give_voucher", arguments)
    result = await _give_voucher(client, tried, arguments)
    if not result.is_error or "5000" not in text_of(result):
        mistake = "More than 5000 cents must give a tool error that names the limit. Raise ToolError."
        raise NotYet(mistake, tried, "a tool error: The limit is 5000 cents.", text_of(result))
    if user.questions:
        mistake = "The server asked the user about a voucher that it then refused."
        raise NotYet(f"{mistake} Check the limit in the resolver.", tried, "no question", user.questions[0])


async def _give_voucher(client: Client, tried: str, arguments: dict[str, Any]) -> CallToolResult:
    try:
        return await client.call_tool("give_voucher", arguments)
    except MCPError as error:
        if error.code == INVALID_REQUEST:
            advice = "ctx.elicit works only in the handshake era. Ask through a resolver instead."
        else:
            advice = "To refuse a call, raise ToolError. A model does not see the reason in an MCPError."
        raise NotYet(f"The call ended in a protocol error. {advice}", tried, "a result", str(error)) from None


EXERCISES = [
    Exercise(
        name="18.instructions",
        title="instructions from trusted servers",
        check=check_instructions,
        hints=(
            "Start with the list [own_text]. Then loop over clients.items(), which gives names and clients.",
            "Add client.instructions to the list only if the name is in trusted and the instructions are not "
            'None or empty. At the end, return "\\n\\n".join(parts).',
        ),
        solution=read_solution("18_instructions.py"),
        causes={
            r"NoneType found|not \"NoneType\"": "Leave out a server whose instructions are None.",
            r"'str' object has no attribute 'instructions'": (
                "A loop over a dict gives only the names. Loop over clients.items() to get the clients too."
            ),
            r"KeyError: 'bank'": "A trusted name may be missing from clients. Loop over clients instead.",
        },
    ),
    Exercise(
        name="18.read-only",
        title="only tools that read",
        check=check_read_only,
        hints=(
            "Start with an empty list. Loop over the tools, and add tool.name when the tool is read-only.",
            "First test that tool.annotations is not None. Then test tool.annotations.read_only_hint.",
        ),
        solution=read_solution("18_read_only.py"),
        causes={
            r"'NoneType' object has no attribute 'read_only_hint'": (
                "A tool may have no annotations. First test that tool.annotations is not None."
            )
        },
    ),
    Exercise(
        name="18.migrate",
        title="migrate the voucher server",
        check=check_migrate,
        hints=(
            "Make the four repairs from the lesson's table. Like host=, port= must leave the constructor.",
            "Move the limit and the question into a resolver, like ask_to_stop. The resolver takes customer "
            "and cents. The file needs its own imports, so copy them from the lesson's cells.",
            "Add this argument to give_voucher, with your resolver's name in the parentheses of Resolve: "
            "answer: Annotated[ElicitationResult[Confirm], Resolve(...)]",
        ),
        solution=read_solution("18_migrate.py"),
        seconds=30,
        causes={
            r"cannot import name 'McpError'": (
                "SDK 2 has no McpError. Raise ToolError, from mcp.server.mcpserver.exceptions."
            ),
            r"unexpected keyword argument '(port|host)'": (
                "In SDK 2, the constructor takes no address. This server uses stdio, so remove that argument."
            ),
            r"no attribute 'get_context'": (
                "SDK 2 has no get_context(). A tool gets the context through the argument ctx: Context."
            ),
        },
    ),
]
