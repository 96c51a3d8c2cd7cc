"""Freeing what no run needs any more. Whatever is removed here can be made again from the journal."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from git_agent.config import SandboxSettings, cache_home, data_home
from git_agent.engine import home
from git_agent.engine.places import DISPOSABLE, Places
from git_agent.engine.run import BRANCHES, Run, driving, is_driven, landings
from git_agent.errors import UserError
from git_agent.evidence.journal import RUNS
from git_agent.store.repo import Move, Repo
from git_agent.workspace import lock, scratch
from git_agent.workspace.files import remove
from git_agent.workspace.process import end_leftovers

_DAY = 24 * 3600
_CACHE_DAYS = 30


class Item(NamedTuple):
    kind: str
    name: str
    reason: str


class Collector:
    def __init__(self, repo: Repo, *, dry_run: bool) -> None:
        self._repo, self._dry_run = repo, dry_run
        self.removed: list[Item] = []
        self.kept: list[Item] = []
        """What could have gone, but for the reason given."""

    def collect(self) -> None:
        runs = {ref.removeprefix(RUNS) for ref in self._repo.refs(RUNS)}
        branches = {ref.removeprefix(BRANCHES) for ref in self._repo.refs(BRANCHES)}
        folders = {path.name for path in home.state_folder(self._repo, "-").parent.glob("*")}
        for id in sorted(folders | (branches & runs)):
            try:
                self._one(id)
            except UserError as error:
                self.kept.append(Item("run", id, str(error)))
        self._abandoned()
        self._trials()
        self._caches()

    def _drop(self, item: Item, action: Callable[[], None]) -> None:
        if not self._dry_run:
            action()
        self.removed.append(item)

    def _drop_folder(self, folder: Path, reason: str) -> None:
        self._drop(Item("leftover", str(folder), reason), partial(_clear, folder))

    def _one(self, id: str) -> None:
        if is_driven(self._repo, id):
            self.kept.append(Item("run", id, "It is running."))
            return
        with driving(self._repo, id):
            if self._repo.tip(RUNS + id):
                self._run(Run(self._repo, id))
            elif (worktree := home.worktree_folder(self._repo, id)).exists():
                self.kept.append(
                    Item("worktree", str(worktree), "Its run has no journal to compare it with.")
                )
            else:
                self._drop_folder(home.state_folder(self._repo, id), "Its run never began.")

    def _run(self, run: Run) -> None:
        places, state = Places(run, SandboxSettings()), run.state.name
        has_ended = state in ("merged", "cancelled")
        if not (has_ended or state == "done") or landings(run.repo, run.id):
            self._copies(run.folder, f"Its run is {state}, and makes it again.")
            return
        if home.left_behind(run.repo, run.id) and not run.worktree.exists() and self._dry_run:
            return  # Looking at it would move it.
        if not self._dry_run:
            end_leftovers(run.folder)
        if places.has_edits() and not (has_ended and places.was_interrupted() and self._is_half_removed(run)):
            self.kept.append(Item("worktree", str(run.worktree), "It has edits that are not recorded."))
            return
        if Path.cwd().is_relative_to(run.worktree):
            self.kept.append(Item("worktree", str(run.worktree), "You are in it."))
            return
        if run.folder.exists():
            self._drop(Item("worktree", str(run.worktree), f"Its run is {state}."), places.remove)
        if run.branch_tip:
            self._branch(run, has_ended=has_ended)

    @staticmethod
    def _is_half_removed(run: Run) -> bool:
        """Removal begins with the worktree's entry in the repository."""
        return not (run.repo.common / "worktrees" / run.id).exists()

    @cached_property
    def _worktrees(self) -> dict[Path, str]:
        return self._repo.worktrees()

    def _branch(self, run: Run, *, has_ended: bool) -> None:
        repo, tip, name = run.repo, run.branch_tip, run.branch.removeprefix("refs/heads/")
        in_target = repo.is_ancestor(tip, run.start.target or "HEAD")
        if not (has_ended or in_target or _is_squashed(run)):
            return  # It waits to be merged.
        if not (in_target or repo.is_ancestor(tip, run.journal.tip)):
            self.kept.append(Item("branch", name, "It has commits that the run does not."))
        elif any(ref == run.branch and path != run.worktree for path, ref in self._worktrees.items()):
            self.kept.append(Item("branch", name, "It is checked out."))
        else:
            reason = "Its commits are merged." if in_target else "The run's journal holds its commits."
            self._drop(Item("branch", name, reason), partial(repo.move, [Move(run.branch, "", tip)]))

    def _copies(self, state: Path, reason: str) -> None:
        for folder in (state / name for name in DISPOSABLE):
            if folder.exists():
                self._drop_folder(folder, reason)

    def _abandoned(self) -> None:
        """What commands that crashed, and repositories that are gone, have left."""
        for folder in scratch.abandoned():
            self._drop_folder(folder, "Its command has ended.")
        own = home.label(self._repo.common)
        for note in data_home().resolve().glob("runs/*/*/origin"):
            with suppress(FileNotFoundError):
                if note.parents[1].name != own and not home.origin(note.parent).exists():
                    self._copies(note.parent, "Its repository is gone.")
                    if (worktree := home.worktree_beside(note.parent)).exists():
                        reason = "Its repository has moved or gone, so it may be the only copy of the work."
                        self.kept.append(Item("worktree", str(worktree), reason))

    def _trials(self) -> None:
        """An interrupted evaluation goes on from its trials' folders, so they stay for a while."""
        for folder in _unused(data_home().resolve() / "evals" / home.label(self._repo.common)):
            if folder.is_dir():
                with suppress(lock.BusyError), lock.held(folder.with_name(f"{folder.name}.lock")):
                    self._drop_folder(folder, f"Its trial was interrupted over {_CACHE_DAYS} days ago.")

    def _caches(self) -> None:
        for folder in (cache_home() / name for name in ("results", "python", "signers")):
            if old := list(_unused(folder)):
                reason = f"{len(old)} of its entries are over {_CACHE_DAYS} days old."
                self._drop(Item("cache", str(folder), reason), partial(_clear_all, old))


def _is_squashed(run: Run) -> bool:
    """Whether the target has the run's change by other commits, as after a forge's squash or rebase."""
    if not (target := run.repo.resolve(run.start.target or "HEAD")):
        return False
    theirs = run.repo.tree_of(target)
    return run.repo.merge_trees(run.start.base_tree, theirs, run.state.now.tree) == (theirs, [])


def _clear(folder: Path) -> None:
    end_leftovers(folder)
    remove(folder)


def _clear_all(paths: list[Path]) -> None:
    for path in paths:
        remove(path)


def _age(path: Path) -> float:
    try:
        return time.time() - path.lstat().st_mtime
    except FileNotFoundError:
        return 0


def _unused(folder: Path) -> Iterator[Path]:
    return (path for path in folder.glob("*") if _age(path) > _CACHE_DAYS * _DAY)
