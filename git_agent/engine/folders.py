"""Runs in a folder that is no repository. Its history lives in a git directory outside it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from git_agent import scope
from git_agent.change import FILE
from git_agent.config import config_home, data_home
from git_agent.engine import home
from git_agent.errors import UserError
from git_agent.evidence.journal import RUNS
from git_agent.store.git import Git
from git_agent.store.repo import Move, NotARepositoryError, Repo
from git_agent.workspace.files import remove

MAX_FILES = 50_000


@contextmanager
def for_new_run() -> Iterator[Repo]:
    """The repository here, or a stand-in, which goes away again if no run comes of it."""
    try:
        repo = home.locate().repo
    except NotARepositoryError as error:
        repo = _stand_in(Path.cwd().resolve(), error)
    try:
        if home.is_shadow(repo):
            catch_up(repo)
        yield repo
    finally:
        if home.is_shadow(repo) and not repo.refs(RUNS):
            remove(repo.common)


def _stand_in(folder: Path, error: NotARepositoryError) -> Repo:
    private = (Path.home(), config_home(), data_home())
    if any(path.resolve().is_relative_to(folder) for path in private) or not any(folder.iterdir()):
        raise error
    git_dir = home.shadow_folder(folder)
    git_dir.mkdir(parents=True)
    Git(git_dir)("init", "-q", "--bare", "--template=", "--initial-branch=main")
    (git_dir / "info").mkdir()
    (git_dir / "info/exclude").write_bytes(os.fsencode("\n".join([*scope.CACHES, ".env", ""])))
    return home.locate(folder).repo


def catch_up(repo: Repo) -> None:
    """Commit the folder as it is now, which makes its files the base or the target of a merge."""
    git = repo.git.using("core.autocrlf=false", "core.safecrlf=false")
    while True:
        new = git.fields("ls-files", "--others", "--exclude-standard", "-z")
        if len(new) > MAX_FILES:
            raise UserError(
                f"{repo.top} is no repository and has over {MAX_FILES:,} files. Run `git init` in a project."
            )
        if not (repositories := [path for path in new if path.endswith("/")]):
            break
        # Git takes a repository for a plain folder once the index has a file in it. `add` drops that again.
        empty = repo.objects.write(b"")
        rows = "".join(f"{FILE} {empty}\t{path}.git-agent-entry\0" for path in repositories)
        git("update-index", "-z", "--index-info", stdin=os.fsencode(rows))
    git("add", "--all")
    head, tree = repo.resolve("HEAD"), git("write-tree")
    if not head or repo.tree_of(head) != tree:
        commit = repo.commit(tree, filter(None, [head]), "The folder's files")
        repo.move([Move("refs/heads/main", commit, head or "")])
