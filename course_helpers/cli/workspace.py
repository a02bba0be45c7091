"""`mcp-course init`, `lab`, `slides`, `restore`, `doctor` and `export`."""

import os
import sys
from pathlib import Path

import click

from course_helpers import workspace
from course_helpers.files import course
from course_helpers.workspace import Outcome, jupyter, originals

FOLDER = click.Path(path_type=Path)
PASS_ON = {"ignore_unknown_options": True}

OUTCOMES = {
    Outcome.ADDED: "added",
    Outcome.UPDATED: "updated",
    Outcome.UPDATED_WITH_NOTES: 'updated. Read the "Course update" notes under the cells that you changed.',
    Outcome.IMPORTS_UPDATED: "its imports were updated",
    Outcome.EDITED: "left as you edited it",
    Outcome.EDITED_AND_OUTDATED: "left as you edited it. To get the course's newer version, run: {restore}",
    Outcome.DAMAGED: "damaged, or not this lesson. To get the course's version, run: {restore}",
    Outcome.OPEN_IN_A_TAB: "not updated while it is open in JupyterLab. Close its tab, and run this again.",
}
BACKED_UP = (Outcome.UPDATED, Outcome.UPDATED_WITH_NOTES, Outcome.IMPORTS_UPDATED)


@click.command()
@click.argument("folder", metavar="[DIR]", type=FOLDER, required=False)
def init(folder: Path | None) -> None:
    """Make a workspace, or update one. Your edits are kept."""
    _update(folder)


@click.command(context_settings=PASS_ON, options_metavar="")
@click.argument("arguments", metavar="[DIR] [JUPYTERLAB OPTIONS]", nargs=-1, type=click.UNPROCESSED)
def lab(arguments: tuple[str, ...]) -> None:
    """Open the course in JupyterLab.

    First makes or updates the workspace DIR: by default the one that you are in, or ./workspace.
    Options such as --port 9000 and --no-browser go to JupyterLab.
    """
    (folder,), options = _split(arguments, 1)
    first = originals.find("0", originals.LESSONS)
    jupyter.open_lab(_update(Path(folder) if folder else None), first, options)


@click.command(context_settings=PASS_ON, options_metavar="")
@click.argument("arguments", metavar="[LESSON] [DIR] [JUPYTERLAB OPTIONS]", nargs=-1, type=click.UNPROCESSED)
def slides(arguments: tuple[str, ...]) -> None:
    """Present a lesson as slides, with live cells.

    Space goes forward, Shift+Space goes back, Shift+Enter runs a cell, and Shift+Esc leaves the slides.
    """
    (lesson, folder), options = _split(arguments, 2)
    notebook = originals.find(lesson or "0", originals.LESSONS)
    jupyter.open_slides(_update(Path(folder) if folder else None), notebook, options)


@click.command()
@click.argument("lesson")
@click.argument("folder", metavar="[DIR]", type=FOLDER, required=False)
def restore(lesson: str, folder: Path | None) -> None:
    """Put back the original of a lesson or a server.

    LESSON is a number, such as 3, or a name, such as calculator.py. Your version is kept.
    """
    click.echo(workspace.restore(originals.find(lesson), folder))


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(exists=True, file_okay=False), required=False)
def doctor(folder: str | None) -> None:
    """Check that everything a class needs is working, here or in the workspace DIR.

    The model in your settings is asked one short question.
    """
    from course_helpers.workspace.doctor import CHECKS, examine

    os.chdir(folder or ".")
    failed = 0
    for passed, title, text in examine():
        failed += not passed
        click.echo(f"{'ok' if passed else 'FAIL':<5}{title:<10}" + text.replace("\n", "\n" + " " * 15))
    click.echo(f"{failed} of {len(CHECKS)} checks failed." if failed else "Ready for class.")
    sys.exit(1 if failed else 0)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--solutions", is_flag=True, help="Add DIR/solutions: the notebooks with the exercises solved.")
def export(folder: Path, solutions: bool) -> None:
    """Write the course as web pages that work offline."""
    from course_helpers.exercises import with_solutions
    from course_helpers.workspace.export import export

    folder = folder.expanduser().resolve()
    for name in export(folder, with_solutions if solutions else None):
        click.echo(f"Left {name} from an earlier export, because you edited it.")
    click.echo(f"Open {folder / 'index.html'}")
    if solutions:
        click.echo(f"To run the solutions: {course.command('lab', folder / 'solutions')}")


def _split(arguments: tuple[str, ...], count: int) -> tuple[list[str], list[str]]:
    ours, options = jupyter.split_options(arguments)
    if len(ours) > count:
        raise click.UsageError(f"Did not expect {ours[count]!r}. Put quotes around a name that has spaces.")
    return ours + [""] * (count - len(ours)), options


def _update(chosen: Path | None) -> Path:
    folder = workspace.locate(chosen)
    is_new = not course.is_workspace(folder)
    click.echo(f"{'New workspace' if is_new else 'Workspace'}: {folder}")
    report = workspace.update(folder)
    for name, outcome in report.items():
        if not (is_new and outcome is Outcome.ADDED):
            click.echo(f"  {name}: {_words_for(outcome, name, folder)}")
    if any(outcome in BACKED_UP for outcome in report.values()):
        click.echo(f"The earlier versions of these files are in {folder / workspace.BACKUPS}")
    return folder


def _words_for(outcome: Outcome | OSError, name: str, folder: Path) -> str:
    if isinstance(outcome, OSError):
        return f"not updated: {outcome.strerror}"
    return OUTCOMES[outcome].format(restore=course.command("restore", name, folder))
