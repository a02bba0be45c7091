"""Starting a Jupyter kernel without a race for its ports.

By default, Jupyter chooses five free TCP ports, and the kernel binds them a second later. Another
program can take one of the ports in that second, and then the kernel dies. A socket file in a new
folder cannot be taken.
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from traitlets.config import Config


@contextmanager
def kernel_config() -> Iterator[Config]:
    """The Jupyter configuration for one kernel, which must stop before the `with` block ends."""
    config = Config()
    config.KernelManager.transport_encryption = "auto"
    if sys.platform == "win32":  # Jupyter cannot use socket files on Windows
        yield config
        return

    # The path of a socket may have only about 100 characters, and TMPDIR can be longer than that.
    with tempfile.TemporaryDirectory(prefix="kernel-", dir="/tmp") as folder:
        config.KernelManager.transport = "ipc"
        config.KernelManager.ip = f"{folder}/socket"
        yield config
