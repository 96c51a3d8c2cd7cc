"""Where a run's stages work: its linked worktree, and disposable copies."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from git_agent import scope
from git_agent.checks.trees import paths_of
from git_agent.config import SandboxSettings, cache_home
from git_agent.engine import home
from git_agent.engine.run import Run, lock_file
from git_agent.errors import RefusedError
from git_agent.store.objects import Entry
from git_agent.store.repo import Move
from git_agent.text import some
from git_agent.workspace import ignore, lock, scratch
from git_agent.workspace.checkout import Checkout
from git_agent.workspace.environment import Environment
from git_agent.workspace.files import remove
from git_agent.workspace.process import end_leftovers
from git_agent.workspace.sandbox import Access

DISPOSABLE = ("copies", "checks", "merge")


class Place:
    """A checkout with its environment. It remembers what it holds, to spare resets."""

    def __init__(
        self, run: Run, path: Path, state: Path, ignored: list[str], settings: SandboxSettings
    ) -> None:
        policy = run.start.policy
        self.checkout = Checkout(run.repo, path, state, ignored, paths_of(policy))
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


def _look_at_persons_work(checkout: Checkout) -> None:
    checkout.ignore_users_files()
    if (checkout.state / "modules").exists() and checkout.snapshot() and (unsaved := checkout.unsaved()):
        raise RefusedError(
            f"A run cannot record the changes to {some(unsaved)} in {checkout.path}, which are inside a "
            "submodule. Move them to your own checkout or undo them, then try again."
        )


class Places:
    def __init__(self, run: Run, settings: SandboxSettings) -> None:
        self._run, self._settings = run, settings
        self._copies: dict[int, Place] = {}
        self._in_use = home.in_use_mark(run.folder)
        self._admin = run.folder / "admin"

    @cached_property
    def _ignored(self) -> list[str]:
        return ignore.rules(self._run.repo, self._run.start.base_tree)

    @cached_property
    def worktree(self) -> Place:
        run = self._run
        moved = not run.worktree.exists() and self._follow_move()
        place = Place(run, run.worktree, run.folder / "worktree", self._ignored, self._settings)
        for path in place.environment.placed if moved else ():
            if (run.worktree / path).parent.resolve().is_relative_to(run.worktree):
                remove(run.worktree / path)  # It leads to the old place.
        if place.checkout.exists() and not self.was_interrupted():
            _look_at_persons_work(place.checkout)
        return place

    def _follow_move(self) -> bool:
        """Fetch the worktree, with a person's edits, from where it was before the repository moved."""
        run = self._run
        if not (folder := home.left_behind(run.repo, run.id)):
            return False
        old = home.worktree_beside(folder)
        end_leftovers(folder)
        (run.folder / "worktree").mkdir(parents=True, exist_ok=True)
        for name in ("in-use", "worktree/index", "worktree/placed"):
            if (folder / name).exists():
                shutil.copy2(folder / name, run.folder / name)
        run.worktree.parent.mkdir(parents=True, exist_ok=True)
        old.rename(run.worktree)
        remove(folder)
        return True

    def copy(self, number: int) -> Place:
        if number not in self._copies:
            folder = self._run.folder / "copies" / str(number)
            path = folder / self._run.repo.top.name
            self._copies[number] = Place(self._run, path, folder / ".state", self._ignored, self._settings)
        return self._copies[number]

    def require_branch(self) -> None:
        """Once the run's worktree is gone, git lets its branch be checked out. It must not move there."""
        run = self._run
        for top, branch in () if self._registered() else run.repo.worktrees().items():
            if branch == run.branch and top.name != run.id:
                raise RefusedError(f"agent/{run.id} is checked out in {top}. Switch to another branch there.")

    def was_interrupted(self) -> bool:
        return self._in_use.exists()

    def claim(self) -> None:
        """Take the worktree over from the person, until `hand_back`."""
        self._run.folder.mkdir(parents=True, exist_ok=True)
        self._in_use.touch()

    def hand_back(self) -> None:
        """Make the worktree a linked one again, with the run's present tree."""
        run = self._run
        worktree = self.worktree
        self.claim()
        if not run.branch_tip:  # `gc` or the person has deleted it.
            run.branch_tip = run.state.now.accepted_code()[0]
            run.repo.move([Move(run.branch, run.branch_tip, "")])
        admin = self._registered() or self._register()
        worktree.hold(run.state.now.tree)
        worktree.checkout.fill_submodules()
        worktree.checkout.point_at(admin)
        shutil.copy2(worktree.checkout.index, admin / "index.new")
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
        scratch.discard(self._run.worktree)
        if "worktree" in self.__dict__:
            self.worktree.holds = ""

    def remove(self) -> None:
        """Free the disk. All that matters is in git."""
        end_leftovers(self._run.folder)
        self.claim()
        self.remove_worktree()
        scratch.discard(self._run.folder)

    def has_edits(self) -> bool:
        """Whether the worktree, or what is staged there, differs from the run's tree."""
        checkout, tree = self.worktree.checkout, self._run.state.now.tree
        if not checkout.exists():
            return self._run.worktree.is_dir() and not self.was_interrupted()
        if self.worktree.snapshot() != tree:
            return True
        if not (admin := self._registered()) or not (admin / "index").exists() or self.was_interrupted():
            return False
        staged = self._run.repo.git.using(GIT_INDEX_FILE=str(admin / "index"))
        return staged.maybe("diff-index", "--cached", "--quiet", tree) is None

    def tidy(self) -> None:
        """Drop the copies and the judge's checkout, which a finished run no longer needs."""
        self._copies.clear()
        for name in DISPOSABLE:
            scratch.discard(self._run.folder / name)

    def held_out(self, tree: str) -> dict[str, Entry]:
        patterns = self._run.start.policy.held_out
        return self._run.repo.files(tree, scope.matcher(patterns)) if patterns else {}

    def access(self, place: Place, held_out: Mapping[str, Entry]) -> Access:
        run, checkout = self._run, place.checkout
        read = (*run.repo.stores(), run.repo.top, *checkout.state.glob("modules"))
        access = Access((checkout.path, checkout.git_dir), read)
        return access | self._hiding(place, held_out) if held_out else access

    def _hiding(self, place: Place, held_out: Mapping[str, Entry]) -> Access:
        """Every copy of the held-out tests: in checkouts, other runs, git's objects and cached results."""
        run, repo = self._run, self._run.repo
        runs = (run.folder.parent, run.worktree.parent)
        checkouts = {repo.top, *(top for top in repo.worktrees() if top.parent not in runs)}
        files = [top / path for top in checkouts for path in held_out]
        objects = [repo.objects.folder, *repo.stores()[1:]]
        hidden = (*runs, *files, *objects, cache_home() / "results", scratch.top())
        return Access(readonly=(place.checkout.state,), hidden=hidden)

    @contextmanager
    def stage(self, number: int | None) -> Iterator[Place]:
        """The worktree, or the copy with this number. After a failure nothing is known of what it holds."""
        place = self.worktree if number is None else self.copy(number)
        try:
            yield place
        except BaseException:
            place.holds = ""
            raise
