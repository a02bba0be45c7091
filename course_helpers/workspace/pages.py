"""The course as linked web pages that load nothing from the network."""

import posixpath
import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

import nbformat
from jinja2 import DictLoader
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from course_helpers.files.course import PACKAGE

VIEW_CSS = PACKAGE / "views" / "view.css"  # stored outputs leave it out
PICTURES = (".svg", ".png", ".jpg")
SECTIONS = {"notebooks/": "Lessons", "docs/": "Docs", "servers/": "Servers", "course_helpers/": "Helpers"}
# This is JupyterLab's own look, without the blocks that fetch scripts.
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
LINK = re.compile(
    r'<a href="(?![a-z]+:)(?P<target>[^"#]*)#?(?P<section>[^"]*)"[^>]*>(?P<words>.*?)</a>', re.DOTALL
)
HEADING = re.compile(r'(?P<start><h\d id="|class="anchor-link" href="#)(?P<section>[^"]*)"')
IMAGE = re.compile(r'(?P<start><img [^>]*?src=")(?![a-z]+:)(?P<target>[^"]*)"')
CODE = re.compile(r"<(pre|code)\b")


def make_pages(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """From the course's files, with names such as `docs/models.md`, to the files of the site."""
    site = {}
    notebooks = {}
    for name, data in files.items():
        if name.endswith(PICTURES):
            site[_address(name)] = data
        else:
            notebooks[name] = _as_notebook(name, data.decode())
    notebooks["index.md"] = _as_notebook("index.md", _table_of_contents(notebooks))

    exporter = HTMLExporter(extra_loaders=[DictLoader({"page": TEMPLATE})], template_file="page")
    for name, notebook in notebooks.items():
        title = _title(notebook).replace("`", "")
        resources = {"metadata": {"name": title}, "view_css": VIEW_CSS.read_text("utf-8")}
        page, _ = exporter.from_notebook_node(notebook, resources)
        head, nav, body = page.partition("</nav>")
        body = CODE.sub(r'<\1 translate="no"', body)  # a browser that translates the page must leave the code
        site[_address(name)] = (head + nav + _relink(body, name, files)).encode()
    return site


def _table_of_contents(notebooks: Mapping[str, NotebookNode]) -> str:
    lines = ["# A course on the Model Context Protocol"]
    for folder, section in SECTIONS.items():
        lines.append(f"## {section}")
        for name, notebook in notebooks.items():
            if name.startswith(folder):
                lines.append(f"- [{_title(notebook)}]({quote(name)})")
    return "\n".join(lines)


def _as_notebook(name: str, text: str) -> Any:
    suffix = PurePosixPath(name).suffix.removeprefix(".")
    if suffix == "ipynb":
        return nbformat.reads(text, 4)
    if suffix != "md":  # source code becomes a page too, because a browser would download the file itself
        text = f"# `{name}`\n\n~~~~~~{suffix}\n{text}\n~~~~~~"
    return new_notebook(cells=[new_markdown_cell(text, id="page")])  # with a random id, no two exports agree


def _title(notebook: NotebookNode) -> str:
    return str(notebook.cells[0].source).partition("\n")[0].strip("# \r")


def _address(name: str) -> str:
    name = name.removeprefix("notebooks/")
    if name.endswith(PICTURES):
        return name
    stem = re.sub(r"\.(ipynb|md|py)$", "", name)
    return stem.replace("/", "-") + ".html"


def _anchor(section: str) -> str:
    """GitHub and JupyterLab spell the anchor of a heading differently, and both spellings must work."""
    return re.sub(r"[^\w-]", "", unquote(section).lower())


def _relink(body: str, name: str, files: Collection[str]) -> str:
    """Point links and pictures at the site. A link to a file that is not in the site becomes plain text."""

    def address(target: str) -> str:
        path = name
        if target:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(target)))
        return quote(_address(path)) if path in files else ""

    def link(found: re.Match[str]) -> str:
        page = address(found["target"])
        if not page:
            return found["words"]
        if found["section"]:
            page += f"#{_anchor(found['section'])}"
        return f'<a href="{page}">{found["words"]}</a>'

    body = HEADING.sub(lambda found: f'{found["start"]}{_anchor(found["section"])}"', body)
    body = IMAGE.sub(lambda found: f'{found["start"]}{address(found["target"])}"', body)
    return LINK.sub(link, body)
