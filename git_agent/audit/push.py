"""Sending evidence to a remote. Whatever is there stays there."""

import random
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from git_agent.audit import sources
from git_agent.audit.remote import EVALS, Remote
from git_agent.engine.run import Run
from git_agent.errors import UserError
from git_agent.evidence import index, notes, private
from git_agent.evidence.journal import DIVERGED, RUNS, Journal
from git_agent.evidence.notes import NOTES
from git_agent.evidence.private import PRIVATE
from git_agent.store.repo import Repo

_ATTEMPTS = 12


class Pushed(NamedTuple):
    pushed: list[str]
    diverged: list[str]
    """Runs to which the remote has other events added than we have. Ours went beside them."""


def push(remote: Remote, runs: Collection[str] | None, *, transcripts: bool) -> Pushed:
    """Send these runs, or all. When another clone gets in first, take its work in and try again."""
    sent: set[str] = set()
    for attempt in range(_ATTEMPTS):
        before = remote.refs
        updates = _updates(remote, runs, transcripts)
        sent |= updates.keys()
        if not (refused := remote.send(updates)):
            diverged = {sources.run_of(ref) for ref in sent if ref.startswith(DIVERGED)}
            moved = {ref.rpartition("/")[2] for ref in sent if ref.startswith((RUNS, PRIVATE))}
            return Pushed(sorted(moved | diverged), sorted(diverged))
        time.sleep(random.uniform(0, 0.05 * (attempt + 1)))
        if attempt and remote.refs == before:
            break
    raise UserError(f"'{remote.name}' refused some of the evidence. It is all still here.\n{refused}")


def _updates(remote: Remote, runs: Collection[str] | None, transcripts: bool) -> dict[str, str]:
    repo, theirs = remote.repo, remote.refs
    local = repo.refs(RUNS, DIVERGED)
    chosen = {run for ref in local if (run := sources.run_of(ref)) and (runs is None or run in runs)}
    ours = {ref: tip for ref, tip in local.items() if sources.run_of(ref) in chosen}
    if transcripts:
        ours |= {ref: tip for ref, tip in repo.refs(PRIVATE).items() if ref.removeprefix(PRIVATE) in chosen}
    ours |= repo.refs(EVALS) if runs is None else {}
    ours = {ref: tip for ref, tip in ours.items() if theirs.get(ref) != tip}
    remote.download([ref for ref in (*ours, NOTES) if ref in theirs and not repo.resolve(theirs[ref])])
    updates: dict[str, str] = {}
    filed: dict[str, dict[str, str]] = defaultdict(dict)
    for ref, tip in repo.refs(index.INDEX).items() if ours else ():
        filed[sources.run_of(ref)][ref] = tip
    for ref, tip in ours.items():
        if ref.startswith(PRIVATE):
            updates[ref] = private.united(repo, tip, theirs.get(ref, ""))
        elif ref.startswith((DIVERGED, EVALS)):
            updates |= {ref: tip} if ref not in theirs or repo.is_ancestor(theirs[ref], tip) else {}
        elif place := _place(repo, run := sources.run_of(ref), tip, theirs.get(ref)):
            updates |= {place: tip, **(filed[run] or dict(_index(repo, run)))}
        else:
            chosen.remove(run)
    # Built on the remote's notes, since ours may tell of runs that are not to go.
    onto = theirs.get(NOTES, "")
    lines = [pair for pair in notes.beyond(repo, notes.tip(repo), onto) if notes.run_of(pair[1]) in chosen]
    if lines:
        tree, own = notes.added(repo, onto, lines, checked=False), notes.tip(repo)
        same = runs is None and tree == repo.tree_of(own) and (not onto or repo.is_ancestor(onto, own))
        updates[NOTES] = own if same else repo.commit(tree, filter(None, [onto]), "Evidence of more runs")
    return {ref: tip for ref, tip in updates.items() if theirs.get(ref) != tip}


def _place(repo: Repo, run: str, ours: str, theirs: str | None) -> str | None:
    """The ref that our journal goes to; None if the remote has all that it holds."""
    if not theirs or repo.is_ancestor(theirs, ours):
        return RUNS + run
    with suppress(UserError):
        if Journal(repo, run, theirs).record.includes(Journal(repo, run, ours).record):
            return None
    return f"{DIVERGED}{run}/{ours}"


def _index(repo: Repo, id: str) -> Iterator[tuple[str, str]]:
    with suppress(UserError):  # one damaged run must not hold the others back
        state = Run(repo, id).state
        yield from ((m.ref, m.new) for m in index.moves(repo, state.start, state.now.head, state.events))
