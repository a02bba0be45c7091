import json
import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import chdir
from pathlib import Path

import pytest

from course_helpers.files.course import COURSE
from tests.real_hosts import learner

# Taken before the scratch home replaces it: pip needs the developer's index settings and cache.
INSTALLER = os.environ | {"PIP_CONSTRAINT": str(COURSE / "constraints.txt")}
NO_UPDATES_OR_TELEMETRY = {
    "COPILOT_AUTO_UPDATE": "false",
    "COPILOT_OFFLINE": "true",
    "GEMINI_TELEMETRY_ENABLED": "false",
    "MCP_AUTO_OPEN_ENABLED": "false",
    "MCP_INSPECTOR_SECRET_STORE": "memory",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
}
GEMINI_SETTINGS = {"general": {"enableAutoUpdate": False}, "privacy": {"usageStatisticsEnabled": False}}
CUBE = '''@mcp.tool()
def cube(n: float) -> float:
    """Multiply a number by itself, twice."""
    return n * n * n


'''


@pytest.fixture(scope="session")
def isolation():
    words = learner.isolation()
    if words is None:
        pytest.skip("The hosts must not reach the network, and this system does not allow `unshare --net`.")
    if not (learner.HERE / "node_modules").is_dir() or not shutil.which("node"):
        pytest.fail("Node or the hosts are not installed. Run `make test-hosts`.", pytrace=False)
    return words


@pytest.fixture(scope="session")
def project(isolation, tmp_path_factory):
    """The learner's folder, after the lesson's cells, the first terminal steps and the learner's own tool."""
    notebooks = tmp_path_factory.mktemp("lesson") / "mon été" / "notebooks"
    notebooks.mkdir(parents=True)
    names = {}
    with chdir(notebooks):
        for cell in learner.LESSON.cells:
            if cell.cell_type == "code" and "save_new(" in cell.source:
                exec(cell.source, names)
    folder = names["project"]

    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    set_up = ["bash", "-e", "-c", learner.blocks("bash")[0]]
    done = subprocess.run(set_up, cwd=folder, env=INSTALLER | {"PATH": path}, capture_output=True, text=True)
    assert done.stdout.endswith("Tools: ['multiply']\n6 times 7 is 42.0\n"), done.stdout + done.stderr

    server = folder / "server.py"
    server.write_text(server.read_text("utf-8").replace("if __name__", CUBE + "if __name__"), "utf-8")
    return folder


@pytest.fixture
def terminal(isolation, project, home, tmp_path):
    """A terminal of JupyterLab in the learner's folder. The hosts trust that folder and `tmp_path`."""
    npx = home / "bin" / "npx"
    npx.parent.mkdir()
    npx.write_text(f'#!/bin/sh\nexec {learner.python("npx.py")} "$@"\n')
    npx.chmod(0o755)

    trusted = [str(project), str(tmp_path)]
    for name, settings in [
        (".gemini/settings.json", GEMINI_SETTINGS),
        (".gemini/trustedFolders.json", dict.fromkeys(trusted, "TRUST_FOLDER")),
        (".copilot/config.json", {"trustedFolders": trusted}),
    ]:
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(json.dumps(settings))

    folders = [
        npx.parent,
        Path(sys.executable).parent,
        learner.HERE / "node_modules/.bin",
        os.environ["PATH"],
    ]
    variables = {"HOME": str(home), "LANG": "C.UTF-8", "PATH": os.pathsep.join(map(str, folders))}
    return learner.Terminal(project, variables | NO_UPDATES_OR_TELEMETRY, isolation)
