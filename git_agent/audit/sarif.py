"""Findings in SARIF 2.1.0, for code scanning."""

from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from git_agent.engine.run import Run
from git_agent.evidence.finding import Finding

_LEVELS = {"blocked": "error", "risky": "error", "reviewable": "warning"}


def sarif(run: Run) -> dict[str, Any]:
    findings = run.state.findings()
    # Code scanning drops a result that has no file, so one about the whole change names its first.
    first = next((path for step in run.state.now.steps for path in step.changed), "")
    rules = [{"id": rule} for rule in sorted({finding.rule for finding in findings})]
    tool = {"driver": {"name": "git-agent", "version": version("git-agent"), "rules": rules}}
    results = [_result(finding, first) for finding in findings]
    return {
        "version": "2.1.0",
        "runs": [{"tool": tool, "results": results, "properties": {"verdict": run.state.verdict}}],
    }


def _result(finding: Finding, fallback: str) -> dict[str, Any]:
    place = {
        "artifactLocation": {"uri": quote(finding.path or fallback)},
        "region": {"startLine": finding.line or 1},
    }
    return {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        # In a SARIF message, square brackets make a link.
        "message": {"text": finding.message.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")},
        "locations": [{"physicalLocation": place}],
        "properties": {"severity": finding.severity},
    }
