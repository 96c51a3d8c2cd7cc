"""A run in a few lines, and the exit status that it calls for."""

from collections import Counter
from collections.abc import Iterable

from git_agent.audit import view
from git_agent.cli import output
from git_agent.engine.run import Run
from git_agent.evidence.facts import FAILING
from git_agent.evidence.finding import Finding
from git_agent.judge import tests, wording
from git_agent.state.run import Pending
from git_agent.text import branch_name, count, one_line
lazy from git_agent.engine.artifacts import short

WAITS = 3
_MOST_FINDINGS = 30
_LONGEST_LIST = 160
_UNEXPLAINED = ("check-failed", "check-timed-out", "report-incomplete", "setup-failed")
Rows = Iterable[list[str]]


def exit_status(run: Run) -> int:
    state = run.state
    if state.now.merged or state.now.proposed:
        return 0
    return 1 if state.verdict in ("risky", "blocked") else WAITS if state.name == "waiting" else 0


def conclude(run: Run, as_json: bool) -> int:
    show(run, as_json)
    return exit_status(run)


def show(run: Run, as_json: bool) -> None:
    if as_json:
        output.json(view.run_json(run))
        return
    if answer := view.answer(run):
        output.line(f"\n{answer}")
    output.line()
    for label, rows in _sections(run).items():
        for number, parts in enumerate(rows):
            output.line(output.style(("" if number else label).ljust(9), bold=True), *parts)


def _sections(run: Run) -> dict[str, Rows]:
    state, now = run.state, run.state.now
    name = "running" if run.is_running else state.name
    suites = [suite for checked in state.final_checks().values() if checked for suite in checked.suites]
    grounds = _grounds(run) if state.verdict == "ready" else ""
    return {
        "Run": [] if run.start.is_check else [[run.id, output.word(name), one_line(run.start.task, 70)]],
        "Verdict": [[output.word(state.verdict), grounds]] if state.verdict else [],
        "Why": _reasons(state.findings()),
        "Changed": _changes(run),
        "Checks": [
            [f"{s.command}: {wording.totals(s.head)} (before: {wording.totals(s.base)})"] for s in suites
        ],
        "Errors": _errors(run),
        "Cost": [[view.cost(state.usage())]] if any(step.seat for step in now.steps) else [],
        "Merged": [[f"{now.merged.commit[:12]} on {branch_name(now.merged.target)}"]] if now.merged else [],
        "Proposed": [[now.proposed.url]] if now.proposed else [],
        "Waits": _pending(run, state.pending) if state.pending else [],
        "Next": [
            [output.style(f"git agent {command}", fg="cyan"), output.style(f"# {why}", dim=True)]
            for command, why in _next(run, name)
        ],
    }


def _reasons(findings: list[Finding]) -> Rows:
    for finding in findings[:_MOST_FINDINGS]:
        first, *rest = finding.message.split("\n")
        first = one_line(first, _LONGEST_LIST) if finding.rule in ("test-failed", "old-failure") else first
        yield [output.word(finding.severity), first, output.style(f"[{finding.rule}]", dim=True)]
        yield from ([" ", line] for line in rest)
    if len(findings) > _MOST_FINDINGS:
        yield [f"and {len(findings) - _MOST_FINDINGS} more, which --json lists"]


def _errors(run: Run) -> Rows:
    """What the failing tests say most often. Where no test is to blame, part of the output."""
    for checked in filter(None, run.state.final_checks().values()):
        said = Counter(
            test.message for suite in checked.suites for test in suite.tests if test.base not in FAILING
        )
        del said[""]
        for message, tests_saying in said.most_common(3):
            yield [one_line(message, 300), output.style(f"({count(tests_saying, 'test')})", dim=True)]
        if any(finding.rule in _UNEXPLAINED for finding in tests.findings(checked, run.state.may_edit())):
            printed = run.private.text(checked.output)
            yield from (["|", line] for line in wording.excerpt(printed, 15))
            if printed and not run.start.is_check:
                yield [output.style(f"All of it: git agent cas get {short(checked.output)}", dim=True)]


def _changes(run: Run) -> Rows:
    if not run.state.has_changes:
        return [["nothing"]] if run.state.finished else []
    stat = run.repo.diff(run.start.base_tree, run.state.now.tree, "--stat=70", "--stat-count=10")
    return [[row.strip()] for row in stat.decode(errors="replace").splitlines()]


def _grounds(run: Run) -> str:
    checked = run.state.final_checks()[tests.TEST]
    fixed = sum(tests.vouches(test) for suite in checked.suites for test in suite.tests) if checked else 0
    shown = f", and {count(fixed, 'test')} went from failing to passing" if fixed else ""
    return f"- the engine ran the tests: none broke{shown}"


def _pending(run: Run, pending: Pending) -> Rows:
    yield from ([row] for row in pending.reason.splitlines())
    yield from ([f"$ {command}"] for command in pending.content.get("commands", []))
    if pending.kind in ("plan", "write"):
        text = run.private.text(pending.content["reply"]) or str(pending.content["output"])
        yield from (["|", row] for row in text.splitlines())
    if pending.is_gate:
        yield [output.style(f"hash {pending.hash}", dim=True)]


def _next(run: Run, name: str) -> list[tuple[str, str]]:
    """Commands that make sense now, each with what it does."""
    id, state, pending = run.id, run.state, run.state.pending
    if pending and pending.is_gate:
        look = [(f"diff {id}", "read the change")] if state.has_changes else []
        return [*look, _yes(run, pending), (f"deny {id} -m WHY", "send it back")]
    if pending:
        asks = pending.kind == "suspend" and state.now.waiting and state.now.waiting.role
        return [(f"continue {id} -m ANSWER", "answer, and go on") if asks else (f"continue {id}", "go on")]
    if name == "blocked" and not run.start.is_check:
        widen = [(f"continue {id} --allow PATTERN", "widen the scope")]
        widen *= any(finding.rule == "out-of-scope" for finding in state.now.halted)
        return [(f"log {id}", "see every attempt"), *widen, (f"continue {id} -m HINT", "try again")]
    return {
        "paused": [(f"continue {id}", "go on")],
        "running": [(f"log {id} --follow", "watch it")],
        "merged": [(f"verify {id}", "check the evidence")],
    }.get(name, [])


def _yes(run: Run, pending: Pending) -> tuple[str, str]:
    if run.state.verdict == "risky":
        return f"merge {run.id} --override WHY", "deliver it all the same"
    merges = run.start.workflow.deliver == "merge"
    delivery = f"merge into {branch_name(run.start.target)}" if merges else "push, and open a pull request"
    return f"approve {run.id}", delivery if pending.kind == "merge" else "go on"
