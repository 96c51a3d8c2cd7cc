"""A run in a few lines, and the exit status that it calls for."""

from collections.abc import Iterator

from git_agent.audit import view
from git_agent.cli import output
from git_agent.engine.run import Run
from git_agent.judge import tests, wording
from git_agent.state.run import Pending
from git_agent.text import count, one_line

_MOST_FINDINGS = 30


def exit_status(run: Run) -> int:
    state = run.state
    if state.name == "merged":
        return 0
    return 1 if state.verdict in ("risky", "blocked") else 3 if state.name == "waiting" else 0


def conclude(run: Run, as_json: bool) -> int:
    show(run, as_json)
    return exit_status(run)


def show(run: Run, as_json: bool) -> None:
    if as_json:
        output.json(view.run_json(run))
        return
    output.line()
    for label, *parts in _rows(run):
        output.line(output.style(label.ljust(9), bold=True), *parts)


def _rows(run: Run) -> Iterator[list[str]]:
    state, pending = run.state, run.state.pending
    name = "running" if run.is_running else state.name
    if not run.start.is_check:
        yield ["Run", run.id, output.word(name), one_line(run.start.task, 70)]
    if state.verdict:
        yield ["Verdict", output.word(state.verdict), _grounds(run) if state.verdict == "ready" else ""]
    findings = state.findings()
    for number, finding in enumerate(findings[:_MOST_FINDINGS]):
        text = finding.message.replace("\n", "\n" + " " * 12)
        yield [
            "" if number else "Why",
            output.word(finding.severity),
            text,
            output.style(f"[{finding.rule}]", dim=True),
        ]
    if len(findings) > _MOST_FINDINGS:
        yield ["", f"and {len(findings) - _MOST_FINDINGS} more, which --json lists"]
    if state.has_changes:
        stat = run.repo.diff(run.start.base_tree, state.now.tree, "--stat=70", "--stat-count=10")
        for number, row in enumerate(stat.decode(errors="replace").splitlines()):
            yield ["" if number else "Changed", row.strip()]
    elif state.finished:
        yield ["Changed", "nothing"]
    for suite in (suite for checked in state.final_checks().values() if checked for suite in checked.suites):
        yield [
            "Check",
            f"{suite.command}: {wording.totals(suite.head)} (before: {wording.totals(suite.base)})",
        ]
    if any(step.seat for step in state.now.steps):
        yield ["Cost", view.cost(state.usage())]
    if state.now.merged:
        yield [
            "Merged",
            f"{state.now.merged.commit[:12]} on {state.now.merged.target.removeprefix('refs/heads/')}",
        ]
    if pending:
        yield from _pending(run, pending)
    for number, (command, why) in enumerate(_next(run, name)):
        yield [
            "" if number else "Next",
            output.style(f"git agent {command}", fg="cyan"),
            output.style(f"# {why}", dim=True),
        ]


def _grounds(run: Run) -> str:
    checked = run.state.final_checks()[tests.TEST]
    fixed = sum(tests.vouches(test) for suite in checked.suites for test in suite.tests) if checked else 0
    return f"- the engine ran the tests: none broke, and {count(fixed, 'test')} went from failing to passing"


def _pending(run: Run, pending: Pending) -> Iterator[list[str]]:
    if pending.kind != "merge":
        yield ["Waits", pending.reason]
    yield from (["", f"$ {command}"] for command in pending.content.get("commands", []))
    if pending.kind in ("plan", "write"):
        text = run.private.text(pending.content["reply"]) or str(pending.content["output"])
        yield from (["", row] for row in text.splitlines())
    if pending.kind in ("plan", "write", "shell", "merge"):
        yield ["Hash", pending.hash]


def _next(run: Run, name: str) -> list[tuple[str, str]]:
    id, pending = run.id, run.state.pending
    look = (f"diff {id}", "read the change")
    if pending and pending.kind == "merge":
        if run.state.verdict == "risky":
            return [
                look,
                (f"deny {id} -m WHY", "send it back"),
                (f"merge {id} --override WHY", "merge all the same"),
            ]
        return [
            look,
            (f"approve {id}", f"merge into {run.start.target.removeprefix('refs/heads/') or 'HEAD'}"),
        ]
    if pending and pending.kind in ("plan", "write", "shell"):
        return [
            *[look] * run.state.has_changes,
            (f"approve {id}", "go on"),
            (f"deny {id} -m WHY", "send it back"),
        ]
    if pending:
        return [
            (f"continue {id}", "try again")
            if pending.kind == "provider"
            else (f"continue {id} -m ANSWER", "go on")
        ]
    if name == "blocked" and not run.start.is_check:
        widen = any(finding.rule == "out-of-scope" for finding in run.state.now.halted)
        again = (
            (f"continue {id} --allow PATTERN", "widen the scope")
            if widen
            else (f"continue {id} -m HINT", "try again")
        )
        return [(f"log {id}", "see every attempt"), again, (f"rollback {id} --to ROLE", "go back")]
    return {
        "paused": [(f"continue {id}", "go on")],
        "running": [(f"log {id} --follow", "watch it")],
        "merged": [(f"verify {id}", "check the evidence")],
    }.get(name, [])
