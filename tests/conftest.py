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


@pytest.fixture(scope="session")
def test_data():
    """The official MCP schemas and real tool definitions, which are not ours to ship."""
    if not os.environ.get("COURSE_TEST_DATA"):
        pytest.skip("COURSE_TEST_DATA is not set: see docs/contributing.md")
    return Path(os.environ["COURSE_TEST_DATA"])


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests that start a kernel")


def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: not item.get_closest_marker("longest"))
    if config.getoption("--quick"):
        items[:] = [item for item in items if not item.get_closest_marker("kernel")]
