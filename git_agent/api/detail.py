"""A run as the API's types: its timeline, claims beside facts, and tests before and after."""

import re
from collections.abc import Iterator

import msgspec

from git_agent.api import graph, model
from git_agent.audit import view
from git_agent.engine import background
from git_agent.engine.run import Run
from git_agent.evidence import events, facts
from git_agent.evidence.chain import Node
from git_agent.judge import claims, tests, wording
from git_agent.text import some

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
        target=_short(start.target),
        deliver=start.workflow.deliver,
        forked_from=start.forked_from,
        plan=_plan(run.private.text(asked["reply"]) or str(asked["output"])) if "reply" in asked else "",
        failure=background.failure(run),
        graph=graph.of_run(state),
        timeline=timeline(run),
        claims=[claim for step in steps for claim in _claims(run, step)],
        suites=[_suite(run, suite) for suite in suites],
    )


def timeline(run: Run, since: int = 0) -> list[model.Entry]:
    in_force = set(run.state.in_force())
    return [_entry(run, node, node.seq in in_force) for node in run.nodes[since:]]


def _entry(run: Run, node: Node, in_force: bool) -> model.Entry:
    event = node.event
    title, text = _words(run, event)
    entry = model.Entry(node.seq, node.time, type(event).__name__.lower(), title, in_force, text[:_MOST_TEXT])
    if isinstance(event, events.RolledBack):
        entry.id, entry.in_force = event.id, True
    elif isinstance(event, events.Step):
        entry.id, entry.step = event.id, step_of(event)
        entry.offences = [msgspec.convert(view.finding_json(f), model.Finding) for f in event.offences]
    return entry


def _short(ref: str) -> str:
    return ref.removeprefix("refs/heads/") or "HEAD"


def _name(person: str) -> str:
    return person.partition(" <")[0]


def _words(run: Run, event: events.Event) -> tuple[str, str]:  # noqa: C901 (one case for each kind of event)
    match event:
        case events.Started():
            return f"Started '{event.workflow.name}' from {event.base[:12]}", event.selection
        case events.Step():
            said = _body(run.reply_of(event)) if event.seat else str(run.fields(event).get("report", ""))
            return f"{view.role_name(event)}: {'discarded' if event.offences else event.status}", said
        case events.Checked():
            results = "; ".join(wording.totals(suite.head) for suite in event.suites) or "nothing to run"
            return f"The engine ran '{event.check}': {results}", ""
        case events.Waiting(fallback=events.Seat(provider=provider)):
            return f"'{provider}' took over '{event.role}'", event.reason
        case events.Waiting():
            return f"Waited for a person ({event.kind})", "\n".join([event.reason, *event.commands])
        case events.Resumed():
            seats = [f"'{seat.provider}' takes '{role}'." for role, seat in event.cast.items()]
            said = "\n".join([event.hint, *(f"Allowed: {pattern}" for pattern in event.allow), *seats])
            return f"{_name(event.by)} continued", said.strip()
        case events.Approved():
            override = event.override and f"Overriding the verdict: {event.override}"
            return f"{_name(event.by)} approved the {event.kind} ({event.hash[:12]})", override
        case events.Denied():
            return f"{_name(event.by)} denied the {event.kind} ({event.hash[:12]})", event.why
        case events.Merged():
            return f"Merged into {_short(event.target)} as {event.commit[:12]}", ""
        case events.Proposed():
            return "Opened a pull request", event.url
        case events.RolledBack():
            revert = f"The merge is reverted by {event.revert[:12]}." if event.revert else ""
            return f"{_name(event.by)} rolled back", revert
        case events.Cancelled():
            return f"{_name(event.by)} cancelled the run", ""


def _plan(reply: str) -> str:
    """The whole reply, but for a frontmatter that holds nothing except its status."""
    return re.sub(r"\A---\n\$status: \w+\n---\n", "", reply).strip() or reply


def _body(reply: str) -> str:
    """What follows the frontmatter, whose fields the step has already."""
    _, fence, body = reply.partition("\n---")
    return (body if fence and reply.startswith("---") else reply).strip()


def _claims(run: Run, step: events.Step) -> Iterator[model.Claim]:
    def claim(said: str, seen: str, holds: bool | None) -> model.Claim:
        return model.Claim(step.id, view.role_name(step), bool(step.offences), said, seen, holds)

    if named := claims.named_files(step.output):
        false = any(offence.rule == "false-claim" and offence.path in named for offence in step.offences)
        # An attempt discarded for another reason may never have had this claim examined.
        holds = False if false else True if set(named) <= set(step.changed) or not step.offences else None
        yield claim(f"Changed {some(named)}", f"This step changed {some(step.changed) or 'nothing'}", holds)
    if claims.asserts(step.output, "tests_run"):
        seen = {
            True: "A test command ran",
            False: "No test command ran",
            None: "The provider keeps no record",
        }
        yield claim("Ran the tests", seen[step.ran_tests], step.ran_tests)
    if claims.asserts(step.output, "tests_passed"):
        checked = run.state.now.checks.get((tests.TEST, step.tree))
        if not (checked and checked.suites):
            yield claim("The tests pass", "The engine ran no tests on this tree", None)
            return
        false = any(claims.false_pass(step.output, tests.failures(checked, run.state.may_edit())))
        yield claim("The tests pass", "; ".join(wording.totals(s.head) for s in checked.suites), not false)


def _suite(run: Run, suite: facts.Suite) -> model.Suite:
    may_edit = run.state.may_edit()

    def row(test: facts.Test) -> model.Test:
        note = tests.rule_for(test, may_edit) or ("fixed" if tests.fixes(test) else "")
        return model.Test(test.id, test.base, test.old_code, test.head, note, test.message)

    rows = sorted(map(row, suite.tests), key=lambda test: (test.after == "passed", not test.note))
    return model.Suite(suite.command, wording.totals(suite.base), wording.totals(suite.head), rows)
