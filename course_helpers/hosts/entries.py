"""From a command or a URL to an entry in a host's own form: its name, its paths and its secrets."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from course_helpers.hosts.jsonc import CannotEdit, Json
from course_helpers.hosts.places import absolute, servers_key
from course_helpers.running.launch import NETWORK, is_url
from course_helpers.text import TOKEN

# How we know our entries from other people's. Hosts may refuse keys that they do not know.
MARKS = {"env": {"INSTALLED_BY": "mcp-course"}, "headers": {"X-Installed-By": "mcp-course"}}
REFERENCES = {"claude-code": "${{{variable}}}", "cursor": "${{env:{variable}}}", "vscode": "${{input:{id}}}"}
DOWNLOADERS = "npx|npm|pnpm|yarn|bunx?|deno|uvx?|pipx"
RUNNERS = re.compile(rf"(?i){DOWNLOADERS}|python[\d.]*|py|node|tsx|java|docker|(ba)?sh|cmd|run|exec|dlx|tool")
TAKES_VALUE = re.compile(r"--(with|from|python|package|env|env-file|name|mount)|-[cepvX]")
SAYS_NOTHING = re.compile(r"(?i)index|(__)?main(__)?|server|app|cli|mcp|api|www|build|dist|src|lib|out|bin|")
SUFFIX = re.compile(r"(?i)\.(py|[cm]?[jt]s|jar|sh|exe|cmd|bat)$")
SECRET_NAME = r"[\w.-]*(?:(?i:token|secret|passw(?:or)?d|authorization|(?:\b|_|api|access|auth)key)|Key)"
URL_SECRET = re.compile(
    rf"""(://[^/:@]*:)([^/]+)(?=@)   # its password
    | ([?&][\w.-]+=)([^&\#]+)        # each value in its query
    | (?<!/)(/)({TOKEN})             # a part of its path""",
    re.VERBOSE,
)


@dataclass
class Secrets:
    """Stands a reference in for each secret, and remembers which. With no `form`, they stay in the clear."""

    server: str
    form: str | None
    found: dict[str, str] = field(default_factory=dict)

    def refer(self, variable: str, value: str) -> str:
        while self.found.setdefault(variable, value) != value:
            variable += "_2"
        return self.form.format(variable=variable, id=f"{self.server}:{variable}") if self.form else value

    def named(self, label: str, value: str) -> str:
        """For a secret that came without a variable, which is then named after the server and `label`."""
        scheme, secret = (value[:7], value[7:]) if value.lower().startswith("bearer ") else ("", value)
        if re.fullmatch(r"\$\{[\w:.-]+\}|", secret):  # it is a reference already
            return value
        label = "TOKEN" if scheme else label.strip("-?&=:/")
        variable = re.sub(r"[^A-Z0-9]|^(?=\d)", "_", f"{self.server}_{label}".upper())
        return scheme + self.refer(variable, secret)

    def in_url(self, url: str) -> str:
        def replace(match: re.Match[str]) -> str:
            lead, secret = filter(None, match.groups())
            return lead + self.named(lead if lead.endswith("=") else "SECRET", secret)

        return URL_SECRET.sub(replace, url)

    def in_argument(self, before: str, word: str) -> str:
        for variable, value in self.found.items():
            if len(value) >= 6 and re.fullmatch(rf"(?:[\w-]+[=:][\w ]*)?{re.escape(value)}", word):
                return word.removesuffix(value) + self.refer(variable, value)
        if re.fullmatch(f"-{SECRET_NAME}", before) and not (word.startswith("-") or os.path.exists(word)):
            return self.named(before, word)
        # It may stand inside another option, or among others: --env=A_TOKEN=x and Server=db;Password=x.
        if match := re.fullmatch(rf"((?:[^?]*?[=;] *)??({SECRET_NAME})[=:] *)(.+)", word):
            return self.in_url(match[1]) + self.named(match[2], match[3])
        return self.in_url(word) if "://" in word else word


def command_entry(host: str, command: list[str], env: dict[str, str], secrets: Secrets) -> Json:
    variables = launcher_variables(command)
    proxies = {name: value for name, value in variables.items() if "proxy" in name.lower() and "@" in value}
    variables |= {name: secrets.refer(name, value) for name, value in (proxies | env).items()}
    args = [secrets.in_argument(before, word) for before, word in pairwise(command)]
    kind = {"type": "stdio"} if host == "vscode" else {}
    return kind | {"command": command[0], "args": args, "env": variables | MARKS["env"]}


def url_entry(host: str, url: str, headers: dict[str, str], secrets: Secrets, transport: str) -> Json:
    headers = {name: secrets.named(name, value) for name, value in headers.items()}
    kind = {"type": transport} if host in ("claude-code", "vscode") else {}
    return kind | {"url": secrets.in_url(url), "headers": headers | MARKS["headers"]}


def with_absolute_paths(command: list[str]) -> list[str]:
    words = [str(absolute(shutil.which(command[0]) or command[0]))]
    for word in command[1:]:
        value = re.sub(r"^--[\w-]+=(?=.*[./\\])", "", word)  # as in --db=data.db
        is_path = words[-1] not in ("-m", "-c") and not RUNNERS.fullmatch(word) and os.path.exists(value)
        words.append(word.removesuffix(value) + str(absolute(value)) if is_path else word)
    return words


def launcher_variables(command: list[str]) -> dict[str, str]:
    """What a launcher such as npx takes from this terminal, and would miss in an app started from an icon."""
    variables, needed = {}, None
    with suppress(OSError), open(command[0], "rb") as program:
        needed = re.match(rb"#! ?/usr/bin/env +(\w+)", program.read(100))
    if needed and (interpreter := shutil.which(needed[1].decode())):
        folders = [os.path.dirname(os.path.abspath(file)) for file in (interpreter, command[0])]
        variables["PATH"] = os.pathsep.join(dict.fromkeys([*folders, "/usr/local/bin", "/usr/bin", "/bin"]))
    if re.fullmatch(DOWNLOADERS, Path(command[0]).stem.lower()):
        variables |= {name: value for name, value in os.environ.items() if NETWORK.fullmatch(name)}
    return variables


def default_name(words: list[str]) -> str:
    """The site, script, module or package. For one called index or server, the folder or scope around it."""
    names = [re.sub(r"[^\w.-]+", "-", part).strip(".-")[:100] for part in reversed(_subject(words))]
    return next((name for name in names if not SAYS_NOTHING.fullmatch(name)), "server")


def is_another(entry: Json, words: list[str]) -> bool:
    """Whether `entry` leads to another server than `words` do. A script that is gone was only moved."""
    if "url" in entry:
        old, new = (re.sub(rf"\?.*|\$\{{.*?\}}|{TOKEN}|/$", "", url) for url in (entry["url"], words[0]))
        return old != new
    command = [str(word) for word in (entry.get("command"), *entry.get("args", []))]
    is_gone = any(
        SUFFIX.search(word) and os.path.isabs(word) and not os.path.exists(word) for word in command
    )
    return not is_gone and _subject(command) != _subject(words)


def _subject(words: list[str]) -> list[str]:
    """The parts of the path, package name or host name that `words` run or reach."""
    folder, parts = "", []
    for before, word in pairwise(["", *words]):
        bare = SUFFIX.sub("", word)
        if before.startswith("--") and os.path.isdir(word):  # as in uv --directory
            folder = word
            continue
        if word.startswith("-") or TAKES_VALUE.fullmatch(before) or RUNNERS.fullmatch(Path(bare).name):
            continue
        if is_url(word):
            url = urlsplit(word)
            parts = str(url.hostname).split(".")[-2::-1]
            if not re.search(r"\.[a-z]", str(url.hostname)):
                parts = [url.netloc.rpartition("@")[2].replace("127.0.0.1", "localhost")]
        elif bare != word or os.path.isabs(word):
            parts = list(absolute(Path(folder, bare)).parts)
        else:
            parts = word.split("." if before == "-m" else "/")
            parts[-1] = re.sub(r"[@:=<>~\[].*", "", parts[-1])  # its version
        break
    return parts


def is_ours(entry: Any) -> bool:
    parts = [(entry.get(key), mark) for key, mark in MARKS.items()] if isinstance(entry, dict) else []
    return any(isinstance(part, dict) and mark.items() <= part.items() for part, mark in parts)


def with_entry(config: Json, host: str, name: str, entry: Json | None) -> Json:
    """`config` with this entry, or without it. An update keeps what the user added, such as a token."""
    key = servers_key(host)
    servers = dict(config.get(key, {}))
    if name in servers and not is_ours(servers[name]):
        raise CannotEdit(f'its entry "{name}" was not made by mcp-course')
    old = servers.get(name, {})
    if entry is None:
        del servers[name]
    elif old and old.get("url") == entry.get("url"):  # one address's token must not go to another
        merged = {part: old.get(part, {}) | entry[part] for part in MARKS if part in entry}
        servers[name] = old | entry | merged
    else:
        servers[name] = entry
    return _with_inputs(config | {key: servers}, name) if host == "vscode" else config | {key: servers}


def _with_inputs(config: Json, name: str) -> Json:
    """VS Code asks once for each input that is listed, and keeps the answer in its own secret store."""
    used = re.findall(rf"\$\{{input:({re.escape(name)}:\w+)\}}", str(config["servers"]))
    listed = config.get("inputs", [])
    if not isinstance(listed, list) or not all(isinstance(it, dict) for it in listed):
        raise CannotEdit('its "inputs" is not a list of objects')
    inputs = [it for it in listed if it.get("id") in used or not str(it.get("id")).startswith(f"{name}:")]
    for id in used:
        if all(it.get("id") != id for it in inputs):
            inputs.append({"type": "promptString", "id": id, "description": id, "password": True})
    return config if inputs == listed else config | {"inputs": inputs}
