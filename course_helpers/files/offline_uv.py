"""`run_uv`: the real uv, with copies of the course's own libraries in place of PyPI.

Lesson 14 locks, builds and installs a project, and a lesson must run with no network. So we pack each
installed library that the project needs into a wheel again, and uv takes its packages from those wheels.
"""

import os
import shlex
import subprocess
import sys
import tomllib
from email import message_from_string
from functools import cache
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path
from zipfile import ZipFile

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from course_helpers.errors import CourseError
from course_helpers.files.scratch import scratch_folder

SETTINGS = """
offline = true
no-index = true
find-links = ["wheels"]
"""
WHEEL = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def run_uv(*words: str | Path, cwd: Path) -> None:
    """Print the command `uv WORDS`, and run it in the project folder `cwd`. It never uses the network."""
    arguments = [str(word) for word in words]
    print("$ uv", shlex.join(arguments))
    _pack_all(_requirements_of(cwd))

    finished = subprocess.run(
        [find_uv_bin(), *arguments],
        cwd=cwd,
        env=_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if finished.returncode != 0:
        raise CourseError(f"uv failed with this message:\n{finished.stderr.strip()}")


@cache
def _store() -> Path:
    """The folder with uv's settings, its cache and the wheels."""
    folder = scratch_folder()
    (folder / "wheels").mkdir()
    (folder / "uv.toml").write_text(SETTINGS, encoding="utf-8")
    return folder


def _environment() -> dict[str, str]:
    """The learner's own settings for uv, and their active virtual environment, must have no effect."""
    variables = {}
    for name, value in os.environ.items():
        if not name.startswith("UV_") and name not in ("VIRTUAL_ENV", "CONDA_PREFIX"):
            variables[name] = value
    variables["UV_CONFIG_FILE"] = str(_store() / "uv.toml")
    variables["UV_CACHE_DIR"] = str(_store() / "cache")
    variables["UV_PYTHON"] = sys.executable
    variables["NO_COLOR"] = "1"
    return variables


def _requirements_of(project: Path) -> list[Requirement]:
    path = project / "pyproject.toml"
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        to_run = settings.get("project", {}).get("dependencies", [])
        to_build = settings.get("build-system", {}).get("requires", [])
        return [Requirement(text) for text in [*to_run, *to_build]]
    except (OSError, tomllib.TOMLDecodeError, InvalidRequirement) as error:
        raise CourseError(f"{path} cannot be read: {error}\nCorrect that file, and try again.") from None


def _pack_all(requirements: list[Requirement]) -> None:
    """Pack these libraries, and also all the libraries that they need."""
    waiting = list(requirements)
    done = set()
    while waiting:
        requirement = waiting.pop()
        if requirement in done:
            continue
        done.add(requirement)
        library = _installed(requirement.name)
        _pack(library)
        for extra in ["", *requirement.extras]:
            waiting += _dependencies(library, extra)


def _installed(name: str) -> Distribution:
    try:
        return distribution(name)
    except PackageNotFoundError:
        raise CourseError(
            f"The project needs {name}. The course does not have that library, and run_uv cannot download.\n"
            "Check the spelling. If the name is right, run the same uv command in a terminal."
        ) from None


def _dependencies(library: Distribution, extra: str) -> list[Requirement]:
    """What the library needs on this machine, when it is installed with this extra."""
    needed = []
    for text in library.requires or []:
        requirement = Requirement(text)
        if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
            requirement.marker = None
            needed.append(requirement)
    return needed


def _metadata(library: Distribution) -> str:
    """uv locks for every system and every Python. We have only this machine's libraries, so we list those."""
    metadata = message_from_string("Metadata-Version: 2.1")
    metadata["Name"] = library.name
    metadata["Version"] = library.version
    always_needed = _dependencies(library, "")
    for requirement in always_needed:
        metadata["Requires-Dist"] = str(requirement)
    for extra in library.metadata.get_all("Provides-Extra", []):
        metadata["Provides-Extra"] = extra
        for requirement in _dependencies(library, extra):
            if requirement not in always_needed:
                metadata["Requires-Dist"] = f'{requirement} ; extra == "{extra}"'
    return metadata.as_string()


def _pack(library: Distribution) -> None:
    name = canonicalize_name(library.name).replace("-", "_")
    wheel = _store() / "wheels" / f"{name}-{library.version}-py3-none-any.whl"
    if wheel.exists():
        return

    info = f"{name}-{library.version}.dist-info"
    unfinished = _store() / "unfinished.zip"  # so that the stop button cannot leave half a wheel
    with ZipFile(unfinished, "w", strict_timestamps=False) as archive:
        for file in library.files or []:
            is_outside = file.parts[0] == ".."  # a command, which uv makes again from the entry points
            is_metadata = file.parts[0].endswith(".dist-info")
            if not is_outside and not is_metadata and file.suffix != ".pyc":
                archive.write(str(file.locate()), file.as_posix())
        archive.writestr(f"{info}/METADATA", _metadata(library))
        archive.writestr(f"{info}/WHEEL", WHEEL)
        archive.writestr(f"{info}/entry_points.txt", library.read_text("entry_points.txt") or "")
        paths = [*archive.namelist(), f"{info}/RECORD"]
        archive.writestr(f"{info}/RECORD", "".join(f'"{path}",,\n' for path in paths))
    unfinished.replace(wheel)
