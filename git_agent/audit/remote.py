"""A remote's refs and objects. Nothing here moves a local ref, forces a remote one or runs a hook."""

import os
import re
from collections.abc import Collection, Mapping
from functools import cached_property

from git_agent.errors import UserError
from git_agent.store.git import GitError
from git_agent.store.repo import Repo

EVALS = "refs/agent/evals/"
"""Results of `eval`, which are no evidence. They travel with it, and only ever forward."""
_FETCH = ("fetch", "-q", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head")
_PUSH = ("push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
_REFS_A_PUSH = 1000


def default_name(repo: Repo) -> str | None:
    """The present branch's remote, `origin`, or the only one."""
    names = repo.git("remote").split()
    tracked = repo.config.get(f"branch.{repo.branch().removeprefix('refs/heads/')}.remote")
    return next((name for name in (tracked, "origin", *names * (len(names) == 1)) if name in names), None)


class Remote:
    def __init__(self, repo: Repo, name: str | None, *, pushing: bool = False) -> None:
        if not (name := name or default_name(repo)):
            raise UserError("There is no default remote. Name one, or add it with `git remote add`.")
        self.repo, self._target = repo, name
        self.name = re.sub("//[^/]*@", "//", name)
        """Without any password."""
        urls = [repo.git.maybe("remote", "get-url", *how, "--", name) for how in ([], ["--push"]) if pushing]
        self._source = urls[1] if pushing and urls[1] and urls[0] != urls[1] else name

    @cached_property
    def refs(self) -> dict[str, str]:
        try:
            rows = self.repo.git("ls-remote", "--refs", "--", self._source).split("\n")
        except GitError as error:
            raise GitError(f"Cannot read the remote '{self.name}'. {error}") from error
        return {ref: id for id, _, ref in (row.partition("\t") for row in rows if row)}

    def download(self, refs: Collection[str], option: str = "--no-filter") -> None:
        """Get the objects of these refs or commits, which a partial clone would otherwise get one by one."""
        if refs:
            names = os.fsencode("".join(f"{ref}\n" for ref in refs))
            self.repo.git(*_FETCH, "--refmap=", option, "--stdin", "--", self._source, stdin=names)

    def send(self, updates: Mapping[str, str]) -> str:
        """Push commits to refs. Returns why any was refused; `refs` is then read anew."""
        specs, refused = [f"{id}:{ref}" for ref, id in updates.items()], ""
        git = self.repo.git
        if f"remote.{self._target}.mirror" in self.repo.config:
            git = git.using(f"remote.{self._target}.mirror=false")
        for at in range(0, len(specs), _REFS_A_PUSH):
            done = git.attempt(*_PUSH, "--", self._target, *specs[at : at + _REFS_A_PUSH])
            if done.returncode:
                rows = [row for row in os.fsdecode(done.stdout).split("\n") if row.startswith("!")]
                refused = "\n".join([*(row.partition(":")[2] for row in rows[:5]), os.fsdecode(done.stderr)])
        self.__dict__.pop("refs", None)
        return refused.strip()
