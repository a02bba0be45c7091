import sys

import pytest

from tests.support import eventually

pytestmark = pytest.mark.browser


@pytest.mark.skipif(sys.platform == "win32", reason="The command is for a POSIX shell")
def test_the_course_command_works_in_a_terminal(lab):
    lab.command("terminal:create-new")
    lab.page.locator(".jp-Terminal").click()
    lab.page.keyboard.type("mcp-course settings; touch finished\n")
    eventually(lambda: list(lab.workspace.rglob("finished")))
    assert (lab.workspace / ".env").is_file()
