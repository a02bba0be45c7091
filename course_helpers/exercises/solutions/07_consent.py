from earlier_cells import (
    Annotated,
    Confirm,
    Elicit,
    ElicitationResult,
    MCPServer,
    Resolve,
    check,
)

desk = MCPServer("desk", log_level="WARNING")


def ask_if_sure() -> Elicit[Confirm]:
    return Elicit("Empty the bin? You cannot undo this.", Confirm)


@desk.tool()
def empty_bin(answer: Annotated[ElicitationResult[Confirm], Resolve(ask_if_sure)]) -> str:
    if answer.action == "accept" and answer.data.sure:
        return "Emptied"
    return "Kept"


await check("07.consent", desk)
