"""The pre-commit hook that holds commits to a scope."""

from collections.abc import Sequence
from pathlib import Path

from git_agent.config import Policy
from git_agent.store.repo import Repo


def arm(
    git_dir: Path, repo: Repo, policy: Policy, role: str, writes: Sequence[str] | None, allow: Sequence[str]
) -> None:
    """Make the hook active in a stage's private git directory."""
