"""Judging an attempt's scope and claims, and recording it as accepted or discarded."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from git_agent import scope
from git_agent.change import Change
from git_agent.checks.trees import paths_of
from git_agent.engine import context
from git_agent.engine.attempt import Attempt
from git_agent.engine.checking import Checker
from git_agent.engine.ownership import accountable
from git_agent.engine.risk import sensitive
from git_agent.engine.run import Run
from git_agent.evidence.chain import canonical, new_id
from git_agent.evidence.events import Step, Waiting
from git_agent.evidence.finding import Finding
from git_agent.judge import claims, limits, process, tests
from git_agent.secrets import mask
from git_agent.state.position import Cause
from git_agent.text import one_line
from git_agent.workflow.model import CONFLICT, SUSPEND


def settle(run: Run, checker: Checker, made: Attempt) -> Step | Waiting:
    """The event that the attempt comes to."""
    breaches = [finding for finding in made.findings if finding.severity == "blocked"]
    if made.trouble and not breaches:
        return _interrupted(run, made, made.trouble)
    changes = run.repo.changes(made.before, made.after)
    step = _step(run, made, changes)
    role = run.start.workflow.roles[step.role]
    now, paths = run.state.now, paths_of(run.start.policy)
    judged = accountable(run.repo, now, step.role, changes, made.after)
    found = limits.scope_findings(judged, role, now.allow, paths, run.repo.objects.read)
    found += [*made.findings, *_false_claims(run, made, step), *_rewritten_tests(run, step, changes)]
    offences = [finding for finding in found if finding.severity == "blocked"]
    step = replace(step, findings=[finding for finding in found if finding.severity != "blocked"])
    if (
        not offences
        and claims.asserts(step.output, "tests_passed")
        and (checked := checker.if_allowed(step.tree))
    ):
        may_edit = process.may_edit(run.start.workflow, [*run.state.now.steps, step])
        offences += claims.false_pass(step.output, tests.failures(checked, may_edit))
    if offences:
        return _discarded(run, replace(step, offences=offences[: limits.MOST_FINDINGS]))
    return _accepted(run, step)


def _interrupted(run: Run, made: Attempt, trouble: Waiting) -> Waiting:
    if made.after != made.before:
        run.private.keep(
            run.repo.commit(made.after, [run.state.now.head], f"Unfinished work of {made.visit.role}")
        )
    last = made.conversation.replies[-1].text if made.conversation.replies else ""
    transcript = run.private.put_text(f"{made.conversation.transcript}\n{last}".strip())
    reason = mask(trouble.reason)
    return replace(
        trouble, reason=reason, role=made.visit.role, usage=made.conversation.usage, transcript=transcript
    )


def _step(run: Run, made: Attempt, changes: Sequence[Change]) -> Step:
    replies, commands = made.conversation.replies, made.conversation.commands
    status, fields, _ = made.parsed or ("", {}, "")
    configured = [command.run for command in run.start.policy.commands(tests.TEST)]
    changed = [change.path for change in changes]
    return Step(
        new_id(),
        made.visit.role,
        status,
        made.before,
        made.after,
        visit=made.visit.number,
        output=_each_text(msgspec.json.decode(canonical(fields)), mask),
        changed=changed,
        sensitive=sensitive(changed, run.start.policy),
        seat=replace(made.seat, model=(replies and replies[-1].model) or made.seat.model),
        session=replies[-1].session if replies else "",
        turns=max(len(replies), 1),
        ran_tests=None if commands is None else claims.runs_tests(commands, configured),
        usage=made.conversation.usage,
        seconds=made.seconds,
        isolation=made.isolation,
        prompt=run.private.put_text(made.prompt),
        reply=run.private.put_text(replies[-1].text if replies else ""),
        transcript=run.private.put_text(made.conversation.transcript),
        artifacts=made.artifacts,
    )


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _false_claims(run: Run, made: Attempt, step: Step) -> Iterator[Finding]:
    names = claims.named_files(step.output)
    whole = run.repo.changes(run.start.base_tree, step.tree) if names else []
    output = {**step.output, "files_changed": [name.removeprefix(f"{made.top}/") for name in names]}
    return claims.false_claims(
        output, {*step.changed, *(c.path for c in whole)}, step.ran_tests, made.location
    )


def _rewritten_tests(run: Run, step: Step, changes: Sequence[Change]) -> Iterator[Finding]:
    """Tests that the run itself added are in neither the base nor the head, so they are watched here."""
    steps = run.state.now.steps if changes else []
    earlier = {path for other in steps for path in other.changed}
    again = [change for change in changes if change.path in earlier]
    for found in (
        scope.violations(again, None, paths_of(run.start.policy), run.repo.objects.read) if again else ()
    ):
        if found.path_class == "tests":
            message = f"'{step.role}' rewrote or removed tests in {found.path} that this run had written."
            yield Finding("test-changed", "reviewable", message, found.path)


def _discarded(run: Run, step: Step) -> Step:
    if step.tree == step.before:
        return step
    commit = commit_step(run, step)
    run.private.keep(commit)
    return replace(step, commit=commit)


def _accepted(run: Run, step: Step) -> Step:
    # Roles that ran side by side started from the same tree; each is merged with those before it.
    now = run.state.now
    tree, conflicts = run.repo.merge_trees(step.before, now.tree, step.tree)
    if conflicts:
        run.private.keep(commit_step(run, step))
        step = replace(step, status=CONFLICT, output={**step.output, "conflicts": conflicts})
        return with_question(run, replace(step, tree=now.tree, changed=[], sensitive=[], findings=[]))
    step = with_question(run, replace(step, tree=tree))
    return replace(step, commit=commit_step(run, step)) if tree != now.tree else step


def with_question(run: Run, step: Step) -> Step:
    """The step with what it asks a person, if its status or its edge suspends the run."""
    edge = run.start.workflow.edge(step.role, step.status)
    if step.status == SUSPEND:
        return replace(step, question=step.output["reason"])
    if edge and edge.role == SUSPEND:
        return replace(step, question=context.render(run, Cause(edge, step), edge.prompt))
    return step


def commit_step(run: Run, step: Step, parent: str | None = None) -> str:
    trailers = {"Run": run.id, "Step": step.id, "Role": step.role}
    if step.seat:
        trailers |= {"Provider": step.seat.provider, "Model": step.seat.model or "unknown"}
    lines = [f"Agent-{key}: {one_line(value)}" for key, value in trailers.items()]
    subject = one_line(f"{step.role.strip('$').lower()}: {run.start.task[:500]}", 72)
    return run.repo.commit(step.tree, [parent or run.state.now.head], "\n".join([subject, "", *lines]))
