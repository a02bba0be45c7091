"""Which files are open in a running JupyterLab. Only the browser knows what was typed in those files."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any


def open_tabs(folder: Path) -> set[Path]:
    """The files that are open in any JupyterLab that can see `folder`."""
    from jupyter_core.paths import jupyter_runtime_dir

    tabs: set[Path] = set()
    for file in Path(jupyter_runtime_dir()).glob("jpserver-*.json"):
        import httpx2

        with suppress(OSError, ValueError, LookupError, TypeError, httpx2.HTTPError):  # it has stopped
            tabs |= _tabs_of_server(file, folder)
    return tabs


def _tabs_of_server(file: Path, folder: Path) -> set[Path]:
    import httpx2
    import psutil

    server = json.loads(file.read_bytes())
    root = Path(server["root_dir"]).resolve()
    is_related = folder.is_relative_to(root) or root.is_relative_to(folder)
    if not is_related or not psutil.pid_exists(server["pid"]):
        return set()

    headers = {"Authorization": f"token {server['token']}"}
    with httpx2.Client(base_url=server["url"], headers=headers, timeout=20, trust_env=False) as api:
        sessions = api.get("api/sessions").json()
        layouts = api.get("lab/api/workspaces").json()["workspaces"]["values"]
    names = open_names(sessions, layouts, started=file.stat().st_mtime)
    return {(root / name).resolve() for name in names}


def open_names(sessions: list[Any], layouts: list[Any], started: float) -> set[str]:
    """A notebook is open if a page is connected to its kernel. Other files are known only from layouts.

    JupyterLab saves a layout for each browser tab, and keeps that layout for ever after the tab is closed.
    So a layout does not count if it is older than the server, or if it lists a notebook that is not open.
    """
    connected = {session["path"] for session in sessions if session["kernel"]["connections"]}
    abandoned = {session["path"] for session in sessions} - connected

    names = set(connected)
    for layout in layouts:
        listed = {key.partition(":")[2] for key in layout["data"]}  # such as "editor:servers/calculator.py"
        saved = datetime.fromisoformat(layout["metadata"]["last_modified"]).timestamp()
        if saved >= started and not listed & abandoned:
            names |= listed
    return names
