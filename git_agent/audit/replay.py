"""Playing a run's events again, and holding each to what the engine would have allowed."""

from collections.abc import Iterator, Sequence

from git_agent import scope
from git_agent.audit import named, pinned
from git_agent.audit.problem import Problem
from git_agent.change import Change
from git_agent.checks.detect import plainly
from git_agent.checks.trees import paths_of
from git_agent.engine.ownership import accountable
from git_agent.engine.risk import sensitive
from git_agent.evidence.events import (
    Approved,
    Checked,
    Denied,
    Event,
    Merged,
    Proposed,
    RolledBack,
    Step,
    Waiting,
)
from git_agent.judge import limits, tests
from git_agent.state.position import OutOfTurnError
from git_agent.state.run import State
from git_agent.store.repo import Repo
from git_agent.workflow.model import PERSON, Role


def replay(repo: Repo, events: Sequence[Event]) -> tuple[State | None, list[Problem]]:
    """The state that the events come to, or what is wrong with the first that does not hold."""
    if problem := next(named.misnamed(repo, events), None):
        return None, [problem]
    seq = 0
    try:
        player = _Player(repo, events)
        for seq, event in enumerate(events):
            if problems := list(player.check(event) if seq else player.check_start()):
                return None, [problem.within(f"Event {seq}") for problem in problems]
            if seq:
                player.state.apply(event)
    except OutOfTurnError as error:
        return None, [Problem("workflow", f"Event {seq} does not follow the workflow: {error}.")]
    return player.state, []


def reverted(repo: Repo, base: str, merged: Merged, onto: str) -> str | None:
    """The tree of the commit `onto` with the merge taken back."""
    before = merged.onto if merged.squash or repo.is_ancestor(base, merged.onto) else base
    tree, conflicts = repo.merge_trees(merged.tree, repo.tree_of(onto), repo.tree_of(before))
    return None if conflicts else tree


def _stored(path: str) -> str:
    """A name that is not UTF-8 is stored with question marks."""
    return path.encode(errors="replace").decode()


class _Player:
    def __init__(self, repo: Repo, events: Sequence[Event]) -> None:
        self.repo, self.state = repo, State(events[:1])
        self.start, self.policy = self.state.start, self.state.start.policy
        self._paths = paths_of(self.policy)
        self._commits = named.commits(repo, events)
        self._changes = named.changes(repo, self._commits)
        paths = {change.path for changes in self._changes.values() for change in changes}
        self._risky = set(map(_stored, sensitive(list(paths), self.policy)))
        self._round: set[tuple[str, int]] = set()
        """The visits that were free to run, and have not reported back."""
        self._trees = {self.start.base_tree}
        self._may_run: set[str] = set()
        """The trees on which a person has let commands run."""

    def check_start(self) -> Iterator[Problem]:
        yield from self._holds(self.start.base, self.start.base_tree, "the base")
        for mistake in pinned.mistakes(self.start.workflow):
            yield Problem("workflow", f"the pinned workflow is invalid: {mistake}")

    def check(self, event: Event) -> Iterator[Problem]:
        now = self.state.now
        if not (now.gates or now.waiting or now.halted):
            self._round = {(visit.role, visit.number) for visit in now.todo}
        elif not isinstance(event, Step | Waiting | Checked):
            self._round = set()
        return self._event(event)

    def _event(self, event: Event) -> Iterator[Problem]:
        now = self.state.now
        if isinstance(event, Step):
            yield from self._turn(event)
            yield from () if event.offences and event.role != PERSON else self._step(event)
        elif isinstance(event, Waiting):
            self._round = {visit for visit in self._round if visit[0] != event.role}
        elif isinstance(event, Checked):
            yield from self._checked(event)
        elif isinstance(event, Approved | Denied):
            yield from self._decision(event)
        elif isinstance(event, Merged):
            yield from self._merged(event)
        elif isinstance(event, Proposed):
            yield from self._released(event.commit == now.head)
        elif isinstance(event, RolledBack):
            yield from self._rolled_back(event)

    def _holds(self, commit: str, tree: str, what: str) -> Iterator[Problem]:
        if commit not in self._commits or self._commits[commit].tree != tree:
            yield Problem("content", f"{what}, {commit[:12]}, does not hold the tree that was recorded.")

    def _turn(self, step: Step) -> Iterator[Problem]:
        """Only a role that ran beside the one that stopped the run may still report."""
        now = self.state.now
        if step.role == PERSON:
            if step.offences:
                yield Problem("workflow", "a person's edit cannot be discarded.")
        elif (step.role, step.visit) in self._round:
            self._round.remove((step.role, step.visit))
        elif now.halted:
            yield Problem("workflow", f"'{step.role}' ran although the run was blocked.")
        elif now.gates:
            yield Problem("approval", f"'{step.role}' ran past a gate that nobody had approved.")
        elif now.waiting:
            yield Problem("workflow", f"'{step.role}' ran while the run waited for a person.")
        else:
            raise OutOfTurnError(f"it is not the turn of '{step.role}'")

    def _step(self, step: Step) -> Iterator[Problem]:
        now, role = self.state.now, self.start.workflow.roles.get(step.role)
        side_by_side = any(v.role == step.role and len(v.causes[0].edge.targets) > 1 for v in now.todo)
        if step.before != now.tree and not (side_by_side and step.before in self._trees):
            yield Problem("content", f"'{step.role}' did not start from the run's tree.")
        self._trees.add(step.tree)
        if role and role.check:
            yield from self._check_step(step, role)
        if step.commit is None:
            # Beside another role, a step's change may already be there.
            if step.tree != now.tree or (step.changed and not side_by_side):
                yield Problem("content", f"'{step.role}' changed the tree and has no commit.")
        elif problems := list(self._holds(step.commit, step.tree, f"the commit of '{step.role}'")):
            yield from problems
        elif self._commits[step.commit].parents == [now.head]:
            yield from self._scope(step, role, self._changes[step.commit])
        elif step.role == PERSON and self.repo.is_ancestor(now.head, step.commit):
            yield from self._scope(step, role, self.repo.changes(now.tree, step.tree))
        else:
            yield Problem("content", f"the commit of '{step.role}' does not follow the one before.")

    def _scope(self, step: Step, role: Role | None, changes: list[Change]) -> Iterator[Problem]:
        paths = {_stored(change.path) for change in changes}
        for path in sorted(paths - set(step.changed))[:1]:
            yield Problem("content", f"the record leaves out that '{step.role}' changed {path}.")
        if role is None:
            return
        for path in sorted((paths & self._risky) - set(step.sensitive))[:1]:
            yield Problem("scope", f"the record leaves out that {path} is in a risky area.")
        allow, recorded = self.state.now.allow, {finding.rule for finding in step.findings}
        if not limits.scope_findings(changes, role, allow, self._paths, self.repo.objects.read):
            return
        changes = accountable(self.repo, self.state.now, step.role, changes, step.tree)
        for finding in limits.scope_findings(changes, role, allow, self._paths, self.repo.objects.read):
            if finding.severity == "blocked" or finding.rule not in recorded:
                yield Problem("scope", f"the record leaves this out: {finding.message}")

    def _check_step(self, step: Step, role: Role) -> Iterator[Problem]:
        checked = self.state.now.checks.get((role.check, self.state.now.tree))
        if step.status == "failed":
            return
        if not checked or step.status != "passed":
            yield Problem("checks", f"'{step.role}' has no result of the {role.check} check for its tree.")
        elif self._fails(checked) or (role.must_fix and not tests.shows_a_fix(checked)):
            yield Problem("checks", f"'{step.role}' says passed, and the recorded results do not.")

    def _fails(self, checked: Checked) -> bool:
        # Few tests ask who may edit them, and the answer takes a walk over every step.
        return bool(tests.failures(checked, lambda test: self.state.may_edit()(test)))

    def _checked(self, checked: Checked, base: str = "") -> Iterator[Problem]:
        ran = [suite.command for suite in checked.suites]
        # A discarded tree is private, so what a command with `when` made of it cannot be told.
        is_here = checked.tree in self._trees or bool(base)
        for command in self.policy.commands(checked.check):
            if plainly(command) in ran or (command.when and not is_here) or self._fails(checked):
                continue
            changes = self.repo.changes(base or self.start.base, checked.tree) if command.when else []
            if not command.when or any(map(scope.matcher(command.when), (c.path for c in changes))):
                yield Problem("checks", f"the {checked.check} check leaves out `{command.run}`.")
        if base or self.start.is_check or checked.tree in self._may_run:
            return
        gates = {role.approve for role in self.start.workflow.roles.values() if role.check == checked.check}
        gated = "shell" in self.start.gates or gates == {"shell"}
        for command_run in ran:
            if self.policy.shell.decide(command_run, gated=gated) == "ask":
                yield Problem("approval", f"`{command_run}` ran past a gate that nobody had approved.")

    def _decision(self, event: Approved | Denied) -> Iterator[Problem]:
        pending = self.state.pending
        if not pending or (pending.kind, pending.hash) != (event.kind, event.hash):
            yield Problem("approval", f"the {event.kind} decision is not for the content that waited.")
        elif isinstance(event, Approved) and event.kind == "shell":
            self._may_run.add(self.state.now.tree)

    def _released(self, is_the_change: bool = True) -> Iterator[Problem]:
        pending, approval = self.state.pending, self.state.events[-1]
        is_approved = pending and isinstance(approval, Approved) and approval.kind == pending.kind == "merge"
        if not (is_approved and is_the_change):
            yield Problem("approval", "what was delivered was never approved.")
        elif self.state.verdict == "risky" and not self.state.now.approvals[-1].override.strip():
            yield Problem("verdict", "a risky change was delivered without an override.")

    def _merged(self, merged: Merged) -> Iterator[Problem]:
        state, repo = self.state, self.repo
        yield from self._released()
        problems = list(self._holds(merged.commit, merged.tree, "the merge commit"))
        if problems or merged.onto not in self._commits or not repo.is_ancestor(merged.onto, merged.commit):
            yield from problems or [Problem("content", "the merge commit does not follow its target.")]
            return
        # A person may have merged the target into the run's branch, to resolve a conflict.
        bases = filter(None, [self.start.base, repo.git.maybe("merge-base", merged.onto, state.now.head)])
        ours = self._commits[merged.onto].tree
        if (merged.tree, []) not in (repo.merge_trees(repo.tree_of(b), ours, state.now.tree) for b in bases):
            yield Problem("content", "the merge commit holds more or less than the approved change.")
        elif merged.tree != state.now.tree:
            passed = {c.check for c in merged.checks if c.tree == merged.tree and not self._fails(c)}
            if passed != {*state.final_checks()}:
                yield Problem("checks", "the merged tree did not pass every check.")
            for checked in (checked for checked in merged.checks if checked.tree == merged.tree):
                yield from self._checked(checked, merged.onto)

    def _rolled_back(self, event: RolledBack) -> Iterator[Problem]:
        if event.revert is None:
            return
        merged, revert = self.state.now.merged, self._commits.get(event.revert)
        if not (
            merged
            and revert
            and len(revert.parents) == 1
            and reverted(self.repo, self.start.base, merged, revert.parents[0]) == revert.tree
        ):
            yield Problem("content", f"{event.revert[:12]} is not the revert of this run's merge.")
