"""What `install` and `uninstall` tell the user."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from course_helpers.hosts import references
from course_helpers.hosts.entries import Entry
from course_helpers.hosts.jsonc import Json
from course_helpers.hosts.references import Reference
from course_helpers.hosts.table import Host
from course_helpers.secrets import HIDDEN
from course_helpers.text import printable

FILL_IN = f"Write the real secret in place of each {HIDDEN}."


@dataclass(frozen=True)
class Receipt:
    config: Path
    entry: Json  # without the value of any secret; empty after uninstall
    changed: bool  # in a dry run, whether anything would change
    lines: tuple[str, ...]

    def __str__(self) -> str:
        return printable("\n".join(self.lines))


def headline(name: str, path: Path, *, differs: bool, is_update: bool, dry_run: bool) -> str:
    if not differs:
        return f'"{name}" is already in {path}'
    verb = "Updated" if is_update else "Added"
    if dry_run:
        verb = "Would update" if is_update else "Would add"
    return f'{verb} "{name}" in {path}'


def snippet(host: Host, name: str, written: Json) -> str:
    return json.dumps({host.servers_key: {name: written}}, indent=2, ensure_ascii=False)


def not_changed(path: Path, reason: Exception) -> str:
    return printable(f"{path} was not changed, because {_as_clause(reason)}.")


def _as_clause(reason: Exception) -> str:
    if isinstance(reason, OSError):
        return f"the system reported an error ({reason})"
    return str(reason)


def about_settings(host: Host, typed: Entry, shown: Entry, old: Entry | None) -> list[str]:
    """Which settings are plain, and what has become of those in the entry that is replaced."""
    lines = []
    plain = []
    for name, value in typed.settings.items():
        if shown.settings[name] == value and not host.reference_pattern.search(value):
            plain.append(name)
    if plain:
        lines.append(f"Not secret, so written as plain text: {', '.join(plain)}.")
    if old is None:
        return lines

    kept = []
    dropped = []
    new_names = {name.lower() for name in [*shown.settings, *shown.options]}
    for name in [*old.settings, *old.options]:
        if name.lower() not in new_names:
            dropped.append(name)
        elif name in shown.options or (name in shown.settings and name not in typed.settings):
            kept.append(name)
    if kept:
        lines.append(f"Kept from the old entry: {', '.join(kept)}.")
    if dropped:
        lines.append(f"Not kept from the old entry: {', '.join(dropped)}. If you need them, give them again.")
    return lines


def about_references(host: Host, shown: Entry, made: list[Reference]) -> list[str]:
    """How to give the host the variables that the entry refers to."""
    variables = references.variables_in(shown, host)
    if not variables:
        return []
    lines = []
    missing = {variable: variable for variable in variables if variable not in os.environ}
    for reference in made:
        lines.append(
            f"Secret, so not written: {reference.label}. "
            f"{host.title} reads it from the environment variable {reference.variable}."
        )
        if reference.needs_escapes:
            lines.append(
                f"{host.title} pastes the value into JSON, so write {reference.variable} as it would be "
                'inside a JSON string: \\" for a quote, \\\\ for a backslash, and \\n for a new line.'
            )
        if not reference.is_set:
            missing[reference.variable] = reference.label

    if not missing:
        return [*lines, f"This terminal has {', '.join(variables)} already. Start {host.title} from here."]
    lines.append(f"Run this in a terminal, with the real value. Then start {host.title} from that terminal.")
    for variable, label in missing.items():
        lines.append("  " + _command_that_sets(variable, f"<your {label}>"))
    return lines


def _command_that_sets(variable: str, value: str) -> str:
    if sys.platform == "win32" and "MSYSTEM" not in os.environ:  # Git Bash sets MSYSTEM
        return f"$env:{variable} = '{value}'"
    return f"export {variable}='{value}'"


def about_stored_secrets(entry: Entry) -> str:
    labels = []

    def collect(label: str, secret: str) -> str:
        labels.append(label)
        return ""

    references.without_secrets(entry, collect)
    names = ", ".join(dict.fromkeys(labels))
    return f"Secret, so not shown here: {names}. The real value goes into your own config file."


def about_plain_words(words: list[str]) -> list[str]:
    lines = []
    for word in words:
        lines.append(f'"{word}" stays a plain word. If you mean the file or folder here, write ./{word}')
    return lines
