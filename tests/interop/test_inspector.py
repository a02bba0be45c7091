"""The inspector's own code against servers that other people wrote."""

import sys

import pytest

from course_helpers.stdio import connect, disconnect
from course_helpers.views.display import view_of
from course_helpers.views.form import arguments, fields, form_view
from course_helpers.views.inspector import inspector, primitives_of
from tests.interop.packages import node

pytestmark = [pytest.mark.interop, pytest.mark.anyio]

TRIES = {  # a server: (what to pick, what to type, what the result shows)
    "everything": [
        ("get-sum", {"a": "3", "b": "2"}, "is 5"),
        ("get-tiny-image", {}, "<img "),
        ("args-prompt", {"city": "Oslo"}, "Oslo"),
        ("demo://resource/dynamic/text/{resourceId}", {"resourceId": "7"}, "Resource 7"),
    ],
    "filesystem": [("list_allowed_directories", {}, "Allowed")],
    "memory": [
        (
            "create_entities",
            {"entities": '[{"name": "Ada", "entityType": "person", "observations": []}]'},
            "Ada",
        )
    ],
    "time": [("get_current_time", {"timezone": "Asia/Tokyo"}, "+09:00")],
}


@pytest.mark.parametrize("server", TRIES)
async def test_every_form_builds_and_these_work(server, tmp_path, capsys):
    folders = [tmp_path] * (server == "filesystem")
    command = [sys.executable, "-m", "mcp_server_time"] if server == "time" else node(server, *folders)
    client = await connect(command, env={"MEMORY_FILE_PATH": str(tmp_path / "memory.jsonl")})
    await inspector(client)
    assert TRIES[server][0][0] in capsys.readouterr().out
    offers = {offer.name: offer for offer in await primitives_of(client)}
    for offer in offers.values():
        form = form_view(fields(offer.schema))
        assert form.markup.count("<label") == len(offer.schema.get("properties", {}))
    for name, typed, shown in TRIES[server]:
        values = arguments(
            {field: typed.get(field.name, field.default) for field in fields(offers[name].schema)}
        )
        assert shown in view_of(await offers[name].send(values)).markup
    await disconnect(client)
