"""A run: its journal, the state that follows from it, and the one way to add to it."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from git_agent.engine import home, unmasked
from git_agent.errors import RefusedError, UserError
from git_agent.evidence import chain, index, notes
from git_agent.evidence.chain import DamagedError, Node
from git_agent.evidence.events import Event, Merged, RolledBack, Started, Step
from git_agent.evidence.journal import RUNS, Journal
from git_agent.evidence.private import PRIVATE, Private
from git_agent.state.position import OutOfTurnError
from git_agent.state.run import State
from git_agent.state.summary import summarize
from git_agent.store.repo import Move, Repo
from git_agent.text import one_line
from git_agent.workspace import lock

BRANCHES = "refs/heads/agent/"
_REF_LOCK_PATIENCE = 3


class Landing(msgspec.Struct):
    """Events that are true once the target holds the commit. Kept aside while the target moves."""

    count: int
    commit: str
    target: str
    events: list[Event]


def lock_file(repo: Repo, name: str) -> Path:
    return repo.common / "agent" / f"{name}.lock"


def landings(repo: Repo, run: str = "*") -> list[Path]:
    return list(repo.common.glob(f"agent/landing/{run}.*"))


def is_driven(repo: Repo, run: str) -> bool:
    return lock.holder(lock_file(repo, run)) is not None


@contextmanager
def driving(repo: Repo, run: str, *, stoppable: bool = True) -> Iterator[None]:
    """Be the one process that may add to the run. `stop` signals it, or if not `stoppable` waits for it."""
    with ExitStack() as stack:
        try:
            stack.enter_context(lock.held(lock_file(repo, run), anonymous=not stoppable))
        except lock.BusyError:
            remedy = f"Wait with `git agent wait {run}`, or end it with `git agent stop {run}`."
            raise RefusedError(f"Another process is driving run {run}. {remedy}") from None
        yield


class Run:
    def __init__(self, repo: Repo, id: str, start: Started | None = None) -> None:
        """Load the run, or with `start` begin one that exists once something is recorded."""
        self.repo, self.id, self.branch = repo, id, BRANCHES + id
        self.folder, self.worktree = home.state_folder(repo, id), home.worktree_folder(repo, id)
        tips = {} if start else repo.refs(RUNS + id, PRIVATE + id, self.branch)
        if not start and RUNS + id not in tips:
            raise UserError(f"There is no run {id} here. `git agent list` shows the runs.")
        self.branch_tip = tips.get(self.branch, "")
        self.journal = Journal(repo, id, tips.get(RUNS + id, ""))
        self.private = Private(repo, id, tips.get(PRIVATE + id, ""))
        self._unsaved: list[Event] = []
        self.nodes = [self._link(start)] if start else self.journal.record.decoded()
        try:
            self.state = State(node.event for node in self.nodes)
        except (OutOfTurnError, ValueError) as error:
            raise DamagedError(f"Run {id} is damaged: {error}. `git agent verify {id}` says more.") from error
        self.start = self.state.start
        self._notice_landing()

    def _link(self, event: Event) -> Node:
        nodes = self.journal.record.nodes
        nodes.append(chain.link(nodes, unmasked.conceal(event, self.folder)))
        # From here on the event is what was stored, as any later reader will see it.
        node = msgspec.json.decode(nodes[-1], type=Node)
        self._unsaved.append(node.event)
        return node

    def _notice_landing(self) -> None:
        for path in landings(self.repo, self.id):
            with suppress(FileNotFoundError, msgspec.DecodeError):
                landing = msgspec.json.decode(path.read_bytes(), type=Landing)
                if landing.count == len(self.nodes) and self.repo.is_ancestor(landing.commit, landing.target):
                    self.add(*landing.events)

    def announce(self, commit: str, target: str, *events: Event) -> None:
        """Note the events aside, before the target moves. Git outlives us, so each try has its own file."""
        path = self.repo.common / "agent/landing" / f"{self.id}.{commit}"
        lock.create(path)
        with path.open("wb") as file:
            file.write(chain.canonical(Landing(len(self.nodes), commit, target, list(events))))
            file.flush()
            os.fsync(file.fileno())

    def clear_ref_locks(self) -> None:
        """Remove the locks that a killed git left on this run's refs. Only its driver may call this."""
        for ref in (self.branch, PRIVATE + self.id, RUNS + self.id):
            _clear_lock(self.repo, ref)

    def add(self, *events: Event) -> None:
        for event in events:
            self.nodes.append(self._link(event))
            self.state.apply(self.nodes[-1].event)

    def record(self, *events: Event) -> None:
        """Add the events and store all that is new. The journal's ref moves last."""
        self.add(*events)
        moves = self.private.commit()
        head = self.state.now.accepted_code()[0]
        # The branch of a run that has ended is the user's to keep, move or delete.
        is_open = not (self.state.now.has_ended or self.start.is_check)
        if is_open and head != self.branch_tip and (self.branch_tip or self._unsaved):
            moves.append(Move(self.branch, head, self.branch_tip))
            self.branch_tip = head
        if not self._unsaved:
            if moves:
                self.repo.move(moves)
            return
        summary = summarize(self.state, self.nodes[0].time)
        message = f"Run {self.id}: {one_line(self.start.task, 50)}\n\n{chain.canonical(summary).decode()}"
        keep = _commits(self._unsaved)
        last = self.journal.commit(self.start.base_tree, self.state.now.tree, message, keep)
        noted = self.state.delivered() + [
            e.revert for e in self._unsaved if isinstance(e, RolledBack) and e.revert
        ]
        self._unsaved = []
        with ExitStack() as stack:
            if noted:
                stack.enter_context(lock.held(lock_file(self.repo, "notes"), wait=True))
                _clear_lock(self.repo, notes.NOTES)
                moves.append(notes.attach(self.repo, self.journal.record, noted))
                moves += index.moves(self.repo, self.start, self.state.now.head, self.state.events)
            self.repo.move([*moves, last])
        for path in landings(self.repo, self.id):
            path.unlink()

    def reply_of(self, step: Step) -> str:
        return self.private.text(step.reply)

    def fields(self, step: Step) -> dict[str, Any]:
        """A step's output. What a check's commands printed is private, and is added here."""
        printed = "" if step.seat else self.reply_of(step)
        return {**step.output, "report": f"{step.output['report']}\n{printed}"} if printed else step.output

    @property
    def is_running(self) -> bool:
        return self.state.name == "paused" and is_driven(self.repo, self.id)


def _clear_lock(repo: Repo, ref: str) -> None:
    """Git holds a ref's lock for moments, so one that outlasts our patience was left by a crash."""
    path, deadline = repo.common / f"{ref}.lock", time.monotonic() + _REF_LOCK_PATIENCE
    while path.exists():
        if time.monotonic() > deadline:
            path.unlink(missing_ok=True)
        time.sleep(0.01)


def _commits(events: Iterable[Event]) -> Iterator[str]:
    """The commits that the journal must keep reachable."""
    for event in events:
        match event:
            case Started(base=commit) | Merged(commit=commit) | RolledBack(revert=str(commit)):
                yield commit
            case Step(commit=str(commit), offences=[]):
                yield commit
