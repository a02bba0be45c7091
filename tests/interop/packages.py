"""The npm packages that `make test-interop` installs."""

from pathlib import Path

PACKAGES = Path(__file__).parent / "node_modules" / "@modelcontextprotocol"


def node(name, *arguments):
    """The command that starts one of the official example servers."""
    return ["node", str(PACKAGES / f"server-{name}" / "dist" / "index.js"), *map(str, arguments)]
