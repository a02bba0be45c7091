"""Starting JupyterLab with the course's settings, while the learner's own are neither read nor written."""

import os
import shutil
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

CONFIG = Path(__file__).resolve().parent / "jupyter_config"
SLIDES = CONFIG.with_name("slides.html")


def environment() -> dict[str, str]:
    """The variables under which Jupyter finds our settings, and runs kernels on its own interpreter."""
    first = {
        "JUPYTER_CONFIG_PATH": str(CONFIG),
        "JUPYTER_PATH": str(CONFIG),  # its `python3` kernel hides one that points at another Python
        "PATH": sysconfig.get_path("scripts"),  # for `mcp-course` and `python` in a cell or a terminal
    }
    variables = {}
    for name, ours in first.items():
        variables[name] = ours
        if os.environ.get(name):
            variables[name] += os.pathsep + os.environ[name]
    return variables


def split_options(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Our own arguments, and the options that are meant for JupyterLab, with their values."""
    from jupyterlab.labapp import LabApp

    ours: list[str] = []
    options: list[str] = []
    needs_value = False
    for word in arguments:
        is_option = word.startswith("-")
        if is_option or needs_value:
            options.append(word)
        else:
            ours.append(word)
        needs_value = is_option and "=" not in word and word.lstrip("-") not in LabApp.flags
    return ours, options


def open_lab(workspace: Path, notebook: str, options: Sequence[str]) -> None:
    _launch(workspace, notebook, options, settings=workspace / ".course" / "jupyter")


def open_slides(workspace: Path, notebook: str, options: Sequence[str]) -> None:
    from jupyterlab.commands import get_app_dir

    page = Path(get_app_dir(), "static", "index.html").read_text("utf-8")
    page = page.replace("</body>", "{% raw %}" + SLIDES.read_text("utf-8") + "{% endraw %}</body>")
    with tempfile.TemporaryDirectory() as fresh:  # settings that lasted would reopen the last talk's tabs
        Path(fresh, "index.html").write_text(page, "utf-8")
        options = [f"--LabApp.templates_dir={fresh}", "--LabApp.expose_app_in_browser=True", *options]
        _launch(workspace, notebook, options, settings=Path(fresh))


def _launch(workspace: Path, notebook: str, options: Sequence[str], settings: Path) -> None:
    from jupyterlab.labapp import LabApp

    from course_helpers.workspace.kernels import kernel_config
    from course_helpers.workspace.lab_kernels import server_options

    os.environ.update(environment(), JUPYTER_CONFIG_DIR=str(settings))
    os.chdir(workspace)
    ours = {
        "default_url": f"/lab/tree/{notebook}",
        # The defaults of these two were fixed when JupyterLab was imported.
        "user_settings_dir": settings / "lab" / "user-settings",
        "workspaces_dir": settings / "lab" / "workspaces",
    }
    arguments = [f"--LabApp.{name}={value}" for name, value in ours.items()]
    if os.name == "posix":  # by default a terminal may be a login shell, which resets PATH
        shell = {"shell_command": [os.environ.get("SHELL") or shutil.which("bash") or "sh"]}
        arguments.append(f"--ServerApp.terminado_settings={shell}")
    with kernel_config() as config:
        if not any(option.startswith("--KernelManager.") for option in options):  # the user's choice wins
            arguments += server_options(config)
        LabApp.launch_instance([*arguments, *options])  # type: ignore[no-untyped-call]
