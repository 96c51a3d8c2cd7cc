"""Checking a run's evidence, trusting nothing in it that can be derived again. It writes nothing."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from git_agent.checks.trees import paths_of
from git_agent.config import SIGNERS_FILE
from git_agent.engine.run import BRANCHES
from git_agent.evidence import chain, notes, signing
from git_agent.evidence.chain import DamagedError
from git_agent.evidence.events import Approved, Denied, Event, Merged, Step
from git_agent.evidence.journal import RUNS, Journal
from git_agent.evidence.record import Record, Tail
from git_agent.judge import limits
from git_agent.state.position import OutOfTurnError
from git_agent.state.run import State
from git_agent.store.repo import Repo
from git_agent.workflow.model import PERSON


class Problem(NamedTuple):
    rule: str
    message: str


def verify_run(repo: Repo, run: str, trusted: Collection[str]) -> list[Problem]:
    tips = repo.refs(RUNS + run, BRANCHES + run)
    try:
        record = Journal(repo, run, tips[RUNS + run]).record
        state, problems = verify_record(repo, record, trusted)
        if state:
            problems += _notes(repo, record, state, trusted)
            if tips.get(BRANCHES + run) not in (None, state.now.accepted_code()[0]):
                problems.append(
                    Problem("branch", f"The branch agent/{run} is not at the commit that was recorded.")
                )
    except DamagedError as error:
        return [Problem("format", str(error))]
    return problems


def verify_record(repo: Repo, record: Record, trusted: Collection[str]) -> tuple[State | None, list[Problem]]:
    """The state that the record comes to, if its chain and signatures hold, and what is wrong with it."""
    nodes = record.decoded()
    problems = [*_links(record, nodes), *_seals(record, trusted)]
    if problems:
        return None, problems
    seq = 0
    try:
        state = State([nodes[0].event])
        problems += _commit(repo, state.start.base, state.start.base_tree, "The base")
        for seq, node in enumerate(nodes[1:], 1):
            problems += [
                Problem(p.rule, f"Event {seq}: {p.message}") for p in _event(repo, state, node.event)
            ]
            state.apply(node.event)
    except OutOfTurnError as error:
        return None, [*problems, Problem("workflow", f"Event {seq} does not follow the workflow: {error}.")]
    tail = chain.decode(record.seals[-1].tail.encode(), Tail, "The tail")
    if (tail.run, tail.base_tree, tail.tree) != (state.start.run, state.start.base_tree, state.now.tree):
        problems.append(Problem("tail", "The tail names another run or other trees than the events do."))
    return state, problems


def _links(record: Record, nodes: list[chain.Node]) -> Iterator[Problem]:
    previous = ""
    for seq, (raw, node) in enumerate(zip(record.nodes, nodes, strict=True)):
        if node.seq != seq:
            yield Problem(
                "chain", f"Event {seq} is missing or out of order: event {node.seq} stands in its place."
            )
            return
        if node.prev != previous:
            yield Problem(
                "chain", f"The chain breaks at event {seq}: the one before is not what it was linked to."
            )
            return
        previous = chain.digest(raw)


def _seals(record: Record, trusted: Collection[str]) -> Iterator[Problem]:
    covered = 0
    for seal in record.seals:
        key = signing.signer(seal.tail.encode(), seal.signature)
        if key is None:
            yield Problem("signature", "The signature does not match the tail.")
            return
        if key not in trusted:
            yield Problem(
                "untrusted-key",
                f"It is signed by {key}, which is not among the trusted keys ({SIGNERS_FILE}).",
            )
        tail = chain.decode(seal.tail.encode(), Tail, "The tail")
        if not covered < tail.count <= len(record.nodes):
            yield Problem(
                "incomplete", f"{tail.count} events were signed, and there are {len(record.nodes)}."
            )
            return
        if (tail.run, tail.head) != (record.run, chain.digest(record.nodes[tail.count - 1])):
            yield Problem(
                "tail", f"Event {tail.count - 1} is not the one that was signed for run {record.run}."
            )
        covered = tail.count
    if not covered or covered < len(record.nodes):
        yield Problem("incomplete", f"{covered} events were signed, and there are {len(record.nodes)}.")


def _event(repo: Repo, state: State, event: Event) -> Iterator[Problem]:
    if isinstance(event, Step) and not event.offences:
        yield from _step(repo, state, event)
    elif isinstance(event, Approved | Denied):
        pending = state.pending
        if not pending or (pending.kind, pending.hash) != (event.kind, event.hash):
            yield Problem("approval", f"the {event.kind} decision is not for the content that waited.")
    elif isinstance(event, Merged):
        yield from _merged(repo, state, event)


def _step(repo: Repo, state: State, step: Step) -> Iterator[Problem]:
    now = state.now
    if step.role != PERSON and any(gate.visit.causes is not v.causes for gate in now.gates for v in now.todo):
        yield Problem("approval", f"'{step.role}' ran past a gate that nobody had approved.")
    if step.commit is None:
        if step.changed or step.tree != now.tree:
            yield Problem("content", f"'{step.role}' changed the tree and has no commit.")
        return
    if problems := list(_commit(repo, step.commit, step.tree, f"The commit of '{step.role}'")):
        yield from problems
        return
    if repo.objects.commit(step.commit).parents != [now.head] and not (
        step.role == PERSON and repo.is_ancestor(now.head, step.commit)
    ):
        yield Problem("content", f"the commit of '{step.role}' does not follow the one before.")
    if role := state.start.workflow.roles.get(step.role):
        changes, paths = repo.changes(now.tree, step.tree), paths_of(state.start.policy)
        for finding in limits.scope_findings(changes, role, now.allow, paths, repo.objects.read):
            if (
                finding.rule not in {recorded.rule for recorded in step.findings}
                or finding.severity == "blocked"
            ):
                yield Problem("scope", f"the record leaves this out: {finding.message}")


def _merged(repo: Repo, state: State, merged: Merged) -> Iterator[Problem]:
    pending, approval = state.pending, state.events[-1]
    if not (
        pending
        and isinstance(approval, Approved)
        and (approval.kind, approval.hash) == ("merge", pending.hash)
    ):
        yield Problem("approval", "what was merged is not what was approved.")
    elif state.verdict == "risky" and not approval.override:
        yield Problem("verdict", "a risky change was merged without an override.")
    if merged.tree != state.now.tree and {c.check for c in merged.checks if c.tree == merged.tree} != {
        *state.final_checks()
    }:
        yield Problem("content", "the merged tree was never checked.")
    yield from _commit(repo, merged.commit, merged.tree, "The merge commit")


def _commit(repo: Repo, commit: str, tree: str, what: str) -> Iterator[Problem]:
    if repo.tree_of(commit) != tree:
        yield Problem("content", f"{what}, {commit[:12]}, does not hold the tree that was recorded.")


def _notes(repo: Repo, record: Record, state: State, trusted: Collection[str]) -> Iterator[Problem]:
    """The notes on the run's commits must be its own record, as it was at some point."""
    now = state.now
    delivered = (
        [now.head, *([now.merged.commit] if now.merged else [])]
        if state.finished and state.has_changes
        else []
    )
    for commit in dict.fromkeys([*delivered, now.head]):
        own = [
            one for line in notes.lines(repo, commit) if (one := notes.decode(line, commit)).run == record.run
        ]
        if not own and commit in delivered:
            yield Problem("note", f"{commit[:12]} has no note with this run's evidence.")
        for noted in (one for one in own if one != record):
            problems = verify_record(repo, noted, trusted)[1]
            yield from (Problem(p.rule, f"In the note on {commit[:12]}: {p.message}") for p in problems)
            if not problems and noted.nodes != record.nodes[: len(noted.nodes)]:
                yield Problem("incomplete", f"The note on {commit[:12]} holds events that the journal lacks.")
