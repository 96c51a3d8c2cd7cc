"""Which repository a command means, and where its runs keep their files."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from git_agent.config import data_home
from git_agent.errors import UserError
from git_agent.evidence.chain import digest
from git_agent.store.repo import NotARepositoryError, Repo


class Home(NamedTuple):
    repo: Repo
    """The user's checkout, also when the command was given in a run's worktree."""
    run: str = ""
    """The run in whose worktree the command was given."""

    def checkout(self) -> Repo:
        """The one that the command was given in, whose HEAD the user means."""
        return Repo.discover(worktree_folder(self.repo, self.run)) if self.run else self.repo


def label(folder: Path) -> str:
    """A readable name that no other folder shares."""
    name = folder.parent.name if folder.name == ".git" else folder.name
    return f"{name.replace(os.pathsep, '-')}-{digest(os.fsencode(folder))[:8]}"


def state_folder(repo: Repo, run: str) -> Path:
    return data_home().resolve() / "runs" / label(repo.common) / run


def worktree_folder(repo: Repo, run: str) -> Path:
    return data_home().resolve() / "worktrees" / label(repo.common) / run


def worktree_beside(state: Path) -> Path:
    """The worktree that goes with a state folder."""
    return state.parents[2] / "worktrees" / state.parent.name / state.name


def in_use_mark(state: Path) -> Path:
    """While this file exists, what is in the worktree is the engine's or an agent's, not a person's."""
    return state / "in-use"


def origin(state: Path) -> Path:
    """The checkout that the run with this state folder belongs to."""
    return Path(os.fsdecode((state / "origin").read_bytes()))


def left_behind(repo: Repo, run: str) -> Path | None:
    """The run's state folder from before the repository was moved. A copy's original keeps its own."""
    with suppress(OSError):
        worktree = Path(os.fsdecode((repo.common / "worktrees" / run / "gitdir").read_bytes())).parent
        state = state_folder(repo, run).parents[1] / worktree.parent.name / run
        admin = Path(os.fsdecode((state / "admin").read_bytes()))
        if worktree_beside(state).is_dir() and not (admin.exists() and admin.parents[1] != repo.common):
            return state
    return None


def shadow_folder(folder: Path) -> Path:
    """The git directory that stands in for a folder that is no repository."""
    return data_home().resolve() / "folders" / label(folder)


def is_shadow(repo: Repo) -> bool:
    return repo.common == shadow_folder(repo.top)


def locate(folder: Path | None = None) -> Home:
    folder = (folder or Path.cwd()).resolve()
    worktrees = data_home().resolve() / "worktrees"
    # During a stage the worktree's `.git` leads elsewhere, so the run's own note is asked.
    if folder.is_relative_to(worktrees) and len(parts := folder.relative_to(worktrees).parts) > 1:
        state = data_home() / "runs" / parts[0] / parts[1]
        if (state / "origin").exists():
            if not (top := origin(state)).is_dir():
                raise UserError(
                    f"This run's repository is no longer at {top}. Give the command where it is now."
                )
            return Home(_discover(top, {}), parts[1])
    return Home(_discover(folder, dict(os.environ)))


def _discover(folder: Path, env: dict[str, str]) -> Repo:
    try:
        return Repo.discover(folder, env)
    except NotARepositoryError:
        for top in (folder, *folder.parents):
            if shadow_folder(top).is_dir():
                return Repo.discover(top, {"GIT_DIR": str(shadow_folder(top)), "GIT_WORK_TREE": str(top)})
        raise
