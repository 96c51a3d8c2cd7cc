"""A run as the API's types: its timeline, claims beside facts, and tests before and after."""

import re

import msgspec

from git_agent.api import graph, model
from git_agent.audit import view, words
from git_agent.engine import background, context
from git_agent.engine.run import Run
from git_agent.evidence import events, facts
from git_agent.evidence.chain import Node
from git_agent.judge import tests, wording
from git_agent.text import branch_name

_MOST_TEXT = 20_000


def run_of(run: Run) -> model.Run:
    return msgspec.convert(msgspec.to_builtins(view.run_json(run)), model.Run)


def step_of(step: events.Step) -> model.Step:
    return msgspec.convert(view.step_json(step), model.Step)


def detail(run: Run) -> model.Detail:
    state, start, pending = run.state, run.start, run.state.pending
    steps = [event for seq in state.in_force() if isinstance(event := state.events[seq], events.Step)]
    suites = [suite for checked in state.final_checks().values() if checked for suite in checked.suites]
    asked = pending.content if pending else {}
    return model.Detail(
        run=run_of(run),
        base_tree=start.base_tree,
        tree=state.now.tree,
        target=branch_name(start.target),
        deliver=start.workflow.deliver,
        forked_from=start.forked_from,
        plan=_plan(run.private.text(asked["reply"]) or str(asked["output"])) if "reply" in asked else "",
        failure=background.failure(run),
        graph=graph.of_run(state),
        timeline=timeline(run),
        claims=[
            model.Claim(step.id, view.role_name(step), bool(step.offences), *claim)
            for step in steps
            for claim in words.claims_of(state, step)
        ],
        suites=[_suite(run, suite) for suite in suites],
    )


def timeline(run: Run, since: int = 0) -> list[model.Entry]:
    in_force = set(run.state.in_force())
    return [_entry(run, node, node.seq in in_force) for node in run.nodes[since:]]


def _entry(run: Run, node: Node, in_force: bool) -> model.Entry:
    event = node.event
    title, text = words.describe(event)
    if isinstance(event, events.Step):
        text = context.body(run, event) if event.seat else str(run.fields(event).get("report", ""))
    entry = model.Entry(node.seq, node.time, type(event).__name__.lower(), title, in_force, text[:_MOST_TEXT])
    if isinstance(event, events.RolledBack):
        entry.id, entry.in_force = event.id, True
    elif isinstance(event, events.Step):
        entry.id, entry.step = event.id, step_of(event)
        entry.offences = [msgspec.convert(view.finding_json(f), model.Finding) for f in event.offences]
    return entry


def _plan(reply: str) -> str:
    """The whole reply, but for a frontmatter that holds nothing except its status."""
    return re.sub(r"\A---\n\$status: \w+\n---\n", "", reply).strip() or reply


def _suite(run: Run, suite: facts.Suite) -> model.Suite:
    may_edit = run.state.may_edit()

    def row(test: facts.Test) -> model.Test:
        note = tests.rule_for(test, may_edit) or ("fixed" if tests.fixes(test) else "")
        return model.Test(test.id, test.base, test.old_code, test.head, note, test.message)

    rows = sorted(map(row, suite.tests), key=lambda test: (test.after == "passed", not test.note))
    return model.Suite(suite.command, wording.totals(suite.base), wording.totals(suite.head), rows)
