from tests.notebooks.answers import PASSED

ANSWERS = {
    "18.instructions": [
        ("name in trusted and ", "", "not trusted"),
        (" and client.instructions:", ":", "instructions are None"),
        (" and client.instructions:", " and client.instructions is not None:", "an empty text"),
        ("[own_text]", "[]", "start with own_text"),
        ('"\\n\\n".join(parts)', '"\\n".join(parts)', "two line breaks"),
        ('"\\n\\n".join(parts)', "parts", "This is a list"),
        (
            "for name, client in clients.items():",
            "for name in trusted:\n        client = clients[name]",
            "order of clients",
        ),
        ("name in trusted", "name in set(trusted)", PASSED),
    ],
    "18.read-only": [
        ("tool.annotations is not None and ", "", "may have no annotations"),
        ("is not None and", "is None or", "might change something"),
        ("read_only_hint:", "read_only_hint is not False:", "might change something"),
        ("append(tool.name)", "append(tool)", "holds tools"),
        ("return names", "return sorted(names)", "order of the tools"),
        ("tool.annotations is not None", "tool.annotations", PASSED),
    ],
    "18.migrate": [
        (
            "@mcp.tool()\nasync def give_voucher(customer: str, cents: int, answer: Consent) -> str:",
            "from mcp.server.mcpserver import Context\n"
            "@mcp.tool()\nasync def give_voucher(customer: str, cents: int, ctx: Context) -> str:\n"
            '    answer = await ctx.elicit(f"Give {customer} {cents} cents?", Confirm)',
            "only in the handshake era",
        ),
        (" and answer.data.sure", "", "Only a clear yes"),
        (
            "@mcp.tool()\nasync def give_voucher(customer: str, cents: int, answer: Consent) -> str:",
            "def ask_always(customer: str, cents: int) -> Elicit[Confirm]:\n"
            '    return Elicit(f"Give {customer} {cents} cents?", Confirm)\n'
            "Consent = Annotated[ElicitationResult[Confirm], Resolve(ask_always)]\n"
            "@mcp.tool()\nasync def give_voucher(customer: str, cents: int, answer: Consent) -> str:\n"
            "    if cents > 5000:\n"
            '        raise ToolError("The limit is 5000 cents.")',
            "Check the limit in the resolver",
        ),
    ],
}
