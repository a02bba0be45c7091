"""Taking the secrets out of an entry. `secrets.py` decides what a secret is."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from course_helpers.hosts.entries import Entry, change_texts
from course_helpers.hosts.jsonc import Json
from course_helpers.hosts.table import Host
from course_helpers.secrets import HIDDEN, Hider, is_secret, replace_secrets, replace_secrets_in_command

StandIn = Callable[[str, str], str]  # from a secret's label and value to the text that takes its place


@dataclass(frozen=True)
class Reference:
    variable: str  # the environment variable that the host reads
    label: str  # the name under which the user gave the secret
    is_set: bool  # whether this terminal has the variable already, with that value
    needs_escapes: bool  # whether the variable has to hold the secret as a JSON string does


def hidden(entry: Entry) -> Entry:
    """A copy of `entry` that is safe to print."""
    return without_secrets(entry, lambda label, secret: HIDDEN)


def with_references(entry: Entry, host: Host, name: str, config: Json) -> tuple[Entry, list[Reference]]:
    """A copy of the entry `name` with a reference for each secret. Nothing else in `config` shares one."""
    others = dict(config.get(host.servers_key, {}))
    earlier = others.pop(name, {})
    everything_else = str(config | {host.servers_key: others}) + str(vars(entry))
    used_elsewhere = re.findall(r"\{(?:env:)?(\w+)", everything_else)  # this also finds ${NAME:-default}
    used_before = variables_in(earlier, host)
    values: dict[str, str] = {}
    references = []

    def is_free(variable: str, secret: str) -> bool:
        if variable in used_elsewhere or values.get(variable, secret) != secret:
            return False
        # With another value in this terminal, the variable belongs to something else, or it is our old key.
        return os.environ.get(variable, secret) == secret or variable in used_before

    def refer(label: str, typed: str) -> str:
        secret = typed
        if host.pastes_into_json:
            secret = json.dumps(typed, ensure_ascii=False).removeprefix('"').removesuffix('"')
        first_choice = variable_for(name, label)
        variable = first_choice
        number = 1
        while not is_free(variable, secret):
            number += 1
            variable = f"{first_choice}_{number}"
        if variable not in values:
            values[variable] = secret
            is_set = os.environ.get(variable) == secret
            references.append(Reference(variable, label, is_set, needs_escapes=secret != typed))
        return host.refer_to(variable)

    return without_secrets(entry, refer), references


def variable_for(server: str, label: str) -> str:
    """The variable is named after the server: DATABASE_URL of the server "prod" gives PROD_DATABASE_URL."""
    prefix = _in_capitals(server) + "_"
    variable = prefix + _in_capitals(label).removeprefix(prefix)
    return "_" + variable if variable[0].isdigit() else variable


def _in_capitals(text: str) -> str:
    separated = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text.lstrip("-"))  # as in apiKey
    return re.sub(r"[^A-Z0-9]", "_", separated.upper())


def variables_in(data: Entry | Json, host: Host) -> list[str]:
    """The variables that `data` refers to."""
    text = str(vars(data)) if isinstance(data, Entry) else str(data)
    return list(dict.fromkeys(host.reference_pattern.findall(text)))


def as_the_host_reads(entry: Entry, host: Host) -> Entry:
    """`entry` with this terminal's value in place of each reference. An unset reference stays as it is."""

    def value_of(reference: re.Match[str]) -> str:
        return os.environ.get(reference[1], reference[0])

    return entry.with_texts(lambda name, text: host.reference_pattern.sub(value_of, text))


def hider_for(entry: Entry) -> Hider:
    return Hider(entry.settings | {"": entry.url}, entry.command)


def without_secrets(entry: Entry, stand_in: StandIn) -> Entry:
    """A copy of `entry` with a stand-in for each secret. Everything else stays as it was typed."""
    labels = _unmistakable_secrets(entry)

    def stand_in_once(label: str, secret: str) -> str:
        """A secret that comes twice gets one stand-in."""
        return stand_in(labels.get(secret, label), secret)

    def in_variable(name: str, value: str) -> str:
        """A whole variable is easier to set than a part of it, such as the password in a database URL."""
        return stand_in_once(name, value) if is_secret(name, value) else value

    def in_text(name: str, text: str) -> str:
        return replace_secrets(name, text, stand_in_once)

    def in_unnamed_place(name: str, text: str) -> str:
        """A secret may come again in a place where no name tells us that it is a secret."""
        for secret in sorted(labels, key=len, reverse=True):
            if secret in text:
                text = text.replace(secret, stand_in_once("", secret))
        return text

    entry = replace(
        entry,
        env=change_texts(entry.env, in_variable),
        headers=change_texts(entry.headers, in_text),
        command=replace_secrets_in_command(entry.command, stand_in_once),
        url=in_text("", entry.url),
        options=change_texts(entry.options, in_text),
    )
    return entry.with_texts(in_unnamed_place)


def _unmistakable_secrets(entry: Entry) -> dict[str, str]:
    """The label of each secret that cannot also be an ordinary word, as the password `postgres` can."""
    hider = hider_for(entry)
    labels: dict[str, str] = {}

    def collect(label: str, secret: str) -> str:
        if hider.in_result(secret) != secret:
            labels.setdefault(secret, label)
        return secret

    for name, value in entry.settings.items():
        replace_secrets(name, value, collect)
    replace_secrets_in_command(entry.command, collect)
    replace_secrets("", entry.url, collect)
    return labels
