from earlier_cells import Annotated, ApiContext, BaseModel, Field, call_api, check


class Person(BaseModel):
    name: str
    team: str


async def get_person(
    ctx: ApiContext, login: Annotated[str, Field(pattern="^[a-z]+$")]
) -> Person:
    """Look up a person by their login, such as ada."""
    response = await call_api(ctx, "GET", f"/people/{login}")
    return Person(**response.json())


await check("10.person", get_person)
