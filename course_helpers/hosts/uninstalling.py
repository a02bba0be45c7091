"""`uninstall`: take one of our entries out of a config file again."""

import re
from pathlib import Path

from course_helpers.errors import CourseError
from course_helpers.hosts import commands, config_file, entries, jsonc, names, plugin, report
from course_helpers.hosts.entries import Entry
from course_helpers.hosts.jsonc import CannotEdit, Json
from course_helpers.hosts.report import Receipt
from course_helpers.hosts.table import Folder, Place, existing_place
from course_helpers.running.launch import Server, is_url, server_command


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
    place = existing_place(host, home, project)
    try:
        receipt = _remove(place, server, name, dry_run=True)  # this makes no file, not even the lock
        if dry_run or not receipt.changed:
            return receipt
        with config_file.locked(place.path):
            return _remove(place, server, name, dry_run=False)
    except (CannotEdit, OSError) as reason:
        raise CourseError(f"{report.not_changed(place.path, reason)}\nRemove the entry by hand.") from None


def _remove(place: Place, server: Server | None, name: str | None, *, dry_run: bool) -> Receipt:
    host = place.host
    text, config = config_file.load(place)
    if not name:
        name = _name_of(server, config, place)
    if name not in config.get(host.servers_key, {}):
        ours = ", ".join(entries.our_entries(config, host)) or "none"
        missing = f'There is no "{name}" in {place.path}'
        return Receipt(place.path, {}, False, (missing, f"The entries that mcp-course made there: {ours}."))

    text = jsonc.rewrite(text, entries.with_entry(config, host, name, None))
    names.require_valid(name)
    config_file.require_writable(place.path)
    if dry_run:
        lines = [f'Would remove "{name}" from {place.path}']
    else:
        lines = [f'Removed "{name}" from {place.path}', *config_file.save(place, text)]
    if host.plugin_folder:
        source = plugin.raw_script(_describe(server).command) or plugin.RAW_SERVER
        lines += plugin.remove_copy(source, plugin.copy_path(place, name), dry_run=dry_run)
    return Receipt(place.path, {}, True, tuple(lines))


def _name_of(server: Server | None, config: Json, place: Place) -> str:
    if server and str(server) in config.get(place.host.servers_key, {}):
        return str(server)
    given = _describe(server)
    name = names.default_name(given)
    ours = entries.our_entries(config, place.host)
    if name in ours:
        names.require_same_server(name, ours[name], given)
        return name

    # The user, or an earlier release, may have given the server another name.
    matches = [other for other, entry in ours.items() if names.is_same_server(entry, given)]
    if server and len(matches) == 1:
        return matches[0]
    return name


def _describe(server: Server | None) -> Entry:
    if server is None:
        server = plugin.RAW_SERVER
    if is_url(server):
        return Entry(url=str(server).strip())
    try:
        return Entry(commands.with_absolute_paths(server_command(server)))
    except CourseError:  # the server may have been deleted since it was installed
        return Entry(_words_of(server))


def _words_of(server: Server) -> list[str]:
    if not isinstance(server, str | Path):
        return [str(word) for word in server]
    words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', str(server))]
    if words and names.is_runner(words[0]):
        return words
    return [str(server)]  # it is one path, which may hold spaces
