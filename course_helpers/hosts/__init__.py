"""Adds a server to a host's config file, or takes it out again. docs/hosts.md is the reference.

Start reading at `table.py`, which describes each host, and then at `installing.py`.
"""

from course_helpers.hosts.installing import install
from course_helpers.hosts.table import HOSTS, config_path
from course_helpers.hosts.uninstalling import uninstall

__all__ = ["HOSTS", "config_path", "install", "uninstall"]
