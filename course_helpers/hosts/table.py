"""Everything that differs from one host to another. To add a host, add a row to HOSTS."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from course_helpers.errors import CourseError

Folder = str | Path | None
Variables = Mapping[str, str]


@dataclass(frozen=True)
class Host:
    title: str

    # Where its config file is: in the project, among the user's own settings, or in either place.
    project_file: str = ""
    user_file: Callable[[Path, Variables], Path] | None = None
    takes_byte_order_mark: bool = False

    # What an entry looks like.
    servers_key: str = "mcpServers"
    types: Mapping[str, str] = field(default_factory=dict)  # the entry's "type", for each transport
    has_args: bool = True  # if not, "command" is a list that holds the arguments too
    env_key: str = "env"
    reference: str = ""  # how an entry refers to the environment variable NAME, if it can
    pastes_into_json: bool = False  # it replaces references before it reads the file as JSON

    # What only some hosts have.
    where_to_add_url: str = ""  # for a host whose config file takes no URL
    plugin_folder: str = ""  # beside the config file; the raw server is copied there
    deeplink: str = ""

    def refer_to(self, variable: str) -> str:
        return self.reference.replace("NAME", variable)

    @property
    def reference_pattern(self) -> re.Pattern[str]:
        """Finds a reference in a text. Its one group is the variable's name."""
        if not self.reference:
            return re.compile(r"(?!)()")  # this never matches
        return re.compile(re.escape(self.reference).replace("NAME", r"(\w+)"))


def _lm_studio_file(home: Path, variables: Variables) -> Path:
    """LM Studio looks for its own folder in this order."""
    pointer = home / ".lmstudio-home-pointer"
    pointed = ""
    if pointer.exists():
        pointed = pointer.read_text("utf-8-sig", errors="replace").strip()

    if variables.get("LMSTUDIO_HOME"):
        folder = absolute(variables["LMSTUDIO_HOME"])
    elif pointed:
        folder = absolute(home / pointed)
    elif (home / ".cache/lm-studio").exists():
        folder = home / ".cache/lm-studio"
    else:
        folder = home / ".lmstudio"
    return folder / "mcp.json"


def _claude_desktop_file(home: Path, variables: Variables) -> Path:
    if sys.platform == "darwin":
        folder = home / "Library/Application Support/Claude"
    elif sys.platform == "win32":
        folder = Path(variables.get("APPDATA") or home / "AppData/Roaming", "Claude")
        # Windows gives a packaged app a Roaming folder of its own.
        packages = Path(variables.get("LOCALAPPDATA") or home / "AppData/Local", "Packages")
        folder = min(packages.glob("Claude_*/LocalCache/Roaming/Claude"), default=folder)
    else:
        folder = Path(variables.get("XDG_CONFIG_HOME") or home / ".config", "Claude")
    return folder / "claude_desktop_config.json"


def _cursor_file(home: Path, variables: Variables) -> Path:
    return home / ".cursor/mcp.json"


HOSTS = {
    "lmstudio": Host(
        title="LM Studio",
        user_file=_lm_studio_file,
        plugin_folder="extensions/plugins/mcp",
        deeplink="lmstudio://add_mcp",
    ),
    "claude-desktop": Host(
        title="Claude Desktop",
        user_file=_claude_desktop_file,
        where_to_add_url="Settings > Connectors > Add custom connector",
    ),
    "claude-code": Host(
        title="Claude Code",
        project_file=".mcp.json",
        takes_byte_order_mark=True,
        types={"http": "http", "sse": "sse"},
        reference="${NAME}",
    ),
    "cursor": Host(
        title="Cursor",
        project_file=".cursor/mcp.json",
        user_file=_cursor_file,
        takes_byte_order_mark=True,
        reference="${env:NAME}",
    ),
    "vscode": Host(
        title="VS Code",
        project_file=".vscode/mcp.json",
        takes_byte_order_mark=True,
        servers_key="servers",
        types={"stdio": "stdio", "http": "http", "sse": "sse"},
        # VS Code also has ${input:...}, but it does not pass a server with an input on to Copilot.
        reference="${env:NAME}",
    ),
    "opencode": Host(
        title="OpenCode",
        project_file="opencode.json",
        servers_key="mcp",
        types={"stdio": "local", "http": "remote", "sse": "remote"},
        has_args=False,
        env_key="environment",
        reference="{env:NAME}",
        pastes_into_json=True,
    ),
}


@dataclass(frozen=True)
class Place:
    """One config file of one host."""

    host: Host
    path: Path
    is_in_project: bool  # other people get a project's files, through git for example
    is_host_installed: bool


def host_named(text: str) -> str:
    """The key in HOSTS that `text` means, however it is spelled: "LM Studio" is lmstudio."""
    letters = re.sub(r"[\s_-]", "", text.lower())
    for name in HOSTS:
        if name.replace("-", "") == letters:
            return name
    raise CourseError(f"There is no host {text!r}.\nChoose from: {', '.join(HOSTS)}.")


def find_place(name: str, home: Folder = None, project: Folder = None) -> Place:
    """The file that a host reads. A given `home` stands in for the whole machine, the project included."""
    host = HOSTS[host_named(name)]
    project_file = absolute(project or home or Path.cwd()) / host.project_file
    if not host.user_file:  # nothing in a project tells us whether the host is installed
        return Place(host, project_file, is_in_project=True, is_host_installed=True)

    if home:
        user_file = host.user_file(absolute(home), {})
    else:
        user_file = host.user_file(absolute(Path.home()), os.environ)
    has_user_folder = user_file.parent.is_dir()  # a host makes this folder when it first runs

    if host.project_file:
        has_project_folder = project_file.parent.is_dir()
        if project or (has_project_folder and project_file != user_file):
            is_installed = has_user_folder or has_project_folder
            return Place(host, project_file, is_in_project=True, is_host_installed=is_installed)
    return Place(host, user_file, is_in_project=False, is_host_installed=has_user_folder)


def existing_place(name: str, home: Folder, project: Folder) -> Place:
    """The same as `find_place`, but a mistyped folder is an error."""
    for folder in (home, project):
        if folder and not absolute(folder).is_dir():
            raise CourseError(f"There is no folder {folder}.\nCheck its name, or make the folder first.")
    return find_place(name, home, project)


def config_path(host: str, home: Folder = None, project: Folder = None) -> Path:
    return find_place(host, home, project).path


def absolute(path: str | Path) -> Path:
    """Not `resolve`: following the link of a virtual environment's python would leave its packages behind."""
    return Path(os.path.abspath(os.path.expanduser(path)))
