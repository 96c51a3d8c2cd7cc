"""A checkout's submodules, filled from those of the user's checkout."""

import os
from collections.abc import Iterator
from contextlib import closing

from git_agent.store.repo import Repo
from git_agent.workspace import ignore, private_git
from git_agent.workspace.files import remove
lazy from git_agent.workspace.checkout import Checkout


class Submodule:
    def __init__(self, parent: Checkout, path: str, commit: str) -> None:
        self._parent, self._path, self._commit = parent, path, commit
        self._folder, self._state = parent.path / path, parent.state / "modules" / path
        # It marks one that the user's checkout lacks, and that `setup` or an agent has cloned.
        self._cloned = parent.state / "cloned" / path

    def _checkout(self) -> Checkout | None:
        """None unless the user's checkout has the commit."""
        users = self._parent.repo.top / self._path
        if not (users / ".git").exists():
            return None
        source = Repo.discover(users, env={})
        if not source.resolve(self._commit):
            return None
        with closing(source.objects):
            ignored = ignore.rules(source, self._commit)
        repo = source.writing_to(self._state / "objects")
        return type(self._parent)(repo, self._folder, self._state, ignored)

    def fill(self, *, scrub: bool) -> None:
        """Give it its files, and a new git directory in place of one that an agent could write."""
        if own := self._checkout():
            (own.scrub if scrub else own.reset)(self._commit)
            private_git.create(own.path / ".git", own.repo, self._commit, own.index)
            return
        self.disown()
        if not self._cloned.is_dir():
            remove(self._folder)
            remove(self._state)
            self._folder.mkdir(parents=True)

    def disown(self) -> None:
        """Keep a clone's files without its `.git`, which leads into a private git directory."""
        if self._is_fresh_clone():
            remove(self._folder / ".git")
            self._cloned.mkdir(parents=True, exist_ok=True)

    def _is_fresh_clone(self) -> bool:
        return not self._state.exists() and os.path.lexists(self._folder / ".git")

    def unsaved(self) -> Iterator[str]:
        own = self._checkout()
        if own and own.exists():
            changed = [change.path for change in own.repo.changes(self._commit, own.snapshot())]
            yield from (f"{self._path}/{name}" for name in (*changed, *own.unsaved()))
        elif not own and self._state.exists():
            yield self._path  # It is at a commit that exists only here.
        elif not (self._is_fresh_clone() or self._cloned.is_dir()):
            yield from (f"{self._path}/{file.name}" for file in self._folder.glob("*"))
