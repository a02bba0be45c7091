"""Install the course into .venv when that is needed, then run a command from there.

    python scripts/bootstrap.py mcp-course lab
    python scripts/bootstrap.py --extra dev pytest

With `--extra frameworks`, it uses a second environment, .tools/frameworks. That extra brings `rich`, and
the SDK logs in another form whenever `rich` is installed. So the other lessons stay without it.

It uses only the standard library, and only syntax that an old Python 3 can read as far as the version check.
"""

import argparse
import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(
        f"The course needs Python 3.11 or later, and this is {sys.version.split()[0]}: "
        "install a newer one and use it, as in `make lab PYTHON=python3.12`."
    )

ROOT = Path(__file__).resolve().parent.parent
EXTRAS = ["dev", "classroom", "frameworks", "interop", "local"]
# If this Python has pip, that can fill .venv, which saves the seconds that it takes to put one there first.
HAS_OWN_PIP = importlib.util.find_spec("pip") is not None


class Venv:
    """The places in one virtual environment. `name` is its folder, relative to the course's folder."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = ROOT / name
        self.programs = self.folder / ("Scripts" if os.name == "nt" else "bin")
        self.python = self.programs / ("python.exe" if os.name == "nt" else "python")
        self.stamp = self.folder / "course-installed.json"


def venv_for(extras: list[str]) -> Venv:
    if "frameworks" in extras:
        return Venv(".tools/frameworks")
    return Venv(".venv")


def succeeds(*command: str | Path) -> bool:
    # From ROOT and with relative paths, because uv splits the path of a constraints file at its spaces.
    return subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode == 0


def make_venv(venv: Venv) -> None:
    if venv.python.is_symlink() and not venv.python.exists():
        sys.exit(f"The Python that made {venv.folder} is gone. Delete that folder and run this again.")
    is_ready = venv.python.exists() and (HAS_OWN_PIP or shutil.which("pip", path=venv.programs))
    options = ["--without-pip"] if HAS_OWN_PIP else []
    if not is_ready and not succeeds(sys.executable, "-m", "venv", *options, venv.folder):
        sys.exit(f"Could not make {venv.name}. On Debian or Ubuntu, install python3-venv and run this again.")


def install(venv: Venv, extras: list[str], everything_again: bool) -> None:
    project = f".[{','.join(extras)}]" if extras else "."
    pinned = ["--quiet", "--constraint", "constraints.txt"]
    wanted = [*pinned, "--editable", project, "pip"]  # for %pip in a cell
    wanted += ["--force-reinstall"] if everything_again else []
    pip = [sys.executable if HAS_OWN_PIP else str(venv.python), "-m", "pip", "--python", str(venv.python)]
    pip += ["--disable-pip-version-check", "install"]
    uv = [str(venv.python), "-m", "uv", "pip", "install", "--python", str(venv.python), "--compile-bytecode"]
    has_uv = shutil.which("uv", path=venv.programs) or succeeds(*pip, *pinned, "uv")
    if has_uv and succeeds(*uv, *wanted):
        return
    # uv is several times faster, but does not read pip's settings, where a company names its own index.
    print("Trying again with pip, which is slower.", file=sys.stderr)
    if not succeeds(*pip, *wanted):
        sys.exit("Could not install the course. The reason is above: check the network, then run this again.")


def set_up(venv: Venv, extras: list[str]) -> None:
    """Install, unless these extras were already installed here from the same two files."""
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    try:
        before = dict(json.loads(venv.stamp.read_bytes()))
    except (OSError, ValueError, TypeError):
        before = {}
    extras = sorted({*extras, *before.get("extras", [])})
    now = {"folder": str(ROOT), "recipe": hashlib.sha256(recipe).hexdigest(), "extras": extras}
    if now == before and venv.python.exists():
        return
    print(
        f"Installing the course into {venv.name}. The first time, this takes about a minute.", file=sys.stderr
    )
    make_venv(venv)
    # Each installed program names its interpreter by full path, so all of them break when the folder moves.
    install(venv, extras, everything_again=before.get("folder", str(ROOT)) != str(ROOT))
    venv.stamp.write_text(json.dumps(now))


def run(venv: Venv, command: list[str]) -> None:
    os.environ["PATH"] = os.pathsep.join([str(venv.programs), os.environ.get("PATH", os.defpath)])
    program = shutil.which(command[0])
    if program is None:
        sys.exit(
            f"There is no program {command[0]!r} in {venv.name}. To open the course, use: mcp-course lab"
        )
    if os.name == "nt":  # there, exec would hand the prompt back while the program still runs
        sys.exit(subprocess.call([program, *command[1:]]))
    os.execv(program, [program, *command[1:]])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--extra", action="append", default=[], choices=EXTRAS)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="what to run afterwards")
    arguments = parser.parse_args()
    venv = venv_for(arguments.extra)
    set_up(venv, arguments.extra)
    if arguments.command:
        run(venv, arguments.command)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
