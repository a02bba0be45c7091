"""The checks before a class. Each returns what it found, or raises a `CourseError` that gives the fix."""

import asyncio
import os
import platform
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from course_helpers.errors import CourseError, unwrap
from course_helpers.files import course
from course_helpers.secrets import Hider
from course_helpers.text import printable, shorten
from course_helpers.workspace import originals

REINSTALL = "Install the course again: delete .venv and run `make lab`, or repeat your pip or conda command."
HEADLINE = ("mcp-notebook-course", "mcp", "openai", "jupyterlab", "ipykernel", "ipywidgets")
STDIO_SERVERS = ("calculator.py", "hello_raw.py", "hello_sdk.py", "kitchen.py", "notes.py")


def versions() -> str:
    from packaging.requirements import Requirement

    wrong = []
    for needed in map(Requirement, metadata.requires("mcp-notebook-course") or []):
        if needed.marker is not None:  # it belongs to an extra
            continue
        try:
            found = metadata.version(needed.name)
        except metadata.PackageNotFoundError:
            wrong.append(f"{needed.name} is not installed.")
            continue
        if not needed.specifier.contains(found, prereleases=True):
            wrong.append(f"The course needs {needed}, and this is {found}.")
    if wrong:
        raise CourseError("\n".join([*wrong, REINSTALL]))
    packages = ", ".join(f"{name} {metadata.version(name)}" for name in HEADLINE)
    return f"Python {platform.python_version()} on {platform.system()}\n{packages}"


def kernel() -> str:
    """Start a kernel on this Python, as `mcp-course lab` would."""
    from jupyter_client.kernelspec import KernelSpecManager
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError
    from nbformat.v4 import new_code_cell, new_notebook

    from course_helpers.workspace.kernels import kernel_config

    elsewhere = KernelSpecManager().get_kernel_spec("python3").argv[0]
    cell = new_code_cell("import course_helpers, ipywidgets\nipywidgets.Button()")
    notebook = new_notebook(cells=[cell])
    try:
        with kernel_config() as config:
            client = NotebookClient(notebook, timeout=60, kernel_name="python3", config=config)
            client.create_kernel_manager().kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            client.execute()
    except Exception as error:
        reason = f"{error.ename}: {error.evalue}" if isinstance(error, CellExecutionError) else error
        raise CourseError(f"A kernel could not run a cell: {reason}\n{REINSTALL}") from None
    if not any("widget-view" in kind for kind in cell.outputs[-1].get("data", {})):
        raise CourseError(f"The kernel runs, but does not display widgets.\n{REINSTALL}")
    if os.path.isabs(elsewhere) and not Path(elsewhere).is_relative_to(sys.prefix):
        return f"{sys.executable}\nBut plain Jupyter would use {elsewhere}.\nRun: {course.command('lab')}"
    return sys.executable


def widgets() -> str:
    """Half of a widget runs in the browser."""
    from jupyter_core.paths import jupyter_path
    from jupyterlab_server.config import get_federated_extensions

    installed = get_federated_extensions(jupyter_path("labextensions"))
    for extension in ("@jupyter-widgets/jupyterlab-manager", "anywidget"):
        if extension not in installed:
            raise CourseError(f"JupyterLab cannot show widgets: it does not have {extension}.\n{REINSTALL}")
    return "JupyterLab has the extensions for widgets"


def mcp_call() -> str:
    asyncio.run(_try_server(course.SERVERS / "calculator.py"))
    return "the calculator answered add(3, 2) with 5, over stdio"


async def _try_server(path: Path) -> None:
    from course_helpers.running.client import open_client
    from course_helpers.stdio import route_to

    async with open_client(route_to(path)) as client:
        await client.list_tools()
        if path.name == "calculator.py":
            result = await client.call_tool("add", {"a": 3, "b": 2})
            if result.structured_content != {"result": 5}:
                raise CourseError(f"add(3, 2) in {path} gave {result.structured_content or 'an error'}.")


def workspace() -> str:
    """The files that the lessons will use are the learner's copies, not the course's."""
    folder = course.learner_folder()
    if not course.is_workspace(folder):
        return f"there is no workspace here yet. To make one, run: {course.command('lab')}"
    faults = []
    for name in originals.names(originals.LESSONS, originals.SERVERS):
        if not (folder / name).exists():
            raise CourseError(f"{name} is missing.\nRun: {course.command('init', folder)}")
        try:
            _try_file(folder, name)
        except Exception as error:
            reason = _without_secrets(str(unwrap(error)))  # first, because a cut key is hard to recognise
            restore = course.command("restore", name, folder)
            faults.append(f"{name} does not work: {shorten(reason, 600)}")
            faults.append(f"To get the original and keep your version, run: {restore}")
    if faults:
        raise CourseError("\n".join(faults))
    return str(folder)


def _try_file(folder: Path, name: str) -> None:
    data = (folder / name).read_bytes()
    if name.endswith(".ipynb") and not originals.parse(data):
        raise CourseError("The file is damaged.")
    if name.endswith(".py") and data != originals.original(name):
        compile(data, name, "exec")
        if name.removeprefix("servers/") in STDIO_SERVERS:
            asyncio.run(_try_server(folder / name))


def model_call() -> str:
    from course_helpers.llm import loop, models

    return loop.prove(models.choose_model())


def local_model() -> str:
    from course_helpers.llm import local, loop, models

    if not local.model_file().is_file():
        return f"not set up. This model is optional. To set it up, run: {course.command('local-model')}"
    return loop.prove(models.local_model())


CHECKS = {
    "Versions": versions,
    "Kernel": kernel,
    "Widgets": widgets,
    "MCP call": mcp_call,
    "Workspace": workspace,
    "Model": model_call,
    "Local": local_model,
}


def examine() -> Iterator[tuple[bool, str, str]]:
    """Whether each check passed, its title, and words that are safe to paste."""
    for title, check in CHECKS.items():
        try:
            text = check()
            passed = True
        except Exception as raised:  # a broken installation can fail in any way
            text = _words_for(unwrap(raised))
            passed = False
        text = _without_home_folder(_without_secrets(text))
        yield passed, title, printable(shorten(text, 4000))


def _words_for(error: BaseException) -> str:
    if isinstance(error, CourseError):
        return str(error)
    return f"{type(error).__name__}: {error}\n{REINSTALL}"


def _without_secrets(text: str) -> str:
    try:
        from course_helpers.llm.settings import without_secrets
    except ImportError:  # the installation is broken, so nothing has read .env
        return Hider(os.environ).in_log(text)
    return without_secrets(text)


def _without_home_folder(text: str) -> str:
    """A command keeps its full paths, because ~ means nothing inside quotes, or to cmd on Windows."""
    homes = [
        home for home in (Path.home().resolve(), Path.home()) if home.name
    ]  # in a container, it may be /
    lines = []
    for line in text.split("\n"):
        start_of_command = line.find(course.command())
        if start_of_command < 0:
            start_of_command = len(line)
        prose = line[:start_of_command]
        for home in homes:
            prose = prose.replace(str(home), "~")
            prose = prose.replace(str(home).replace("\\", "\\\\"), "~")  # as Python quotes a Windows path
        lines.append(prose + line[start_of_command:])
    return "\n".join(lines)
