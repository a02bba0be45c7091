"""What a tool, a prompt or a resource returned: text, pictures, and the names of what cannot be shown."""

import json
import re
from collections.abc import Sequence
from typing import Any

from mcp import types

from course_helpers.views.view import View, code, escape, line, plain, stack

MAX_BLOCKS = 20
MAX_IMAGE = 2_000_000  # characters of base64
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")  # inert inside <img>
BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")


def tool_result(result: types.CallToolResult) -> View:
    parts = []
    if result.is_error:
        parts.append(line("Tool error (is_error=True)", "bad"))
    parts.append(blocks(result.content))
    if result.structured_content is not None:
        structured = json.dumps(result.structured_content, ensure_ascii=False)
        parts.append(line(f"structured_content: {plain(structured, 500)}", "quiet"))
    return stack(*parts)


def prompt_result(result: types.GetPromptResult) -> View:
    parts = []
    for message in result.messages[:MAX_BLOCKS]:
        parts.append(line(f"{message.role}:", "quiet"))
        parts.append(_block(message.content))
    return _with_count_of_hidden(parts, len(result.messages))


def blocks(content: Sequence[Any]) -> View:
    if not content:
        return line("(empty)", "quiet")
    parts = [_block(block) for block in content[:MAX_BLOCKS]]
    return _with_count_of_hidden(parts, len(content))


def _with_count_of_hidden(parts: list[View], total: int) -> View:
    if total <= MAX_BLOCKS:
        return stack(*parts)
    return stack(*parts, line(f"Shortened: {total - MAX_BLOCKS:,} more blocks are not shown.", "warn"))


def _block(block: Any) -> View:
    if isinstance(block, types.EmbeddedResource):
        return _block(block.resource)
    if isinstance(block, types.TextContent | types.TextResourceContents):
        return code(block.text)
    if isinstance(block, types.ResourceLink):
        return line(f"[link to the resource {block.uri}]")

    data = block.blob if isinstance(block, types.BlobResourceContents) else block.data
    label = plain(f"[{block.mime_type}, {len(data) * 3 // 4:,} bytes]", 200)
    if block.mime_type in IMAGE_TYPES and len(data) <= MAX_IMAGE and BASE64.fullmatch(data):
        return View(f'<img alt="{escape(label)}" src="data:{block.mime_type};base64,{data}">', label)
    return line(f"{label} not shown", "quiet")
