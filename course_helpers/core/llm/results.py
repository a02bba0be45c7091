"""A tool's result as the text of a `tool` message, which can carry nothing else."""

import json
from typing import TYPE_CHECKING, Any

from course_helpers.core.llm.failures import parse_body
from course_helpers.core.text import shorten

if TYPE_CHECKING:
    from mcp.types import CallToolResult, ContentBlock

MAX_RESULT = 20_000  # characters, or about 5,000 tokens


def result_text(result: "CallToolResult") -> str:
    """Every block of `result`. What is not text is named, and a result that is cut says so."""
    parts = [_block_text(block) for block in result.content]
    if result.structured_content is not None and not _repeats_text(result):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(parts) or "(The tool returned nothing.)"
    if result.is_error and not text.startswith("Error"):  # a tool message has no error flag
        text = f"Error: {text}"
    return encodable(shorten(text, MAX_RESULT))


def _block_text(block: "ContentBlock") -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"[link to the resource {block.name}: {block.uri}] {block.description or ''}".rstrip()
    if block.type == "resource":
        resource = block.resource
        if hasattr(resource, "text"):
            return f"[resource {resource.uri}]\n{resource.text}"
        return (
            f"[resource {resource.uri} ({resource.mime_type or 'binary'}): not passed on, as it is not text]"
        )
    return f"[{block.type} ({block.mime_type}): not passed on, as it is not text]"


def _repeats_text(result: "CallToolResult") -> bool:
    """Most servers send one value twice, as text and as structured content. The model needs it once."""
    texts = [block.text for block in result.content if block.type == "text"]
    value = result.structured_content
    if [parse_body(text) for text in texts] == [value]:
        return True
    if not texts or not isinstance(value, dict) or len(value) != 1:
        return False
    (value,) = value.values()  # a plain value is wrapped, as in {"result": 5.0}
    items = value if isinstance(value, list) and len(value) == len(texts) else [value]
    return len(items) == len(texts) and all(
        item in (text, parse_body(text)) for item, text in zip(items, texts, strict=True)
    )


def text_of(content: Any) -> str:
    """The text in a message's `content`, which is a string, a list of parts, or None."""
    if isinstance(content, list):
        return "".join(str(part.get("text") or "") for part in content if isinstance(part, dict))
    return "" if content is None else str(content)


def encodable(text: str) -> str:
    """One lone surrogate in the history would make every later request fail."""
    return text.encode(errors="replace").decode()
