"""What tests in several folders share: waiting, calling a tool, and a real kernel to run cells in."""

import ssl
import time
from contextlib import contextmanager

import psutil
from jupyter_client.manager import KernelManager

from course_helpers.workspace.kernels import kernel_config
from scripts.runner import COLOUR, KERNEL_ARGUMENTS, Scratch

PATIENCE = 120  # a test waits this long only when something is broken

# For a client that speaks only plain HTTP. By default, each client spends 0.1 s on loading certificates.
NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def data_from(client, tool, **arguments):
    """The structured result of a call that must succeed."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def error_from(client, tool, **arguments):
    """The text of a call that must end in a tool error."""
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


class Kernel:
    def __init__(self, manager, client):
        self.manager = manager
        self.client = client
        self.failed = False

    def run(self, code, meanwhile=lambda: None):
        """All that the cell shows, as text. `self.failed` says whether that includes an error output."""
        sent = self.client.execute(code, stop_on_error=False)
        shown = []
        self.failed = False
        meanwhile()
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            content = message["content"]
            if message["parent_header"].get("msg_id") != sent:
                continue
            if content.get("execution_state") == "idle":
                return COLOUR.sub("", "".join(shown)).strip()
            if "traceback" in content:
                self.failed = True
            shown.append(content.get("text", ""))
            shown.append(content.get("data", {}).get("text/plain", ""))
            shown.append("\n".join(content.get("traceback", [])))


@contextmanager
def started_kernel(folder, cwd=None, **variables):
    """A kernel with a scratch workspace and home folder in `folder`. Mark its test with `kernel`."""
    environment = Scratch.make(folder).environment() | variables
    with kernel_config() as config:
        manager = KernelManager(config=config)
        manager.start_kernel(cwd=cwd or folder, env=environment, extra_arguments=KERNEL_ARGUMENTS)
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(timeout=PATIENCE)
            yield Kernel(manager, client)
        finally:
            client.stop_channels()
            if manager.has_kernel:
                manager.shutdown_kernel(now=True)
