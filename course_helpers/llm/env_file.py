"""Finding the `.env` file, and reading its lines."""

import io
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from course_helpers.errors import CourseError
from course_helpers.files.course import course_folder_around, is_clone, is_workspace

OUR_NAME = re.compile(r"COURSE.?LLM|OPENAI_", re.IGNORECASE)
# A line that is no comment, and that gives a value to one of our settings, even if it is misspelled.
MODEL_LINE = re.compile(r"^[^#\r\n]*(COURSE_L|AZURE_OPENAI_)\w*[^\w\r\n]+\w", re.IGNORECASE | re.MULTILINE)
BACKUP_ENDINGS = ("bak", "old", "off", "swp", "~")


@dataclass(frozen=True)
class Line:
    where: str  # for a message. It never holds the line's text, which may be a key.
    name: str
    value: str


# Finding the file


def searched_folders() -> list[Path]:
    """Where `.env` may be, nearest first. A file above the course would belong to another project."""
    here = Path.cwd()
    upwards = [here, *here.parents]
    top = course_folder_around(here) or here
    clones = [folder for folder in upwards if is_clone(folder)]
    if clones:  # a workspace inside a clone may also use the clone's file
        top = clones[0]
    folders = upwards[: upwards.index(top) + 1]

    workspaces = [folder for folder in [*folders, top / "workspace"] if is_workspace(folder)]
    if not workspaces:
        return folders
    # A command in the clone and a lesson in the workspace must find the same file.
    workspace = workspaces[0]
    nearer = [folder for folder in folders if not workspace.is_relative_to(folder)]
    return list(dict.fromkeys([*nearer, workspace / "notebooks", workspace, *folders]))


def find_env_file() -> Path | None:
    """The nearest `.env` that sets a model. If none does, the nearest `.env` of any kind."""
    paths = [folder / ".env" for folder in searched_folders() if os.path.isfile(folder / ".env")]
    for path in paths:
        if sets_a_model(path):
            return path
    return paths[0] if paths else None


def find_misnamed_file() -> Path | None:
    """A file such as `.env.txt` that sets a model, and that was probably meant to be `.env`."""
    for folder in searched_folders():
        for path in folder.glob("*[eE][nN][vV]*"):
            is_readable = os.path.isfile(path) and os.access(path, os.R_OK)
            if _is_almost_env(path.name) and is_readable and sets_a_model(path):
                return path
    return None


def _is_almost_env(name: str) -> bool:
    if name == ".env":
        return False
    name = name.lower()
    if name.startswith(".env"):
        return not name.endswith(BACKUP_ENDINGS)
    name = name.removesuffix(".txt")
    return name == "env" or name.endswith(".env")


def sets_a_model(path: Path) -> bool:
    return bool(MODEL_LINE.search(_text(path)))


# Reading the file


def _text(path: Path) -> str:
    data = path.read_bytes()
    return data.decode(json.detect_encoding(data), errors="replace")  # UTF-8 or UTF-16, with or without BOM


def _bindings(path: Path) -> Iterator[Binding]:
    return parse_stream(io.StringIO(_text(path), newline=None))


def unquoted(value: str) -> str:
    """In cmd.exe, `set NAME="value"` keeps the quotes. A word processor makes them curly."""
    return value.strip().strip("\"'“”‘’").strip()


def readable_values(path: Path) -> list[tuple[str, str]]:
    """Each name and value that can be read, even if another line has a mistake."""
    return [(line.key, unquoted(line.value)) for line in _bindings(path) if line.key and line.value]


def read_lines(path: Path) -> list[Line]:
    """The lines that set a value. dotenv_values() would skip a broken line, and the user would not know."""
    lines = []
    first_values: dict[str, str] = {}
    for binding in _bindings(path):
        where = f"Line {_line_number(binding)} of {path}"
        if _is_broken(binding):
            raise CourseError(f"{where} cannot be read.\nType the line again, in the form NAME=value.")
        name = (binding.key or "").upper()
        value = unquoted(binding.value or "")
        if not value:
            continue
        first_values.setdefault(name, value)
        if OUR_NAME.search(name) and first_values[name] != value:
            raise CourseError(f"{where} sets {name} a second time.\nDelete one of the two lines.")
        if re.fullmatch(r"[A-Z_]+", binding.key or ""):  # any other name may be a pasted key
            where += f" ({name})"
        lines.append(Line(where, name, value))
    return lines


def _line_number(binding: Binding) -> int:
    """The parser counts the empty lines before a setting as a part of that setting."""
    source = binding.original.string
    leading_space = source.removesuffix(source.lstrip())
    return binding.original.line + leading_space.count("\n")


def _is_broken(binding: Binding) -> bool:
    source = binding.original.string
    if "\0" in source:  # a line in UTF-16 was added to a file in UTF-8
        return True
    later_lines = source.strip().split("\n")[1:]
    if any(OUR_NAME.search(line.partition("#")[0]) for line in later_lines):
        return True  # a quote was left open, and it took in one of our lines
    before_value = source.partition("=")[0].partition("#")[0]
    if not OUR_NAME.search(before_value):
        return False  # the line belongs to another program
    return binding.value is None or not re.fullmatch(r"\w+", binding.key or "")
