"""Where a run's stages work: its linked worktree, and disposable copies."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from git_agent import scope
from git_agent.config import SandboxSettings, cache_home
from git_agent.engine.run import Run, lock_file
from git_agent.store.objects import Entry
from git_agent.workspace import ignore, lock
from git_agent.workspace.checkout import Checkout
from git_agent.workspace.environment import Environment
from git_agent.workspace.files import remove
from git_agent.workspace.process import end_leftovers
from git_agent.workspace.sandbox import Access


class Place:
    """A checkout with its environment. It remembers what it holds, to spare resets."""

    def __init__(
        self, run: Run, path: Path, state: Path, ignored: list[str], settings: SandboxSettings
    ) -> None:
        self.checkout = Checkout(run.repo, path, state, ignored)
        policy = run.start.policy
        self.environment = Environment(
            self.checkout, run.start.base_tree, policy.setup, settings, policy.check_timeout, judge=False
        )
        self.holds = ""

    def hold(self, tree: str) -> None:
        if self.holds != tree or not self.checkout.exists():
            self.checkout.reset(tree)
        self.holds = tree

    def snapshot(self) -> str:
        self.holds = self.checkout.snapshot()
        return self.holds


class Places:
    def __init__(self, run: Run, settings: SandboxSettings) -> None:
        self._run, self._settings = run, settings
        self._copies: dict[int, Place] = {}
        # While this file exists, what is in the worktree is the engine's or an agent's, not a person's.
        self._in_use = run.folder / "in-use"
        self._admin = run.folder / "admin"

    @cached_property
    def _ignored(self) -> list[str]:
        repo = self._run.repo
        return [*scope.CACHES, *ignore.rules(repo.files(self._run.start.base_tree), repo.objects.read)]

    @cached_property
    def worktree(self) -> Place:
        return Place(
            self._run, self._run.worktree, self._run.folder / "worktree", self._ignored, self._settings
        )

    def copy(self, number: int) -> Place:
        if number not in self._copies:
            folder = self._run.folder / "copies" / str(number)
            path = folder / self._run.repo.top.name
            self._copies[number] = Place(self._run, path, folder / ".state", self._ignored, self._settings)
        return self._copies[number]

    def was_interrupted(self) -> bool:
        return self._in_use.exists()

    def claim(self) -> None:
        """Take the worktree over from the person, until `hand_back`."""
        self._run.folder.mkdir(parents=True, exist_ok=True)
        self._in_use.touch()

    def hand_back(self) -> None:
        """Make the worktree a linked one again, with the run's present tree."""
        run = self._run
        self.claim()
        admin = self._registered() or self._register()
        self.worktree.hold(run.state.now.tree)
        self.worktree.checkout.point_at(admin)
        shutil.copy2(self.worktree.checkout.index, admin / "index.new")
        (admin / "index.new").replace(admin / "index")
        self._in_use.unlink()

    def _registered(self) -> Path | None:
        admin = Path(os.fsdecode(self._admin.read_bytes())) if self._admin.exists() else None
        return admin if admin and admin.parent.parent == self._run.repo.common and admin.is_dir() else None

    def _register(self) -> Path:
        run = self._run
        self.remove_worktree()
        (run.folder / "origin").write_bytes(os.fsencode(run.repo.top))
        # Git reads every worktree's files when it adds one, and fails on those half written.
        with lock.held(lock_file(run.repo, "worktrees"), wait=True):
            branch = run.branch.removeprefix("refs/heads/")
            run.repo.git(
                "worktree", "add", "-q", "--no-checkout", "--force", "--force", str(run.worktree), branch
            )
        admin = (
            run.worktree / os.fsdecode((run.worktree / ".git").read_bytes()[len("gitdir: ") : -1])
        ).resolve()
        # The worktree is whole even where the user's checkout is sparse.
        remove(admin / "info/sparse-checkout")
        self._admin.write_bytes(os.fsencode(admin))
        return admin

    def remove_worktree(self) -> None:
        with lock.held(lock_file(self._run.repo, "worktrees"), wait=True):
            remove(self._registered() or self._run.repo.common / "worktrees" / self._run.id)
        remove(self._run.worktree)
        self.worktree.holds = ""

    def remove(self) -> None:
        """Free the disk. All that matters is in git."""
        end_leftovers(self._run.folder)
        self.claim()
        self.remove_worktree()
        remove(self._run.folder)

    def tidy(self) -> None:
        """Drop the copies and the judge's checkout, which a finished run no longer needs."""
        self._copies.clear()
        for name in ("copies", "checks"):
            remove(self._run.folder / name)

    def held_out(self, tree: str) -> dict[str, Entry]:
        if not (patterns := self._run.start.policy.held_out):
            return {}
        matches = scope.matcher(patterns)
        return {path: entry for path, entry in self._run.repo.files(tree).items() if matches(path)}

    def access(self, place: Place, held_out: Mapping[str, Entry]) -> Access:
        run, checkout = self._run, place.checkout
        hidden = [run.repo.top / path for path in held_out]
        if held_out:
            others = [copy.checkout.path for copy in self._copies.values() if copy is not place]
            hidden += [run.folder / "checks", cache_home() / "results", *others]
        return Access((checkout.path, checkout.git_dir), (run.repo.common, run.repo.top), tuple(hidden))

    @contextmanager
    def stage(self, number: int | None) -> Iterator[Place]:
        """The worktree, or the copy with this number. After a failure nothing is known of what it holds."""
        place = self.worktree if number is None else self.copy(number)
        try:
            yield place
        except BaseException:
            place.holds = ""
            raise
