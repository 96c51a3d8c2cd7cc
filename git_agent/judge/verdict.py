"""The verdict: the worst of the findings."""

from collections.abc import Iterable
from typing import Literal, get_args

from git_agent.evidence.finding import Finding

Verdict = Literal["ready", "reviewable", "risky", "blocked"]
BEST_FIRST: tuple[Verdict, ...] = get_args(Verdict)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda finding: -BEST_FIRST.index(finding.severity))


def verdict(findings: Iterable[Finding]) -> Verdict:
    return BEST_FIRST[max((BEST_FIRST.index(finding.severity) for finding in findings), default=0)]
