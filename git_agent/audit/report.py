"""A run as Markdown for a pull request. It states facts; what agents wrote stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from git_agent.audit import words
from git_agent.audit.view import cost, role_name
from git_agent.engine.run import Run
from git_agent.evidence.events import Approved, Step
from git_agent.evidence.facts import Test
from git_agent.judge import tests, wording
from git_agent.secrets import mask
from git_agent.text import one_line, printable

_MOST_LISTED = 50
_MISSING_EVIDENCE = (
    "no-tests",
    "unproven",
    "weak-evidence",
    "exit-code-only",
    "probe-inconclusive",
    "held-out-not-run",
    "review-missing",
    "review-outdated",
    "dependencies-unmet",
    "foreign-code",
)


def literal(text: str) -> str:
    """A code span: in one, a forge follows no link, mention or markup."""
    line = one_line(text, 1000).replace("|", "\\|")
    ticks = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", line))])
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`" if line else ""


def markdown(run: Run) -> str:
    state, start = run.state, run.start
    findings = state.findings()
    lines = {f: f"- **{f.severity}** ({f.rule}): {literal(f.message)}" for f in findings}
    stat = run.repo.diff(start.base_tree, state.now.tree, "--stat=100", f"--stat-count={_MOST_LISTED}")
    attempts = [e for seq in state.in_force() if isinstance(e := state.events[seq], Step)]
    sections = {
        "Task": wording.fenced(printable(mask(start.task[:4000]))),
        "Reasons": "\n".join(line for f, line in lines.items() if f.rule not in _MISSING_EVIDENCE),
        "Missing evidence": "\n".join(line for f, line in lines.items() if f.rule in _MISSING_EVIDENCE),
        "Changes": wording.fenced(printable(stat.decode(errors="replace"))) if stat else "",
        "Tests": "\n\n".join(_tests(run)),
        "Claims and facts": _table(
            ["Role", "Claim", "Observed"], (row for s in attempts for row in _claims(run, s))
        ),
        "Steps": _table(["Role", "Provider", "Model", "Result", "Isolation", "Cost"], map(_step, attempts)),
        "Decisions": "\n".join(map(_decision, state.now.approvals)),
    }
    head = (
        f"# Verdict: {state.verdict or 'none'}\n\n"
        f"Run `{run.id}` of workflow {literal(start.workflow.name)} is {state.name}. "
        f"It covers `{start.base[:12]}..{state.now.head[:12]}`. Cost: {cost(state.usage())}."
    )
    return "\n\n".join([head, *(f"## {title}\n\n{text}" for title, text in sections.items() if text)]) + "\n"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = list(rows)
    return (
        "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body]) if body else ""
    )


def _tests(run: Run) -> Iterator[str]:
    suites = [suite for checked in run.state.final_checks().values() if checked for suite in checked.suites]
    rows = ([literal(s.command), wording.totals(s.base), wording.totals(s.head)] for s in suites)
    if suites:
        yield _table(["Command, run by the engine", "Before", "After"], rows)
    every, may_edit = [test for suite in suites for test in suite.tests], run.state.may_edit()
    broken = [test for test in every if tests.rule_for(test, may_edit) in ("test-failed", "held-out-failed")]
    for title, group in (("Fixed", list(filter(tests.fixes, every))), ("Broken", broken)):
        if group:
            more = [f"- and {len(group) - _MOST_LISTED} more"] * (len(group) > _MOST_LISTED)
            yield "\n".join([f"{title}:", "", *map(_test, group[:_MOST_LISTED]), *more])


def _test(test: Test) -> str:
    probed = " (fails again when its expected value is altered)" * (test.altered == "failed")
    return f"- {literal(test.id)}{probed} {literal(test.message)}".rstrip()


def _claims(run: Run, step: Step) -> Iterator[list[str]]:
    role = literal(role_name(step)) + " (discarded)" * bool(step.offences)
    for claim in words.claims_of(run.state, step):
        yield [role, literal(claim.said), literal(claim.seen)]


def _step(step: Step) -> list[str]:
    provider, model = (
        (literal(step.seat.provider), literal(step.seat.model) or "unknown") if step.seat else ("", "")
    )
    result = "discarded" if step.offences else literal(step.status)
    return [
        literal(role_name(step)),
        provider,
        model,
        result,
        literal(step.isolation),
        cost(step.usage) if step.seat else "",
    ]


def _decision(approval: Approved) -> str:
    override = f", overriding the verdict: {literal(approval.override)}" if approval.override else ""
    return f"- {literal(approval.by)} approved the {approval.kind} gate (`{approval.hash[:12]}`){override}"
