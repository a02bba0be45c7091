"""Hashes of the files and cells that releases 0.1.0 and 0.2.0 gave to a workspace.

They tell a learner's edit from an older text of ours, when the workspace itself does not say.
Later releases need no file here, because their record holds the same hashes. Never change these files.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _releases() -> list[dict[str, Any]]:
    newest_first = sorted(Path(__file__).parent.glob("*.json"), reverse=True)
    return [json.loads(path.read_bytes()) for path in newest_first]


def fingerprints_of(name: str) -> list[str]:
    """The file's fingerprint in each release that has the file, newest first."""
    return [release["files"][name] for release in _releases() if name in release["files"]]


def bases_of(name: str) -> list[list[str]]:
    """The lesson's base in each release that has the lesson, newest first."""
    return [release["cells"][name] for release in _releases() if name in release["cells"]]
