"""A pytest plugin that makes Python programs start sooner. The tests start about a thousand of them.

The Makefile loads it for the tests that reach only our own servers. No test should depend on it.
"""

import gc
import os
import sys
from pathlib import Path

import pytest

PATH = str(Path(__file__).with_name("path"))
OTHER_SUITES = {"browser", "classroom", "frameworks", "install", "interop", "local_model", "real_hosts"}


def pytest_configure():
    # Python finds the modules in PATH first: in this process, and in each program that a test starts.
    sys.path.insert(0, PATH)
    os.environ["PYTHONPATH"] = PATH
    os.environ["PYTHONSTARTUP"] = str(Path(__file__).with_name("in_a_kernel.py"))

    # Without cached bytecode, each of those programs would compile the course's package again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    # Each new HTTP client would load the system's certificates, which takes 0.1 s. PATH holds none.
    os.environ.pop("SSL_CERT_FILE", None)
    os.environ["SSL_CERT_DIR"] = PATH


def pytest_ignore_collect(collection_path):
    """Other commands run these tests. Collecting them here would import JupyterLab for nothing."""
    return True if collection_path.name in OTHER_SUITES else None


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collecting imports every library. The garbage collector would search those objects again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_finish():
    from pass_on_path import pass_on_path

    pass_on_path()
