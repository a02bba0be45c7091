from earlier_cells import check


async def test_divide(client):
    result = await client.call_tool("divide", {"a": 1, "b": 4})
    assert result.structured_content == {"result": 0.25}

    result = await client.call_tool("divide", {"a": 1, "b": 0})
    assert result.is_error
    assert "zero" in result.content[0].text


await check("09.test", test_divide)
