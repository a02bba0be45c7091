"""The course's speed targets, each as a ratio measured in one run: `make bench [PART=notebooks]`."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import nbformat

from course_helpers.files import course
from course_helpers.workspace import originals
from scripts import bench_ask, bench_connect, bench_export, bench_local, bench_raw, bench_shop
from scripts.runner import Scratch

RELEASE_WITH_SIXTEEN_LESSONS = "b86c9a7"

# The least that a lesson can cost: import both libraries, start one SDK server and make one request.
FLOOR = """
import sys, tempfile
import openai
from mcp import Client, StdioServerParameters, stdio_client

server = StdioServerParameters(command=sys.executable, args=[{server!r}])
with tempfile.TemporaryFile("w") as log:
    async with Client(stdio_client(server, log)) as client:
        await client.list_tools()
"""


def seconds(*command: str | Path, cwd: Path, env: Mapping[str, str] | None = None) -> float:
    start = time.perf_counter()
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, errors="replace")
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{(result.stdout + result.stderr)[-2000:]}")
    return time.perf_counter() - start


def verdict(ratio: float, target: float) -> str:
    return f"(target: at most {target:g}, {'met' if ratio <= target else 'MISSED'})"


def notebooks() -> None:
    with tempfile.TemporaryDirectory() as root:
        scratch = Scratch.make(Path(root))
        folder = scratch.temp  # inside a workspace, the kernel would also load the course's helpers
        cells = [nbformat.v4.new_code_cell(FLOOR.format(server=str(course.SERVERS / "calculator.py")))]
        language = {"language_info": {"name": "python"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=language), folder / "floor.ipynb")
        papermill = [sys.executable, "-m", "papermill", "--kernel", "python3", "floor.ipynb", "out.ipynb"]
        # A machine's speed changes from minute to minute, so we measure the floor before and after.
        floors = [seconds(*papermill, cwd=folder, env=scratch.environment()) for _ in range(3)]
        total = seconds("make", "test-notebooks", cwd=course.COURSE)
        floors += [seconds(*papermill, cwd=folder, env=scratch.environment()) for _ in range(3)]
    floor = statistics.median(floors)
    count = len(originals.names(originals.LESSONS))
    ratio = total / count / floor
    print(f"make test-notebooks: {total:.0f} s for {count} notebooks, against a floor of {floor:.1f} s")
    print(f"  {ratio:.2f} floors per notebook {verdict(ratio, 0.6)}")


def setup() -> None:
    """The same pinned packages both ways, each into a new copy of the checkout and with empty caches."""
    ignored = shutil.ignore_patterns(
        ".venv", ".git", ".tools", ".env", "node_modules", "workspace", "*cache*"
    )
    with tempfile.TemporaryDirectory() as root:
        ours, plain = (Path(shutil.copytree(course.COURSE, Path(root, n), ignore=ignored)) for n in "ab")
        cold = {**os.environ, "UV_CACHE_DIR": str(Path(root, "cache")), "PIP_NO_CACHE_DIR": "1"}
        with_uv = seconds(sys.executable, "scripts/bootstrap.py", cwd=ours, env=cold)
        with_pip = seconds(sys.executable, "-m", "venv", ".venv", cwd=plain)
        pip = plain / ".venv" / ("Scripts" if os.name == "nt" else "bin") / "pip"
        with_pip += seconds(pip, "install", "-c", "constraints.txt", "-e", ".", cwd=plain, env=cold)
    print(f"Cold set-up: {with_uv:.0f} s, against {with_pip:.0f} s with plain pip")
    print(f"  {with_uv / with_pip:.2f} of pip's time {verdict(with_uv / with_pip, 0.25)}")


def tests() -> None:
    """`make test`, compared with release 0.2.0, which had sixteen lessons. This takes about 20 minutes."""
    total = seconds("make", "test", cwd=course.COURSE)
    quick = seconds("make", "test-quick", cwd=course.COURSE)
    with tempfile.TemporaryDirectory() as root:
        release = Path(root)
        seconds("git", "clone", course.COURSE, release, cwd=release)
        seconds("git", "checkout", RELEASE_WITH_SIXTEEN_LESSONS, cwd=release)
        seconds(sys.executable, "scripts/bootstrap.py", "--extra", "dev", cwd=release)
        baseline = seconds("make", "test", cwd=release)
    print(f"make test: {total:.0f} s, against {baseline:.0f} s in release 0.2.0")
    print(f"  {total / baseline:.2f} times as long {verdict(total / baseline, 1)}")
    print(f"make test-quick: {quick:.0f} s")
    print(f"  {quick / total:.2f} of the time of make test {verdict(quick / total, 0.25)}")


PARTS = {
    "notebooks": notebooks,
    "tests": tests,
    "setup": setup,
    "raw": bench_raw.run,
    "connect": bench_connect.run,
    "ask": bench_ask.run,
    "shop": bench_shop.run,
    "export": bench_export.run,
    "local": bench_local.run,
}

if __name__ == "__main__":
    if unknown := [part for part in sys.argv[1:] if part not in PARTS]:
        sys.exit(f"There is no part {unknown[0]!r}. Choose from: {', '.join(PARTS)}.")
    # Without cached bytecode, every process would compile the course again, and no baseline would.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    quick_parts = [part for part in PARTS if part != "tests"]
    for part in sys.argv[1:] or quick_parts:
        PARTS[part]()
        sys.stdout.flush()
