"""Whether a reply has the right shape. The SDK's own types are the judge."""

import json
from dataclasses import dataclass
from typing import Any, get_args

from mcp.types.methods import INPUT_REQUIRED_METHODS, MONOLITH_RESULTS, SERVER_RESULTS
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from course_helpers.checker.report import Problem
from course_helpers.checker.transcript import HOST_VERSION, STATELESS_VERSION, Exchange

CACHE_FIELDS = ("ttlMs", "cacheScope")


@dataclass(frozen=True)
class Complaint:
    path: tuple[str, ...]  # such as ("result", "tools", "0", "name")
    message: str

    @property
    def field(self) -> str:
        """The field at the top of the result that this complaint is about."""
        return self.path[1] if len(self.path) > 1 else ""

    def __str__(self) -> str:
        return f"{'.'.join(self.path)}: {self.message}"


def complaints(model: type[BaseModel], value: Any, name: str) -> list[Complaint]:
    """The check is strict, because other clients do not accept "1" for 1 as the Python client does."""
    try:
        model.model_validate_json(json.dumps(value), strict=True, by_name=False)
        return []
    except ValidationError as error:
        # Invalid JSON is the business of the rule `envelope`.
        found = [details for details in error.errors() if details["type"] != "json_invalid"]

    # Pydantic tries a content block as every kind of block. What the wrong kinds say goes last.
    wrong_kinds = {details["loc"][:-1] for details in found if _is_about_kind(details)}
    found.sort(key=lambda details: (details["loc"][:-1] in wrong_kinds, not _is_about_kind(details)))
    return [Complaint((name, *_path_of(details)), details["msg"]) for details in found]


def _is_about_kind(details: ErrorDetails) -> bool:
    return details["loc"][-1:] == ("type",)


def _path_of(details: ErrorDetails) -> list[str]:
    """Pydantic puts the names of its classes into a path. They are not on the wire."""
    keys = [str(key) for key in details["loc"]]
    return [key for key in keys if not key[:1].isupper()]


def complaints_about_result(exchange: Exchange) -> list[Complaint]:
    """The SDK's client reads a result twice: as the type of its revision, and then as its own type."""
    method = exchange.request["method"]
    version = STATELESS_VERSION if exchange.stateless else HOST_VERSION
    found = []
    result_types: list[Any] = [SERVER_RESULTS[method, version], MONOLITH_RESULTS[method]]
    for result_type in result_types:
        for model in get_args(result_type) or [result_type]:
            is_question_type = model.__name__ == "InputRequiredResult"
            if is_question_type == asks_back(exchange):
                found += complaints(model, exchange.result, "result")
    return found


def misshapen(exchange: Exchange) -> Problem:
    """The first complaint about a result that has no rule of its own."""
    if exchange.result is None:
        return True
    for complaint in complaints_about_result(exchange):
        if exchange.stateless and complaint.field in ("resultType", *CACHE_FIELDS):
            continue
        if complaint.path[-1] == "inputSchema" or complaint.path[-2:] == ("inputSchema", "type"):
            continue
        return str(complaint)
    return False


def asks_back(exchange: Exchange) -> bool:
    """Whether the result is a question for the user, in the stateless era's form."""
    may_ask = exchange.stateless and exchange.request["method"] in INPUT_REQUIRED_METHODS
    return may_ask and exchange.result_field("resultType") == "input_required"
