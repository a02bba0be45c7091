"""Stands in for `npx PACKAGE@VERSION`, which has no network here. It runs the real, installed package."""

import json
import os
import platform
import sys
from pathlib import Path

MODULES = Path(__file__).with_name("node_modules")

package, _, version = sys.argv[1].rpartition("@")
installed = json.loads((MODULES / package / "package.json").read_text("utf-8"))["version"]
if version != installed:
    sys.exit(f"The lesson runs {package} {version}, but package.json has {installed}.")

# OpenCode's install script, which we do not run, would only link to the program for this processor.
processor = "arm64" if platform.machine() == "aarch64" else "x64"
PROGRAMS = {
    "opencode-ai": MODULES / f"opencode-linux-{processor}/bin/opencode",
    "@modelcontextprotocol/inspector": MODULES / ".bin/mcp-inspector",
}
os.execv(PROGRAMS[package], [str(PROGRAMS[package]), *sys.argv[2:]])
