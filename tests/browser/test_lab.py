import json
import sys

import httpx2
import nbformat
import pytest
from playwright.sync_api import expect

from scripts.lab_browser import PANEL, start_lab

pytestmark = pytest.mark.browser


def test_lab_works_whatever_the_learners_own_jupyter_settings_say(scratch):
    theirs = {
        ".jupyter/jupyter_server_config.json": {"IdentityProvider": {"token": ""}},
        ".local/share/jupyter/kernels/python3/kernel.json": {
            "argv": ["/no/such/python"],
            "display_name": "Old",
        },
    }
    for name, content in theirs.items():
        (scratch.home / name).parent.mkdir(parents=True)
        (scratch.home / name).write_text(json.dumps(content))
    cell = nbformat.v4.new_code_cell("import sys; print(sys.prefix)")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), scratch.workspace / "where.ipynb")

    with start_lab(scratch, "lab") as lab:
        assert lab.page.evaluate(f"{PANEL}.context.path") == "notebooks/00_start_here.ipynb"
        assert lab.url.startswith("http://127.0.0.1:")
        assert httpx2.get(f"{lab.url}api/contents", trust_env=False).status_code == 403
        lab.open("where.ipynb")
        lab.run_all()
        assert lab.cells()[0]["outputs"][0]["text"].strip() == sys.prefix
        lab.theme("dark")

        lab.command("filebrowser:go-to-path", path="/")
        lab.page.locator(".jp-DirListing-item", has_text=".env.example").dblclick()
        lab.page.locator(".jp-FileEditor .cm-content").fill("COURSE_LLM=stub")
        lab.command("docmanager:save")
        assert (lab.workspace / ".env.example").read_text() == "COURSE_LLM=stub"
        expect(lab.page.locator(".Toastify__toast")).to_have_count(0)
        assert lab.outside == []
    assert [path.name for path in (scratch.home / ".jupyter").iterdir()] == ["jupyter_server_config.json"]
