"""A tool's result as text for the model: every block, no credentials, and not too long."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcp.types import CallToolResult, ContentBlock, TextResourceContents

from course_helpers.secrets import Hider
from course_helpers.text import parse_body, shorten


@dataclass(frozen=True)
class AllHiders:
    """Hides the secrets of every server and of the model. One server may read the secret of another."""

    hiders: list[Hider]

    def in_result(self, text: str) -> str:
        for hider in self.hiders:
            text = hider.in_result(text)
        return text

    def in_log(self, text: str) -> str:
        for hider in self.hiders:
            text = hider.in_log(text)
        return text


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value, with `change` applied to each string in it."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {change(name): map_texts(item, change) for name, item in value.items()}
    return value


def cut_to_fit(text: str, limit: int) -> str:
    """Cut out the middle of a long text, and say so. The end stays, because a cursor is usually there."""
    if len(text) <= limit:
        return text
    kept_end = limit // 5
    start = shorten(text[:-kept_end], limit - kept_end)
    return f"{start} …{text[-kept_end:]}"


def result_text(result: CallToolResult) -> str:
    """Every block of `result`. A block that is not text is only named."""
    parts = [_block_text(block) for block in result.content]
    if result.structured_content is not None and not _repeats_text(result):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(parts) or "(The tool returned nothing.)"
    if result.is_error and not text.startswith("Error"):  # a tool message has no field that marks an error
        text = f"Error: {text}"
    return text


def _block_text(block: ContentBlock) -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"[link to the resource {block.name}: {block.uri}] {block.description or ''}".rstrip()
    if block.type != "resource":
        return f"[{block.type} ({block.mime_type}): left out, because it is not text]"
    resource = block.resource
    if isinstance(resource, TextResourceContents):
        return f"[resource {resource.uri}]\n{resource.text}"
    return f"[resource {resource.uri} ({resource.mime_type or 'binary'}): left out, because it is not text]"


def _repeats_text(result: CallToolResult) -> bool:
    """Most servers send one value twice, as text and as structured content. The model needs it once."""
    texts = [block.text for block in result.content if block.type == "text"]
    structured = result.structured_content
    if len(texts) == 1 and parse_body(texts[0]) == structured:
        return True
    if not texts or not isinstance(structured, dict) or len(structured) != 1:
        return False

    (value,) = structured.values()  # the SDK wraps a plain value, as in {"result": 5.0}
    has_block_for_each_item = isinstance(value, list) and len(value) == len(texts)
    items = value if has_block_for_each_item else [value]
    if len(items) != len(texts):
        return False
    return all(item in (text, parse_body(text)) for item, text in zip(items, texts, strict=True))
