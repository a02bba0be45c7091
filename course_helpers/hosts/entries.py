"""One server's entry: what it says, and how each host spells it in JSON."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from course_helpers.hosts.jsonc import CannotEdit, Json
from course_helpers.hosts.table import Host

# How we tell our entries from other people's. A key of our own would be refused by some hosts.
ENV_MARK = {"INSTALLED_BY": "mcp-course"}
HEADER_MARK = {"X-Installed-By": "mcp-course"}


@dataclass(frozen=True, repr=False)  # it holds secrets
class Entry:
    """A server has either `command` and `env`, or `url` and `headers`."""

    command: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    transport: str = "stdio"
    options: Json = field(default_factory=dict)  # what the user added for the host, such as a timeout

    @property
    def words(self) -> list[str]:
        """The command or the URL."""
        return [self.url] if self.url else self.command

    @property
    def settings(self) -> dict[str, str]:
        """The variables or the headers."""
        return self.env | self.headers

    def marked(self) -> "Entry":
        if self.url:
            return replace(self, headers=self.headers | HEADER_MARK)
        return replace(self, env=self.env | ENV_MARK)

    def with_texts(self, change: Callable[[str, str], str]) -> "Entry":
        """A copy with `change(name, text)` in place of each text. A word of the command has no name."""
        return replace(
            self,
            command=[change("", word) for word in self.command],
            env=change_texts(self.env, change),
            url=change("", self.url),
            headers=change_texts(self.headers, change),
            options=change_texts(self.options, change),
        )


def change_texts(data: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """A copy of JSON data, with `change(name, text)` in place of each text."""
    if isinstance(data, dict):
        return {key: change_texts(value, change, key) for key, value in data.items()}
    if isinstance(data, list):
        return [change_texts(item, change, name) for item in data]
    if isinstance(data, str):
        return change(name, data)
    return data


def to_json(entry: Entry, host: Host) -> Json:
    entry = entry.marked()
    written: Json = {}
    if entry.transport in host.types:
        written["type"] = host.types[entry.transport]

    if entry.url:
        written["url"] = entry.url
        written["headers"] = entry.headers
    elif host.has_args:
        written["command"] = entry.command[0]
        written["args"] = entry.command[1:]
        written[host.env_key] = entry.env
    else:
        written["command"] = entry.command
        written[host.env_key] = entry.env
    return written | entry.options


def from_json(written: Json, host: Host) -> Entry:
    """Read one of our entries. The user may have edited it, so any part of it may be missing."""
    options = dict(written)
    options.pop("type", None)
    command = _as_words(options.pop("command", [])) + _as_words(options.pop("args", []))
    env = _as_settings(options.pop(host.env_key, {}))
    url = str(options.pop("url", ""))
    headers = _as_settings(options.pop("headers", {}))
    return Entry(command, env, url, headers, options=options)


def _as_words(value: Any) -> list[str]:
    if isinstance(value, list):
        return [str(word) for word in value]
    return [str(value)]


def _as_settings(value: Any) -> dict[str, str]:
    settings = {}
    if isinstance(value, dict):
        for name, text in value.items():
            is_mark = name in ENV_MARK or name in HEADER_MARK
            if not is_mark and text is not None:
                settings[name] = str(text).lower() if isinstance(text, bool) else str(text)
    return settings


def is_ours(written: Any, host: Host) -> bool:
    if not isinstance(written, dict):
        return False
    for key, mark in [(host.env_key, ENV_MARK), ("headers", HEADER_MARK)]:
        settings = written.get(key)
        if isinstance(settings, dict) and mark.items() <= settings.items():
            return True
    return False


def our_entries(config: Json, host: Host) -> dict[str, Entry]:
    ours = {}
    for name, written in config.get(host.servers_key, {}).items():
        if is_ours(written, host):
            ours[name] = from_json(written, host)
    return ours


def with_entry(config: Json, host: Host, name: str, written: Json | None) -> Json:
    """A copy of `config` with this entry, or without the entry of that name."""
    servers = dict(config.get(host.servers_key, {}))
    if name in servers and not is_ours(servers[name], host):
        raise CannotEdit(f'its entry "{name}" was not made by mcp-course')
    if written is None:
        servers.pop(name, None)
    else:
        servers[name] = written
    return _without_unused_inputs(config | {host.servers_key: servers}, name, str(servers))


def is_old_input(name: str, text: str) -> bool:
    """Version 0.2.0 gave VS Code ${input:SERVER:VARIABLE} for a secret, and listed its id under "inputs"."""
    return f"${{input:{name}:" in text


def _without_unused_inputs(config: Json, name: str, servers: str) -> Json:
    if not isinstance(config.get("inputs"), list):
        return config
    inputs = []
    for item in config["inputs"]:
        reference = f"${{input:{item.get('id')}}}" if isinstance(item, dict) else ""
        if reference in servers or not is_old_input(name, reference):
            inputs.append(item)
    return config | {"inputs": inputs}
