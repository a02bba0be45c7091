"""Making a notebook's outputs the same on every run and every machine, so that they can be stored."""

import html
import json
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

from course_helpers.views.view import STYLE

WIDGET = "application/vnd.jupyter.widget-view+json"
QUOTE = r"""\\?(?:"|'|&quot;|&#x27;)"""

CHANGING = [  # a pattern, and what stands in for it
    (r"/tmp/ipykernel_\d+/\d+\.py|<ipython-input-\d+-\w+>", "cell.py"),
    (r"/lib/python3\.\d+/", "/lib/python3/"),
    # The system hands out free ports from 32768 up. Lower ones, such as Ollama's 11434, are fixed.
    (r"\b(127\.0\.0\.1|localhost):(?:3[2-9]|[4-6]\d)\d{3}\b", r"\1:PORT"),
    (rf"((?:requestState|request_state)(?:{QUOTE})?\s*[:=]\s*{QUOTE})[\w.+/=-]{{16,}}", r"\1…"),
    (r"(?i)(mcp-session-id\W{1,20}(?:quot;\W*)*)[0-9a-f]{32}", r"\1…"),
    (r"(lmstudio://\S+config=)[\w%]+", r"\1…"),  # it holds paths, in base64
    (r"\bjob_[0-9a-f]{6,32}", "job_…"),  # the random id of an export
    (r"float (division by zero)", r"\1"),  # as Python 3.14 words it
    (r" at 0x[0-9a-fA-F]{6,}", " at 0x…"),
    (r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?", "DATE TIME"),
    (r"\b\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT", "DATE TIME"),
    (r" in \d+\.\d+s\b(?: \(\d+:\d\d:\d\d\))?", " in …s"),
    (r"={5,}(?=.* in …s)", "====="),  # pytest pads that line, so its length tells the time too
    (r"( in …s\S* )={5,}", r"\1====="),
    (r"(?<![\w.])\d+(?:\.\d+)? ms\b", "… ms"),
]
TEMP = "/stand-in-for-temp"
# tempfile ends each name with eight random characters.
RANDOM_NAME = re.compile(rf"{TEMP}[/\\]+(?!ipykernel_)([\w.-]*[a-z0-9_]{{8}})(?![\w-])")


def tidy(notebook: Any, places: Mapping[str, str], temp: str) -> None:
    """Tidy the outputs in place.

    `places` maps each of this machine's paths to what stands in for it. `temp` was the run's temp folder.
    """
    spellings = {
        spelling: stand_in
        for path, stand_in in {**places, temp: TEMP}.items()
        for plain in (path, quote(path), json.dumps(path)[1:-1])
        for spelling in (plain, html.escape(plain))
    }
    longest_first = sorted(spellings, key=len, reverse=True)  # one path may lie inside another
    paths = re.compile(rf"(?:{'|'.join(map(re.escape, longest_first))})(?![\w-])")
    scratch: dict[str, str] = {}

    def clean(text: str) -> str:
        text = text.replace(STYLE, "").replace("\r\n", "\n")  # so a change of colour touches no notebook
        text = paths.sub(lambda match: spellings[match[0]], text)
        for name in RANDOM_NAME.findall(text):
            scratch.setdefault(name, f"scratch{len(scratch) + 1}")
        for name, stand_in in {**scratch, TEMP: "/tmp"}.items():
            text = text.replace(name, stand_in)
        for pattern, stand_in in CHANGING:
            text = re.sub(pattern, stand_in, text)
        return text

    notebook["metadata"].pop("widgets", None)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell["outputs"] = _join_streams(cell["outputs"])
            for output in cell["outputs"]:
                output.get("data", {}).pop(WIDGET, None)
                _each_text(output, clean)


def _join_streams(outputs: list[Any]) -> list[Any]:
    """The kernel sends printed text in pieces whose size depends on timing."""
    joined: list[Any] = []
    for output in outputs:
        if joined and output["output_type"] == "stream" and joined[-1].get("name") == output["name"]:
            joined[-1]["text"] += output["text"]
        else:
            joined.append(output)
    return joined


def _each_text(value: Any, change: Callable[[str], str]) -> None:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, str):
            value[key] = change(item)
        elif isinstance(item, dict | list):
            _each_text(item, change)
