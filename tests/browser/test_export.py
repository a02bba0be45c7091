import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from course_helpers.files import course
from course_helpers.workspace import originals
from scripts.lab_browser import open_page

pytestmark = pytest.mark.browser

# What sticks out of the nearest box that clips it, where that box cannot be scrolled.
CLIPPED = """() => [...document.querySelectorAll('html, main, main *')].filter(box => {
    const { overflowX, textOverflow } = getComputedStyle(box);
    const clips = box.matches('html')
        || (['hidden', 'clip'].includes(overflowX) && textOverflow !== 'ellipsis');
    return clips && box.clientWidth > 1 && box.scrollWidth > box.clientWidth + 2;
}).map(box => box.innerText.slice(0, 60))"""


def test_the_pages_are_linked_whole_fit_a_phone_and_load_nothing_from_the_network(tmp_path):
    folder = tmp_path / "le cours exporté"
    subprocess.run([sys.executable, "-m", "course_helpers", "export", folder], check=True)
    pages = {path.as_uri() for path in folder.glob("*.html")}
    requests, linked, places = [], set(), set(pages)
    with open_page() as page:
        page.context.set_offline(True)
        page.set_viewport_size({"width": 375, "height": 667})
        page.on("request", lambda request: requests.append(request.url))
        for address in pages:
            page.goto(address)
            links = page.evaluate("[...document.links].map(link => link.href)")
            linked |= {link for link in links if link.startswith("file:")} - {address}
            places |= set(
                page.evaluate(
                    "[...document.querySelectorAll('[id]')].map(e => new URL('#' + e.id, location).href)"
                )
            )
            assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), address
            assert page.evaluate(CLIPPED) == [], address
        for name in originals.names(originals.LESSONS):
            page.goto((folder / f"{Path(name).stem}.html").as_uri())
            assert page.locator(".jp-MarkdownCell img").count(), name
            stored = sum(
                len(cell.get("outputs", [])) for cell in nbformat.read(course.COURSE / name, 4).cells
            )
            assert page.locator(".jp-OutputArea-child").count() >= max(stored, 1), name
    assert linked - places == set()
    assert pages <= linked
    assert [url for url in requests if not url.startswith((folder.as_uri(), "data:"))] == []
