"""Helpers for the MCP notebook course.

The folders are layers, and each imports only from those above it in this list:

1. `core/` and `schema.py`: pure logic, with no processes, sockets or widgets.
2. `talk/` and `stdio.py`: talking to servers, models, hosts and files.
3. `show/` and `exercises/`: what appears under a cell.
4. `cli/`: the `mcp-course` command.

Nothing heavy is imported here, because `mcp` and `openai` take a second each to load.
"""

import sys

if "ipykernel" in sys.modules:
    from course_helpers.talk.lab.kernel import prepare_kernel
    from course_helpers.talk.llm.approval import use_approver

    async def _approve_with_buttons(name: str, arguments: dict[str, object]) -> bool | None:
        from course_helpers.show.questions import approve

        return await approve(name, arguments)

    prepare_kernel()
    use_approver(_approve_with_buttons)
