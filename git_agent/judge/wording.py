"""Test results in words, for agents and for people."""

import re

from git_agent.evidence.events import Checked
from git_agent.evidence.facts import Totals
from git_agent.judge import tests
from git_agent.text import count

_MOST_LISTED = 40
_TROUBLE = re.compile(
    r"(?<!\b0 )(?<!\bno )(error|exception|\bfail(s|ed|ing|ure)?|\bpanic)s?\b(?!:? +0\b)", re.IGNORECASE
)
# A passing test's title, the echo of a command, and npm's account of which script it ran.
_NOT_THE_CAUSE = re.compile(r"\s*([✔✓√]|ok\b|[$>] |npm (error|ERR!))")


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def excerpt(output: str, size: int) -> list[str]:
    """The lines about the last sign of trouble, and the end. A command may go on long after it failed."""
    lines = [line[:300] for line in output.splitlines() if line.strip()]
    signs = (
        n
        for n in reversed(range(len(lines)))
        if _TROUBLE.search(lines[n]) and not _NOT_THE_CAUSE.match(lines[n])
    )
    cut = max(size, next(signs, len(lines)) + size // 3)
    rest = lines[cut:]
    return lines[:cut][-size:] + (["…", *rest[-3:]] if len(rest) > 4 else rest)


def totals(side: Totals) -> str:
    if side.timed_out or not side.runner:
        return "timed out" if side.timed_out else f"exit code {side.exit_code}"
    counts = {"passed": side.passed, "failed": side.failed, "skipped": side.skipped}
    words = [f"{number} {word}" for word, number in counts.items() if number] or ["no tests"]
    return ", ".join(words + ["incomplete"] * (not side.complete))


def results_for_agents(checked: Checked, may_edit: tests.MayEdit) -> str:
    """Of held-out tests, this tells only how many failed."""
    every = [test for suite in checked.suites for test in suite.tests]
    hidden = {test.file for test in every if test.held_out}
    found = [f for f in tests.findings(checked, may_edit) if f.path not in hidden]
    found = [f for f in found if not any(file in f.message for file in hidden)]
    lines = [f"`{suite.command}`: {totals(suite.head)}." for suite in checked.suites]
    lines += [finding.message for finding in found[:_MOST_LISTED]]
    failing = [test for test in every if tests.rule_for(test, may_edit) == "test-failed"]
    lines += [f"- {test.id}: {test.message}" for test in failing[:_MOST_LISTED] if test.message]
    if failed := sum(tests.rule_for(test, may_edit) == "held-out-failed" for test in every):
        lines.append(f"{count(failed, 'held-out test')} failed. They are not shown.")
    return "\n".join(lines)
