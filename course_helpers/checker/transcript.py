"""What the checker sent to a server and what came back, as plain data for the rules to judge."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from course_helpers.errors import Crash
from course_helpers.secrets import Hider
from course_helpers.text import parse_body

Json = dict[str, Any]

HOST_VERSION = "2025-06-18"  # what LM Studio asks for
STATELESS_VERSION = "2026-07-28"
UNKNOWN_VERSION = "1999-01-01"
META = "io.modelcontextprotocol/"
BAD_LINES = {"bad JSON": b'{"jsonrpc": "2.0", "method"', "bad UTF-8": b"\xff\xfe\xfd", "not an object": b"42"}

# The most that we read from one start of a server, or in one HTTP response.
MAX_BYTES = 32 * 1024 * 1024
MAX_MESSAGES = 5000
MOMENT = 0.1  # the seconds that we wait for a reply which does not have to come


class Stop(Enum):
    """Why an exchange did not end in the normal way."""

    EXITED = auto()
    HUNG = auto()
    FLOODED = auto()
    BROKEN = auto()  # the HTTP connection broke
    PROXY = auto()  # a proxy in front of the server gave up
    SIGN_IN = auto()  # signing in failed


class Untyped(str):
    """An argument from the command line. Only the tool's schema can tell the text "3" from the number 3."""


@dataclass
class Exchange:
    """One message that was sent, and everything that answered it."""

    name: str  # what the message was meant to find out
    line: bytes = b""
    stateless: bool = False
    replies: list[Json] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)  # the replies as they arrived
    asked: str = ""  # the method of a request that the server sent meanwhile
    log: str = ""  # what the server wrote to stderr meanwhile
    crash: Crash | None = None  # the exception in that log
    stop: Stop | None = None
    why_stopped: str = ""  # the words for `stop`

    # These are only for HTTP.
    verb: str = "POST"
    changes: Mapping[str, str | None] = field(default_factory=dict)  # to the right headers; None omits one
    status: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)  # of the response
    metadata_address: str = ""  # where a 401 says that the sign-in metadata is

    @cached_property
    def request(self) -> Json:
        return as_object(parse_body(self.line.decode(errors="replace")))

    @property
    def id(self) -> Any:
        return self.request.get("id")

    @property
    def reply(self) -> Json:
        return self.replies[0] if self.replies else {}

    @property
    def result(self) -> Json | None:
        result = self.reply.get("result")
        return result if isinstance(result, dict) else None

    @property
    def error(self) -> Json:
        return as_object(self.reply.get("error"))

    @property
    def is_answered(self) -> bool:
        """Whether there is no reply left to wait for."""
        return bool(self.replies) or self.id is None

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def result_field(self, name: str) -> Any:
        return as_object(self.result).get(name)

    def items(self, kind: str) -> list[Json]:
        """The tools, resources or prompts on this page of a list."""
        return objects(self.result_field(kind))

    def end_with(self, stop: Stop, words: str) -> None:
        self.stop = stop
        self.why_stopped = words

    def end_with_hang(self, seconds: float) -> None:
        self.end_with(Stop.HUNG, f"the server kept the checker waiting for {seconds:g} s")

    def end_with_flood(self) -> None:
        self.end_with(Stop.FLOODED, "the server flooded the checker")

    def receive(self, text: str, message: Json) -> bytes | None:
        """Keep a message from the server. If the message is a request that needs an answer, return that."""
        if is_reply(message):
            self.replies.append(message)
            self.texts.append(text)
            return None
        if "id" not in message:
            return None

        self.asked = str(message["method"])
        if self.stateless:  # in this era, a client answers no request
            return None
        if self.asked == "ping":
            return encode(id=message["id"], result={})
        if self.asked == "elicitation/create":
            return encode(id=message["id"], result={"action": "cancel"})
        return encode(id=message["id"], error={"code": -32601, "message": "Method not found"})


@dataclass
class Transcript:
    hider: Hider  # it knows the secrets that must never be shown
    call: tuple[str, Json] | None = None  # the call that the user asked for
    exchanges: list[Exchange] = field(default_factory=list)
    faults: dict[str, tuple[Exchange, str]] = field(default_factory=dict)  # by the id of the rule they break
    exited: bool | None = None  # at the end of its input; None if the server never got that far

    # These are only for HTTP.
    url: str = ""
    uses_bearer: bool = True  # False if the user's secret is in a header of the server's own
    metadata: Exchange | None = None  # the request for the sign-in metadata

    @property
    def is_http(self) -> bool:
        return bool(self.url)

    def fault(self, rule: str, exchange: Exchange, evidence: str) -> None:
        """For a fault that shows only while the bytes are being read."""
        self.faults.setdefault(rule, (exchange, evidence))

    def all(self, *names: str) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.name in names]

    def succeeded(self, *names: str) -> list[Exchange]:
        return [exchange for exchange in self.all(*names) if exchange.result is not None]

    def answered(self) -> list[Exchange]:
        """The requests that got a reply. HTTP may refuse an opening, or wrong headers, without reading."""
        openings = ("initialize", "discover", "unknown version", "ended session")
        answered = []
        for exchange in self.exchanges:
            may_be_unread = bool(exchange.changes) or (exchange.status >= 400 and exchange.name in openings)
            if exchange.id is not None and exchange.replies and not may_be_unread:
                answered.append(exchange)
        return answered

    def refusals(self) -> list[Exchange]:
        """The requests that the server refused because they had no secret, or a wrong secret."""
        on_purpose = [exchange for exchange in self.all("no secret") if exchange.status >= 300]
        others = [exchange for exchange in self.all("initialize", "tools/list") if exchange.status == 401]
        return on_purpose + others

    def listed(self, kind: str, stateless: bool) -> list[Json]:
        items = []
        for page in self.all(f"{kind}/list"):
            if page.stateless == stateless:
                items += page.items(kind)
        return items

    def declares(self, kind: str, stateless: bool) -> bool:
        openings = self.succeeded("discover" if stateless else "initialize")
        return any(kind in as_object(opening.result_field("capabilities")) for opening in openings)

    def tool_to_call(self, stateless: bool) -> Json:
        """The tool that the user named, as the server lists it. Empty if the server does not list it."""
        for tool in self.listed("tools", stateless):
            if self.call and tool.get("name") == self.call[0]:
                return tool
        return {}


def as_object(value: Any) -> Json:
    """A server may put anything where an object belongs."""
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[Json]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def is_message(value: Any) -> bool:
    """Whether `value` is meant as JSON-RPC, even if it is faulty. A line of a log in JSON is not."""
    keys = as_object(value).keys()
    return "jsonrpc" in keys or ("id" in keys and ("result" in keys or "error" in keys))


def is_reply(message: Json) -> bool:
    return "method" not in message or "result" in message or "error" in message


def encode(**fields: Any) -> bytes:
    message = {"jsonrpc": "2.0"} | {key: value for key, value in fields.items() if value is not None}
    return json.dumps(message, ensure_ascii=False).encode("utf-8", "backslashreplace")
