"""Ten learners run lesson 03 at once, on a real JupyterHub with the documented configuration."""

import os
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import psutil
import pytest

from course_helpers.files import course
from course_helpers.workspace import originals
from scripts.lab_browser import stop
from tests.jupyter_api import SECONDS, run_cells

pytestmark = [pytest.mark.classroom, pytest.mark.skipif(sys.platform != "linux", reason="a Linux set-up")]

LEARNERS = [f"learner{number}" for number in range(10)]
PROXY = Path(__file__).parent / "node_modules" / ".bin" / "configurable-http-proxy"

# For the test only: nobody can log in, and all ten run as one account, each in a scratch home folder.
OVERRIDES = """
c.JupyterHub.authenticator_class = "null"
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = "{root}/{{username}}"
c.JupyterHub.bind_url, c.JupyterHub.hub_bind_url, c.ConfigurableHTTPProxy.api_url = {urls}
c.ConfigurableHTTPProxy.command = [{proxy!r}]
c.JupyterHub.services = [dict(name="test", api_token={token!r})]
scopes = ["admin:users", "admin:servers", "tokens"]
c.JupyterHub.load_roles = [dict(name="test", services=["test"], scopes=scopes)]
"""
GREET = """
import os
from course_helpers.stdio import connect, disconnect
greeter = await connect("../servers/hello_raw.py")
await greeter.call_tool("hello", {"name": os.environ["JUPYTERHUB_USER"]})
await disconnect(greeter)
"""


def free_urls(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"http://127.0.0.1:{each.getsockname()[1]}" for each in sockets]


def wait_until(is_ready, log):
    deadline = time.monotonic() + SECONDS
    while not is_ready():
        assert time.monotonic() < deadline, log.read_text()[-3000:]
        time.sleep(0.5)


@pytest.fixture
def root():
    # Not tmp_path: the path of a kernel's socket may have only about 100 characters.
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def hub(root):
    assert PROXY.exists(), "The proxy is not installed. Run: make test-classroom"
    urls, token, log = free_urls(3), secrets.token_hex(), root / "hub.log"
    documented = (course.COURSE / "docs" / "jupyterhub_config.py").read_text()
    overrides = OVERRIDES.format(root=root, urls=urls, proxy=str(PROXY), token=token)
    (root / "jupyterhub_config.py").write_text(documented + overrides)
    with log.open("wb") as output:
        process = psutil.Popen(
            [sys.executable, "-m", "jupyterhub"], cwd=root, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        wait_until(lambda: process.poll() is not None or "JupyterHub is now running" in log.read_text(), log)
        assert process.poll() is None, log.read_text()[-3000:]
        headers = {"Authorization": f"token {token}"}
        with httpx2.Client(
            base_url=f"{urls[0]}/hub/api/", headers=headers, timeout=SECONDS, trust_env=False
        ) as api:
            yield process, urls[0], api
    finally:
        stop(process)


def mebibytes(hub_process):
    """Each learner's memory now: their server and all below it. PSS counts a shared page once in all."""
    used = {}
    for server in hub_process.children():
        with suppress(psutil.Error, KeyError):
            name = server.environ()["JUPYTERHUB_USER"]
            used[name] = sum(p.memory_full_info().pss for p in [server, *server.children(True)]) / 2**20
    return used


def test_ten_learners_run_lesson_03_at_once(hub, root):
    process, url, api = hub

    def log_in(name):
        api.post(f"users/{name}").raise_for_status()
        api.post(f"users/{name}/server").raise_for_status()
        wait_until(lambda: api.get(f"users/{name}").json()["server"], root / "hub.log")
        return api.post(f"users/{name}/tokens").raise_for_status().json()["token"]

    with ThreadPoolExecutor(len(LEARNERS)) as pool:
        tokens = dict(zip(LEARNERS, pool.map(log_in, LEARNERS), strict=True))
        idle, lesson = mebibytes(process), originals.find("3")
        runs = [pool.submit(run_cells, f"{url}/user/{n}/", tokens[n], lesson, [GREET]) for n in LEARNERS]
        samples = [idle]
        while wait(runs, timeout=1).not_done:
            samples.append(mebibytes(process))
    after = mebibytes(process)

    for name, run in zip(LEARNERS, runs, strict=True):
        assert "Calling tool: add" in run.result()
        log = (root / name / "mcp-course" / "servers" / "hello_raw.log").read_text()
        assert [learner for learner in LEARNERS if learner in log] == [name]
    assert "already in use" not in (root / "hub.log").read_text()
    neighbour = {"Authorization": f"token {tokens['learner1']}"}
    assert api.get(f"{url}/user/learner0/api/contents", headers=neighbour).status_code == 403

    peaks = [max(sample.get(name, 0) for sample in [*samples, after]) for name in LEARNERS]
    print(f"\nMiB per learner (PSS, median of {len(LEARNERS)}, on {os.cpu_count()} cores):")
    print(f"  logged in {statistics.median(idle.values()):.0f}")
    print(f"  after lesson 03 {statistics.median(after.values()):.0f}")
    print(f"  peak {statistics.median(peaks):.0f}, and the highest peak {max(peaks):.0f}")
