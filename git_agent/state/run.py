"""A run's state, verdict and open gate, derived from its events and nothing else."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, get_args

from git_agent.evidence.chain import canonical, digest
from git_agent.evidence.events import Checked, Event, GateKind, RolledBack, Started, Step, Waiting
from git_agent.evidence.finding import Finding
from git_agent.evidence.usage import Usage
from git_agent.judge import claims, process, tests
from git_agent.judge.verdict import Verdict, verdict, worst_first
from git_agent.state.position import OutOfTurnError, Position


class Pending(NamedTuple):
    kind: str
    reason: str
    content: dict[str, Any]
    """What a person is shown. Trees stand for the diff between them."""

    @property
    def is_gate(self) -> bool:
        """Whether it takes an approval, and not an answer."""
        return self.kind in get_args(GateKind)

    @property
    def hash(self) -> str:
        return digest(canonical({"kind": self.kind, **self.content}))


class State:
    def __init__(self, events: Iterable[Event]) -> None:
        start, *rest = events
        if not isinstance(start, Started):
            raise OutOfTurnError("a run begins with its start")
        self.start = start
        self.events: list[Event] = [start]
        self.now = Position(start)
        self.tip = 0
        """The number of the last event in force."""
        self.before = [-1]
        """For each event, the last one in force when it happened."""
        for event in rest:
            self.apply(event)

    def apply(self, event: Event) -> None:
        self.before.append(self.tip)
        self.events.append(event)
        if not isinstance(event, RolledBack):
            self.now.apply(event)
            self.tip = len(self.events) - 1
            return
        if not 0 <= event.to < len(self.events) - 1 or isinstance(self.events[event.to], RolledBack):
            raise OutOfTurnError("the rollback leads nowhere")
        self.now, self.tip = Position(self.start), event.to
        for seq in self.in_force()[1:]:
            self.now.apply(self.events[seq])

    def in_force(self, tip: int | None = None) -> list[int]:
        """The numbers of the events that no rollback has undone, now or as of an earlier tip."""
        path = [self.tip if tip is None else tip]
        while path[-1]:
            path.append(self.before[path[-1]])
        return path[::-1]

    @property
    def has_changes(self) -> bool:
        return self.now.tree != self.start.base_tree

    def final_checks(self) -> dict[str, Checked | None]:
        """Every check that the policy names, with its results on the present tree."""
        names = dict.fromkeys([tests.TEST, *self.start.policy.checks]) if self.has_changes else {}
        return {name: self.now.checks.get((name, self.now.tree)) for name in names}

    def unchecked(self) -> list[str]:
        results = self.final_checks().items()
        return [name for name, checked in results if not checked or any(s.partial for s in checked.suites)]

    @property
    def finished(self) -> bool:
        now = self.now
        return not (now.todo or now.gates or now.waiting or now.halted or now.paused or self.unchecked())

    def delivered(self) -> list[str]:
        """The commits that carry the run's note."""
        commits = [self.now.head, *([self.now.merged.commit] if self.now.merged else [])]
        return list(dict.fromkeys(commits)) if self.finished and self.has_changes else []

    def may_edit(self) -> tests.MayEdit:
        return process.may_edit(self.start.workflow, self.now.steps)

    def findings(self) -> list[Finding]:
        now = self.now
        standing = {finding.step for finding in now.halted}
        found = [*now.halted, *process.noted(now.steps)]
        found += process.discarded([step for step in now.discarded if step.id not in standing])
        for checked in filter(None, self.final_checks().values()):
            found += tests.findings(checked, self.may_edit())
        if self.finished and self.has_changes:
            found += process.reviews(self.start, now.steps, now.tree)
            found += process.risky_area(self.start, now.steps)
            found += self._late_claims()
        if self.finished and not any(finding.severity == "blocked" for finding in found):
            found += self._unmet_checks()
        return worst_first(found)

    def _unmet_checks(self) -> Iterator[Finding]:
        """A workflow may lead on from a failed `must_fix`, but it cannot deliver that tree."""
        for name, step in self.now.latest.items():
            role = self.start.workflow.roles.get(name)
            if role and role.must_fix and (step.status, step.tree) == ("failed", self.now.tree):
                message = f"'{name}' needs a test that goes from failing to passing, and it failed."
                yield Finding("nothing-fixed", "blocked", message, step=step.id)

    def _late_claims(self) -> Iterator[Finding]:
        """Claims that could not be checked at once, because the tests waited at a gate."""
        for step in (step for step in self.now.steps if claims.asserts(step.output, "tests_passed")):
            if checked := self.now.checks.get((tests.TEST, step.tree)):
                severity: Any = "blocked" if step.tree == self.now.tree else "reviewable"
                for false in claims.false_pass(step.output, tests.failures(checked, self.may_edit())):
                    yield Finding(false.rule, severity, false.message, step=step.id)

    @property
    def verdict(self) -> Verdict | None:
        if self.now.cancelled or not (self.now.halted or self.finished):
            return None
        result = verdict(self.findings())
        return result if self.has_changes or result == "blocked" else None

    @property
    def name(self) -> str:
        """The state as the interface names it. A paused run that a process drives is `running`."""
        now = self.now
        if now.has_ended:
            return "cancelled" if now.cancelled else "merged"
        if now.paused:
            return "paused"
        if self.verdict == "blocked":
            return "blocked"
        return "waiting" if now.gates or now.waiting else "done" if self.finished else "paused"

    @property
    def pending(self) -> Pending | None:
        now, name = self.now, self.name
        if name == "done" and self.has_changes and not (self.start.is_check or now.proposed):
            # The verdict and findings follow from these, and their wording may change between versions.
            grounds = [[step.id for step in (*now.steps, *now.discarded)], self.final_checks()]
            shown = {"target": self.start.target, "grounds": digest(canonical(grounds))}
            what = "merge" if self.start.workflow.deliver == "merge" else "push it and open a pull request"
            return self._gate(
                "merge", f"The change waits for approval to {what}.", self.start.base_tree, shown
            )
        if name != "waiting":
            return None
        if now.gates:
            kind, step, _ = now.gates[0]
            since = now.accepted_code()[1] if kind == "write" else step.before
            reason = f"The {'patch' if kind == 'write' else 'plan'} of '{step.role}' waits for approval."
            return self._gate(
                kind, reason, since, {"step": step.id, "output": step.output, "reply": step.reply}
            )
        assert now.waiting
        return self.asking(now.waiting)

    def asking(self, waiting: Waiting) -> Pending:
        shown = {"commands": waiting.commands} if waiting.commands else {"reason": waiting.reason}
        return self._gate(waiting.kind, waiting.reason, self.now.tree, shown)

    def _gate(self, kind: str, reason: str, since: str, shown: dict[str, Any]) -> Pending:
        return Pending(kind, reason, {"from": since, "to": self.now.tree, **shown})

    def usage(self) -> Usage:
        """All that was spent, on discarded and rolled-back work too."""
        return sum((event.usage for event in self.events if isinstance(event, Step | Waiting)), Usage())
