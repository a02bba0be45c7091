"""Which files are open in a running JupyterLab. Only the browser knows what was typed in those files."""

import json
from contextlib import suppress
from pathlib import Path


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
    response = httpx2.get(f"{server['url']}lab/api/workspaces", headers=headers, timeout=20, trust_env=False)
    tabs = set()
    for layout in response.json()["workspaces"]["values"]:
        for key in layout["data"]:  # such as "editor:servers/calculator.py"
            _, _, name = key.partition(":")
            tabs.add((root / name).resolve())
    return tabs
