import runpy

import pytest
from mcp import Client

from course_helpers.files.course import SERVERS

pytestmark = pytest.mark.anyio


async def test_four_read_only_tools_on_floats():
    async with Client(runpy.run_path(str(SERVERS / "calculator.py"))["mcp"]) as client:
        tools = (await client.list_tools()).tools
        results = {
            t.name: (await client.call_tool(t.name, {"a": 1.5, "b": -2})).structured_content for t in tools
        }
    assert {name: result["result"] for name, result in results.items()} == {
        "add": -0.5,
        "subtract": 3.5,
        "multiply": -3,
        "divide": -0.75,
    }
    assert all(tool.annotations.read_only_hint for tool in tools)
