"""The checker's report: a line for each stage, which opens to its rules, and the first failure in full."""

from collections.abc import Sequence

from course_helpers.checker.report import Finding, Report
from course_helpers.text import one_line
from course_helpers.views.view import View, escape, line, stack, table

TONES = {"fail": "bad", "advice": "warn", "pass": "good", "skipped": "quiet"}  # worst first
SIGNS = {"fail": "✗", "advice": "!", "pass": "✓", "skipped": "○"}


def report_view(report: Report) -> View:
    stages = [_stage(stage, findings) for stage, findings in report.stages.items()]
    for finding in report.findings:
        if finding.status == "fail":
            heading = line(f'Fix first: the server breaks the rule "{finding.rule.title}"', "title")
            return stack(*stages, heading, _evidence(finding, 300))
    unsettled = [_rule(finding) for finding in report.findings if finding.is_unsettled]
    return stack(*stages, *unsettled)


def _stage(stage: str, findings: Sequence[Finding]) -> View:
    statuses: list[str] = [finding.status for finding in findings]
    present = [status for status in TONES if status in statuses]
    worst = present[0]
    if worst == "pass" and any(finding.is_unsettled for finding in findings):
        worst = "skipped"
    tally = ", ".join(f"{statuses.count(status)} {status}" for status in present)
    heading = f"{SIGNS[worst]} {stage}: {tally}"
    rules = "".join(_rule(finding).markup for finding in findings)
    return View(
        f'<details><summary class="line {TONES[worst]}">{escape(heading)}</summary>'
        f'<div style="margin-left:2em">{rules}</div></details>',
        heading,
    )


def _rule(finding: Finding) -> View:
    title = f"{SIGNS[finding.status]} {finding.rule.title}"
    if finding.status in ("fail", "advice"):
        return stack(line(title, TONES[finding.status]), _evidence(finding, 1_000))
    if finding.status == "pass":
        return line(title)
    return line(f"{title}: {finding.got}", "quiet")


def _evidence(finding: Finding, width: int) -> View:
    seen = [("Sent", one_line(finding.sent, width)), ("Got", one_line(finding.got, width))]
    return table([], [*seen, ("Why", finding.rule.why), ("Fix", finding.rule.fix)])
