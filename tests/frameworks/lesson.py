"""The code of lesson 18, for tests that run it as the learner would."""

from scripts.lesson_times import FENCED_CODE
from scripts.runner import read_lesson

NAME = "notebooks/18_frameworks.ipynb"


def code_under(*headings):
    """The fenced code of the Markdown cells that start with these headings."""
    blocks = []
    for cell in read_lesson(NAME).cells:
        if cell.cell_type == "markdown" and cell.source.lstrip("# ").startswith(headings):
            blocks += FENCED_CODE.findall(cell.source)
    assert len(blocks) == len(headings)
    return "\n".join(blocks)


def file_of_starter(exercise):
    """What the exercise's %%writefile cell writes."""
    [cell] = [cell for cell in read_lesson(NAME).cells if cell.metadata.get("exercise") == exercise]
    return cell.source.partition("\n")[2]
