"""Which repository a command means, and where its runs keep their files."""

import os
from pathlib import Path
from typing import NamedTuple

from git_agent.config import data_home
from git_agent.evidence.chain import digest
from git_agent.store.repo import NotARepositoryError, Repo


class Home(NamedTuple):
    repo: Repo
    """The user's checkout, also when the command was given in a run's worktree."""
    run: str = ""
    """The run in whose worktree the command was given."""


def label(folder: Path) -> str:
    """A readable name that no other folder shares."""
    name = folder.parent.name if folder.name == ".git" else folder.name
    return f"{name.replace(os.pathsep, '-')}-{digest(os.fsencode(folder))[:8]}"


def state_folder(repo: Repo, run: str) -> Path:
    return data_home().resolve() / "runs" / label(repo.common) / run


def worktree_folder(repo: Repo, run: str) -> Path:
    return data_home().resolve() / "worktrees" / label(repo.common) / run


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
        origin = data_home() / "runs" / parts[0] / parts[1] / "origin"
        if origin.exists():
            return Home(_discover(Path(os.fsdecode(origin.read_bytes())), {}), parts[1])
    return Home(_discover(folder, dict(os.environ)))


def _discover(folder: Path, env: dict[str, str]) -> Repo:
    try:
        return Repo.discover(folder, env)
    except NotARepositoryError:
        for top in (folder, *folder.parents):
            if shadow_folder(top).is_dir():
                return Repo.discover(top, {"GIT_DIR": str(shadow_folder(top)), "GIT_WORK_TREE": str(top)})
        raise
