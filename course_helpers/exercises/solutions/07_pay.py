from pydantic import PositiveFloat

from earlier_cells import (
    Annotated,
    Confirm,
    Elicit,
    ElicitationResult,
    MCPServer,
    Resolve,
    check,
)

bank = MCPServer("bank", log_level="WARNING")
paid_by_bank = {}


def ask_if_large(amount: float) -> Confirm | Elicit[Confirm]:
    if amount <= 100:
        return Confirm(sure=True)
    return Elicit(f"Do you want to pay {amount} dollars?", Confirm)


@bank.tool()
async def pay(
    invoice: str,
    amount: PositiveFloat,
    answer: Annotated[ElicitationResult[Confirm], Resolve(ask_if_large)],
) -> str:
    """Pay an invoice."""
    if answer.action != "accept" or not answer.data.sure:
        return "Not paid"
    if invoice in paid_by_bank:
        return "Already paid"
    paid_by_bank[invoice] = amount
    return "Paid"


await check("07.pay", bank)
