"""Checks, hints and solutions for 14_package_and_deploy."""

import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import PathDistribution
from itertools import pairwise, permutations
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


def built(pyproject: str) -> str:
    """The path of the wheel that this text makes of FILES."""
    folder = scratch_folder()
    for name, text in {**FILES, "pyproject.toml": pyproject}.items():
        (folder / name).write_text(text, encoding="utf-8")
    try:
        return next(iter(WheelBuilder(str(folder)).build(directory=str(folder / "dist"))))
    except tomllib.TOMLDecodeError as error:
        raise NotYet(f"The text is not valid TOML: {error}") from None
    except (ValueError, TypeError, OSError) as error:
        raise NotYet(f"The build failed: {error}") from None


async def check_project(pyproject: str) -> None:
    if not isinstance(pyproject, str):
        raise NotYet("Give the check the text of pyproject.toml, as a string.")
    with ZipFile(built(pyproject)) as wheel:
        [info] = [it for it in ZipPath(wheel).iterdir() if it.name.endswith(".dist-info")]
        files = [name for name in wheel.namelist() if not name.startswith(info.name)]
        package = PathDistribution(info)
        commands = {it.name: it.value for it in package.entry_points.select(group="console_scripts")}
        needs = {it.name.lower(): it for it in map(Requirement, package.requires or [])}
    tried, listed = "building the wheel", ", ".join(files) or "no files"
    if any(name.endswith(".env") for name in files):
        raise NotYet("The wheel holds .env, so whoever gets it has the key.", tried, actual=listed)
    for name in ("weather.py", "stations.py"):
        if name not in files:
            raise NotYet(f"The wheel lacks {name}, so the server cannot start.", tried, actual=listed)
    if "forecast" not in commands:
        raise NotYet(f"There is no command forecast. {near_miss('forecast', commands)}".strip(), tried)
    module, colon, function = (part.strip() for part in commands["forecast"].partition(":"))
    if (module, function) != ("weather", "run"):
        if not colon or module.endswith(".py"):
            cause = "An entry point is written module:function, with no .py."
        elif module != "weather":
            cause = f"The function that starts the server is not in a module named {module}."
        else:
            cause = f"weather.py has no function named {function}."
        raise NotYet(cause, "the command forecast", actual=commands["forecast"])
    if "mcp" not in needs:
        raise NotYet("mcp is not among the dependencies, so nothing installs it on a user's machine.")
    if own := sorted(needs.keys() & {"stations", "weather"}):
        raise NotYet(f"{own[0]} is your own file. As a dependency, it would fetch a stranger's package.")
    allowed = needs["mcp"].specifier
    known = [f"2.{minor}.{patch}" for minor in range(4, 30) for patch in range(10)]
    if not any(allowed.filter([*known, *re.findall(r"\b2\.\d+\.\d+", str(allowed))])):
        raise NotYet("This allows no release of the SDK from 2.4 up to 3.", actual=str(needs["mcp"]))
    for version in allowed.filter(["1.9.0", "2.0.0", "2.3.0", "3.0.0", "3.1.0", "4.0.0"]):
        side = "an upper" if version > "3" else "a lower"
        message = f"This allows version {version} of the SDK. It needs {side} limit that keeps that out."
        raise NotYet(message, actual=str(needs["mcp"]))


async def post(http: AsyncClient, era: str, **headers: str) -> Response:
    method, params = ("initialize", HANDSHAKE) if era == "handshake" else ("tools/list", {"_meta": META})
    if era == "stateless":
        headers |= {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": method}
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return await http.post("/mcp", json=body, headers=headers)


async def try_doors(http: AsyncClient, name: str) -> None:
    for host in (name, "10.0.0.7:8000"):
        if (status := (await http.get("/health", headers={"Host": host})).status_code) != 200:
            rule = " Routes are tried in order, and a mount at / takes every path." if status == 404 else ""
            raise NotYet(f"The health route does not answer.{rule}", f"Host: {host}", "200", str(status))
    for era in ("stateless", "handshake"):
        tried = f"a POST to /mcp in the {era} era, with Host: {name}"
        try:
            response = await post(http, era, Host=name)
        except RuntimeError as error:
            if "Task group is not initialized" not in str(error):
                raise
            message = "The session manager is not running. The outer app's lifespan must run it."
            raise NotYet(message, tried, "200", str(error)) from None
        if response.status_code != 200:
            cause = {
                421: "The site refuses its own name. List the argument name in allowed_hosts.",
                404: "Nothing is at /mcp. The inner app has /mcp in its own path, so mount it at /.",
                307: "/mcp is only a redirect. The inner app has /mcp in its own path, so mount it at /.",
            }.get(response.status_code, "A good request was refused.")
            raise NotYet(cause, tried, "200", f"{response.status_code} {response.text}")
        if "Mcp-Session-Id" in response.headers:
            raise NotYet("The site opened a session, which another replica would not know.", tried)
    for header, value in [
        ("Host", "other.example"),
        ("Host", "localhost:80"),
        ("Host", "127.0.0.1:8000"),
        ("Origin", "https://other.example"),
    ]:
        if (await post(http, "stateless", **{"Host": name, header: value})).is_success:
            message = f"The site accepts a foreign {header}. Its transport_security must refuse that."
            raise NotYet(message, f"a POST to /mcp with {header}: {value}", "a refusal", "200")


async def check_site(my_site: Callable[..., Any]) -> None:
    for name in ("wiki.example.org", "mcp.shop.example"):
        mcp = MCPServer("check", log_level=None)
        site = written(await result_of(f"my_site(mcp, {name!r})", my_site, mcp, name), "my_site")
        if not isinstance(site, Starlette):
            raise NotYet(f"my_site must return a Starlette app, and this is a {type(site).__name__}.")
        failure = None
        async with (
            site.router.lifespan_context(site),
            AsyncClient(transport=ASGITransport(site), base_url="http://127.0.0.1") as http,
        ):
            try:
                await try_doors(http, name)
            except NotYet as mistake:  # raised in here, it would be logged as the site's own crash
                failure = mistake
        if failure:
            raise failure


async def check_keys(rollout: Callable[..., Any]) -> None:
    old, new = "a" * 64, "b" * 64

    def named(keys: Any) -> str:
        return repr(keys).replace(repr(old), "old").replace(repr(new), "new")

    steps = written(await result_of("rollout(old, new)", rollout, old, new), "rollout")
    with suppress(TypeError):
        steps = list(steps)
    if not isinstance(steps, list) or not all(isinstance(keys, list | tuple) for keys in steps):
        raise NotYet("Return a list of steps, each of which is a list of keys.", actual=named(steps))
    steps = [list(keys) for keys in steps]
    for keys in steps:
        if keys not in ([old], [new], [old, new], [new, old]):
            message = "Each list holds the argument old, the argument new, or both, and no key twice."
            raise NotYet(message, actual=named(keys))
    if steps[:1] != [[old]] or steps[-1] != [new]:
        raise NotYet("The steps must start with [old], and end with [new].", actual=named(steps))
    for before, after in pairwise(steps):
        for sealer, opener in permutations([before, after]):
            if sealer[0] not in opener:
                message = (
                    f"A replica with {named(sealer)} seals with {named(sealer[0])}, "
                    f"and one with {named(opener)} cannot open that."
                )
                raise NotYet(message, f"the step from {named(before)} to {named(after)}")


EXERCISES = [
    Exercise(
        name="14.project",
        title="a wheel that works elsewhere",
        check=check_project,
        hints=(
            "Compare it with the lesson's pyproject.toml: dependencies, the script, and only-include.",
            "weather.py imports two things. One is a library to depend on, and one is a file to ship.",
            'An entry point is "module:function", and the function here is not called main.',
        ),
        solution=read_solution("14_project.py"),
    ),
    Exercise(
        name="14.site",
        title="mount it yourself",
        check=check_site,
        hints=(
            "Two faults are in the call of Starlette. Compare it with the one in make_site.",
            "streamable_http_app needs stateless_http= and transport_security=, in place of host=.",
            "TransportSecuritySettings(allowed_hosts=[name]) refuses every other Host, and any Origin.",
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
            "No replica may seal with the new key until every replica can open with it.",
            "There are two lists between the first and the last. They differ only in their order.",
        ),
        solution=read_solution("14_keys.py"),
    ),
]
