"""Adds a server to a host's config file, or takes it out again. docs/hosts.md is the reference."""

import base64
import json
import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from anyio.from_thread import start_blocking_portal

from course_helpers.errors import CourseError, unwrap
from course_helpers.files import course
from course_helpers.hosts import entries, jsonc, places
from course_helpers.hosts.entries import REFERENCES, Secrets
from course_helpers.hosts.jsonc import CannotEdit, Json
from course_helpers.hosts.places import HOSTS, Folder, config_path
from course_helpers.running.launch import Launch, Server, server_command
from course_helpers.text import hide, printable

if TYPE_CHECKING:  # they load the SDK, which --help and uninstall do without
    from course_helpers.running.web import Url
    from course_helpers.stdio import Pipes

__all__ = ["HOSTS", "config_path", "install", "uninstall"]

RAW_SERVER = course.SERVERS / "hello_raw.py"
NO_URL = """Claude Desktop's config file takes no URL.
Add a public address in the app: Settings > Connectors > Add custom connector.
For any other, install a third party's bridge, which needs Node:
  {} install claude-desktop --name {} -- npx -y mcp-remote {}"""


@dataclass(frozen=True)
class Receipt:
    config: Path
    entry: Json  # without the value of any secret; empty after uninstall
    changed: bool  # in a dry run, whether anything would change
    lines: tuple[str, ...]

    def __str__(self) -> str:
        return printable("\n".join(self.lines))


def install(
    host: str,
    server: Server | None = None,
    *,
    name: str | None = None,
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    start_timeout: float = 60,
    dry_run: bool = False,
    home: Folder = None,
    project: Folder = None,
) -> Receipt:
    """Register a `.py` file, a command or a URL with `host`, once it is proved to answer.

    The default is the raw hello server. A command takes `env`, and a URL takes `headers`.
    """
    from course_helpers.stdio import Pipes, route_to

    host, path = places.host_and_config(host, home, project)
    env, route = dict(env or {}), route_to(RAW_SERVER if server is None else server, env, headers)
    if isinstance(route, Pipes):
        url, words = None, entries.with_absolute_paths(route.launch.command)
    elif route.url.userinfo:
        raise CourseError('Hosts take no password in a URL.\nSend it as --header "Authorization: Basic ...".')
    else:
        url, words = route, [route.key]
    is_named, name = name is not None, _checked(entries.default_name(words) if name is None else name)

    def make_entry(secrets: Secrets, command: list[str] = words) -> Json:
        if url:
            return entries.url_entry(host, url.key, url.headers, secrets, "sse" if url.is_sse else "http")
        return entries.command_entry(host, command, env, secrets)

    hidden = Secrets(name, "[hidden]")  # making an entry with it also finds every secret
    if (address := make_entry(hidden).get("url")) and host == "claude-desktop":
        bridged = "".join([f'"{address}"', *(f' --header "{header}: [hidden]"' for header in headers or {})])
        fill_in = "\nWrite each value in place of its [hidden]." if hidden.found else ""
        raise CourseError(NO_URL.format(course.command(), name, bridged) + fill_in)
    try:  # before the file is read, as the host may save it meanwhile
        notes = _prove(url or Launch(words, entries.launcher_variables(words) | env), start_timeout)
    except CourseError as error:
        raise CourseError(f"Nothing was installed. {hide(str(error), hidden.found.values())}") from None

    user, in_git = places.absolute(home or Path.home()), bool(hidden.found) and places.git_would_commit(path)
    # The file gets a reference to each secret where its host has such a thing, unless it is the user's own.
    is_shared = in_git or project or path != user / ".cursor" / "mcp.json"
    stored = Secrets(name, REFERENCES.get(host) if is_shared else None)
    shown, has_secret = stored if stored.form else hidden, bool(hidden.found) and not stored.form
    source, copy = _raw_script(words) if host == "lmstudio" else None, places.plugin_copy(path, name)
    command = [words[0], str(copy)] if source else words
    try:
        if not places.is_installed(host, path, user):
            raise CannotEdit(f"{host} does not seem to be installed, as there is no folder {path.parent}")
        if has_secret and in_git:
            raise CannotEdit("it would hold a secret, and git would commit it (add it to .gitignore)")
        text, old = places.load(path, host)
        if not is_named:
            _require_same_server(old.get(places.servers_key(host), {}), name, words)
        new = entries.with_entry(old, host, name, make_entry(stored, command))
        is_update, differs = name in old.get(places.servers_key(host), {}), new != old
        text = jsonc.rewrite(text, new)
        copied = places.add_copy(source, copy, is_update=is_update, dry_run=dry_run) if source else []
        backup = places.save(path, host, text, dry_run=dry_run, has_secret=has_secret) if differs else []
    except (CannotEdit, OSError) as reason:
        paste = f"To add the server by hand, merge in:\n{_snippet(host, name, make_entry(shown))}"
        raise CourseError(f"{_left_alone(path, reason)}\n{paste}") from None

    entry = make_entry(shown, command)
    would, did = ("Would update", "Updated") if is_update else ("Would add", "Added")
    verb = would if dry_run else did
    lines = [f'{verb} "{name}" in {path}' if differs else f'"{name}" is already in {path}']
    lines += [_snippet(host, name, entry), *copied, *backup, *notes]
    if stored.form and stored.found:
        where = "VS Code will ask once for" if host == "vscode" else f"Before you start {host}, set"
        lines.append(f"Git may commit this file, so it gets no value. {where} {', '.join(stored.found)}.")
    if host == "lmstudio" and not hidden.found:
        encoded = base64.b64encode(json.dumps(entry, separators=(",", ":")).encode())
        lines.append(f"Deeplink: lmstudio://add_mcp?name={quote(name)}&config={quote(encoded, safe='')}")
    if (differs or copied) and not dry_run:
        lines.append("Restart the host if the server does not show up.")
    return Receipt(path, entry, differs or bool(copied), tuple(lines))


def uninstall(
    host: str,
    server: Server | None = None,
    *,
    name: str | None = None,
    dry_run: bool = False,
    home: Folder = None,
    project: Folder = None,
) -> Receipt:
    """Undo `install`. `server` may also be just the name of the entry."""
    host, path = places.host_and_config(host, home, project)
    words = _former_command(RAW_SERVER if server is None else server)
    try:
        text, old = places.load(path, host)
        servers = old.get(places.servers_key(host), {})
        if not (name := name or (str(server) if server and str(server) in servers else "")):
            _require_same_server(servers, name := entries.default_name(words), words)
        if name not in servers:
            ours = ", ".join(other for other in servers if entries.is_ours(servers[other])) or "none"
            return Receipt(path, {}, False, (f'There is no "{name}" in {path}', f"Ours in it: {ours}."))
        text = jsonc.rewrite(text, entries.with_entry(old, host, _checked(name), None))
        backup = places.save(path, host, text, dry_run=dry_run)
    except (CannotEdit, OSError) as reason:
        raise CourseError(f"{_left_alone(path, reason)}\nRemove the entry by hand.") from None
    lines = [f'{"Would remove" if dry_run else "Removed"} "{name}" from {path}']
    if host == "lmstudio":
        source = _raw_script(words) or RAW_SERVER
        lines += places.remove_copy(source, places.plugin_copy(path, name), dry_run=dry_run)
    return Receipt(path, {}, True, (*lines, *backup))


def _require_same_server(servers: Json, name: str, words: list[str]) -> None:
    """Two servers can have one default name. The second must not get the first one's place and secrets."""
    if (
        entries.is_ours(servers.get(name))
        and not _raw_script(words)
        and entries.is_another(servers[name], words)
    ):
        raise CourseError(
            f'Nothing was changed: the entry "{name}" is for another server.\n'
            f"Give this one a --name of its own, or pass --name {name} if you do mean that entry."
        )


def _prove(server: "Launch | Url", seconds: float) -> list[str]:
    """Reach the server as a host will, and return what its user should know."""
    from course_helpers.stdio import Pipes

    # The portal has a loop of its own, since a notebook's is running already.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, start_blocking_portal() as portal:
        if not isinstance(server, Launch):
            return portal.call(_open, server, seconds)
        command = server.command
        if _raw_script(command):  # it has to work as a copy, and its log goes with that
            command = [command[0], shutil.copy(command[1], folder)]
        try:
            return portal.call(_open, Pipes(Launch(command, server.env, Path(folder))), seconds)
        except CourseError as error:
            how = "As in most hosts, it ran in another folder with few variables."
            raise CourseError(f"{how}\n{error}") from None


async def _open(server: "Pipes | Url", seconds: float, mode: str = "legacy") -> list[str]:
    from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError

    from course_helpers import stdio
    from course_helpers.running import web

    try:
        async with stdio.open_client(server, mode=mode, timeout=seconds, start_timeout=seconds):
            return [] if mode == "legacy" else ["It refuses the handshake, with which most hosts still open."]
    except CourseError as error:
        if isinstance(server, web.Url) and server.status == 401 and not server.headers:
            async with web.http_client(server.url) as http:
                challenge = (await http.post(server.url)).headers.get("WWW-Authenticate", "")
            if re.search("(?i)resource_metadata|oauth", challenge):
                return ["It wants you to sign in, which the host does. For a fixed token, add --header."]
        cause = unwrap(error.__context__ or error)
        is_silent = isinstance(cause, ConnectionClosedError | RequestTimeoutError)
        if mode != "legacy" or is_silent or not isinstance(cause, MCPError):
            raise
    return await _open(server, seconds, "auto")


def _raw_script(command: list[str]) -> Path | None:
    """The raw server, if that is what `command` runs. It is one file, so a copy works anywhere."""
    return Path(command[1]) if len(command) == 2 and Path(command[1]).name == RAW_SERVER.name else None


def _former_command(server: Server) -> list[str]:
    """Like `server_command`, but the server may have been deleted since it was installed."""
    try:
        return entries.with_absolute_paths(server_command(server))
    except CourseError:
        if not isinstance(server, str | Path):
            return [str(word) for word in server]
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', str(server))]
        return words if words and entries.RUNNERS.fullmatch(Path(words[0]).stem) else [str(server)]


def _checked(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):  # it also names a folder
        raise CourseError(f"{name!r} cannot name a server.\nUse letters, digits, dots, _ and -.")
    return name


def _snippet(host: str, name: str, entry: Json) -> str:
    return json.dumps(entries.with_entry({}, host, name, entry), indent=2, ensure_ascii=False)


def _left_alone(path: Path, reason: Exception) -> str:
    return printable(f"{path} was left alone: {reason}.")
