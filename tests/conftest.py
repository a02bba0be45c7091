import gc
import importlib
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import course_helpers

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

SETTINGS = ("COURSE_LLM", "AZURE_OPENAI_", "OPENAI_", "JUPYTER", "IPYTHONDIR", "XDG_")
QUICK_START = Path(__file__).with_name("quick_start")
NEEDS_THE_NETWORK = {"live", "install", "local_model", "interop", "real_hosts", "classroom"}


@pytest.fixture(scope="session")
def whole_package():
    """Import every module that the package can import while it runs."""
    for path in Path(course_helpers.__file__).parent.rglob("*.py"):
        for module in re.findall(r"from (course_helpers[\w.]*) import", path.read_text("utf-8")):
            with suppress(ImportError):  # the local model's packages are optional
                importlib.import_module(module)


@pytest.fixture(autouse=True)
def same_examples_in_any_order(request):
    """Hypothesis also draws constants from our modules, but only from those that are already imported."""
    if request.node.get_closest_marker("hypothesis"):
        request.getfixturevalue("whole_package")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def home(request, tmp_path_factory, monkeypatch):
    """Every test runs in a scratch home folder, with none of the developer's settings or `.env` files."""
    folder = tmp_path_factory.mktemp("home")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("APPDATA", str(folder / "AppData" / "Roaming"))
    if (models := sys.modules.get("course_helpers.llm.models")) and hasattr(models, "_choice"):
        monkeypatch.setattr(models, "_choice", "settings")  # choose_model("local") lasts for the process
    if not request.node.get_closest_marker("live"):
        for name in [name for name in os.environ if name.startswith(SETTINGS)]:
            monkeypatch.delenv(name)
        monkeypatch.chdir(folder)
    return folder


@pytest.fixture(autouse=True)
def no_certificates(request, home, monkeypatch):
    """Loading the system's certificates takes 0.1 s for each HTTP client, and our own servers need none."""
    markers = {marker.name for marker in request.node.iter_markers()}
    if not markers & NEEDS_THE_NETWORK:
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(home))


@pytest.fixture(scope="session")
def test_data():
    """The official MCP schemas and real tool definitions, which are not ours to ship."""
    if not os.environ.get("COURSE_TEST_DATA"):
        pytest.skip("COURSE_TEST_DATA is not set: see docs/contributing.md")
    return Path(os.environ["COURSE_TEST_DATA"])


def pytest_configure():
    """Python finds QUICK_START first, in this process and in each program or kernel that a test starts."""
    sys.path.insert(0, str(QUICK_START))
    os.environ["PYTHONPATH"] = str(QUICK_START)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collecting imports every library. The garbage collector would search those objects again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests that start a kernel")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        items[:] = [item for item in items if not item.get_closest_marker("kernel")]
