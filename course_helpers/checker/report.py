"""What a rule is, what the checker found for each rule, and how that reads in a terminal."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, get_args

from course_helpers.checker.transcript import Exchange, Stop, Transcript
from course_helpers.errors import Crash
from course_helpers.text import one_line

Status = Literal["pass", "fail", "advice", "skipped"]
# Words for what is wrong, or True if the reply itself shows what is wrong. False and "" mean no problem.
Problem = str | bool

PROXY_RULE = "gateway"


@dataclass(frozen=True)
class Outcome:
    status: Status
    exchange: Exchange | None = None  # the evidence
    note: str = ""


Judge = Callable[[Transcript], Outcome | None]  # None if the rule is not for this kind of server


@dataclass(frozen=True)
class Rule:
    id: str
    title: str
    stage: str
    required: bool  # by the specification or by a known host; the other rules are advice
    why: str
    fix: str
    judge: Judge = field(repr=False, compare=False)

    def apply(self, seen: Transcript) -> "Finding | None":
        outcome = self._outcome(seen)
        if outcome is None:
            return None
        status = outcome.status
        if status == "fail" and not self.required:
            status = "advice"

        def excerpt(text: str, limit: int) -> str:
            return one_line(seen.hider.in_log(text[: limit + 10_000]), limit)

        exchange = outcome.exchange
        if exchange is None:
            return Finding(self, status, "", excerpt(outcome.note, 240))

        crash = exchange.crash if status != "pass" else None
        parts = [
            excerpt(outcome.note, 500),
            excerpt(f"the server logged {crash}", 500) if crash and not exchange.stop else "",
            excerpt(_received(exchange, outcome), 240),
            excerpt(exchange.why_stopped, 600),
        ]
        got = " | ".join(part for part in parts if part)
        return Finding(self, status, excerpt(_sent(exchange), 240), got, crash)

    def _outcome(self, seen: Transcript) -> Outcome | None:
        if self.id in seen.faults:
            return Outcome("fail", *seen.faults[self.id])
        outcome = self.judge(seen)
        is_ended_by_proxy = outcome and outcome.exchange and outcome.exchange.stop is Stop.PROXY
        if is_ended_by_proxy and self.id != PROXY_RULE:  # the server is not to blame
            return Outcome("skipped", note="a proxy ended the request before the server had answered")
        return outcome


def _sent(exchange: Exchange) -> str:
    words = []
    for header, value in exchange.changes.items():
        words.append(f"[no {header}]" if value is None else f"[{header}: {value}]")
    words.append(exchange.line.decode("utf-8", "backslashreplace") or exchange.verb)
    return " ".join(words)


def _received(exchange: Exchange, outcome: Outcome) -> str:
    words = exchange.texts[:2]
    if exchange.status:
        words.insert(0, f"HTTP {exchange.status}")
    if not words and (exchange.id is not None or not outcome.note):
        return "no reply"
    return " ".join(words)


@dataclass(frozen=True)
class Finding:
    rule: Rule
    status: Status
    sent: str
    got: str  # for a skipped rule, the reason
    crash: Crash | None = None  # what the server logged meanwhile

    @property
    def is_unsettled(self) -> bool:
        """The rule was tried, but the result shows nothing. That must not look like a pass."""
        return self.status == "skipped" and bool(self.sent)

    def __str__(self) -> str:
        label = "FAIL" if self.status == "fail" else self.status
        heading = f"  {label:<8}{self.rule.title} [{self.rule.id}]"
        if self.status == "pass":
            return heading
        if self.status == "skipped":
            return f"{heading}: {self.got}"
        return "\n".join(
            [
                heading,
                f"          sent: {self.sent}",
                f"          got:  {self.got}",
                f"          why:  {self.rule.why}",
                f"          fix:  {self.rule.fix}",
            ]
        )


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...]

    @property
    def passed(self) -> bool:
        return all(finding.status != "fail" for finding in self.findings)

    @property
    def stages(self) -> dict[str, list[Finding]]:
        stages: dict[str, list[Finding]] = {}
        for finding in self.findings:
            stages.setdefault(finding.rule.stage, []).append(finding)
        return stages

    def __str__(self) -> str:
        lines = []
        for stage, findings in self.stages.items():
            lines += [stage, *map(str, findings), ""]
        for finding in self.findings:
            if finding.is_unsettled:
                lines.append(f"Not settled: {finding.rule.title}: {finding.got}")
        failures = [finding for finding in self.findings if finding.status == "fail"]
        if failures:
            lines.append(
                f'Fix first: the server breaks the rule "{failures[0].rule.title}": {failures[0].got}'
            )

        count = Counter(finding.status for finding in self.findings)
        tally = ", ".join(f"{count[status]} {status}" for status in get_args(Status))
        lines.append(f"{'Passed' if self.passed else 'Failed'}: {tally}.")
        return "\n".join(lines)


@dataclass
class Stage:
    """Collects rules in the order in which they are written."""

    name: str
    applies: Callable[[Transcript], bool] = lambda seen: True
    rules: list[Rule] = field(default_factory=list)

    def rule(self, title: str, *, why: str, fix: str, required: bool = True) -> Callable[[Judge], None]:
        def register(judge: Judge) -> None:
            def if_it_applies(seen: Transcript) -> Outcome | None:
                return judge(seen) if self.applies(seen) else None

            id = judge.__name__.replace("_", "-")
            self.rules.append(Rule(id, title, self.name, required, why, fix, if_it_applies))

        return register


def each(
    exchanges: Iterable[Exchange],
    problem: Callable[[Exchange], Problem],
    if_none: str = "the check did not get this far",
) -> Outcome:
    """A rule is broken by the first exchange that has a problem. With no exchanges, the rule is skipped."""
    exchanges = list(exchanges)
    if not exchanges:
        return Outcome("skipped", note=if_none)
    # A request that a proxy ended must not hide a real fault in a later request.
    for exchange in sorted(exchanges, key=lambda exchange: exchange.stop is Stop.PROXY):
        found = problem(exchange)
        if found:
            return Outcome("fail", exchange, found if isinstance(found, str) else "")
    return Outcome("pass", exchanges[0])
