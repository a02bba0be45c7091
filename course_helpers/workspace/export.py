"""Writing a handout: linked web pages that load nothing from the network, and perhaps the solutions."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

import nbformat
from jinja2 import DictLoader
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from course_helpers.errors import CourseError
from course_helpers.files.writing import KEY_FILES, write_whole
from course_helpers.workspace import fresh, originals
from course_helpers.workspace.originals import fingerprint

MANIFEST = ".course-export.json"  # the files that the last export wrote, each with its fingerprint
VIEW_CSS = Path(__file__).parents[1] / "views" / "view.css"  # stored outputs leave it out
PICTURES = (".svg", ".png", ".jpg")
SECTIONS = {"notebooks/": "Lessons", "docs/": "Docs", "servers/": "Servers", "course_helpers/": "Helpers"}
# JupyterLab's own look, less the blocks that fetch scripts.
TEMPLATE = """
{%- extends "lab/index.html.j2" -%}
{%- block html_head_js %}{% endblock -%}
{%- block jupyter_widgets %}{% endblock -%}
{%- block html_head_js_mathjax %}{% endblock -%}
{%- block html_head_js_mermaidjs %}{% endblock -%}
{%- block html_head_css %}<link rel="icon" href="data:,"><style>
  :root { --jp-content-font-size1: 16px; --jp-code-font-size: 14px; }
  main { max-width: 62rem; margin: auto; overflow-wrap: break-word; }
  nav { padding: .5em; font: 16px var(--jp-content-font-family); }
  main :is(.jp-InputPrompt, .jp-OutputPrompt, .jp-Collapser) { display: none; }
  main .jp-Cell pre { white-space: pre-wrap; overflow-wrap: anywhere; }
  main .jp-RenderedHTMLCommon { padding-right: 0; }
  main .jp-RenderedSVG img { max-width: 100%; }
  main .jp-RenderedMarkdown pre { margin: 1em 0; }
  main .jp-RenderedMarkdown table { display: block; overflow-x: auto; }
  main .jp-RenderedMarkdown :is(td, th) { text-align: left; }
  {{ resources.view_css }}
</style>{% endblock -%}
{%- block body_header %}{{ super() }}<nav><a href="index.html">All lessons</a></nav>{% endblock -%}
"""
LINK = re.compile(r'<a href="(?![a-z]+:)([^"#]*)#?([^"]*)"[^>]*>(.*?)</a>', re.DOTALL)
HEADING = re.compile(r'(<h\d id=|class="anchor-link" href=)"(#?)([^"]*)"')
IMAGE = re.compile(r'(<img [^>]*?src=)"(?![a-z]+:)([^"]*)"')


def export(folder: Path, solve: Callable[[NotebookNode], NotebookNode] | None) -> list[str]:
    """Replace the last export, and touch nothing else. Gives its files that were edited, and so left."""
    named = (path for pattern in KEY_FILES for path in folder.rglob(pattern))
    if keys := list(filter(_is_settings, named)):
        raise CourseError(
            f"Nothing was written: {keys[0]} may hold a key, and would be handed out with the export.\n"
            "Move it away, or choose another folder."
        )
    files = _pages() | (_solutions(solve) if solve else {})
    before, now = _read_manifest(folder), {name: fingerprint(name, data) for name, data in files.items()}
    present = (name for name in now | before if os.path.lexists(folder / name))
    found = {name: fingerprint(name, (folder / name).read_bytes()) for name in present}
    edited = [name for name in found if found[name] not in (now.get(name), before.get(name))]
    if foreign := [name for name in edited if name in now]:
        raise CourseError(
            f"Nothing was written: it would replace your own files in {folder}: {', '.join(foreign[:5])}\n"
            "Move them away, or choose another folder."
        )
    for name, data in files.items():
        write_whole(folder / name, data)
    for name in found.keys() - {*now, *edited}:  # or last time's solutions would go out with the pages
        (path := folder / name).unlink()
        checkpoint = path.parent / ".ipynb_checkpoints" / f"{path.stem}-checkpoint{path.suffix}"
        if checkpoint.is_file() and fingerprint(name, checkpoint.read_bytes()) == found[name]:
            checkpoint.unlink()
        elif checkpoint.is_file():
            edited.append(checkpoint.relative_to(folder).as_posix())
    write_whole(folder / MANIFEST, json.dumps({"format": 1, "files": now}, indent=1).encode())
    return edited


def _is_settings(path: Path) -> bool:
    """Any file named like `.env`, apart from an example that is all comments and has no key in those."""
    if path.name == ".env.example":
        return bool(re.search(rb"(?m)^\s*[^#\s]|KEY=(?!your-|\s)", path.read_bytes()))
    return path.is_file()


def _pages() -> dict[str, bytes]:
    names = (name for name in originals.names() if name != ".env.example")
    return make_pages({name: originals.source_of(name).read_bytes() for name in names})


def _solutions(solve: Callable[[NotebookNode], NotebookNode]) -> dict[str, bytes]:
    # A clone's .env.example may have been filled in. `lab` adds the example.
    files = {name: fresh(name) for name in originals.names() if name != ".env.example"}
    for name in originals.names(originals.LESSONS):
        files[name] = nbformat.writes(solve(nbformat.reads(files[name].decode(), 4))).encode()
    return {f"solutions/{name}": data for name, data in files.items()}


def _read_manifest(folder: Path) -> dict[str, str]:
    try:
        files = json.loads((folder / MANIFEST).read_bytes())["files"].items()
        return {name: mark for name, mark in files if (folder / name).resolve().is_relative_to(folder)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def make_pages(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The site by file name, from the course's files by their names, such as `docs/models.md`."""
    texts = {name: data.decode() for name, data in files.items() if not name.endswith(PICTURES)}
    notebooks = {name: _notebook(name, text) for name, text in texts.items()}
    contents = ["# A course on the Model Context Protocol"]
    for folder, section in SECTIONS.items():
        listed = (
            f"- [{_title(notebooks[name])}]({quote(name)})" for name in texts if name.startswith(folder)
        )
        contents += [f"## {section}", *listed]
    notebooks["index.md"] = _notebook("index.md", "\n".join(contents))

    exporter = HTMLExporter(extra_loaders=[DictLoader({"page": TEMPLATE})], template_file="page")
    site = {_address(name): data for name, data in files.items() if name not in texts}
    for name, notebook in notebooks.items():
        title = _title(notebook).replace("`", "")
        resources = {"metadata": {"name": title}, "view_css": VIEW_CSS.read_text("utf-8")}
        head, nav, body = exporter.from_notebook_node(notebook, resources)[0].partition("</nav>")
        site[_address(name)] = (head + nav + _relink(body, name, files)).encode()
    return site


def _notebook(name: str, text: str) -> Any:
    suffix = PurePosixPath(name).suffix[1:]
    if suffix == "ipynb":
        return nbformat.reads(text, 4)
    if suffix != "md":  # a page too, because a browser would download it instead of showing it
        text = f"# `{name}`\n\n~~~~~~{suffix}\n{text}\n~~~~~~"
    return new_notebook(cells=[new_markdown_cell(text, id="page")])  # with a random id, no two exports agree


def _title(notebook: NotebookNode) -> str:
    return str(notebook.cells[0].source).partition("\n")[0].strip("# \r")


def _address(name: str) -> str:
    name = name.removeprefix("notebooks/")
    return (
        name if name.endswith(PICTURES) else re.sub(r"\.(ipynb|md|py)$", "", name).replace("/", "-") + ".html"
    )


def _relink(body: str, name: str, files: Collection[str]) -> str:
    """Point links and pictures at the site. A link to a file that is not in it becomes plain text."""

    def address(target: str) -> str:
        path = (
            posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(target))) if target else name
        )
        return quote(_address(path)) if path in files else ""

    def anchor(heading: str) -> str:  # GitHub and JupyterLab spell it differently, and both must work
        return re.sub(r"[^\w-]", "", unquote(heading).lower())

    def link(found: re.Match[str]) -> str:
        page, fragment = address(found[1]), f"#{anchor(found[2])}" if found[2] else ""
        return f'<a href="{page}{fragment}">{found[3]}</a>' if page else found[3]

    body = HEADING.sub(lambda found: f'{found[1]}"{found[2]}{anchor(found[3])}"', body)
    return LINK.sub(link, IMAGE.sub(lambda found: f'{found[1]}"{address(found[2])}"', body))
