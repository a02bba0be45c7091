"""Keeping one slow and unused package out of the course's own processes."""

import sys


def skip_slow_parser() -> None:
    """Call this before anything imports `jsonschema`.

    Jupyter installs `rfc3987_syntax`, and jsonschema loads that package if it can. That takes two seconds.
    The package checks only the format `iri`, which neither MCP nor Jupyter uses.
    """
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
