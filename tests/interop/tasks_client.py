"""FastMCP's client uses the export server's tasks, and prints what it saw: `tasks_client.py URL`."""

import asyncio
import json
import sys

from fastmcp import Client
from fastmcp_tasks import call_tool_task


async def main(url):
    seen = {}
    async with Client(url) as client:
        task = await call_tool_task(client, "start_export", {"request_key": "cancel"})
        await task.cancel()
        seen["cancelled"] = {"id": task.task_id, "status": (await task.wait()).status}

        task = await call_tool_task(client, "start_export", {"request_key": "follow"})
        seen["first_status"] = (await task.status()).status
        seen["followed"] = (await task.result()).structured_content

        result = await client.call_tool("start_export", {"request_key": "hidden", "country": "Kenya"})
        seen["called"] = result.structured_content
    print(json.dumps(seen))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
