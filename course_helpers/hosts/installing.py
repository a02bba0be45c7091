"""`install`: describe the entry, prove that it works, and then write that same entry."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from course_helpers.errors import CourseError
from course_helpers.files import course
from course_helpers.hosts import commands, config_file, entries, jsonc, names, plugin, references, report
from course_helpers.hosts.entries import Entry
from course_helpers.hosts.jsonc import CannotEdit, Json
from course_helpers.hosts.references import Reference
from course_helpers.hosts.report import Receipt
from course_helpers.hosts.table import Folder, Place, existing_place, host_named
from course_helpers.running.launch import Server, is_url, require_text, server_command


@dataclass(frozen=True)
class Plan:
    """An entry that was proved, and where it goes."""

    place: Place
    name: str
    is_named_by_user: bool
    typed: Entry  # what the user gave to this command
    entry: Entry  # the same, with what we keep from the old entry
    notes: list[str]


@dataclass(frozen=True)
class Forms:
    """An entry as it is stored and as it is printed. They differ only if the file holds a secret's value."""

    stored: Entry
    shown: Entry
    references: list[Reference]

    @property
    def stores_secret(self) -> bool:
        return self.stored != self.shown


def install(
    host: str,
    server: Server | None = None,
    *,
    name: str | None = None,
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    allow_http: bool = False,
    start_timeout: float = 60,
    dry_run: bool = False,
    home: Folder = None,
    project: Folder = None,
) -> Receipt:
    """Add a `.py` file, a command or a URL to the config file of `host`, if the server answers.

    The default is the raw hello server. A command takes `env`, and a URL takes `headers`.
    """
    from course_helpers.hosts import proof  # it loads the SDK, which --help and uninstall do not need

    place = existing_place(host, home, project)
    if server is None:
        server = plugin.RAW_SERVER
    typed = _describe(server, dict(env or {}), dict(headers or {}))

    is_named_by_user = name is not None
    if name is None:
        name = names.default_name(typed)
    names.require_valid(name)
    if typed.url and place.host.where_to_add_url:
        raise CourseError(_how_to_add_url(host_named(host), place, name, typed))

    entry = _with_what_was_added(typed, place, name)
    plain_words = report.about_plain_words(commands.words_that_may_be_paths(references.hidden(entry).command))
    try:
        outcome = proof.prove(references.as_the_host_reads(entry, place.host), start_timeout, allow_http)
    except CourseError as error:
        raise CourseError("\n".join([f"Nothing was installed. {error}", *plain_words])) from None

    entry = replace(entry, transport=outcome.transport)
    plan = Plan(place, name, is_named_by_user, typed, entry, outcome.notes + plain_words)
    try:
        receipt = _carry_out(plan, dry_run=True)  # a refusal comes before any file is made, the lock too
        if dry_run or not receipt.changed:
            return receipt
        with config_file.locked(place.path):
            return _carry_out(plan, dry_run=False)
    except (CannotEdit, OSError) as reason:
        raise CourseError(_how_to_add_by_hand(plan, reason)) from None


def _describe(server: Server, env: dict[str, str], headers: dict[str, str]) -> Entry:
    require_text(env | headers)
    if (is_url(server) and env) or (headers and not is_url(server)):
        raise CourseError(
            "Nothing was installed, because that setting could not reach the server.\n"
            "A command takes --env or env=, and a URL takes --header or headers=."
        )
    if is_url(server):
        headers = {name: value.strip() for name, value in headers.items()}
        return Entry(url=str(server).strip(), headers=headers, transport="http")
    command = commands.with_absolute_paths(server_command(server))
    return Entry(command, commands.launcher_variables(command) | env)


def _with_what_was_added(typed: Entry, place: Place, name: str) -> Entry:
    """An update keeps the settings of the old entry, but only if that entry is for the same server."""
    old = None
    with suppress(CannotEdit, OSError):  # we report these later, together with the entry to paste
        _, config = config_file.load(place)
        old = entries.our_entries(config, place.host).get(name)
    if old is None or not names.is_same_server(old, typed):
        return typed

    typed_headers = {header.lower() for header in typed.headers}
    kept = {}
    for setting, value in old.settings.items():
        if setting.lower() not in typed_headers and not entries.is_old_input(name, value):
            kept[setting] = value
    if typed.url:
        return replace(typed, headers=kept | typed.headers, options=old.options)
    return replace(typed, env=kept | typed.env, options=old.options)


def _carry_out(plan: Plan, *, dry_run: bool) -> Receipt:
    """This reads the file anew, because the host or another install may have saved it during the proof."""
    place = plan.place
    host = place.host
    if not place.is_host_installed:
        raise CannotEdit(f"{host.title} does not seem to be installed (there is no {place.path.parent})")
    text, old_config = config_file.load(place)
    old = entries.our_entries(old_config, host).get(plan.name)
    if old and not plan.is_named_by_user:
        names.require_same_server(plan.name, old, plan.entry)

    entry = plan.entry
    source = plugin.raw_script(entry.command) if host.plugin_folder else None
    copy = plugin.copy_path(place, plan.name)
    if source:
        entry = replace(entry, command=[entry.command[0], str(copy)])

    forms = _forms_of(entry, place, plan.name, old_config)
    if forms.stores_secret and config_file.git_would_commit(place.path):
        raise CannotEdit("it would hold a secret, and git would commit it (add the file to .gitignore)")
    config = entries.with_entry(old_config, host, plan.name, entries.to_json(forms.stored, host))
    differs = config != old_config
    if differs:
        config_file.require_writable(place.path)
    text = jsonc.rewrite(text, config)

    changes = []
    if source:
        changes += plugin.add_copy(source, copy, is_update=old is not None, dry_run=dry_run)
    if differs and not dry_run:
        changes += config_file.save(place, text, holds_secret=forms.stores_secret)
    changed = differs or bool(changes)

    shown = entries.to_json(forms.shown, host)
    lines = [
        report.headline(plan.name, place.path, differs=differs, is_update=old is not None, dry_run=dry_run),
        report.snippet(host, plan.name, shown),
        *changes,
        *plan.notes,
        *report.about_settings(host, plan.typed, forms.shown, old),
        *report.about_references(host, forms.shown, forms.references),
    ]
    if forms.stores_secret:
        lines.append(report.about_stored_secrets(entry))
    elif host.deeplink:
        lines.append(f"Deeplink: {plugin.deeplink(host, plan.name, shown)}")
    if changed and not dry_run:
        lines.append(f"If {host.title} is running, restart it.")
    return Receipt(place.path, shown, changed, tuple(lines))


def _forms_of(entry: Entry, place: Place, name: str, config: Json) -> Forms:
    """A file that other people may get holds references. The user's own file holds the secrets themselves."""
    if place.host.reference and (place.is_in_project or config_file.git_would_commit(place.path)):
        referring, made = references.with_references(entry, place.host, name, config)
        return Forms(referring, referring, made)
    return Forms(entry, references.hidden(entry), [])


def _how_to_add_by_hand(plan: Plan, reason: Exception) -> str:
    host = plan.place.host
    config: Json = {}
    with suppress(CannotEdit, OSError):
        _, config = config_file.load(plan.place)
    forms = _forms_of(plan.entry, plan.place, plan.name, config)
    lines = [report.not_changed(plan.place.path, reason)]
    lines += report.about_references(host, forms.shown, forms.references)
    if forms.stores_secret:
        lines.append(report.FILL_IN)
    lines.append("To add the server by hand, merge this into the file:")
    lines.append(report.snippet(host, plan.name, entries.to_json(forms.shown, host)))
    return "\n".join(lines)


def _how_to_add_url(host: str, place: Place, name: str, entry: Entry) -> str:
    shown = references.hidden(entry)
    bridge = ["npx", "-y", "mcp-remote", shown.url]
    for header, value in shown.headers.items():
        bridge += ["--header", f"{header}: {value}"]
    lines = [
        f"The config file of {place.host.title} cannot hold a URL.",
        f"If the server has a public address, add it in the app, under {place.host.where_to_add_url}.",
        "For any other address, install mcp-remote. It is a third party's bridge, and it needs Node:",
        "  " + course.command("install", host, "--name", name, "--", *bridge),
    ]
    if shown != entry:
        lines.append(report.FILL_IN)
    return "\n".join(lines)
