"""JupyterLab's kernels, on socket files and not on TCP ports. kernels.py says why."""

import secrets
from typing import Any

from jupyter_server.services.kernels.kernelmanager import ServerKernelManager
from traitlets.config import Config


class OwnSocketsManager(ServerKernelManager):
    """The kernels of one server share a folder, so each kernel needs names of its own for its sockets."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self.transport == "ipc":
            self.ip = f"{self.ip}-{secrets.token_hex(4)}"


def server_options(config: Config) -> list[str]:
    """The options that make a Jupyter server start its kernels as `kernel_config()` says."""
    options = [f"--KernelManager.{name}={value}" for name, value in config.KernelManager.items()]
    manager = f"{OwnSocketsManager.__module__}.{OwnSocketsManager.__name__}"
    return [*options, f"--MappingKernelManager.kernel_manager_class={manager}"]
