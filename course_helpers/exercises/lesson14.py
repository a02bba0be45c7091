"""Checks, hints and solutions for 14_package_and_deploy."""

import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from itertools import pairwise
from typing import Any
from zipfile import Path as ZipPath
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder
from httpx2 import ASGITransport, AsyncClient, Response
from mcp.server import MCPServer
from packaging.requirements import Requirement
from starlette.applications import Starlette

from course_helpers.exercises.grading import Exercise, NotYet, near_miss
from course_helpers.exercises.probes import result_of, written
from course_helpers.exercises.solutions import read_solution
from course_helpers.files.scratch import scratch_folder

FILES = {
    "weather.py": "import mcp, stations\n\ndef run(): ...\n",
    "stations.py": "STATIONS = []\n",
    ".env": "WEATHER_KEY=made-up\n",
}
HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}}
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
MOUNT_ADVICE = "The MCP app already has the path /mcp, so mount it at /."
REFUSALS = {
    421: "The site refuses its own name. Put the argument name in the list allowed_hosts.",
    404: f"There is nothing at /mcp. {MOUNT_ADVICE}",
    307: f"/mcp is only a redirect. {MOUNT_ADVICE}",
}
OLD = "a" * 64
NEW = "b" * 64


@dataclass(frozen=True)
class Wheel:
    files: list[str]
    commands: dict[str, str]  # for each command, its entry point
    dependencies: dict[str, Requirement]


def check_project(pyproject: str) -> None:
    if not isinstance(pyproject, str):
        raise NotYet("Give the check the text of pyproject.toml, as a string.")
    wheel = read_wheel(build_wheel(pyproject))
    expect_files(wheel.files)
    expect_command(wheel.commands)
    expect_dependencies(wheel.dependencies)


def build_wheel(pyproject: str) -> str:
    """Build FILES with this pyproject.toml, and return the path of the wheel."""
    folder = scratch_folder()
    for name, text in {**FILES, "pyproject.toml": pyproject}.items():
        (folder / name).write_text(text, encoding="utf-8")
    try:
        paths = list(WheelBuilder(str(folder)).build(directory=str(folder / "dist")))
    except tomllib.TOMLDecodeError as error:
        raise NotYet(f"The text is not valid TOML, the format of pyproject.toml: {error}") from None
    except (ValueError, TypeError, OSError) as error:
        raise NotYet(f"The build failed: {error}") from None
    return paths[0]


def read_wheel(path: str) -> Wheel:
    with ZipFile(path) as archive:
        info = next(entry for entry in ZipPath(archive).iterdir() if entry.name.endswith(".dist-info"))
        package = PathDistribution(info)
        scripts = package.entry_points.select(group="console_scripts")
        requirements = [Requirement(text) for text in package.requires or []]
        return Wheel(
            files=[name for name in archive.namelist() if not name.startswith(info.name)],
            commands={script.name: script.value for script in scripts},
            dependencies={requirement.name.lower(): requirement for requirement in requirements},
        )


def expect_files(files: list[str]) -> None:
    tried = "building the wheel"
    listed = ", ".join(files) or "no files"
    if any(name.endswith(".env") for name in files):
        raise NotYet("The wheel holds .env, so everyone who gets it can read the key.", tried, actual=listed)
    for name in ("weather.py", "stations.py"):
        if name not in files:
            raise NotYet(f"The wheel lacks {name}, so the server cannot start.", tried, actual=listed)


def expect_command(commands: dict[str, str]) -> None:
    if "forecast" not in commands:
        mistake = f"There is no command forecast. {near_miss('forecast', commands)}"
        raise NotYet(mistake.strip(), "building the wheel")

    module, colon, function = commands["forecast"].replace(" ", "").partition(":")
    if not colon or module.endswith(".py"):
        mistake = "An entry point is written module:function, with no .py after the module's name."
    elif module != "weather":
        mistake = f"The function that starts the server is not in a module named {module}."
    elif function != "run":
        mistake = f"weather.py has no function named {function}."
    else:
        return
    raise NotYet(mistake, "the command forecast", actual=commands["forecast"])


def expect_dependencies(dependencies: dict[str, Requirement]) -> None:
    if "mcp" not in dependencies:
        raise NotYet("mcp is not among the dependencies, so it is not installed on a user's machine.")
    for name in ("stations", "weather"):
        if name in dependencies:
            raise NotYet(
                f"{name} is your own file, so remove it from the dependencies. "
                "Otherwise your users would download a stranger's package with that name."
            )

    sdk = dependencies["mcp"]
    good_versions = [f"2.{minor}.0" for minor in range(4, 30)]
    good_versions += re.findall(r"\b2\.\d+\.\d+", str(sdk))  # such as the 2.4.1 in ==2.4.1
    if not any(sdk.specifier.contains(version) for version in good_versions):
        raise NotYet("This allows no release of the SDK from 2.4 up to 3.", actual=str(sdk))
    for version in ("1.9.0", "2.0.0", "2.3.0"):
        if sdk.specifier.contains(version):
            raise NotYet(f"This allows version {version} of the SDK. Add a lower limit.", actual=str(sdk))
    for version in ("3.0.0", "3.1.0", "4.0.0"):
        if sdk.specifier.contains(version):
            raise NotYet(f"This allows version {version} of the SDK. Add an upper limit.", actual=str(sdk))


async def check_site(my_site: Callable[..., Any]) -> None:
    for name in ("wiki.example.org", "mcp.shop.example"):
        mcp = MCPServer("check", log_level=None)
        site = written(await result_of(f"my_site(mcp, {name!r})", my_site, mcp, name), "my_site")
        if not isinstance(site, Starlette):
            raise NotYet(f"my_site must return a Starlette app, but it returned a {type(site).__name__}.")

        failure = None
        async with (
            site.router.lifespan_context(site),
            AsyncClient(transport=ASGITransport(site), base_url="http://127.0.0.1") as http,
        ):
            try:
                await expect_health(http, site, name)
                await expect_both_eras(http, name)
                await expect_refusals(http, name)
            except NotYet as mistake:  # if it left the lifespan, it would be logged as the site's own crash
                failure = mistake
        if failure:
            raise failure


async def post(http: AsyncClient, era: str, headers: dict[str, str]) -> Response:
    if era == "handshake":
        request: dict[str, Any] = {"method": "initialize", "params": HANDSHAKE}
    else:
        request = {"method": "tools/list", "params": {"_meta": META}}
        headers = headers | {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/list"}
    return await http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, **request}, headers=headers)


async def expect_health(http: AsyncClient, site: Starlette, name: str) -> None:
    paths = [getattr(route, "path", None) for route in site.routes]  # the path of a mount at / is ""
    for host in (name, "10.0.0.7:8000"):
        response = await http.get("/health", headers={"Host": host})
        if response.status_code == 200:
            continue
        mistake = "The health check fails."
        if "/health" not in paths:
            mistake += " The site has no route with the path /health."
        elif "" in paths[: paths.index("/health")]:
            mistake += " Routes are tried in order, and a mount at / takes every path."
        raise NotYet(mistake, f"GET /health with Host: {host}", "200", response.status_code)


async def expect_both_eras(http: AsyncClient, name: str) -> None:
    for era in ("stateless", "handshake"):
        tried = f"a POST to /mcp in the {era} era, with Host: {name}"
        try:
            response = await post(http, era, {"Host": name})
        except RuntimeError as error:
            if "Task group is not initialized" not in str(error):  # the SDK has no type for this error
                raise
            mistake = "The session manager is not running. The outer app's lifespan must run it."
            raise NotYet(mistake, tried, "200", str(error)) from None

        if response.status_code != 200:
            mistake = REFUSALS.get(response.status_code, "The site refused a good request.")
            raise NotYet(mistake, tried, "200", f"{response.status_code} {response.text}")
        if "Mcp-Session-Id" in response.headers:
            raise NotYet("The site opened a session, and another replica would not know that session.", tried)


async def expect_refusals(http: AsyncClient, name: str) -> None:
    for header, value in [
        ("Host", "other.example"),
        ("Host", "localhost:80"),
        ("Host", "127.0.0.1:8000"),
        ("Origin", "https://other.example"),
    ]:
        response = await post(http, "stateless", {"Host": name, header: value})
        if response.is_success:
            mistake = f"The site accepts a foreign {header}. Its transport_security must refuse this request."
            raise NotYet(mistake, f"a POST to /mcp with {header}: {value}", "a refusal", "200")


async def check_keys(rollout: Callable[..., Any]) -> None:
    steps = written(await result_of("rollout(old, new)", rollout, OLD, NEW), "rollout")
    with suppress(TypeError):
        steps = list(steps)
    if not isinstance(steps, list) or not all(isinstance(keys, list | tuple) for keys in steps):
        raise NotYet("Return a list of steps, where each step is a list of keys.", actual=named(steps))

    steps = [list(keys) for keys in steps]
    for keys in steps:
        if keys not in ([OLD], [NEW], [OLD, NEW], [NEW, OLD]):
            mistake = "Each list must hold the argument old, the argument new, or both, and no key twice."
            raise NotYet(mistake, actual=named(keys))
    if not steps or steps[0] != [OLD] or steps[-1] != [NEW]:
        raise NotYet("The steps must start with [old], and end with [new].", actual=named(steps))

    for before, after in pairwise(steps):
        tried = f"the step from {named(before)} to {named(after)}"
        expect_to_open(tried, sealer=before, opener=after)
        expect_to_open(tried, sealer=after, opener=before)


def expect_to_open(tried: str, sealer: list[str], opener: list[str]) -> None:
    if sealer[0] not in opener:
        mistake = (
            f"A replica with {named(sealer)} seals with {named(sealer[0])}, "
            f"and a replica with {named(opener)} cannot open that state."
        )
        raise NotYet(mistake, tried)


def named(keys: Any) -> str:
    """The keys as the learner wrote them, such as [old, new]."""
    return repr(keys).replace(repr(OLD), "old").replace(repr(NEW), "new")


EXERCISES = [
    Exercise(
        name="14.project",
        title="a wheel that works elsewhere",
        check=check_project,
        hints=(
            "Compare three parts with the lesson's pyproject.toml: dependencies, scripts and only-include.",
            "weather.py imports two things: mcp is a dependency, and stations is a file to include.",
            'An entry point is written "module:function". The table gives the name of the function.',
        ),
        solution=read_solution("14_project.py"),
    ),
    Exercise(
        name="14.site",
        title="mount it yourself",
        check=check_site,
        hints=(
            "Two mistakes are in the call of Starlette. Compare that call with the end of make_site.",
            "Remove host= from streamable_http_app. Give it stateless_http= and transport_security= instead.",
            "TransportSecuritySettings(allowed_hosts=[name]) refuses every other Host, and every Origin.",
        ),
        solution=read_solution("14_site.py"),
        causes={
            r"asynchronous context manager protocol|takes [01] positional": (
                "lifespan= takes a function of one argument, the app, that returns mcp.session_manager.run()."
            )
        },
    ),
    Exercise(
        name="14.keys",
        title="change the key, and lose no answer",
        check=check_keys,
        hints=(
            "No replica may seal with the new key until every replica has the new key in its list.",
            "You need two lists between [old] and [new]. Both lists hold both keys, in different orders.",
        ),
        solution=read_solution("14_keys.py"),
    ),
]
