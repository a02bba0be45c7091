"""Reaching a server in the way that a host will, before its entry is written."""

import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from anyio.from_thread import start_blocking_portal

from course_helpers.errors import CourseError, HandshakeFailed, HttpFailure
from course_helpers.hosts import plugin, references
from course_helpers.hosts.entries import Entry
from course_helpers.running.client import open_client
from course_helpers.running.launch import Launch
from course_helpers.running.routes import Route
from course_helpers.running.url import Url
from course_helpers.secrets import is_secret
from course_helpers.stdio import Pipes

LIKE_A_HOST = "The server was started as most hosts start it: in another folder, and with few variables."
NO_HANDSHAKE = "The server refuses the handshake. Most hosts still begin with it, so they cannot connect."
WANTS_SIGN_IN = "The server wants you to sign in, and the host will ask you. To use a token, add --header."


@dataclass(frozen=True)
class Proof:
    transport: str
    notes: list[str]  # what the user should know about this server


def prove(entry: Entry, seconds: float, allow_http: bool) -> Proof:
    """Raises CourseError if the server does not answer."""
    try:
        if entry.url:
            return _prove_url(entry, seconds, allow_http)
        return _prove_command(entry, seconds)
    except CourseError as error:
        raise CourseError(references.hider_for(entry).in_log(str(error))) from None


def _prove_command(entry: Entry, seconds: float) -> Proof:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty_folder:
        command = entry.command
        script = plugin.raw_script(command)
        if script:  # it has to work as a copy, and then its log does not stay behind
            command = [command[0], str(shutil.copy(script, empty_folder))]
        own_folder = str(entry.options.get("cwd", ""))  # the user may have added this to the entry
        folder = own_folder if Path(own_folder).is_absolute() else empty_folder
        launch = Launch(command, entry.marked().env, Path(folder))
        try:
            return Proof("stdio", _notes_on(Pipes(launch), seconds))
        except CourseError as error:
            raise CourseError(f"{LIKE_A_HOST}\n{error}") from None


def _prove_url(entry: Entry, seconds: float, allow_http: bool) -> Proof:
    route = Url(entry.url, entry.marked().headers, allow_http=allow_http)
    if route.url.userinfo:
        raise CourseError(
            'A host cannot use a password in a URL.\nSend it with --header "Authorization: Basic ...".'
        )
    try:
        notes = _notes_on(route, seconds)
    except HttpFailure as error:
        has_token = any(is_secret(name, value) for name, value in entry.headers.items())
        offers_sign_in = re.search("(?i)resource_metadata|oauth", error.challenge)
        if error.status != 401 or has_token or not offers_sign_in:
            raise
        notes = [WANTS_SIGN_IN]
    return Proof("sse" if route.is_sse else "http", notes)


def _notes_on(route: Route, seconds: float) -> list[str]:
    # The portal runs an event loop in another thread, because a notebook's own loop is busy with the cell.
    with start_blocking_portal() as portal:
        try:
            portal.call(_connect_once, route, seconds, "legacy")
        except HandshakeFailed:
            portal.call(_connect_once, route, seconds, "auto")
            return [NO_HANDSHAKE]
    return []


async def _connect_once(route: Route, seconds: float, mode: str) -> None:
    async with open_client(route, mode=mode, timeout=seconds, start_timeout=seconds):
        pass
