"""How long each lesson takes: `python -m scripts.lesson_times [LESSON...]`.

    minutes = words of prose / 120 + lines of code / 5 + 6 for each exercise

The result is rounded to five minutes. Empty lines do not count. Code in a Markdown cell counts as code,
and so does the code that `show_source` displays, so store the lesson's outputs first.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course_helpers.files.course import COURSE

WORDS_PER_MINUTE = 120
LINES_PER_MINUTE = 5
MINUTES_PER_EXERCISE = 6
MAIN_PATH = "The main path"

FENCED_CODE = re.compile(r"^ *```.*?\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
STATED_TIME = re.compile(r"\*\*(\d+) minutes\*\*")


@dataclass
class Section:
    """The main path of a lesson, or one of the sections that follow its recap."""

    title: str
    cells: list[NotebookNode] = field(default_factory=list)

    @property
    def exact_minutes(self) -> float:
        return sum(minutes_of(cell) for cell in self.cells)

    @property
    def minutes(self) -> int:
        rounded = 5 * round(self.exact_minutes / 5)
        return max(rounded, 5)

    @property
    def stated_minutes(self) -> int | None:
        """The time that the section's first cell gives, written as **20 minutes**."""
        found = STATED_TIME.search(self.cells[0].source)
        return int(found[1]) if found else None


def count_lines(code: str) -> int:
    return len([line for line in code.splitlines() if line.strip()])


def count_words(prose: str) -> int:
    """The bars and dashes of a table are not words."""
    return len([word for word in prose.split() if re.search(r"\w", word)])


def minutes_of(cell: NotebookNode) -> float:
    if cell.cell_type == "markdown":
        words = count_words(FENCED_CODE.sub("", cell.source))
        lines = count_lines("\n".join(FENCED_CODE.findall(cell.source)))
        return words / WORDS_PER_MINUTE + lines / LINES_PER_MINUTE

    lines = count_lines(cell.source)
    if "show_source(" in cell.source:
        for output in cell.outputs:
            lines += count_lines(output.get("data", {}).get("text/plain", ""))
    minutes = lines / LINES_PER_MINUTE
    if "exercise" in cell.metadata:
        minutes += MINUTES_PER_EXERCISE
    return minutes


def sections_of(path: Path) -> list[Section]:
    """The main path comes first. After the recap, each `##` or `###` heading starts a section."""
    sections = [Section(MAIN_PATH)]
    is_after_recap = False
    for cell in nbformat.read(path, as_version=4).cells:
        heading = re.match(r"#{2,3} (.*)", cell.source) if cell.cell_type == "markdown" else None
        title = heading[1] if heading else ""
        if title == "Going further":  # this cell only introduces the sections below it
            continue
        if is_after_recap and title and not title.startswith("Exercise"):
            sections.append(Section(title))
        if title == "Recap":
            is_after_recap = True
        sections[-1].cells.append(cell)
    return sections


def main(numbers: list[str]) -> None:
    for path in sorted(COURSE.glob("notebooks/*.ipynb")):
        if numbers and path.name[:2] not in numbers:
            continue
        print(path.stem)
        for section in sections_of(path):
            computed = f"{section.minutes} minutes ({section.exact_minutes:.1f})"
            print(f"  {section.title}: {computed}, and the lesson says {section.stated_minutes}")


if __name__ == "__main__":
    main(sys.argv[1:])
