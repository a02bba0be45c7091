"""What a box shows when its call fails: the chat box, the inspector or an app."""

from collections.abc import Sequence

from course_helpers.errors import ClosedClient, Crash, Unreachable, unwrap
from course_helpers.running.client import course_error_for
from course_helpers.views.panel import error_view
from course_helpers.views.view import View, code, line, stack


def failure_view(raised: BaseException, helper: str) -> View:
    """A box keeps the clients that it was given. So after connecting again, its own cell must run too."""
    error = unwrap(raised)
    then = f"Then run this cell again, so that {helper}() gets the new client."
    if isinstance(course_error_for(error), ClosedClient):
        return line(f"The client of this box has been closed.\nRun the cell with connect(). {then}", "bad")
    if isinstance(error, Unreachable):
        return line(f"{error}\nWhen the server runs, run the cell with connect(). {then}", "bad")
    return error_view(error)


def crashes_view(crashes: Sequence[Crash]) -> View:
    """The server's log has the exception. The client and the model are told only that something failed."""
    views = []
    for crash in crashes:
        views.append(line("The server's code raised an exception:", "bad"))
        views.append(code(str(crash)))
    return stack(*views)
