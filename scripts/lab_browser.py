"""The real `mcp-course lab` or `slides`, or Notebook 7, in a scratch workspace, driven in Chromium."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import Page, Request, sync_playwright

from course_helpers.errors import CourseError
from course_helpers.workspace.kernels import kernel_config
from course_helpers.workspace.lab_kernels import server_options
from scripts.runner import Scratch

SECONDS = 180  # only ever waited out when something is broken
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
PANEL = "window.jupyterapp.shell.currentWidget"


@dataclass(frozen=True)
class Lab:
    page: Page
    url: str
    workspace: Path
    outside: list[str]  # what the page tried to load from anywhere but its own server

    def command(self, name: str, **arguments: Any) -> None:
        """Run a JupyterLab command, such as `notebook:run-cell`, and wait for it."""
        self.page.evaluate("async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments])

    def open(self, notebook: str) -> None:
        """Open a notebook by its path in the workspace, and wait for its kernel."""
        self.command("docmanager:open", path=notebook)
        self.page.wait_for_function(f"path => {PANEL}?.context?.path === path", arg=notebook)
        self.wait_idle()

    def load(self, url: str | None = None) -> None:
        """Go to `url`, or reload the page, and wait for its notebook to be drawn."""
        if url is None:
            self.page.reload()
        else:
            self.page.goto(url)
        self.page.wait_for_function(f"window.jupyterapp && {PANEL}?.context?.isReady")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def second_tab(self) -> "Lab":
        """The same address in another tab of the same browser."""
        other = replace(self, page=self.page.context.new_page())
        other.load(self.page.url)
        return other

    def wait_idle(self) -> None:
        self.page.wait_for_function(f"{PANEL}?.sessionContext?.kernelDisplayStatus === 'idle'")

    def run_all(self) -> None:
        # Not awaited in the page, where a stuck cell would wait without a time limit.
        self.page.evaluate("""() => {
            window.ranAll = false;
            jupyterapp.commands.execute('notebook:run-all-cells').finally(() => { window.ranAll = true });
        }""")
        self.page.wait_for_function("window.ranAll")
        self.wait_idle()
        self.require_no_error()

    def require_no_error(self) -> None:
        for index, cell in enumerate(self.cells()):
            failed = [output for output in cell.get("outputs", []) if output["output_type"] == "error"]
            if failed and "raises-exception" not in cell["metadata"].get("tags", []):
                raise CourseError(f"Cell {index + 1} failed: {failed[0]['ename']}: {failed[0]['evalue']}")

    def cells(self) -> list[dict[str, Any]]:
        """The open notebook's cells, as they would be saved."""
        return list(self.page.evaluate(f"{PANEL}.model.toJSON().cells"))

    def theme(self, name: str) -> None:
        """Switch to "light" or "dark"."""
        theme = f"JupyterLab {name.title()}"
        self.command("apputils:change-theme", theme=theme)
        self.page.wait_for_selector(f"body[data-jp-theme-name='{theme}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")


def _chromium() -> str:
    if os.environ.get("CHROMIUM"):
        return os.environ["CHROMIUM"]
    for name in BROWSERS:
        program = shutil.which(name)
        if program:
            return program
    raise CourseError("There is no Chromium on PATH.\nInstall it, or set CHROMIUM to its full path.")


@contextmanager
def open_page() -> Iterator[Page]:
    program = _chromium()
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        context = browser.new_context(viewport={"width": 1280, "height": 720})
        context.set_default_timeout(SECONDS * 1000)
        yield context.new_page()


@contextmanager
def serve(
    command: Sequence[str | Path], folder: Path, environment: Mapping[str, str]
) -> Iterator[dict[str, Any]]:
    """Run a command that starts JupyterLab, from `folder`. Gives the server's `url` and `token`."""
    runtime = folder / "runtime"
    log = folder / "jupyterlab.log"
    for earlier in runtime.glob("jpserver-*.json"):  # left by a server of ours that had to be killed
        earlier.unlink()
    with log.open("wb") as output:
        server = psutil.Popen(
            [*map(str, command), "--no-browser", "--port=0", "--expose-app-in-browser"],
            cwd=folder,
            env={**environment, "JUPYTER_RUNTIME_DIR": str(runtime)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + SECONDS
        while not _server_info(runtime):
            if server.poll() is not None or time.monotonic() > deadline:
                raise CourseError(f"JupyterLab did not start:\n{log.read_text('utf-8', 'replace')[-2000:]}")
            time.sleep(0.1)
        yield _server_info(runtime)
    finally:
        stop(server)


def _server_info(runtime: Path) -> dict[str, Any]:
    """Empty until the server has written its file, and has bound its port, which it does afterwards."""
    for file in runtime.glob("jpserver-*.json"):
        with suppress(ValueError, OSError):
            info: dict[str, Any] = json.loads(file.read_bytes())
            socket.create_connection(("127.0.0.1", info["port"])).close()
            return info
    return {}


def stop(process: psutil.Popen) -> None:
    """Stop a process that we started, and whatever it started."""
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        process.terminate()
        with suppress(psutil.TimeoutExpired):
            process.wait(20)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()


@contextmanager
def start_lab(scratch: Scratch, *arguments: str) -> Iterator[Lab]:
    """`mcp-course ARGUMENTS`, with the page on the notebook that the command opens."""
    command = [sys.executable, "-m", "course_helpers", *arguments, str(scratch.workspace)]
    with _opened(command, scratch, scratch.environment(), "") as lab:
        yield lab


@contextmanager
def start_notebook(scratch: Scratch, notebook: str, *options: str) -> Iterator[Lab]:
    """A plain `jupyter notebook`, with none of the course's settings, and with no `mcp-course` on PATH."""
    environment = scratch.environment() | {"PATH": os.defpath}
    del environment["JUPYTER_CONFIG_PATH"], environment["JUPYTER_PATH"]
    command = [sys.executable, "-m", "notebook", f"--ServerApp.root_dir={scratch.workspace}", *options]
    command += ["--allow-root", "--ip=127.0.0.1"]
    with (
        kernel_config() as config,
        _opened([*command, *server_options(config)], scratch, environment, f"notebooks/{notebook}") as lab,
    ):
        yield lab


@contextmanager
def _opened(
    command: Sequence[str], scratch: Scratch, environment: Mapping[str, str], path: str
) -> Iterator[Lab]:
    with serve(command, scratch.home, environment) as server, open_page() as page:
        lab = Lab(page, server["url"], scratch.workspace, [])

        def note_if_outside(request: Request) -> None:
            if urlsplit(request.url).netloc not in ("", urlsplit(lab.url).netloc):
                lab.outside.append(request.url)

        page.on("request", note_if_outside)
        lab.load(f"{lab.url}{path}?token={server['token']}")
        lab.wait_idle()
        yield lab
