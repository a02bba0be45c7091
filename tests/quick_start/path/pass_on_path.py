"""The SDK gives a server only a few variables. In the tests, a server also gets PYTHONPATH."""

import sys


def pass_on_path(*_):
    stdio = sys.modules.get("mcp.client.stdio")  # we must not import it sooner than a lesson does
    if stdio is not None and "PYTHONPATH" not in stdio.DEFAULT_INHERITED_ENV_VARS:
        stdio.DEFAULT_INHERITED_ENV_VARS.append("PYTHONPATH")
