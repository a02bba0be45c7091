"""Finding messages in what a server writes to stdout."""

import json
import re
from collections.abc import Callable
from itertools import islice

from mcp.types import jsonrpc_message_adapter

from course_helpers.checker.transcript import Json, is_message, is_reply
from course_helpers.text import parse_body

Found = tuple[str, Json]  # a message, as text and as a value
BYTE_ORDER_MARK = "\ufeff"


class LineReader:
    """Reads what it can of a faulty line, so that one mistake in framing does not hide every later rule."""

    def __init__(self, fault: Callable[[str, str], None]) -> None:
        self.fault = fault  # takes the id of the rule that was broken, and the evidence
        self.pieces: list[str] = []  # lines that may turn out to be one message

    def read(self, line: bytes) -> Found | None:
        """The message that this line holds or completes."""
        text = self._decode(line)
        message = parse_body(text)
        if not is_message(message):
            return self._behind_stray_text(text) or self._as_piece(text)

        self.finish()
        if not line.endswith(b"\n"):
            self.fault("one-line", "no newline after the message")
        if is_reply(message) or self._is_sound(text):
            return text, message
        return None

    def finish(self) -> None:
        """Pieces that never became a message were noise."""
        if self.pieces:
            self.fault("clean-stdout", self.pieces[0])
            self.pieces.clear()

    def _decode(self, line: bytes) -> str:
        text = line.decode("utf-8", "replace")
        if text.encode() != line:
            self.fault("utf-8", "bytes that are not UTF-8: " + line.decode("utf-8", "backslashreplace"))
        if text.startswith(BYTE_ORDER_MARK):
            self.fault("utf-8", "a byte-order mark before the message")
        return text.removeprefix(BYTE_ORDER_MARK).rstrip("\r\n")

    def _is_sound(self, text: str) -> bool:
        try:
            jsonrpc_message_adapter.validate_json(text)
        except ValueError:
            self.fault("clean-stdout", text)
            return False
        return True

    def _behind_stray_text(self, text: str) -> Found | None:
        for brace in islice(re.finditer(r'\{\s*"', text), 10):
            start = brace.start()
            try:
                message, end = json.JSONDecoder().raw_decode(text, start)
            except (ValueError, RecursionError):
                continue
            if is_message(message) and is_reply(message):
                self.fault("clean-stdout", f"{text[:start] + text[end:]!r} on a reply's line")
                return text[start:end], message
        return None

    def _as_piece(self, text: str) -> Found | None:
        """Indented JSON takes several lines. Any other line is noise."""
        if not self.pieces and not text.startswith("{"):
            self.fault("clean-stdout", text if text.strip() else "an empty line")
            return None
        self.pieces.append(text)
        may_be_last_piece = text.endswith("}") and not text.startswith("{")
        if not may_be_last_piece:
            return None

        whole = "\n".join(self.pieces)
        message = parse_body(whole)
        if not is_message(message):
            return None
        self.fault("one-line", f"one message on {len(self.pieces)} lines")
        self.pieces.clear()
        return whole, message
