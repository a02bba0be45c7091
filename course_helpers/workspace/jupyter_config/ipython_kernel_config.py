"""Loads the course's helpers when a kernel starts among the lessons, whichever editor starts it.

Installing the course copies this file to `etc/ipython/` in the environment. Only a Jupyter kernel of that
environment reads it. After a restart, no cell has imported the helpers yet, and that is when a learner needs
them to explain a NameError.
"""

from pathlib import Path

config = get_config()  # type: ignore[name-defined]  # noqa: F821

for folder in (Path.cwd(), *Path.cwd().parents):
    if (folder / "notebooks" / "00_start_here.ipynb").is_file():
        config.IPKernelApp.extra_extensions.append("course_helpers.views.kernel")
        break
