"""Taking evidence from a remote: the objects first, and a ref only for what has been verified."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from git_agent.audit import seals, sources
from git_agent.audit.problem import Problem
from git_agent.audit.remote import EVALS, Remote
from git_agent.audit.trust import Trust, own_keys
from git_agent.audit.verify import verify_journal
from git_agent.config import user_settings
from git_agent.engine.progress import Progress
from git_agent.engine.run import BRANCHES, Run, driving, lock_file
from git_agent.errors import UserError
from git_agent.evidence import index, notes, private
from git_agent.evidence.journal import DIVERGED, RUNS, Journal
from git_agent.evidence.notes import NOTES
from git_agent.evidence.private import PRIVATE
from git_agent.state.run import State
from git_agent.store.repo import Move, Repo
from git_agent.workspace import lock
lazy from git_agent.engine.driver import Driver


@dataclass
class Fetched:
    fetched: list[str] = field(default_factory=list)
    diverged: list[str] = field(default_factory=list)
    """Runs to which both sides have added. Both journals are kept."""
    unknown_signers: list[str] = field(default_factory=list)
    """Runs that are intact, in a repository that names no keys to trust."""
    problems: list[Problem] = field(default_factory=list)


def fetch(
    remote: Remote, view: Repo, trust: Trust, *, transcripts: bool, prefer: Collection[str] = ()
) -> Fetched:
    """`view` is a scratch view. In the runs to `prefer`, the remote's journal takes over from ours."""
    repo, result = remote.repo, Fetched()
    ours = repo.refs(RUNS, DIVERGED, PRIVATE, EVALS, NOTES)
    new = {ref: tip for ref, tip in remote.refs.items() if ours.get(ref) != tip}
    journals = {
        ref: tip for ref, tip in new.items() if ref.startswith((RUNS, DIVERGED)) and sources.run_of(ref)
    }
    privates = {ref: tip for ref, tip in new.items() if transcripts and ref.startswith(PRIVATE)}
    evals = [Move(ref, tip, ours.get(ref, "")) for ref, tip in new.items() if ref.startswith(EVALS)]
    remote.download([*journals, *privates, *(move.ref for move in evals), *new.keys() & {NOTES}])
    repo.move(move for move in evals if not move.old or repo.is_ancestor(move.old, move.new))
    trust = trust.including(own_keys())
    for ref, tip in sorted(journals.items(), reverse=True):
        run = sources.run_of(ref)
        try:
            problems = _take(repo, view, ref, tip, trust, result, prefer=run in prefer)
        except UserError as error:
            problems = [Problem("not-fetched", str(error))]
        result.problems += [problem.within(f"Run {run}") for problem in problems]
    known = repo.refs(RUNS, DIVERGED)
    try:
        for ref, tip in privates.items():
            if RUNS + ref.removeprefix(PRIVATE) in known:
                repo.move([Move(ref, private.united(repo, ours.get(ref, ""), tip), ours.get(ref, ""))])
        if NOTES in new:
            _merge_notes(repo, new[NOTES], trust)
    except UserError as error:
        result.problems.append(Problem("not-fetched", str(error)))
    return result


def _take(
    repo: Repo, view: Repo, ref: str, tip: str, trust: Trust, result: Fetched, *, prefer: bool
) -> list[Problem]:
    run = sources.run_of(ref)
    old = repo.tip(RUNS + run)
    if old and repo.is_ancestor(tip, old):
        return []
    own = Journal(repo, run, old).record
    # With no keys named, a new run is taken on its own signatures. Nobody else may add to one that is here.
    vouched = [] if trust.source else seals.keys(own if old else Journal(repo, run, tip).record)
    record, state, problems = verify_journal(view, run, tip, trust.including(vouched))
    if not state:
        return problems
    moves = index.moves(repo, state.start, state.now.head, state.events)
    follows = record.includes(own) and (not old or repo.is_ancestor(old, tip))
    if ref == RUNS + run and (follows or prefer) and _advance(repo, state, old, tip, moves, keep=not follows):
        result.fetched.append(run)
        result.unknown_signers += [run] * any(not trust.valid(key) for key in seals.keys(record))
    else:
        repo.move([*moves, Move(f"{DIVERGED}{run}/{tip}", tip)])
        result.diverged += [run] * (run not in result.diverged)
    return []


def _advance(repo: Repo, state: State, old: str, tip: str, moves: list[Move], *, keep: bool) -> bool:
    """Move the journal, and the branch and worktree with it, unless a person has worked in those."""
    id, now = state.start.run, state.now
    with driving(repo, id):
        before = Run(repo, id) if old else None
        in_use = before is not None and before.folder.exists()
        if before and (in_use or before.branch_tip not in ("", before.state.now.accepted_code()[0])):
            # Left as they are, the old files would pass for a person's edit that undoes the new steps.
            driver = Driver(before, user_settings(), Progress())
            driver.take_over()
            driver.leave()
            if before.journal.tip != old and not keep:
                return False
            old, in_use = before.journal.tip, True
        branch = repo.tip(BRANCHES + id)
        is_open = not (now.has_ended or state.start.is_check)
        if (branch and old) or (is_open and not branch):
            moves = [*moves, Move(BRANCHES + id, now.accepted_code()[0], branch)]
        after = [Move(f"{DIVERGED}{id}/{old}", old)] * keep + [Move(RUNS + id, tip, old)]
        if before and in_use:
            Driver(before, user_settings(), Progress()).places.claim()
        repo.move([*moves, *after], "git agent fetch")
        if in_use:
            Driver(Run(repo, id), user_settings(), Progress()).leave()
    return True


def _merge_notes(repo: Repo, theirs: str, trust: Trust) -> None:
    """Add the lines whose chain and signatures hold."""
    with lock.held(lock_file(repo, "notes"), wait=True):
        ours = notes.tip(repo)
        lines = [(c, line) for c, line in notes.beyond(repo, theirs, ours) if _is_sound(repo, line, trust)]
        is_known = bool(ours) and repo.is_ancestor(theirs, ours)
        if not lines and (is_known or not ours):
            return
        tree = notes.added(repo, ours, lines)
        if is_known and tree == repo.tree_of(ours):
            return
        same = tree == repo.tree_of(theirs) and (not ours or repo.is_ancestor(ours, theirs))
        new = theirs if same else repo.commit(tree, filter(None, [ours, theirs]), "Evidence from a remote")
        repo.move([Move(NOTES, new, ours)], "git agent fetch")


def _is_sound(repo: Repo, line: bytes, trust: Trust) -> bool:
    with suppress(UserError):
        record = notes.decode(line, "")
        if not trust.source and (run := notes.run_of(line)):
            tip = repo.tip(RUNS + run)
            trust = trust.including(seals.keys(Journal(repo, run, tip).record))
        return seals.first_break(record, record.decoded(), trust) is None
    return False
