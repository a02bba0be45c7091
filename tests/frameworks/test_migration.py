"""Lesson 18's old servers work on the real SDK 1, and fail on SDK 2 as the lesson says."""

import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from tests.frameworks.lesson import code_under, file_of_starter

pytestmark = [pytest.mark.frameworks, pytest.mark.anyio]


@pytest.fixture(scope="module")
def sdk_1(tmp_path_factory):
    """A folder that holds SDK 1. It is installed before the home folder changes, with the user's settings."""
    folder = tmp_path_factory.mktemp("sdk_1")
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable]
    subprocess.run([*install, "--target", folder, "mcp==1.30.0"], check=True)
    return folder


async def say_yes(context, params):
    return ElicitResult(action="accept", content={"sure": True})


async def test_both_old_servers_work_on_sdk_1(sdk_1, tmp_path):
    parcels = code_under("A server for SDK 1")
    vouchers = file_of_starter("18.migrate")
    cases = [
        (parcels, "stop_parcel", {"order_id": 7}, "Stopped", {"order_id": 0}, "no such order"),
        (vouchers, "give_voucher", {"customer": "A", "cents": 5}, "Given", {"cents": 5001}, "limit is 5000"),
    ]
    for source, tool, arguments, done, bad_arguments, reason in cases:
        script = tmp_path / f"{tool}.py"
        script.write_text(source, encoding="utf-8")
        env = {"PYTHONPATH": os.fspath(sdk_1)}
        launch = StdioServerParameters(command=sys.executable, args=[str(script)], env=env)
        async with Client(launch, mode="legacy", elicitation_callback=say_yes) as client:
            result = await client.call_tool(tool, arguments)
            refusal = await client.call_tool(tool, {**arguments, **bad_arguments})
        assert result.content[0].text == done
        assert refusal.is_error and reason in refusal.content[0].text


async def test_the_four_errors_come_in_the_order_of_the_table():
    source = code_under("A server for SDK 1").replace("mcp.run()", "")
    repairs = [
        (ImportError, "from mcp import ErrorData, McpError", ""),
        (ModuleNotFoundError, "server.fastmcp import FastMCP", "server import MCPServer as FastMCP"),
        (TypeError, 'host="127.0.0.1"', 'log_level="WARNING"'),
    ]
    for error, old, new in repairs:
        with pytest.raises(error) as raised:
            exec(source, {})
        assert raised.type is error
        source = source.replace(old, new)
    names = {}
    exec(source, names)
    with pytest.raises(AttributeError, match="get_context"):
        await names["stop_parcel"](7)
